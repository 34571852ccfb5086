/* ckpt-edit salvage. */
#include "commands.h"

#include "tools/common/progress.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"

typedef struct {
    const cli_call *call;
    cli_progress bar;
    bool incomplete, any_unlisted;
} salvage_job;

static ckpt_status choose(void *context, const ckpt_step *steps, size_t count, bool *wanted) {
    const salvage_job *job = context;
    ckpt_buffer chosen = {0};
    ckpt_status status =
        cli_choose_among(steps, count, cli_value(job->call, &cli_steps_option), &chosen);
    const int64_t *numbers = CKPT_ITEMS(int64_t, chosen);
    for (size_t i = 0, n = 0, end = CKPT_COUNT(int64_t, chosen); i < count; i++) {
        while (n < end && numbers[n] < steps[i].number)
            n++;
        wanted[i] = n < end && numbers[n] == steps[i].number;
    }
    ckpt__buffer_free(&chosen);
    return status;
}

static void judged(void *context, const ckpt_step *step, ckpt_fate fate, const char *why) {
    salvage_job *job = context;
    cli_progress_clear(&job->bar);
    job->incomplete |= fate == CKPT_LOST;
    job->any_unlisted |= fate == CKPT_RECOVERED_UNLISTED && step->flags & CKPT_CHECKPOINT;
    print_step(fate == CKPT_LOST ? "lost" : "recovered", step);
    if (fate == CKPT_LOST) printf(": %s", why);
    if (fate == CKPT_RECOVERED_UNLISTED) printf(", marked as failed: the catalog does not list it");
    putchar('\n');
}

static void catalog_lost(void *context) {
    salvage_job *job = context;
    cli_progress_clear(&job->bar);
    job->incomplete = true;
    cli_warn(job->call, "all or part of the last catalog is lost, so steps may be missing");
}

static ckpt_status fill(void *context, ckpt_container *to) {
    salvage_job *job = context;
    job->bar = cli_progress_start(job->call, "salvaging", 0);
    ckpt_salvage_hooks hooks = {
        choose, judged, catalog_lost, job, {cli_progress_advance, &job->bar}};
    ckpt_status status = ckpt_salvage(job->call->operands[0], to, &hooks);
    cli_progress_clear(&job->bar);
    return status;
}

static cli_exit run_salvage(const cli_call *call) {
    salvage_job job = {.call = call};
    ckpt_status status = make_container(call, 0, 0, fill, &job);
    if (status != CKPT_OK) return cli_report(call, status);
    if (job.any_unlisted)
        printf("to restart from a step that is marked as failed: ckpt-edit current %s STEP\n",
               CLI_QUOTED(call->operands[1]));
    return job.incomplete ? CLI_DAMAGED : CLI_SOUND;
}

const cli_command salvage_command = {
    .name = "salvage",
    .operands = "IN OUT",
    .summary = "recover every sound step of a damaged file into a new container",
    .details = "IN is only read. A step that the catalog does not list is marked as failed.\n"
               "The exit status is 1 if anything was lost, even though OUT holds the rest.",
    .examples = "ckpt-edit salvage broken.ckpt rescued.ckpt\n"
                "ckpt-edit salvage broken.ckpt rescued.ckpt --steps 4000..",
    .options = {&cli_steps_option, &cli_force_option},
    .run = run_salvage,
};
