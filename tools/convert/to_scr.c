/* to-scr: steps become the datasets of a new prefix. Datasets cannot share a path or a name, so
 * steps go by their worth to a restart: from the current checkpoint down, then the rest. */
#include "commands.h"
#include "unpacking.h"

#include "ckpt_tools.h"
#include "scr/metadata/export.h"
#include "tools/common/parallel.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"
#include "util/paths.h"
#include "util/safe_create.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* SCR's ids are ints from 1, and the program must be able to go on from the highest. */
enum { HIGHEST_ID = INT_MAX / 2, FILES_PER_READER = 1 << 16 };

typedef struct {
    const cli_call *call;
    ckpt_container *container;
    ckpt_buffer numbers; /* of the chosen steps, ascending */
    cli_output output;
    unpacking target;
    ckpt_buffer datasets; /* rank 0: those written */
    ckpt_kvtree names;    /* rank 0: their names; its arena also holds their texts */
    const char *current;  /* rank 0 */
    int current_ranks;
    size_t written, skipped;
    bool lost_attributes;
} export_job;

static const int64_t *numbers_of(const export_job *job) {
    return CKPT_ITEMS(int64_t, job->numbers);
}

static size_t count_of(const export_job *job) {
    return CKPT_COUNT(int64_t, job->numbers);
}

/* Step numbers serve as ids if all of them can. Either way the order is kept. */
static int64_t id_for(const export_job *job, size_t index) {
    const int64_t *numbers = numbers_of(job);
    bool usable = numbers[0] >= 1 && numbers[count_of(job) - 1] <= HIGHEST_ID;
    return usable ? numbers[index] : (int64_t)index + 1;
}

/* ---- Metadata, on rank 0 ---- */

