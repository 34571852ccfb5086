/* ckpt-inspect verify: says what is broken, what is still good, and what to type next.
 * Under a launcher rank 0 does all that, and asks the others to join its collective calls. */
#include "commands.h"
#include "scan.h"
#include "tools/common/parallel.h"
#include "tools/common/progress.h"
#include "tools/common/steps.h"
#include "util/bytes.h"
#include "util/paths.h"
#include "verify_output.h"

#include <stdlib.h>

static const cli_option step_option = {
    .name = "step", .value = "S", .help = "only this step: a number or label"};
static const cli_option first_sound_option = {
    .name = "first-sound", .help = "only checkpoints, up to the first that is sound"};

typedef struct {
    const cli_call *call;
    ckpt_container *container;
    bool has_helpers; /* the other ranks have the container open, and wait for requests */
    ckpt_verify_hooks hooks;
    cli_progress progress;
    inspect_output output;
    inspect_verdict verdict;
    inspect_checked_step *checking; /* NULL while the records are checked */
} verification;

typedef enum { CHECK_STEP, CHECK_PENDING, STOP } request;

/* Gives rank 0's request on every rank. */
static request broadcast_request(const verification *job, request given) {
    if (job->has_helpers) (void)ckpt_broadcast(cli_ranks(), CKPT_OK, &given, sizeof given);
    return given;
}

static ckpt_status perform(verification *job, request given, int64_t number) {
    if (given == CHECK_STEP) return ckpt_verify_step_together(job->container, number, &job->hooks);
    return ckpt_verify_pending(job->container, &job->verdict.has_pending, &job->verdict.pending);
}

static bool is_out_of_reach(const verification *job, ckpt_status status) {
    return status == CKPT_EIO && job->checking && job->checking->step.flags & CKPT_LOCAL;
}

static void on_finding(void *context, const ckpt_finding *finding) {
    verification *job = context;
    if (is_out_of_reach(job, finding->status)) return;
    cli_progress_clear(&job->progress);
    if (job->checking && finding->repairable) job->checking->has_repairable = true;
    if (job->checking && finding->entry) job->checking->lost_entries++;
    if (job->checking && !finding->entry && !finding->repairable)
        *(finding->of_subfile ? &job->checking->lost_subfile : &job->checking->lost_index) = true;
    inspect_output_finding(&job->output, job->checking ? &job->checking->step : NULL, finding);
}

static void on_advance(void *context, uint64_t bytes) {
    cli_progress_advance(&((verification *)context)->progress, bytes);
}

static inspect_outcome judge(verification *job, ckpt_status status) {
    if (status == CKPT_OK) return OUTCOME_SOUND;
    if (is_out_of_reach(job, status)) return OUTCOME_LOCAL;
    const inspect_checked_step *step = job->checking;
    if (status == CKPT_ECORRUPT && step && step->has_repairable && !step->lost_index &&
        !step->lost_subfile && step->lost_entries == 0)
        return OUTCOME_REPAIRABLE;
    if (status == CKPT_ECORRUPT) return OUTCOME_DAMAGED;
    if (job->checking && (status == CKPT_ESTALE || status == CKPT_ENOENT)) return OUTCOME_REMOVED;
    /* The library reports only damage and I/O errors as findings, so any other failure is reported
     * here. */
    if (status != CKPT_EIO) on_finding(job, &(ckpt_finding){status, .message = ckpt_last_error()});
    return OUTCOME_UNCHECKED;
}

/* Whether the run has gone back to below this checkpoint, so that no restart would take it. */
static bool is_abandoned(const inspect_verdict *verdict, const ckpt_step *step) {
    return verdict->has_current && step->number > verdict->current && inspect_is_offered(step) &&
           step->serial > 0;
}

/* A step whose row is lost has no serial, and may be the newest. */
static int newest_first(const void *a, const void *b) {
    const ckpt_step *x = a, *y = b;
    int order = ckpt__order(y->serial - 1, x->serial - 1);
    return order != 0 ? order : ckpt__order_signed(y->number, x->number);
}

