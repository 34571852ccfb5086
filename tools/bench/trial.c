/* Everything between start() and stop() is charged to the contestant, so both do the same for
 * all. */
#include "trial.h"

#include "cache.h"
#include "system.h"
#include "tools/common/parallel.h"
#include "tools/common/text.h"
#include "util/paths.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* malloc() would promise the memory, and the kernel would then kill the job. */
static ckpt_status check_memory(MPI_Comm comm, uint64_t mine) {
    MPI_Comm node;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    uint64_t needed = 0, present = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    MPI_Allreduce(&mine, &needed, 1, MPI_UINT64_T, MPI_SUM, node);
    MPI_Comm_free(&node);
    if (needed < present) return CKPT_OK;
    return CKPT_FAIL(CKPT_ENOMEM, "a node would hold %s of data in %s of memory; lower --size",
                     cli_size(needed).text, cli_size(present).text);
}

ckpt_status bench_lay_out(MPI_Comm comm, bench_kind kind, bench_layout layout,
                          const bench_sizes *sizes, bench_data *data) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    bench_data_free(data);
    CKPT_TRY(cli_agree_among(comm, bench_data_plan(kind, layout, sizes, rank, ranks, data)));
    CKPT_TRY(cli_agree_among(comm, check_memory(comm, data->memory_size)));
    ckpt_status status = bench_data_allocate(data);
    return cli_agree_among(comm, status == CKPT_OK ? bench_fill(data, false) : status);
}

typedef struct {
    const bench_contestant *who;
    bench_session session;
    ckpt_failure failure;
    bool opened, memory_known;
    double started, memory_before;
    bench_cost cost;
} trial;

static void note(trial *t, ckpt_status status) {
    (void)ckpt__remember(&t->failure, status);
}

static ckpt_status agree(trial *t) {
    ckpt_status status = cli_agree_among(t->session.comm, ckpt__recall(&t->failure));
    t->failure.status = CKPT_OK;
    return ckpt__remember(&t->failure, status);
}

static void start(trial *t) {
    t->memory_known = bench_reset_peak_memory();
    t->memory_before = (double)bench_peak_memory();
    MPI_Barrier(t->session.comm);
    t->started = MPI_Wtime();
}

static void stop(trial *t) {
    double mine[2] = {MPI_Wtime() - t->started, -1}, most[2];
    if (t->memory_known) mine[1] = fmax((double)bench_peak_memory() - t->memory_before, 0);
    MPI_Allreduce(mine, most, 2, MPI_DOUBLE, MPI_MAX, t->session.comm);
    t->cost = (bench_cost){most[0], most[1]};
}

/* Agrees on the preparations, starts the clock, and opens. */
static bool begin(trial *t) {
    t->session.state = calloc(1, t->who->state_size);
    if (!t->session.state) note(t, CKPT_NO_MEMORY());
    if (agree(t) != CKPT_OK) return false;
    if (t->who->prepare) t->who->prepare(&t->session);
    start(t);
    t->opened = true;
    note(t, t->who->open(&t->session));
    return agree(t) == CKPT_OK;
}

static void close_session(trial *t) {
    if (t->opened) note(t, t->who->close(&t->session));
    free(t->session.state);
}

/* The last of several steps holds the changed values, so reading another one fails the check. */
static void write_steps(trial *t) {
    bench_session *s = &t->session;
    for (uint64_t step = 0; step + 1 < s->steps; step++)
        note(t, t->who->write_step(s, step));
    if (s->steps > 1) note(t, bench_fill(s->data, true));
    if (s->row->timing == BENCH_REWRITE || s->row->timing == BENCH_HELD_UP_LATER) {
        if (t->who->settle) note(t, t->who->settle(s));
        note(t, bench_sync(s->directory));
        start(t);
    }
    note(t, t->who->write_step(s, s->steps - 1));
}

ckpt_status bench_time_write(const bench_contestant *who, bench_session session, bench_cost *cost) {
    session.writing = true;
    trial t = {.who = who, .session = session};
    if (session.rank == 0) {
        note(&t, ckpt__remove_tree(session.directory));
        note(&t, ckpt__make_directories(session.directory));
    }
    if (session.row->redundancy)
        note(&t, ckpt__make_directories(bench_cache_of(session.directory).text));
    if (agree(&t) == CKPT_OK) note(&t, bench_sync(session.directory));
    if (begin(&t)) write_steps(&t);
    if (bench_times_hold_up(session.row)) stop(&t);
    close_session(&t);
    /* One rank may write for another, so none syncs until all have closed. */
    if (agree(&t) == CKPT_OK) note(&t, bench_sync(session.directory));
    if (!bench_times_hold_up(session.row)) stop(&t);
    if (session.steps > 1) note(&t, bench_fill(session.data, false));
    *cost = t.cost;
    return agree(&t);
}

ckpt_status bench_time_read(const bench_contestant *who, bench_session session, bench_cost *cost) {
    session.writing = false;
    trial t = {.who = who, .session = session};
    if (!who->stores_no_values) bench_erase(session.data);
    if (session.row->timing == BENCH_READ_COLD) note(&t, bench_evict(session.directory));
    if (session.row->timing == BENCH_READ_CACHED) note(&t, bench_warm(session.directory));
    if (session.row->loses_node) note(&t, bench_lose_node(session.comm, session.directory));
    if (begin(&t)) note(&t, who->read_last_step(&t.session));
    close_session(&t);
    stop(&t);
    if (t.failure.status == CKPT_OK && !who->stores_no_values)
        note(&t, bench_check(session.data, session.steps > 1));
    *cost = t.cost;
    return agree(&t);
}