static ckpt_status keep_text(export_job *job, const char **text) {
    if (!*text) return CKPT_OK;
    *text = ckpt__arena_text(&job->names.arena, *text);
    return *text ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status name_dataset(export_job *job, int64_t number, ckpt_scr_descriptor *descriptor) {
    char fallback[sizeof CKPT_SCR_DATASET "9223372036854775807"];
    (void)snprintf(fallback, sizeof fallback, CKPT_SCR_DATASET "%" PRId64, descriptor->id);
    const char *name = *descriptor->name ? descriptor->name : fallback;
    if (ckpt__kv_child(&job->names.root, name)) {
        if (ckpt__kv_child(&job->names.root, fallback))
            return CKPT_FAIL(CKPT_EREJECTED, "another step has taken the name %s", name);
        cli_warn(job->call, "step %" PRId64 " is named %s, since another has taken the name %s",
                 number, fallback, name);
        name = fallback;
    }
    descriptor->name = name;
    return keep_text(job, &descriptor->name);
}

static ckpt_status describe(export_job *job, ckpt_reader *r, int64_t id, ckpt_scr_dataset *out) {
    ckpt_scr_descriptor *descriptor = &out->descriptor;
    CKPT_TRY(ckpt__scr_get_descriptor(r, descriptor));
    descriptor->id = id;
    if (!(descriptor->flags & CKPT_CHECKPOINT))
        descriptor->checkpoint = 0;
    else if (descriptor->checkpoint == 0 || descriptor->checkpoint > HIGHEST_ID)
        descriptor->checkpoint = id;
    out->failed = ckpt_reader_step(r)->flags & CKPT_FAILED;
    CKPT_TRY(keep_text(job, &descriptor->user));
    CKPT_TRY(keep_text(job, &descriptor->job_id));
    CKPT_TRY(keep_text(job, &descriptor->job_name));
    CKPT_TRY(keep_text(job, &descriptor->cluster));
    return name_dataset(job, ckpt_reader_step(r)->number, descriptor);
}

/* A reader keeps all that it has listed, so each lists only so many files. */
static ckpt_status list_some_ranks(export_job *job, const ckpt_step *step,
                                   ckpt_scr_export *listing) {
    ckpt_reader *r;
    CKPT_TRY(ckpt_peek(job->container, step->number, &r));
    ckpt_status status = CKPT_OK;
    if (ckpt_reader_step(r)->serial != step->serial)
        status = CKPT_FAIL(CKPT_ESTALE, "another job replaced it meanwhile");
    size_t count = 0;
    for (size_t held = 0;
         status == CKPT_OK && held < FILES_PER_READER && listing->next_rank < listing->ranks;
         held += count + 1) {
        const ckpt_entry *files;
        status = ckpt_writer_files(r, listing->next_rank, &files, &count);
        if (status == CKPT_OK) status = ckpt__scr_export_rank(listing, files, count);
    }
    ckpt_end_peek(r);
    return status;
}

static ckpt_status record(export_job *job, const ckpt_step *step, const ckpt_scr_dataset *dataset) {
    const ckpt_scr_descriptor *descriptor = &dataset->descriptor;
    ckpt_scr_export listing = {
        .prefix = job->output.path, .id = descriptor->id, .ranks = step->writers};
    ckpt_status status = CKPT_OK;
    while (status == CKPT_OK && listing.next_rank < listing.ranks)
        status = list_some_ranks(job, step, &listing);
    CKPT_TRY(ckpt__scr_export_end(&listing, descriptor, status));
    ckpt__buffer_add(&job->datasets, dataset, sizeof *dataset);
    if (!ckpt__kv_add(&job->names, &job->names.root, descriptor->name)) return CKPT_NO_MEMORY();
    if (!job->current && (descriptor->flags & CKPT_CHECKPOINT) && !dataset->failed) {
        job->current = descriptor->name;
        job->current_ranks = step->writers;
    }
    printf("step %" PRId64 " -> dataset %" PRId64 " (%s): %s, %s\n", step->number, descriptor->id,
           CLI_ESCAPED(descriptor->name), cli_count(step->entries, "file", "files").text,
           cli_size(step->bytes).text);
    return ckpt__buffer_status(&job->datasets);
}

typedef struct {
    uint64_t count;
    char first[CKPT_MAX_NAME + 1];
} foreign_attributes;

static ckpt_status note_attribute(void *context, const char *owner, const ckpt_attr *attr,
                                  const void *values) {
    (void)values;
    foreign_attributes *found = context;
    if (!owner && ckpt__scr_is_descriptor_attribute(attr->key)) return CKPT_OK;
    if (found->count++ == 0) (void)snprintf(found->first, sizeof found->first, "%s", attr->key);
    return CKPT_OK;
}

/* ---- Steps ---- */

static ckpt_status export_step(export_job *job, ckpt_reader *r, int64_t id) {
    const ckpt_step *step = ckpt_reader_step(r);
    bool leader = job->call->rank == 0;
    ckpt_scr_dataset dataset = {0};
    foreign_attributes foreign = {0};
    ckpt_status status = leader ? describe(job, r, id, &dataset) : CKPT_OK;
    if (leader && status == CKPT_OK) status = ckpt_each_attr(r, note_attribute, &foreign);
    CKPT_TRY(cli_agree(status));
    status = unpack_step(&job->target, r, job->written + job->skipped + 1 == count_of(job));
    cli_progress_clear(&job->target.progress);
    CKPT_TRY(status);
    CKPT_TRY(cli_agree(leader ? record(job, step, &dataset) : CKPT_OK));
    if (foreign.count > 0) {
        job->lost_attributes = true;
        cli_warn(job->call, "step %" PRId64 ": SCR has no place for %s, such as %s", step->number,
                 cli_count(foreign.count, "attribute", "attributes").text, foreign.first);
    }
    return CKPT_OK;
}

static ckpt_status export_or_skip(export_job *job, size_t index) {
    int64_t number = numbers_of(job)[index];
    ckpt_reader *r;
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, ckpt_select(job->container, number, &r)) == CKPT_OK) {
        (void)ckpt__remember(&failure, export_step(job, r, id_for(job, index)));
        (void)ckpt__remember(&failure, ckpt_finish(r, true));
    }
    ckpt_status status = ckpt__recall(&failure);
    job->written += status == CKPT_OK;
    if (status != CKPT_EREJECTED && status != CKPT_ECORRUPT)
        return ckpt__context(status, "step %" PRId64, number);
    job->skipped++;
    cli_warn(job->call, "step %" PRId64 " is skipped: %s", number, ckpt_last_error());
    return CKPT_OK;
}

static ckpt_status export_steps(export_job *job) {
    size_t count = count_of(job), first = count - 1;
    int64_t current;
    if (ckpt_get_current(job->container, &current) == CKPT_OK)
        while (first > 0 && numbers_of(job)[first] > current)
            first--;
    for (size_t i = 0; i < count; i++)
        CKPT_TRY(export_or_skip(job, (first + count - i) % count));
    if (job->written == 0) return CKPT_FAIL(CKPT_ECORRUPT, "no step could be converted");
    if (job->call->rank != 0) return CKPT_OK;
    return ckpt__scr_export_index(job->output.path, CKPT_ITEMS(ckpt_scr_dataset, job->datasets),
                                  job->written, job->current);
}