/* Adds the wanted steps that are abandoned, or those that are not, newest first. */
static ckpt_status add_steps(const verification *job, const ckpt_step *steps, size_t count,
                             const int64_t *only, bool abandoned, ckpt_buffer *chosen) {
    bool checkpoints_only = cli_has(job->call, &first_sound_option);
    size_t first = CKPT_COUNT(ckpt_step, *chosen);
    for (size_t i = 0; i < count; i++) {
        const ckpt_step *step = &steps[i];
        bool wanted = only ? step->number == *only : !checkpoints_only || inspect_is_offered(step);
        if (wanted && is_abandoned(&job->verdict, step) == abandoned)
            ckpt__buffer_add(chosen, step, sizeof *step);
    }
    size_t added = CKPT_COUNT(ckpt_step, *chosen) - first;
    if (added > 0)
        qsort(CKPT_ITEMS(ckpt_step, *chosen) + first, added, sizeof *steps, newest_first);
    return ckpt__buffer_status(chosen);
}

/* The steps to check, in order. */
static ckpt_status choose(verification *job, ckpt_buffer *chosen) {
    job->verdict.has_current = ckpt_get_current(job->container, &job->verdict.current) == CKPT_OK;
    const char *word = cli_value(job->call, &step_option);
    int64_t number = 0;
    if (word) CKPT_TRY(cli_choose_step(job->container, word, &number));
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(job->container, &steps, &count));
    CKPT_TRY(add_steps(job, steps, count, word ? &number : NULL, false, chosen));
    CKPT_TRY(add_steps(job, steps, count, word ? &number : NULL, true, chosen));
    if (cli_has(job->call, &first_sound_option) && chosen->size == 0)
        return CKPT_FAIL(CKPT_ENOENT, "%s: has no checkpoint", job->verdict.path);
    return CKPT_OK;
}

static void note_broken_file(verification *job, int64_t number) {
    char path[PATH_MAX];
    if (ckpt_locate_step(job->container, number, path, sizeof path) == CKPT_ECORRUPT)
        (void)snprintf(job->verdict.broken_file, sizeof job->verdict.broken_file, "%s",
                       ckpt__path_base(path));
}

static ckpt_status check_steps(verification *job, const ckpt_step *steps, size_t count) {
    bool stops_early = cli_has(job->call, &first_sound_option);
    for (size_t i = 0; i < count && !stops_early; i++)
        job->progress.total += steps[i].bytes;
    for (size_t i = 0; i < count && !(stops_early && inspect_count_readable(&job->verdict) > 0);
         i++) {
        inspect_checked_step checked = {.step = steps[i]};
        uint64_t done_after = job->progress.done + steps[i].bytes;
        if (stops_early) job->progress.total = done_after;
        job->checking = &checked;
        checked.outcome =
            judge(job, perform(job, broadcast_request(job, CHECK_STEP), steps[i].number));
        job->checking = NULL;
        if (checked.lost_index && !*job->verdict.broken_file)
            note_broken_file(job, steps[i].number);
        job->progress.done = done_after;
        cli_progress_clear(&job->progress);
        inspect_output_step(&job->output, &checked);
        job->verdict.counts[checked.outcome]++;
        ckpt__buffer_add(&job->verdict.steps, &checked, sizeof checked);
    }
    return ckpt__buffer_status(&job->verdict.steps);
}

static void check_pending(verification *job) {
    if (perform(job, broadcast_request(job, CHECK_PENDING), 0) != CKPT_OK)
        cli_warn(job->call, "the pending step: %s", ckpt_last_error());
}

