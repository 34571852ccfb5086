/* ckpt-bench check: runs the probes and, if they pass, the search for the fastest options. */
#include "check.h"

#include "report.h"
#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "tune.h"
#include "workspace.h"

#include <stdlib.h>

enum { BYTES_PER_RANK = 64 << 20, USUAL_SECONDS = 60, MOST_SECONDS = 86400 };

static const cli_option size_option = {"size", "SIZE",
                                       "bytes in a timed checkpoint, over all ranks (64MiB each)",
                                       false},
                        seconds_option = {
                            "seconds", "N",
                            "try no further option after this long; 0 tries none (60)", false};

static bench_site survey(const cli_call *call) {
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, call->rank, MPI_INFO_NULL, &node);
    int place = 0;
    MPI_Comm_rank(node, &place);
    MPI_Comm_free(&node);
    bench_site site = {.rank = call->rank, .ranks = call->ranks};
    int first = place == 0;
    MPI_Allreduce(&first, &site.nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    site.other_job = site.nodes > 1 ? first && site.rank > 0 : site.rank == 1;
    return site;
}

/* ---- For a terminal ---- */

static void print_heading(const bench_site *site, const char *directory) {
    printf("ckpt %s, %s on %s, in %s\n", ckpt_version(),
           cli_count((uint64_t)site->ranks, "rank", "ranks").text,
           cli_count((uint64_t)site->nodes, "node", "nodes").text, CLI_ESCAPED(directory));
    if (site->nodes == 1)
        puts("One node shows nothing about several: run this as a job on two or more.");
    putchar('\n');
}

static void print_probe(const json_t *result) {
    const char *outcome = bench_text(result, "outcome");
    bool failed = strcmp(outcome, "failed") == 0;
    printf("%-11s %-8s %s", bench_text(result, "name"), failed ? "FAILED" : outcome,
           bench_text(result, "claim"));
    double waited = bench_number(result, "waited");
    if (waited > 0 && !failed) printf(", after a wait of %.2f s", waited);
    putchar('\n');
    if (json_object_get(result, "reason"))
        printf("%21s%s\n", "", CLI_ESCAPED(bench_text(result, "reason")));
    if (failed) printf("%21s%s\n", "", bench_text(result, "advice"));
    (void)fflush(stdout);
}

static void print_setting(const json_t *result) {
    printf("%-20s ", bench_text(result, "setting"));
    if (json_object_get(result, "skipped"))
        printf("skipped: %s\n", bench_text(result, "skipped"));
    else if (json_object_get(result, "error"))
        printf("FAILED: %s\n", CLI_ESCAPED(bench_text(result, "error")));
    else
        printf("%.2fx%s\n", bench_number(result, "ratio"),
               json_is_true(json_object_get(result, "kept")) ? ", kept" : "");
    (void)fflush(stdout);
}

/* ---- Running ---- */

