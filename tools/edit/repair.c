/* ckpt-edit repair. */
#include "commands.h"

#include "tools/common/parallel.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"

#include <inttypes.h>

typedef struct {
    const cli_call *call;
    cli_progress bar;
    bool was_damaged, has_lost;
} repair_job;

static void found(void *context, const ckpt_step *step, const ckpt_finding *finding) {
    repair_job *job = context;
    const char *verdict = finding->repairable ? "mending" : "cannot mend";
    cli_progress_clear(&job->bar);
    job->was_damaged = true;
    job->has_lost |= !finding->repairable;
    if (step)
        print_step(verdict, step);
    else
        printf("%s the container's own records", verdict);
    if (finding->entry) printf(": %s", CLI_ESCAPED(finding->entry));
    printf(": %s\n", finding->message);
}

/* Looks at the container before it is opened to append. That would make a container of a name that
 * has none, and replaces a lost header without a word. */
static ckpt_status look_first(repair_job *job, const char *path, uint64_t *bytes) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(cli_open(path, CKPT_READ, NULL, &c));
    ckpt_status status = ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; i < count; i++)
        *bytes += steps[i].bytes;
    job->was_damaged =
        status == CKPT_OK && job->call->rank == 0 && ckpt_verify_records(c, NULL) == CKPT_ECORRUPT;
    return close_after(c, status);
}

static ckpt_status repair(repair_job *job) {
    const char *path = job->call->operands[0];
    ckpt_container *c = NULL;
    uint64_t bytes = 0;
    CKPT_TRY(look_first(job, path, &bytes));
    CKPT_TRY(cli_agree(job->call->rank == 0 ? ckpt_check_idle(path) : CKPT_OK));
    CKPT_TRY(cli_open(path, CKPT_APPEND, NULL, &c));
    job->bar = cli_progress_start(job->call, "repairing", bytes);
    ckpt_status status =
        ckpt_repair(c, &(ckpt_repair_hooks){found, job, {cli_progress_advance, &job->bar}});
    cli_progress_clear(&job->bar);
    return close_after(c, status);
}

static cli_exit run_repair(const cli_call *call) {
    repair_job job = {.call = call};
    ckpt_status status = repair(&job);
    if (status == CKPT_OK)
        printf("%s %s\n", CLI_ESCAPED(call->operands[0]),
               job.was_damaged ? "is sound again" : "is sound; nothing needed mending");
    cli_exit result = cli_report(call, status);
    if (job.has_lost) cli_warn(call, "`ckpt-inspect verify` says what can be done about the rest");
    return result;
}

const cli_command repair_command = {
    .name = "repair",
    .operands = "FILE",
    .summary = "mend damage in place, from the steps' parity",
    .details =
        "Mends steps that were written with parity=K+M, brings back their lost subfiles, and\n"
        "replaces a lost copy of the header or catalog. A crash meanwhile loses nothing.\n"
        "The exit status is 1 if any damage is left.",
    .examples = "ckpt-edit repair run.ckpt\n"
                "ckpt-edit repair run_%T.ckpt",
    .run = run_repair,
};
