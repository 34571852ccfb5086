/* from-dir: the files under a directory become one step. Rank 0 counts them first, for the rank
 * count and for totals that show whether the directory changed while it was packed. */
#include "commands.h"
#include "owner.h"
#include "packing.h"

#include "ckpt_tools.h"
#include "scr/metadata/origin.h"
#include "scr/metadata/walk.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/paths.h"

#include <inttypes.h>

enum { NS_PER_SECOND = 1000000000 };

static const cli_option pattern_option = {
    .name = "pattern",
    .value = "TEXT",
    .help = "a glob with %d where names hold the rank (default: after the word rank)"};
static const cli_option writers_option = {
    .name = "writers", .value = "N", .help = "the job's rank count (default: highest rank + 1)"};
static const cli_option number_option = {
    .name = "number", .value = "N", .help = "the step's number (default: 0, or one past the last)"};
static const cli_option label_option = {
    .name = "label", .value = "TEXT", .help = "the step's label (default: the name of DIR)"};

typedef struct {
    int64_t files, bytes, owned_files, refused, writers, newest_ns;
} census;

typedef struct {
    const cli_call *call;
    owner_pattern pattern;
    int64_t writers, number; /* from the options; writers is 0 if not given */
    census census;
    ckpt_origin origin;
    ckpt_walk walk;
    ckpt_pack_share share;
    ckpt_arena arena;
} directory_job;

/* Moves the walk to what is next and not a directory. */
static ckpt_status next_name(ckpt_walk *walk) {
    for (;;) {
        CKPT_TRY(ckpt__walk_next(walk));
        if (!walk->name || !walk->is_directory) return CKPT_OK;
        CKPT_TRY(ckpt__walk_enter(walk));
    }
}

static ckpt_status count_file(directory_job *job, const char *name) {
    census *count = &job->census;
    struct stat info;
    ckpt_status status = ckpt__origin_stat(&job->origin, name, &info);
    if (status == CKPT_EREJECTED) {
        count->refused++;
        cli_warn(job->call, "left out: %s", ckpt_last_error());
        return CKPT_OK;
    }
    CKPT_TRY(status);
    int64_t owner = owner_of(&job->pattern, name),
            limit = job->writers > 0 ? job->writers : INT_MAX;
    if (owner >= limit)
        return CKPT_FAIL(CKPT_EARG,
                         "%s would be rank %" PRId64 "'s, but ranks end at %" PRId64
                         "; check --pattern and --writers",
                         name, owner, limit - 1);
    count->files++;
    count->bytes += info.st_size;
    count->owned_files += owner >= 0;
    if (owner >= count->writers) count->writers = owner + 1;
    if (info.st_mtime > 0 && info.st_mtime < INT64_MAX / NS_PER_SECOND) {
        int64_t time_ns = (int64_t)info.st_mtime * NS_PER_SECOND + info.st_mtim.tv_nsec;
        if (time_ns > count->newest_ns) count->newest_ns = time_ns;
    }
    return CKPT_OK;
}

static ckpt_status take_census(directory_job *job) {
    const char *directory = job->call->operands[0];
    ckpt_walk walk;
    ckpt_status status = ckpt__walk_open(&walk, directory);
    while (status == CKPT_OK && (status = next_name(&walk)) == CKPT_OK && walk.name)
        status = count_file(job, walk.name);
    ckpt__walk_close(&walk);
    CKPT_TRY(status);
    if (job->census.files == 0) return CKPT_FAIL(CKPT_ENOENT, "%s holds no file", directory);
    if (job->census.owned_files == 0)
        return CKPT_FAIL(CKPT_EARG,
                         "no name under %s shows a rank; say where it stands with "
                         "--pattern, such as 'domain_%%d.h5'",
                         directory);
    if (job->writers > 0) job->census.writers = job->writers;
    return CKPT_OK;
}

static ckpt_status prepare(directory_job *job) {
    const cli_call *call = job->call;
    const char *pattern = cli_value(call, &pattern_option);
    const char *writers = cli_value(call, &writers_option),
               *number = cli_value(call, &number_option);
    if (pattern) CKPT_TRY(owner_parse(pattern, &job->arena, &job->pattern));
    if (writers) CKPT_TRY(cli_parse_number("--writers", writers, 1, INT_MAX, &job->writers));
    if (number) CKPT_TRY(cli_parse_number("--number", number, INT64_MIN, INT64_MAX, &job->number));
    if (lies_under(call->operands[1], call->operands[0]))
        return CKPT_FAIL(CKPT_EARG,
                         "%s lies under %s, and would be packed into itself; put it "
                         "elsewhere",
                         call->operands[1], call->operands[0]);
    CKPT_TRY(
        ckpt__origin_open(&job->origin, call->operands[0], cli_has(call, &follow_links_option)));
    CKPT_TRY(ckpt__walk_open(&job->walk, call->operands[0]));
    return call->rank == 0 ? take_census(job) : CKPT_OK;
}

