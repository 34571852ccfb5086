/* A greedy search: each setting is added to the best options so far, and stays only if it is
 * clearly faster. The two take turns, since the speed of shared storage drifts. */
#include "tune.h"

#include "duel.h"
#include "tools/common/parallel.h"
#include "trial.h"
#include "util/paths.h"

#include <stdio.h>
#include <stdlib.h>

/* An array is written until durable, and read back with nothing cached. */
static const bench_row workload = {.timing = BENCH_READ_COLD, .data = {.layout = BENCH_SLABS}};

typedef struct {
    const bench_site *site;
    const bench_search *search;
    bench_data data;
    ckpt_arena arena;
    const char *best;
    unsigned runs;
} tuning;

/* Each run has a new directory, since another node may still have an old one in its cache. */
static ckpt_status time_once(tuning *t, const char *options, double *seconds) {
    bench_path directory;
    (void)snprintf(directory.text, sizeof directory.text, "%s/%u", t->site->directory, t->runs++);
    bench_session session = {MPI_COMM_WORLD, t->site->rank, &workload, &t->data,
                             directory.text, options,       .steps = 1};
    bench_cost writing = {0}, reading = {0};
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, cli_agree(bench_fill(&t->data, false)));
    if (failure.status == CKPT_OK)
        (void)ckpt__remember(&failure, bench_time_write(&bench_ckpt, session, &writing));
    if (failure.status == CKPT_OK)
        (void)ckpt__remember(&failure, bench_time_read(&bench_ckpt, session, &reading));
    if (t->site->rank == 0) (void)ckpt__remove_tree(directory.text);
    *seconds = writing.seconds + reading.seconds;
    return ckpt__recall(&failure);
}

static bool is_late(const tuning *t) {
    int late = MPI_Wtime() > t->search->deadline;
    MPI_Bcast(&late, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return late;
}

/* A setting that fails is only ruled out, but a failure of the best options ends the search. */
static ckpt_status try_setting(tuning *t, const char *setting, json_t **result) {
    if (is_late(t)) {
        *result = json_pack("{ss ss}", "setting", setting, "skipped", "the time is up");
        return CKPT_OK;
    }
    size_t size = strlen(t->best) + strlen(setting) + 2;
    char *options = ckpt__arena_alloc(&t->arena, size);
    CKPT_TRY(cli_agree(options ? CKPT_OK : CKPT_NO_MEMORY()));
    (void)snprintf(options, size, "%s%s%s", t->best, *t->best ? " " : "", setting);

    bench_duel duel = {0};
    while (bench_duel_is_open(&duel)) {
        CKPT_TRY(time_once(t, t->best, &duel.without[duel.rounds]));
        if (time_once(t, options, &duel.with[duel.rounds++]) == CKPT_OK) continue;
        *result =
            json_pack("{ss so}", "setting", setting, "error", cli_json_text(ckpt_last_error()));
        return CKPT_OK;
    }
    bool kept = bench_duel_is_won(&duel);
    if (kept) t->best = options;
    *result = json_pack("{ss si sf sb}", "setting", setting, "rounds", duel.rounds, "ratio",
                        bench_duel_ratio(&duel), "kept", kept);
    return CKPT_OK;
}

static ckpt_status try_settings(tuning *t, json_t *tried) {
    char per_node[32];
    (void)snprintf(per_node, sizeof per_node, "aggregators=%d", t->site->nodes);
    /* Left out: what depends on the data (codec, incremental, chunk) or on the risk taken
     * (sync). */
    const char *const settings[] = {"io=posix", "direct=on", "direct=off",
                                    per_node,   "align=4M",  "align=16M"};
    /* The first run also pays for MPI's connections and for fresh memory. */
    CKPT_TRY(time_once(t, t->best, &(double){0}));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (settings[i] == per_node && t->site->nodes == t->site->ranks) continue;
        json_t *result = NULL;
        CKPT_TRY(try_setting(t, settings[i], &result));
        if (result && t->search->report) t->search->report(result);
        CKPT_TRY(cli_agree(json_array_append_new(tried, result) == 0 ? CKPT_OK : CKPT_NO_MEMORY()));
    }
    return CKPT_OK;
}

ckpt_status bench_tune(const bench_site *site, const bench_search *search, json_t *results) {
    tuning t = {site, search, .best = search->options};
    ckpt_status status = bench_lay_out(MPI_COMM_WORLD, workload.data, BENCH_SLABS,
                                       &(bench_sizes){.bytes = search->bytes}, &t.data);
    if (status == CKPT_OK) status = try_settings(&t, json_object_get(results, "settings"));
    if (status == CKPT_OK && json_object_set_new(results, "best", cli_json_text(t.best)) != 0)
        status = CKPT_NO_MEMORY();
    bench_data_free(&t.data);
    ckpt__arena_free(&t.arena);
    return cli_agree(status);
}