/* cli_output_end() would sync each file, which takes far longer and misses other nodes. */
static ckpt_status publish(const export_job *job) {
    const char *path = job->call->operands[1];
    CKPT_TRY(cli_agree(job->call->rank == 0 ? cli_restrict(job->target.root, &job->target.limit)
                                            : CKPT_OK));
    bool synced = syncfs(job->target.root) == 0;
    CKPT_TRY(cli_agree(synced ? CKPT_OK : ckpt__fail_errno(errno, "cannot sync %s", path)));
    if (job->call->rank != 0 || rename(job->output.path, path) == 0) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot create %s", path);
}

static ckpt_status check_is_no_file(const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0 || S_ISDIR(info.st_mode)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST, "%s exists; give a new name, or an empty directory", path);
}

static ckpt_status prepare(export_job *job) {
    const cli_call *call = job->call;
    CKPT_TRY(
        cli_choose_steps(call, job->container, cli_value(call, &cli_steps_option), &job->numbers));
    if (count_of(job) == 0) return CKPT_FAIL(CKPT_ENOENT, "%s holds no step", call->operands[0]);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count_of(job); i++) {
        ckpt_step step;
        CKPT_TRY(ckpt_find_step(job->container, numbers_of(job)[i], &step));
        bytes += step.bytes;
    }
    job->target = (unpacking){
        .call = call, .root = -1, .progress = cli_progress_start(call, "converting", bytes)};
    return CKPT_OK;
}

static ckpt_status convert(export_job *job) {
    const cli_call *call = job->call;
    const char *options = cli_value(call, &cli_options_option);
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, call->operands[0], CKPT_READ, options, &job->container));
    CKPT_TRY(cli_agree(prepare(job)));
    CKPT_TRY(cli_agree(check_is_no_file(call->operands[1])));
    CKPT_TRY(cli_shared_output_begin(&job->output, call->operands[1], false));
    job->target.limit = cli_access_of(call->operands[0]);
    /* The umask protects SCR's metadata and the directories. */
    (void)umask(umask(0) | ckpt__privacy_denied(&job->target.limit));
    /* Rank 0 makes the prefix first, so that no other node remembers it as missing. */
    ckpt_status status =
        cli_agree(call->rank == 0 ? ckpt__make_directories(job->output.path) : CKPT_OK);
    if (status == CKPT_OK) status = cli_agree(ckpt__open_root(job->output.path, &job->target.root));
    if (status == CKPT_OK) status = cli_agree(export_steps(job));
    if (status == CKPT_OK) status = publish(job);
    if (job->target.root >= 0) (void)close(job->target.root);
    return cli_shared_output_end(&job->output, status);
}

static void print_summary(const export_job *job) {
    printf("%s: %s converted", CLI_ESCAPED(job->call->operands[1]),
           cli_count(job->written, "step", "steps").text);
    if (job->skipped > 0) printf(", %zu skipped", job->skipped);
    if (job->current)
        printf("; SCR restarts from %s on %s", CLI_ESCAPED(job->current),
               cli_count((uint64_t)job->current_ranks, "rank", "ranks").text);
    putchar('\n');
}

static cli_exit run(const cli_call *call) {
    export_job job = {.call = call};
    cli_exit outcome = cli_report(call, convert(&job));
    if (outcome == CLI_SOUND) print_summary(&job);
    if (outcome == CLI_SOUND && (job.skipped > 0 || job.lost_attributes)) outcome = CLI_DAMAGED;
    (void)ckpt_close(job.container);
    ckpt__table_free(&job.target.paths);
    ckpt__buffer_free(&job.numbers);
    ckpt__buffer_free(&job.datasets);
    ckpt__kvtree_free(&job.names);
    return outcome;
}

const cli_command to_scr_command = {
    .name = "to-scr",
    .operands = "IN PREFIX",
    .summary = "write a prefix directory that SCR 3.1 restarts from",
    .details =
        "PREFIX must be absent or empty. A step is skipped if it is damaged, holds an array,\n"
        "or needs a path that a better checkpoint took. That, or an attribute that SCR has\n"
        "no place for, makes the exit status 1.",
    .examples = "ckpt-convert to-scr run.ckpt /scratch/run43\n"
                "mpiexec -n 16 ckpt-convert to-scr run.ckpt /scratch/run43 --steps 400",
    .options = {&cli_steps_option, &cli_options_option},
    .run = run};
