/* ckpt-edit copy. */
#include "commands.h"

#include "tools/common/globs.h"
#include "tools/common/parallel.h"
#include "tools/common/progress.h"
#include "tools/common/steps.h"

typedef struct {
    const cli_call *call;
    ckpt_container *from;
    /* Only rank 0 fills in the rest. */
    ckpt_buffer numbers;
    uint64_t bytes;
} copy_job;

static ckpt_status choose(copy_job *job) {
    cli_warn_of_pending_step(job->call, job->from);
    CKPT_TRY(cli_choose_steps(job->call, job->from, cli_value(job->call, &cli_steps_option),
                              &job->numbers));
    if (cli_has(job->call, &cli_only_option))
        return cli_measure_chosen(job->call, job->from, &job->numbers, &job->bytes);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, job->numbers); i++) {
        ckpt_step step;
        ckpt_status status = ckpt_find_step(job->from, CKPT_ITEMS(int64_t, job->numbers)[i], &step);
        /* The step was listed, so a writer has removed it since. */
        CKPT_TRY(status == CKPT_ENOENT ? CKPT_ESTALE : status);
        job->bytes += step.bytes;
    }
    return CKPT_OK;
}

static bool is_chosen(void *context, const char *name) {
    return cli_is_chosen(((const copy_job *)context)->call, name);
}

static ckpt_status fill(void *context, ckpt_container *to) {
    copy_job *job = context;
    cli_progress bar =
        cli_progress_start(job->call, "copying", job->bytes / (uint64_t)job->call->ranks);
    ckpt_filter filter = {cli_has(job->call, &cli_only_option) ? is_chosen : NULL, job};
    ckpt_status status = ckpt_copy_entries(job->from, to, CKPT_ITEMS(int64_t, job->numbers),
                                           CKPT_COUNT(int64_t, job->numbers), filter,
                                           (ckpt_meter){cli_progress_advance, &bar});
    cli_progress_clear(&bar);
    return status;
}

static ckpt_status copy_once(copy_job *job) {
    const cli_call *call = job->call;
    ckpt_status status = cli_open(call->operands[0], CKPT_READ, NULL, &job->from);
    if (status == CKPT_OK) status = ckpt_hold_steps(job->from);
    if (status == CKPT_OK) status = cli_agree(call->rank == 0 ? choose(job) : CKPT_OK);
    if (status == CKPT_OK)
        status = make_container(call, CKPT_COUNT(int64_t, job->numbers), job->bytes, fill, job);
    ckpt__buffer_free(&job->numbers);
    return close_after(job->from, status);
}

static cli_exit run_copy(const cli_call *call) {
    /* A job that starts during the copy does not know of the copy's hold, and may remove a step, so
     * the copy is tried again. */
    enum { ATTEMPTS = 5 };
    copy_job job;
    ckpt_status status = CKPT_ESTALE;
    for (int attempt = 0; attempt < ATTEMPTS && status == CKPT_ESTALE; attempt++) {
        job = (copy_job){.call = call};
        status = copy_once(&job);
    }
    cli_exit result = cli_report(call, status);
    if (result == CLI_DAMAGED && job.from)
        cli_warn(call, "leave that step out with --steps, or use `ckpt-edit salvage`");
    return result;
}

const cli_command copy_command = {
    .name = "copy",
    .operands = "IN OUT",
    .summary = "copy steps into a new container or series, checking every byte",
    .details = "Each step keeps its codec, unless --options names one. This is the way to back\n"
               "up a run that is being written: its job leaves the steps in place meanwhile.",
    .examples = "ckpt-edit copy run.ckpt last.ckpt --steps 5000\n"
                "ckpt-edit copy run.ckpt movie.ckpt --steps 0..900:100 --only 'fields/*'\n"
                "ckpt-edit copy run.ckpt small.ckpt --options \"codec=zstd:9 incremental=on\"\n"
                "mpiexec -n 8 ckpt-edit copy run.ckpt run_%06T.ckpt",
    .options = {&cli_steps_option, &cli_only_option, &cli_options_option, &cli_force_option},
    .run = run_copy,
};
