/* Each round times every entrant once, and starts one further down the list, so that a slow spell
 * of the machine or a heavy neighbour does not always fall on the same one. */
#include "race.h"

#include "cache.h"
#include "system.h"
#include "tools/common/parallel.h"
#include "trial.h"
#include "util/paths.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRANTS = 32 };

/* A contestant with one of its settings. */
typedef struct {
    const bench_contestant *who;
    int setting;
    double seconds[BENCH_MAX_REPEATS], memory;
    uint64_t stored_bytes;
    unsigned writing; /* numbers its directory, since other nodes may cache a name that is reused */
    ckpt_failure failure;
} entrant;

typedef struct {
    const bench_rules *rules;
    bench_session session;
    int ranks;
    bench_data data;
    uint64_t bytes; /* that all ranks move in one timed run */
    entrant entrants[MAX_ENTRANTS];
    size_t count;
    cli_progress progress;
} race;

/* ---- Setting up ---- */

static void enter(race *r, const bench_contestant *who) {
    const bench_row *row = r->session.row;
    if (who != &bench_ckpt && !bench_listed(row->rivals, who->name) &&
        !bench_listed(row->yardsticks, who->name))
        return;
    if (who == &bench_ckpt && row->through_scr) who = &bench_scr;
    if (!who->open) {
        r->entrants[r->count++] = (entrant){who, .failure = {CKPT_EVERSION, "not in this build"}};
        return;
    }
    for (int setting = 0; setting < BENCH_MAX_SETTINGS && who->settings[setting]; setting++) {
        if (!who->suits || who->suits(row, setting))
            r->entrants[r->count++] = (entrant){who, .setting = setting};
    }
}

static ckpt_status lay_out(race *r, bench_layout layout) {
    MPI_Comm comm = r->session.comm;
    CKPT_TRY(bench_lay_out(comm, r->session.row->data, layout, &r->rules->sizes, &r->data));
    MPI_Allreduce(&r->data.bytes, &r->bytes, 1, MPI_UINT64_T, MPI_SUM, comm);
    return CKPT_OK;
}

/* ---- Running ---- */

static bench_path directory_of(const race *r, const entrant *e) {
    bench_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s-%d-%s-%d-%u", r->rules->scratch,
                   r->session.row->id, r->ranks, e->who->name, e->setting, e->writing);
    return path;
}

static bench_session session_of(const race *r, const entrant *e, const bench_path *directory) {
    bench_session session = r->session;
    session.setting = e->setting;
    session.directory = directory->text;
    return session;
}

static ckpt_status write_once(race *r, entrant *e, bench_cost *cost) {
    e->writing++;
    bench_path directory = directory_of(r, e);
    CKPT_TRY(bench_time_write(e->who, session_of(r, e, &directory), cost));
    ckpt_status status =
        r->session.rank == 0 ? bench_stored_bytes(directory.text, &e->stored_bytes) : CKPT_OK;
    return cli_agree_among(r->session.comm, status);
}

static ckpt_status read_once(race *r, const entrant *e, bench_cost *cost) {
    bench_path directory = directory_of(r, e);
    return bench_time_read(e->who, session_of(r, e, &directory), cost);
}

static void discard_files(const race *r, const entrant *e) {
    if (r->session.rank == 0) (void)ckpt__remove_tree(directory_of(r, e).text);
    bench_empty_caches(r->session.comm, directory_of(r, e).text);
}

/* What the first round writes is also read back and checked, off the clock. */
static ckpt_status take_turn(race *r, entrant *e, int round, bench_cost *cost) {
    if (bench_times_reading(r->session.row)) return read_once(r, e, cost);
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, write_once(r, e, cost)) == CKPT_OK && round == 0 &&
        !e->who->stores_no_values) {
        (void)ckpt__remember(&failure, read_once(r, e, &(bench_cost){0}));
        (void)ckpt__remember(&failure,
                             cli_agree_among(r->session.comm, bench_fill(&r->data, false)));
    }
    discard_files(r, e);
    return ckpt__recall(&failure);
}

static ckpt_status prepare_reading(race *r) {
    for (entrant *e = r->entrants; e < r->entrants + r->count; e++) {
        if (e->failure.status == CKPT_OK)
            (void)ckpt__remember(&e->failure, write_once(r, e, &(bench_cost){0}));
        /* So that, as in a restarted job, whatever is in the cache got there by being read. */
        if (e->failure.status == CKPT_OK) (void)bench_evict(directory_of(r, e).text);
    }
    return r->session.row->read_as ? lay_out(r, r->session.row->read_as) : CKPT_OK;
}

static void run_rounds(race *r) {
    for (int round = 0; round < r->rules->repeats; round++) {
        for (size_t turn = 0; turn < r->count; turn++) {
            entrant *e = &r->entrants[(turn + (size_t)round) % r->count];
            bench_cost cost = {0};
            if (e->failure.status == CKPT_OK)
                (void)ckpt__remember(&e->failure, take_turn(r, e, round, &cost));
            e->seconds[round] = cost.seconds;
            if (round == 0 || cost.memory > e->memory) e->memory = cost.memory;
            cli_progress_advance(&r->progress, r->bytes);
        }
    }
}

/* ---- Summing up ---- */

