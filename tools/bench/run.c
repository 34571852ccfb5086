/* ckpt-bench run: reads the options, and races each chosen row on each chosen number of ranks. */
#include "run.h"

#include "race.h"
#include "report.h"
#include "system.h"
#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/paths.h"
#include "workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ITEMS = 10000000, IDLE_NAP_NS = 20000000 };

static const cli_option
    rows_option = {"rows", "LIST",
                   "names or their halves, main, cluster, local, wide, ids or all (main)", false},
    contestants_option = {"contestants", "LIST", "who takes part (all that suit the row)", false},
    size_option = {"size", "SIZE", "bytes in the large array, over all ranks (1GiB)", false},
    files_option = {"files", "N", "small files, over all ranks (30000)", false},
    steps_option = {"steps", "N", "steps of tiny arrays (10000)", false},
    blocks_option = {"blocks", "N", "small blocks for each rank (20000)", false},
    repeats_option = {"repeats", "N", "timed runs of each contestant (3)", false},
    ranks_option = {"ranks", "LIST", "rank counts, up to the job's own (the job's own)", false},
    output_option = {"output", "FILE", "also save the results as JSON", false};

typedef struct {
    const cli_call *call;
    bench_rules rules;
    bool rows[BENCH_MOST_ROWS]; /* which of bench_rows are chosen */
    ckpt_buffer rank_counts;    /* of int */
    bench_path workspace;
} plan;

/* ---- Options ---- */

static const char *value_or(const plan *p, const cli_option *option, const char *otherwise) {
    return cli_has(p->call, option) ? cli_value(p->call, option) : otherwise;
}

static ckpt_status choose_rows(void *context, char *word) {
    bool matches = false;
    for (size_t i = 0; bench_rows[i].id; i++)
        if (bench_row_matches(&bench_rows[i], word)) matches = ((plan *)context)->rows[i] = true;
    return matches
               ? CKPT_OK
               : CKPT_FAIL(CKPT_EARG, "--rows: there is no row '%s'; see ckpt-bench list", word);
}

static ckpt_status choose_contestant(void *context, char *word) {
    for (size_t i = 0; bench_contestants[i]; i++) {
        if (strcasecmp(word, bench_contestants[i]->name) != 0) continue;
        if (!bench_contestants[i]->open)
            return CKPT_FAIL(CKPT_EVERSION,
                             "%s is not in this build; ./dev bench makes one with it", word);
        ((plan *)context)->rules.contestants |= 1U << i;
        return CKPT_OK;
    }
    return CKPT_FAIL(CKPT_EARG, "--contestants: there is no '%s'; see ckpt-bench list", word);
}

static ckpt_status add_rank_count(plan *p, int ranks) {
    ckpt__buffer_add(&p->rank_counts, &ranks, sizeof ranks);
    return ckpt__buffer_status(&p->rank_counts);
}

static ckpt_status choose_rank_count(void *context, char *word) {
    plan *p = context;
    int64_t ranks = 0;
    CKPT_TRY(cli_parse_number("--ranks", word, 1, INT_MAX, &ranks));
    if (ranks <= p->call->ranks) return add_rank_count(p, (int)ranks);
    return CKPT_FAIL(CKPT_EARG, "--ranks: this job has only %d; start it with mpiexec -n %d",
                     p->call->ranks, (int)ranks);
}

static ckpt_status read_count(const plan *p, const cli_option *option, const char *otherwise,
                              int64_t most, uint64_t *out) {
    char what[32];
    (void)snprintf(what, sizeof what, "--%s", option->name);
    int64_t count = 0;
    CKPT_TRY(cli_parse_number(what, value_or(p, option, otherwise), 1, most, &count));
    *out = (uint64_t)count;
    return CKPT_OK;
}

static ckpt_status read_sizes(plan *p) {
    bench_sizes *sizes = &p->rules.sizes;
    CKPT_TRY(bench_parse_size(value_or(p, &size_option, "1GiB"), &sizes->bytes));
    CKPT_TRY(read_count(p, &files_option, "30000", MOST_ITEMS, &sizes->files));
    CKPT_TRY(read_count(p, &steps_option, "10000", MOST_ITEMS, &sizes->steps));
    CKPT_TRY(read_count(p, &blocks_option, "20000", MOST_ITEMS, &sizes->blocks));
    uint64_t repeats = 0;
    CKPT_TRY(read_count(p, &repeats_option, "3", BENCH_MAX_REPEATS, &repeats));
    p->rules.repeats = (int)repeats;
    return CKPT_OK;
}

static ckpt_status read_options(plan *p) {
    p->rules.options = value_or(p, &cli_options_option, "");
    CKPT_TRY(read_sizes(p));
    CKPT_TRY(cli_parse_list("--rows", value_or(p, &rows_option, "main"), choose_rows, p));
    const char *contestants = cli_value(p->call, &contestants_option);
    p->rules.contestants = contestants ? 0 : UINT32_MAX;
    if (contestants) CKPT_TRY(cli_parse_list("--contestants", contestants, choose_contestant, p));
    const char *ranks = cli_value(p->call, &ranks_option);
    return ranks ? cli_parse_list("--ranks", ranks, choose_rank_count, p)
                 : add_rank_count(p, p->call->ranks);
}

/* ---- Running ---- */