static ckpt_status check_container(verification *job, const ckpt_buffer *chosen) {
    inspect_verdict *verdict = &job->verdict;
    bool everything = !cli_has(job->call, &step_option) && !cli_has(job->call, &first_sound_option);
    verdict->is_series = ckpt_is_series(verdict->path);
    if (everything || !verdict->opens)
        verdict->records = judge(job, ckpt_verify_records(job->container, &job->hooks));
    CKPT_TRY(check_steps(job, CKPT_ITEMS(ckpt_step, *chosen), CKPT_COUNT(ckpt_step, *chosen)));
    if (verdict->opens && !cli_has(job->call, &step_option)) check_pending(job);
    return CKPT_OK;
}

/* Rank 0, after an open with the outcome `status`. */
static ckpt_status lead(verification *job, ckpt_status status) {
    inspect_verdict *verdict = &job->verdict;
    verdict->opens = status == CKPT_OK;
    if (status == CKPT_ECORRUPT) status = ckpt_open_damaged(verdict->path, &job->container);
    ckpt_buffer chosen = {0};
    if (status == CKPT_OK) status = choose(job, &chosen);
    if (status == CKPT_OK || status == CKPT_ECORRUPT) {
        job->output = inspect_output_begin(cli_has(job->call, &cli_json_option));
        if (status == CKPT_OK) {
            ckpt__remember(&job->output.failure, check_container(job, &chosen));
        } else {
            on_finding(job, &(ckpt_finding){status, .message = ckpt_last_error()});
            verdict->records = OUTCOME_DAMAGED;
            verdict->opens = verdict->is_complete = false;
        }
        status = inspect_output_end(&job->output, verdict);
    }
    ckpt__buffer_free(&chosen);
    return status;
}

static ckpt_status verify(verification *job) {
    ckpt_status status = cli_open(job->verdict.path, CKPT_READ, NULL, &job->container);
    job->has_helpers = status == CKPT_OK && job->call->ranks > 1;
    if (job->call->rank == 0) {
        /* What does not open together is left to rank 0, as if there were no launcher. */
        if (job->call->ranks > 1 && status != CKPT_OK && status != CKPT_EMISMATCH)
            status = ckpt_open_serial(job->verdict.path, CKPT_READ, NULL, &job->container);
        status = lead(job, status);
        (void)broadcast_request(job, STOP);
        return status;
    }
    for (request given; (given = broadcast_request(job, STOP)) != STOP;)
        (void)perform(job, given, 0);
    return CKPT_OK;
}

static cli_exit run(const cli_call *call) {
    if (cli_has(call, &step_option) && cli_has(call, &first_sound_option))
        return cli_misuse(call, "give either --step or --first-sound");
    unsigned threads = 0;
    if (inspect_chosen_threads(call, &threads) != CKPT_OK)
        return cli_misuse(call, "%s", ckpt_last_error());

    verification job = {
        .call = call,
        .hooks = {on_finding, on_advance, &job, threads, .skip_known = true},
        .progress = cli_progress_start(call, "verifying", 0),
        .verdict = {.path = call->operands[0], .is_complete = !cli_has(call, &step_option)}};
    cli_exit outcome = cli_report(call, verify(&job));
    inspect_outcome overall = inspect_overall(&job.verdict);
    (void)ckpt_close(job.container);
    ckpt__buffer_free(&job.verdict.steps);
    if (outcome != CLI_SOUND || overall == OUTCOME_SOUND) return outcome;
    return overall == OUTCOME_UNCHECKED ? CLI_FAILED : CLI_DAMAGED;
}

const cli_command inspect_verify = {
    .name = "verify",
    .operands = "FILE",
    .summary = "check everything, and say what to do about damage",
    .details = "Checks both headers, both catalogs, free space, and every index page and chunk,\n"
               "newest step first. Names each damaged step and entry, and the newest sound\n"
               "checkpoint. With --step or --first-sound, only steps are checked.\n"
               "Under mpiexec or srun, the ranks share the chunks and give one report.",
    .examples = "ckpt-inspect verify run.ckpt\n"
                "ckpt-inspect verify run.ckpt --first-sound --json",
    .options = {&step_option, &first_sound_option, &inspect_threads_option, &cli_json_option},
    .run = run};