static int by_value(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* The time at `share` of the way from the fastest run to the slowest. */
static double quantile(const race *r, const entrant *e, double share) {
    double sorted[BENCH_MAX_REPEATS];
    memcpy(sorted, e->seconds, sizeof sorted);
    size_t count = (size_t)r->rules->repeats;
    qsort(sorted, count, sizeof *sorted, by_value);
    double place = share * (double)(count - 1);
    return (sorted[(size_t)place] + sorted[(size_t)(place + 0.5)]) / 2;
}

/* The fastest entrant that finished, among the contestants named; NULL if none did. */
static const entrant *best_of(const race *r, const char *names) {
    const entrant *best = NULL;
    for (const entrant *e = r->entrants; e < r->entrants + r->count; e++) {
        if (e->failure.status == CKPT_OK && bench_listed(names, e->who->name) &&
            (!best || quantile(r, e, 0.5) < quantile(r, best, 0.5)))
            best = e;
    }
    return best;
}

static json_t *describe_entrant(const race *r, const entrant *e) {
    const char *name = e->who->name, *setting = e->who->settings[e->setting];
    if (e->failure.status != CKPT_OK)
        return json_pack("{ss ss? so}", "contestant", name, "setting", setting,
                         e->failure.status == CKPT_EVERSION ? "skipped" : "error",
                         cli_json_text(e->failure.message));
    json_t *seconds = json_array();
    for (int round = 0; round < r->rules->repeats; round++)
        json_array_append_new(seconds, json_real(e->seconds[round]));
    return json_pack("{ss ss sb sf sf sf so sI so}", "contestant", name, "setting", setting, "best",
                     best_of(r, name) == e, "median", quantile(r, e, 0.5), "min", quantile(r, e, 0),
                     "max", quantile(r, e, 1), "seconds", seconds, "stored_bytes",
                     (json_int_t)e->stored_bytes, "memory_bytes",
                     e->memory < 0 ? json_null() : json_integer((json_int_t)e->memory));
}

/* Compression counts only if it also keeps up in size. */
#define MOST_SIZE_RATIO 1.02
#define LEAST_LIMIT_RATIO 0.95

static json_t *describe_verdict(const race *r) {
    const bench_row *row = r->session.row;
    const entrant *ours = best_of(r, bench_ckpt.name), *rival = best_of(r, row->rivals);
    if (!ours || !rival) return json_null();
    double ratio = quantile(r, rival, 0.5) / quantile(r, ours, 0.5);
    double size_ratio = (double)ours->stored_bytes / (double)rival->stored_bytes;
    bool met = ratio >= row->target && (!row->codec || size_ratio <= MOST_SIZE_RATIO);
    const entrant *limit = best_of(r, row->limit ? row->limit : "device");
    double limit_ratio = limit ? quantile(r, limit, 0.5) / quantile(r, ours, 0.5) : 0;
    /* A row's own limit must be reached too. The device's is enough, since it caps the ratio. */
    bool is_at_limit = limit_ratio >= LEAST_LIMIT_RATIO;
    met = row->limit ? met && is_at_limit : met || is_at_limit;
    return json_pack("{ss sf so* so* so*}", "rival", rival->who->name, "ratio", ratio, "size_ratio",
                     row->codec ? json_real(size_ratio) : NULL, "limit_ratio",
                     limit ? json_real(limit_ratio) : NULL, "met",
                     row->target > 0 ? json_boolean(met) : NULL);
}

static json_t *describe(const race *r) {
    const bench_row *row = r->session.row;
    json_t *results = json_array();
    for (size_t i = 0; i < r->count; i++)
        json_array_append_new(results, describe_entrant(r, &r->entrants[i]));
    uint64_t bytes = r->bytes * (row->timing == BENCH_WRITE ? r->session.steps : 1);
    return json_pack("{ss ss si sI so* so so}", "row", row->id, "title", row->title, "ranks",
                     r->ranks, "bytes", (json_int_t)bytes, "target",
                     row->target > 0 ? json_real(row->target) : NULL, "verdict",
                     describe_verdict(r), "results", results);
}

static ckpt_status first_failure(const race *r) {
    for (const entrant *e = r->entrants; e < r->entrants + r->count; e++) {
        if (e->failure.status != CKPT_OK && e->failure.status != CKPT_EVERSION)
            return ckpt__context(ckpt__recall(&e->failure), "%s", e->who->name);
    }
    return CKPT_OK;
}

ckpt_status bench_race(const cli_call *call, const bench_rules *rules, const bench_row *row,
                       MPI_Comm comm, json_t **result) {
    bool twice = row->timing == BENCH_REWRITE || row->timing == BENCH_HELD_UP_LATER;
    race r = {.rules = rules,
              .session = {.comm = comm,
                          .row = row,
                          .options = rules->options,
                          .steps = row->many_steps ? rules->sizes.steps : 1U + twice}};
    r.session.data = &r.data;
    /* From the third checkpoint on, each finds the space of one that has left the nodes. */
    if (row->redundancy && twice) r.session.steps++;
    MPI_Comm_rank(comm, &r.session.rank);
    MPI_Comm_size(comm, &r.ranks);
    for (size_t i = 0; bench_contestants[i]; i++) {
        if (rules->contestants >> i & 1) enter(&r, bench_contestants[i]);
    }
    *result = NULL;
    ckpt_status status = lay_out(&r, row->data.layout);
    if (status == CKPT_OK && bench_times_reading(row)) status = prepare_reading(&r);
    if (status == CKPT_OK) {
        r.progress =
            cli_progress_start(call, row->title, r.bytes * r.count * (size_t)rules->repeats);
        run_rounds(&r);
        cli_progress_clear(&r.progress);
        *result = describe(&r);
    }
    for (size_t i = 0; i < r.count; i++)
        discard_files(&r, &r.entrants[i]);
    bench_data_free(&r.data);
    return ckpt__context(status == CKPT_OK ? first_failure(&r) : status, "row %s", row->id);
}