/* The first words of MPI's description of itself, without the padding that MPICH puts in. */
static void name_mpi(char name[MPI_MAX_LIBRARY_VERSION_STRING]) {
    int length = 0;
    MPI_Get_library_version(name, &length);
    name[strcspn(name, ",\n")] = '\0';
    char *padding = strchr(name, ':');
    if (!padding) return;
    const char *rest = padding + strspn(padding, ": \t");
    *padding = ' ';
    memmove(padding + 1, rest, strlen(rest) + 1);
}

static json_t *describe_setup(const plan *p) {
    char processor[128], mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    bench_processor(processor, sizeof processor);
    name_mpi(mpi);
    return json_pack("{ss so so sI sI so so si s[]}", "version", ckpt_version(), "mpi",
                     cli_json_text(mpi), "processor", cli_json_text(processor), "cores",
                     (json_int_t)sysconf(_SC_NPROCESSORS_ONLN), "memory_bytes",
                     (json_int_t)sysconf(_SC_PHYS_PAGES) * getpagesize(), "directory",
                     cli_json_text(bench_directory(p->call)), "options",
                     cli_json_text(p->rules.options), "repeats", p->rules.repeats, "rows");
}

/* A blocking wait spins in most MPIs, and would take a core from the ranks being timed. */
static void wait_for_all_ranks(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        (void)nanosleep(&(struct timespec){.tv_nsec = IDLE_NAP_NS}, NULL);
}

static ckpt_status run_row(const plan *p, const bench_row *row, int ranks, json_t *results) {
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, p->call->rank < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    ckpt_status status = CKPT_OK;
    json_t *result = NULL;
    if (comm != MPI_COMM_NULL) {
        status = bench_race(p->call, &p->rules, row, comm, &result);
        MPI_Comm_free(&comm);
    }
    if (ranks < p->call->ranks) wait_for_all_ranks();
    if (result && !cli_has(p->call, &cli_json_option)) bench_print_row(result);
    if (result && json_array_append_new(json_object_get(results, "rows"), result) != 0)
        status = CKPT_NO_MEMORY();
    return cli_agree(status);
}

/* A failed row does not stop the others, unless the fault is in the command line. */
static cli_exit run_rows(const plan *p, json_t *results) {
    cli_exit worst = CLI_SOUND;
    if (!cli_has(p->call, &cli_json_option)) bench_print_heading(results);
    for (size_t i = 0; bench_rows[i].id; i++) {
        for (size_t j = 0; p->rows[i] && j < CKPT_COUNT(int, p->rank_counts); j++) {
            int ranks = CKPT_ITEMS(int, p->rank_counts)[j];
            cli_exit outcome = cli_report(p->call, run_row(p, &bench_rows[i], ranks, results));
            if (outcome == CLI_USAGE) return outcome;
            if (outcome > worst) worst = outcome;
        }
    }
    return worst;
}

static cli_exit run_in_scratch(plan *p, json_t *results) {
    ckpt_status status = bench_make_workspace(p->call, &p->workspace);
    if (status != CKPT_OK) return cli_report(p->call, status);
    p->rules.scratch = p->workspace.text;
    cli_exit outcome = run_rows(p, results);
    status = bench_remove_workspace(p->call, &p->workspace);
    if (status == CKPT_OK && outcome != CLI_USAGE && cli_has(p->call, &cli_json_option))
        status = cli_agree(cli_json_print(json_incref(results)));
    return status == CKPT_OK ? outcome : cli_report(p->call, status);
}

static ckpt_status save(const json_t *results, const char *path) {
    if (json_dump_file(results, path, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) == 0) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot write %s", path);
}

/* The output's name is checked before the minutes of measuring. A run that failed saves nothing. */
static cli_exit run_and_save(plan *p, json_t *results) {
    const char *path = cli_value(p->call, &output_option);
    if (!path) return run_in_scratch(p, results);
    cli_output output;
    ckpt_status status =
        cli_shared_output_begin(&output, path, cli_has(p->call, &cli_force_option));
    if (status != CKPT_OK) return cli_report(p->call, status);
    cli_exit outcome = run_in_scratch(p, results);
    if (p->call->rank == 0) status = save(results, output.path);
    status = cli_shared_output_end(&output, outcome == CLI_SOUND ? status : CKPT_EREJECTED);
    return outcome == CLI_SOUND ? cli_report(p->call, status) : outcome;
}

static cli_exit run(const cli_call *call) {
    plan p = {.call = call};
    ckpt_status status = read_options(&p);
    json_t *results = status == CKPT_OK ? describe_setup(&p) : NULL;
    if (status == CKPT_OK && !results) status = CKPT_NO_MEMORY();
    status = cli_agree(status);
    cli_exit outcome = status == CKPT_OK ? run_and_save(&p, results) : cli_report(call, status);
    json_decref(results);
    ckpt__buffer_free(&p.rank_counts);
    return outcome;
}

const cli_command bench_run_command = {
    .name = "run",
    .operands = "",
    .summary = "time ckpt and its rivals on a file system",
    .details =
        "Defaults are in brackets. Files go in a new directory under --dir, which is removed\n"
        "at the end; it holds up to eight times --size. All that is read back is checked.",
    .examples = "mpiexec -n 2 ckpt-bench --dir /scratch/me\n"
                "mpiexec -n 8 ckpt-bench --rows 1,3-cold --size 16GiB --ranks 2,4,8\n"
                "mpiexec -n 2 ckpt-bench --rows wide --contestants ckpt --options io=posix",
    .options = {&rows_option, &contestants_option, &bench_dir_option, &size_option, &files_option,
                &steps_option, &blocks_option, &repeats_option, &ranks_option, &cli_options_option,
                &cli_json_option, &output_option, &cli_force_option},
    .run = run};