/* A file whose name holds no rank is shared, and listed under rank 0. */
static ckpt_status next_file(void *context, ckpt_pack_file *out) {
    directory_job *job = context;
    *out = (ckpt_pack_file){.size = -1, .crc = -1};
    for (;;) {
        CKPT_TRY(next_name(&job->walk));
        const char *name = out->name = job->walk.name;
        if (!name) return CKPT_OK;
        int64_t owner = owner_of(&job->pattern, name);
        if (owner >= job->census.writers) continue; /* the census left it out */
        out->shared = owner < 0;
        out->writer = out->shared ? 0 : (int)owner;
        if (!ckpt__pack_takes(&job->share, out->writer, name)) continue;
        if (job->census.refused == 0) return CKPT_OK;
        ckpt_status status = ckpt__origin_stat(&job->origin, name, &(struct stat){0});
        if (status != CKPT_EREJECTED) return status;
    }
}

static ckpt_status choose_number(directory_job *job, ckpt_container *c) {
    if (cli_has(job->call, &number_option)) return CKPT_OK;
    const ckpt_step *steps;
    size_t count;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    if (count > 0 && steps[count - 1].number == INT64_MAX)
        return CKPT_FAIL(CKPT_EARG, "no number follows the last step's; choose one with --number");
    job->number = count > 0 ? steps[count - 1].number + 1 : 0;
    return CKPT_OK;
}

static ckpt_status begin_step(directory_job *job, ckpt_container *c, ckpt_writer **w) {
    const char *label = cli_value(job->call, &label_option);
    bool replace = cli_has(job->call, &cli_force_option) && cli_has(job->call, &append_option);
    CKPT_TRY(cli_agree(choose_number(job, c)));
    ckpt_status status = ckpt_begin(
        c, job->number, label ? label : ckpt__path_base(job->origin.path),
        CKPT_CHECKPOINT | CKPT_NOT_LOCAL | (replace ? CKPT_REPLACE | CKPT_ANY_ROLE : 0U), w);
    if (status == CKPT_EEXIST)
        return CKPT_FAIL(status, "step %" PRId64 " exists; --force replaces it", job->number);
    if (status == CKPT_OK) ckpt_set_origin(*w, (int)job->census.writers, job->census.newest_ns);
    return status;
}

static ckpt_status pack_step(directory_job *job, packing *p, ckpt_pack_totals *totals) {
    const cli_call *call = job->call;
    ckpt_writer *w;
    CKPT_TRY(packing_open(p, 1, (uint64_t)job->census.bytes));
    CKPT_TRY(begin_step(job, p->container, &w));
    job->share = ckpt__pack_share((int)job->census.writers, call->rank, call->ranks);
    ckpt_pack_plan plan = {.directory = job->origin.path,
                           .next = next_file,
                           .context = job,
                           .files = job->census.files,
                           .bytes = job->census.bytes,
                           .options = p->options};
    packing_before_step(p, (uint64_t)job->census.bytes);
    ckpt_status status = ckpt__pack_files(p->container, w, &plan, totals);
    packing_after_step(p);
    return ckpt__context(status, "%s", call->operands[0]);
}

static cli_exit run(const cli_call *call) {
    directory_job job = {.call = call};
    ckpt_status status = cli_agree(prepare(&job));
    if (status == CKPT_OK) {
        MPI_Bcast(&job.census, sizeof job.census, MPI_BYTE, 0, MPI_COMM_WORLD);
        packing p;
        ckpt_pack_totals totals = {0};
        status = cli_agree(packing_start(&p, call, (uint64_t)job.census.bytes));
        if (status == CKPT_OK) status = pack_step(&job, &p, &totals);
        if (status == CKPT_OK) {
            printf("%s -> step %" PRId64 ": %s, ", CLI_ESCAPED(call->operands[0]), job.number,
                   cli_count((uint64_t)job.census.writers, "writer", "writers").text);
            packing_report(&p, &totals);
        }
        status = packing_end(&p, status);
    }
    ckpt__walk_close(&job.walk);
    ckpt__origin_close(&job.origin);
    ckpt__arena_free(&job.arena);
    if (status != CKPT_OK) return cli_report(call, status);
    return job.census.refused > 0 ? CLI_DAMAGED : CLI_SOUND;
}

const cli_command from_dir_command = {
    .name = "from-dir",
    .operands = "DIR OUT",
    .summary = "pack a directory of files per rank as one checkpoint",
    .details = "A file belongs to the rank that its path shows, and is shared if it shows none.\n"
               "What is not a regular file is named and left out, and the exit status is 1.",
    .examples =
        "ckpt-convert from-dir ckpt.100 run.ckpt --number 100\n"
        "ckpt-convert from-dir ckpt.200 run.ckpt --number 200 --append --pattern 'dom%d.h5'",
    .options = {&pattern_option, &writers_option, &number_option, &label_option, &shared_option,
                &append_option, &follow_links_option, &cli_options_option, &cli_force_option},
    .run = run};