/* `*status` is the probe's outcome, on every rank. */
static json_t *run_probe(const bench_probe *probe, bench_site *site, const char *skip,
                         ckpt_status *status) {
    if (!skip && site->ranks < probe->least_ranks) skip = "it needs a second rank";
    site->waited = 0;
    *status = skip ? CKPT_OK : cli_agree(probe->run(site));
    double waited = 0;
    MPI_Allreduce(&site->waited, &waited, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    bool failed = *status != CKPT_OK;
    const char *outcome = failed ? "failed" : "passed", *reason = failed ? ckpt_last_error() : skip;
    return json_pack("{ss ss ss sf so* ss*}", "name", probe->name, "claim", probe->claim, "outcome",
                     skip ? "skipped" : outcome, "waited", waited, "reason",
                     reason ? cli_json_text(reason) : NULL, "advice",
                     failed ? probe->advice : NULL);
}

static ckpt_status run_probes(bench_site *site, bool print, json_t *checks, bool *passed) {
    const char *skip = NULL;
    *passed = true;
    for (const bench_probe *probe = bench_probes; probe->name; probe++) {
        ckpt_status status = CKPT_OK;
        json_t *result = run_probe(probe, site, skip, &status);
        /* Bad CKPT_OPTIONS, or a lack of memory or space, say nothing about the file system. */
        if (status == CKPT_EARG || status == CKPT_ENOMEM || status == CKPT_ENOSPC) {
            json_decref(result);
            return status;
        }
        *passed &= status == CKPT_OK;
        if (!*passed && probe == bench_probes) skip = "the directory is not shared";
        if (print) print_probe(result);
        CKPT_TRY(
            cli_agree(json_array_append_new(checks, result) == 0 ? CKPT_OK : CKPT_NO_MEMORY()));
    }
    return CKPT_OK;
}

static ckpt_status search_options(const bench_site *site, bench_search search, json_t *results) {
    /* The variable would override every setting, so it becomes the search's start instead. */
    const char *variable = getenv("CKPT_OPTIONS");
    char *start = strdup(variable ? variable : "");
    (void)unsetenv("CKPT_OPTIONS");
    search.options = start;
    if (search.report)
        printf("\nSpeed of a checkpoint and restart of %s with each setting, in its worst round:\n",
               cli_size(search.bytes).text);
    ckpt_status status = cli_agree(start ? CKPT_OK : CKPT_NO_MEMORY());
    if (status == CKPT_OK) status = bench_tune(site, &search, results);
    free(start);
    CKPT_TRY(status);
    const char *best = bench_text(results, "best");
    if (search.report && *best) printf("\nexport CKPT_OPTIONS=%s\n", CLI_QUOTED(best));
    if (search.report && !*best) puts("\nNo setting that was tried beat the defaults clearly.");
    return CKPT_OK;
}

static ckpt_status check(const cli_call *call, json_t *results, bool *passed) {
    bool print = !cli_has(call, &cli_json_option);
    bench_search search = {.bytes = (uint64_t)call->ranks * BYTES_PER_RANK,
                           .report = print ? print_setting : NULL};
    int64_t seconds = USUAL_SECONDS;
    if (cli_has(call, &size_option))
        CKPT_TRY(bench_parse_size(cli_value(call, &size_option), &search.bytes));
    if (cli_has(call, &seconds_option))
        CKPT_TRY(cli_parse_number("--seconds", cli_value(call, &seconds_option), 0, MOST_SECONDS,
                                  &seconds));
    search.deadline = MPI_Wtime() + (double)seconds;

    bench_site site = survey(call);
    (void)json_integer_set(json_object_get(results, "nodes"), site.nodes);
    bench_path workspace;
    CKPT_TRY(bench_make_workspace(call, &workspace));
    site.directory = workspace.text;
    if (print) print_heading(&site, bench_directory(call));
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure,
                         run_probes(&site, print, json_object_get(results, "checks"), passed));
    if (failure.status == CKPT_OK && *passed && seconds > 0)
        (void)ckpt__remember(&failure, search_options(&site, search, results));
    (void)ckpt__remember(&failure, bench_remove_workspace(call, &workspace));
    return ckpt__recall(&failure);
}

static cli_exit run(const cli_call *call) {
    json_t *results = json_pack("{ss so si si s[] s[] sn}", "version", ckpt_version(), "directory",
                                cli_json_text(bench_directory(call)), "ranks", call->ranks, "nodes",
                                0, "checks", "settings", "best");
    bool passed = false;
    ckpt_status status = cli_agree(results ? CKPT_OK : CKPT_NO_MEMORY());
    if (status == CKPT_OK) status = check(call, results, &passed);
    if (status == CKPT_OK && cli_has(call, &cli_json_option))
        status = cli_agree(cli_json_print(json_incref(results)));
    json_decref(results);
    return status == CKPT_OK && !passed ? CLI_DAMAGED : cli_report(call, status);
}

const cli_command bench_check_command = {
    .name = "check",
    .operands = "",
    .summary = "try locks, visibility and a kill on a cluster, and find the best options",
    .details = "Run it as a job on two nodes or more. Defaults are in brackets. Files go in a new\n"
               "directory under --dir, which is removed at the end.",
    .examples = "mpiexec -n 8 ckpt-bench check --dir /scratch/me",
    .options = {&bench_dir_option, &size_option, &seconds_option, &cli_json_option},
    .run = run};
