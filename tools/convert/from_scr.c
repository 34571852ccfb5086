/* from-scr: each intact dataset of an SCR prefix becomes a step. The prefix is only read. */
#include "commands.h"
#include "leftovers.h"
#include "packing.h"
#include "scr_plan.h"

#include "scr/metadata/import.h"
#include "tools/common/text.h"

#include <inttypes.h>

static const cli_option datasets_option = {
    .name = "datasets",
    .value = "LIST",
    .help = "ids, names and ranges, such as 3,ckpt.9,20..30 (default: all)"};
static const cli_option number_option = {.name = "number-from-label",
                                         .help = "number each step by the last number in its name"};
static const cli_option dry_run_option = {.name = "dry-run",
                                          .help = "judge the datasets, and write nothing"};

typedef struct {
    const cli_call *call;
    ckpt_scr_prefix prefix;
    scr_plan plan;
    packing packing;
    size_t skipped, failed, present;
} conversion;

static ckpt_status open_prefix(conversion *job) {
    const char *path = job->call->operands[0];
    ckpt_status status = ckpt__scr_prefix_open(&job->prefix, path);
    if (status == CKPT_ENOENT)
        return CKPT_FAIL(status,
                         "%s; PREFIX is the directory that holds " CKPT_SCR_METADATA
                         ", and from-dir packs one without it. What ckpt's own libscr wrote is "
                         "already a container, PREFIX/scr.ckpt",
                         ckpt_last_error());
    if (status == CKPT_ECORRUPT || status == CKPT_ELIMIT)
        return CKPT_FAIL(CKPT_ECORRUPT,
                         "%s; SCR's scr_index rebuilds an index, and from-dir packs "
                         "files without one",
                         ckpt_last_error());
    if (status == CKPT_OK && job->prefix.count == 0)
        return CKPT_FAIL(CKPT_ENOENT, "%s: SCR's index lists no dataset", path);
    return status;
}

static ckpt_status prepare(conversion *job) {
    const cli_call *call = job->call;
    CKPT_TRY(open_prefix(job));
    CKPT_TRY(scr_plan_make(&job->plan, &job->prefix, cli_value(call, &datasets_option),
                           cli_has(call, &number_option)));
    return packing_start(&job->packing, call, job->plan.bytes);
}

/* Only rank 0 learns which datasets were overwritten. */
static ckpt_status examine_prefix(conversion *job) {
    if (job->call->rank != 0) return CKPT_OK;
    CKPT_TRY(warn_of_leftovers(job->call, &job->prefix));
    return scr_plan_check_numbers(&job->plan);
}

/* A step of the same number is another dataset: SCR reuses ids after going back. */
static ckpt_status number_is_taken(int64_t number) {
    return CKPT_FAIL(CKPT_EREJECTED, "another step has the number %" PRId64 "; --force replaces it",
                     number);
}

static ckpt_status import(conversion *job, const scr_task *task, ckpt_pack_totals *totals) {
    ckpt_container *c = job->packing.container;
    ckpt_scr_import options = {.number = task->number,
                               .replace =
                                   !job->packing.is_new && cli_has(job->call, &cli_force_option),
                               .files = job->packing.options,
                               .totals = totals};
    if (!c)
        return cli_agree(job->call->rank == 0
                             ? ckpt__scr_check(&job->prefix, task->dataset, &options)
                             : CKPT_OK);
    ckpt_status status = ckpt__scr_import(c, &job->prefix, task->dataset, &options);
    return status == CKPT_EEXIST ? number_is_taken(task->number) : status;
}

static void print_heading(const scr_task *task) {
    const ckpt_scr_descriptor *descriptor = &task->dataset->descriptor;
    printf("dataset %" PRId64 " (%s) -> step %" PRId64 ": ", descriptor->id,
           CLI_ESCAPED(descriptor->name), task->number);
}

static void warn_failed(const conversion *job, const scr_task *task) {
    const ckpt_scr_descriptor *descriptor = &task->dataset->descriptor;
    cli_warn(job->call,
             "dataset %" PRId64 " (%s) is kept as failed, as SCR marked it, but its files are "
             "sound; to restart from it: ckpt-edit current %s %" PRId64,
             descriptor->id, descriptor->name, CLI_QUOTED(job->call->operands[1]), task->number);
}

static ckpt_status convert_one(conversion *job, const scr_task *task) {
    const ckpt_scr_descriptor *descriptor = &task->dataset->descriptor;
    ckpt_pack_totals totals = {0};
    packing_before_step(&job->packing, descriptor->bytes > 0 ? (uint64_t)descriptor->bytes : 0);
    ckpt_status status = task->stored ? CKPT_OK : import(job, task, &totals);
    packing_after_step(&job->packing);
    if (status == CKPT_EREJECTED) {
        job->skipped++;
        cli_warn(job->call, "dataset %" PRId64 " (%s) is skipped: %s", descriptor->id,
                 descriptor->name, ckpt_last_error());
        return CKPT_OK;
    }
    CKPT_TRY(ckpt__context(status, "dataset %" PRId64 " (%s)", descriptor->id, descriptor->name));
    print_heading(task);
    if (task->stored) {
        job->present++;
        puts("already there");
        return CKPT_OK;
    }
    packing_report(&job->packing, &totals);
    if (task->dataset->failed) {
        job->failed++;
        warn_failed(job, task);
    }
    return CKPT_OK;
}

static ckpt_status convert_queue(conversion *job) {
    for (size_t i = 0; i < job->plan.queued; i++)
        CKPT_TRY(convert_one(job, job->plan.queue[i]));
    if (job->packing.steps + job->present > 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "no dataset could be converted");
}

/* The current checkpoint, if the program has gone on in the container since SCR last wrote. */
static bool find_own_progress(const conversion *job, ckpt_step *step) {
    ckpt_container *c = job->packing.container;
    int64_t number;
    if (ckpt_get_current(c, &number) != CKPT_OK || ckpt_find_step(c, number, step) != CKPT_OK)
        return false;
    for (size_t i = 0; i < job->prefix.count; i++)
        if (job->prefix.datasets[i].descriptor.created_us * CKPT_NS_PER_US >= step->time_ns)
            return false;
    return true;
}

static ckpt_status choose_current(conversion *job, const ckpt_step *own) {
    ckpt_container *c = job->packing.container;
    CKPT_TRY(cli_agree(scr_plan_find_stored(&job->plan, c)));
    const scr_task *task = scr_plan_current(&job->plan, &job->prefix);
    ckpt_step now;
    bool keep_own =
        own && ckpt_find_step(c, own->number, &now) == CKPT_OK && now.serial == own->serial;
    if (!keep_own && !task) return CKPT_OK;
    int64_t wanted = keep_own ? own->number : task->number, current;
    if (ckpt_get_current(c, &current) == CKPT_OK && current == wanted) return CKPT_OK;
    return ckpt_set_current(c, wanted);
}

static ckpt_status convert(conversion *job, int64_t *current, bool *has_current) {
    CKPT_TRY(packing_open(&job->packing, job->plan.queued, job->plan.bytes));
    ckpt_container *c = job->packing.container;
    CKPT_TRY(cli_agree(scr_plan_find_stored(&job->plan, c)));
    ckpt_step own;
    bool has_own = find_own_progress(job, &own);
    CKPT_TRY(convert_queue(job));
    if (job->packing.steps > 0) CKPT_TRY(choose_current(job, has_own ? &own : NULL));
    *has_current = ckpt_get_current(c, current) == CKPT_OK;
    return CKPT_OK;
}

static void print_summary(const conversion *job, const int64_t *current) {
    printf("%s: %s %s", CLI_ESCAPED(job->call->operands[1]),
           cli_count(job->packing.steps, "dataset", "datasets").text,
           cli_has(job->call, &dry_run_option) ? "would be converted" : "converted");
    if (job->failed > 0) printf(" (%zu as failed)", job->failed);
    if (job->present > 0) printf(", %zu already there", job->present);
    if (job->skipped > 0) printf(", %zu skipped", job->skipped);
    if (current) printf("; a restart reads step %" PRId64, *current);
    putchar('\n');
}

static cli_exit run(const cli_call *call) {
    bool dry_run = cli_has(call, &dry_run_option), has_current = false;
    if (dry_run && cli_has(call, &append_option))
        return cli_misuse(call, "--dry-run does not open OUT, so it cannot go with --append");
    conversion job = {.call = call};
    int64_t current = 0;
    ckpt_status status = cli_agree(prepare(&job));
    if (status == CKPT_OK) status = cli_agree(examine_prefix(&job));
    if (status == CKPT_OK)
        status = dry_run ? convert_queue(&job) : convert(&job, &current, &has_current);
    status = packing_end(&job.packing, status);
    if (status == CKPT_OK) print_summary(&job, has_current ? &current : NULL);
    scr_plan_free(&job.plan);
    ckpt__scr_prefix_close(&job.prefix);
    if (status != CKPT_OK) return cli_report(call, status);
    return job.skipped + job.failed > 0 ? CLI_DAMAGED : CLI_SOUND;
}

const cli_command from_scr_command = {
    .name = "from-scr",
    .operands = "PREFIX OUT",
    .summary = "convert the datasets of a prefix directory that SCR 2 or 3 wrote",
    .details = "Each dataset becomes a step, numbered by its id and labelled with its name.\n"
               "One that is not intact is skipped, and one that SCR marked failed is kept as\n"
               "failed; either makes the exit status 1. PREFIX is never changed.",
    .examples = "ckpt-convert from-scr /scratch/run42 run42.ckpt\n"
                "ckpt-convert from-scr run42 run42.ckpt --datasets 20.. --shared '*.root'\n"
                "mpiexec -n 16 ckpt-convert from-scr run42 run42.ckpt --append",
    .options = {&datasets_option, &number_option, &shared_option, &append_option,
                &follow_links_option, &dry_run_option, &all_unlisted_option, &cli_options_option,
                &cli_force_option},
    .run = run};
