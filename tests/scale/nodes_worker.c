/* Counts what each rank does on shared storage, with eight ranks to a node. */
#include "meter.h"
#include "src/read/index_share.h"
#include "tests/support/worker.h"

#include <inttypes.h>
#include <stdio.h>

enum { MIB = 1 << 20, PER_NODE = 8, AGENTS = 3, COLUMNS = 960, CHUNK = 256 << 10 };

typedef struct {
    MPI_Comm comm;
    int rank, size;
} job;

typedef struct {
    const char *name, *options;
    uint64_t rows; /* of a rank's block; with none it has one element */
    bool strided;  /* in memory */
    /* These restart from the checkpoint before, in another way. */
    bool transposed; /* split along the fastest axis */
    bool hot;        /* all ranks but one want the same chunk */
} workload;

enum { ROWS = 2 * MIB / COLUMNS / 8 + 3 };

static const workload workloads[] = {{"dense", "", .rows = ROWS},
                                     {"one chunk", "", ROWS, .hot = true},
                                     {"strided", "", ROWS, .strided = true},
                                     {"transposed", "", ROWS, .transposed = true},
                                     {"compressed", "codec=zlib:1", .rows = ROWS},
                                     {"tiny", "", .rows = 0}};

enum { OPENS, SYNCS, TRANSFERS, MESSAGES, COLLECTIVES, HEAP, PER_RANK };
enum { OPENERS, SYNCERS, SHORT_TRANSFERS, SMALL_BYTES, READ_BYTES, PER_JOB };

typedef struct {
    uint64_t most[PER_RANK], sum[PER_JOB];
} cost;

static cost cost_of(const job *j) {
    const meter *m = meter_reading();
    cost c = {
        {m->opens, m->syncs, m->transfers, m->messages, m->collectives, (uint64_t)m->peak_heap},
        {m->opens > 0, m->syncs > 0, m->short_transfers, m->small_bytes, m->read_bytes}};
    MPI_Allreduce(MPI_IN_PLACE, c.most, PER_RANK, MPI_UINT64_T, MPI_MAX, j->comm);
    MPI_Allreduce(MPI_IN_PLACE, c.sum, PER_JOB, MPI_UINT64_T, MPI_SUM, j->comm);
    return c;
}

static cost report(const job *j, const char *name, const char *act, cost c) {
    if (j->rank != 0) return c;
    printf("%s, %s on %d: a rank has at most %" PRIu64 " opens, %" PRIu64 " syncs, %" PRIu64
           " transfers, %" PRIu64 " messages, %" PRIu64 " collectives; %" PRIu64
           " ranks open, %" PRIu64 " sync; %" PRIu64 " short transfers, %" PRIu64
           " bytes in small ones\n",
           name, act, j->size, c.most[OPENS], c.most[SYNCS], c.most[TRANSFERS], c.most[MESSAGES],
           c.most[COLLECTIVES], c.sum[OPENERS], c.sum[SYNCERS], c.sum[SHORT_TRANSFERS],
           c.sum[SMALL_BYTES]);
    return c;
}

static ckpt_box box_of(const job *j, const workload *load, bool restarting) {
    uint64_t rows = ckpt__max(load->rows, 1), columns = load->rows > 0 ? COLUMNS : 1;
    ckpt_box box = {2, {rows * j->size, columns}, {rows * j->rank}, .count = {rows, columns}};
    if (restarting && load->transposed)
        box = (ckpt_box){2,
                         {box.shape[0], columns},
                         {0, columns / j->size * j->rank},
                         .count = {box.shape[0], columns / j->size}};
    if (restarting && load->hot) {
        box.start[0] = rows;
        box.count[0] = j->rank == 1 ? 0 : CHUNK / COLUMNS / 8;
    }
    box.stride[1] = load->strided ? 16 : 8;
    box.stride[0] = box.stride[1] * (int64_t)box.count[1];
    return box;
}

/* Its upper half compresses, and its lower half does not. */
static uint64_t value_at(const ckpt_box *box, uint64_t i) {
    rng r = {(box->start[0] + i / box->count[1]) * COLUMNS + box->start[1] + i % box->count[1]};
    return rng_next(&r) >> 32 | UINT64_C(1) << 32;
}

static cost write_cost(const job *j, const workload *load, uint64_t *memory) {
    ckpt_box box = box_of(j, load, false);
    for (uint64_t i = 0; i < box.count[0] * box.count[1]; i++)
        memory[load->strided ? 2 * i : i] = value_at(&box, i);
    ckpt_container *c =
        open_metered(j->comm, text("%d.ckpt", j->size), CKPT_OVERWRITE, load->options);
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ckpt_put_array(w, "u", CKPT_U64, &box, memory, 0);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    return report(j, load->name, "write", cost_of(j));
}

static cost restart_cost(const job *j, const workload *load, uint64_t *memory) {
    ckpt_box box = box_of(j, load, true);
    memset(memory, 0, box.count[0] * (uint64_t)box.stride[0]);
    ckpt_container *c = open_metered(j->comm, text("%d.ckpt", j->size), CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    ckpt_get_array(r, "u", CKPT_U64, &box, memory, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    for (uint64_t i = 0; i < box.count[0] * box.count[1]; i++)
        CHECK(memory[load->strided ? 2 * i : i] == value_at(&box, i));
    return report(j, load->name, "restart", cost_of(j));
}

/* From 16 ranks to 64, the logarithm grows by half. In a transposed restart each level of the tree
 * is a receive and a send, and 16 ranks hardly use their second level, so messages may double. */
static void check_growth(const workload *load, cost small, cost large) {
    for (int i = OPENS; i <= COLLECTIVES; i++)
        CHECK_THAT(2 * large.most[i] <=
                       (load->transposed && i == MESSAGES ? 4 : 3) * small.most[i] + 1,
                   "%s: count %d grows from %" PRIu64 " to %" PRIu64, load->name, i, small.most[i],
                   large.most[i]);
}

/* A step's last bytes are less than a stripe, and lie in an extent of their own, which two ranks
 * may read. The writer's other short transfer starts the new file. */
static void check_calls(const job *j, cost c) {
    CHECK(c.sum[OPENERS] <= (uint64_t)j->size / PER_NODE * AGENTS);
    CHECK(c.sum[SHORT_TRANSFERS] <= 2);
    CHECK(c.sum[SMALL_BYTES] < CHUNK);
}

static void growth(worker me) {
    uint64_t *memory = test_alloc(2 * ROWS * COLUMNS * sizeof *memory);
    job few = {MPI_COMM_NULL, me.rank, 16}, all = {MPI_COMM_WORLD, me.rank, me.size};
    MPI_Comm_split(all.comm, me.rank < few.size ? 0 : MPI_UNDEFINED, me.rank, &few.comm);
    for (const workload *load = workloads; load < workloads + LENGTH_OF(workloads); load++)
        for (int restarts = load->hot || load->transposed; restarts < 2; restarts++) {
            cost (*measure)(const job *, const workload *, uint64_t *) =
                restarts ? restart_cost : write_cost;
            cost small = me.rank < few.size ? measure(&few, load, memory) : (cost){0};
            cost large = measure(&all, load, memory);
            if (me.rank != 0) continue;
            check_growth(load, small, large);
            check_calls(&all, large);
            if (load->transposed)
                CHECK(large.sum[OPENERS] == (uint64_t)all.size / PER_NODE * AGENTS);
            CHECK(large.sum[SYNCERS] <= (restarts ? 0 : (uint64_t)all.size / PER_NODE));
        }
    if (me.rank < few.size) MPI_Comm_free(&few.comm);
}

/* Both sizes have an index of more than one page, which takes a few collectives to share. */
static void bytes(worker me) {
    enum { SMALL = 2 * ROWS, LARGE = 6 * SMALL };
    uint64_t *memory = test_alloc(2 * LARGE * COLUMNS * sizeof *memory);
    job all = {MPI_COMM_WORLD, me.rank, me.size};
    cost costs[2][3];
    for (int i = 0; i < 2; i++) {
        workload load = {"strided", "chunk=16K", i == 0 ? SMALL : LARGE, .strided = true};
        costs[i][0] = write_cost(&all, &load, memory);
        costs[i][1] = restart_cost(&all, &load, memory);
        load.name = "transposed";
        load.transposed = true;
        costs[i][2] = restart_cost(&all, &load, memory);
    }
    /* The larger checkpoint's index has one more level to build. */
    for (int act = 0; act < 3; act++) {
        CHECK(costs[1][act].most[COLLECTIVES] <=
              costs[0][act].most[COLLECTIVES] + (act == 0 ? 10 : 0));
        CHECK(costs[1][act].most[HEAP] < 16 * MIB);
    }
}

/* However many chunks a node's ranks want, no agent holds the requests of all of them. */
static void many_chunks(worker me) {
    enum { GETS = 60000 };
    static uint8_t got[GETS];
    const uint8_t *data = random_bytes((uint64_t)me.rank, MIB);
    const char *name = text("%d", me.rank);
    job all = {MPI_COMM_WORLD, me.rank, me.size};
    ckpt_container *c = open_metered(all.comm, "many.ckpt", CKPT_CREATE, "chunk=4K");
    ckpt_writer *w = NULL;
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ckpt_put_file(w, name, data, MIB, 0);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    c = open_metered(all.comm, "many.ckpt", CKPT_READ, NULL);
    CHECK_OK(ckpt_restart(c, &r));
    for (size_t i = 0; i < GETS; i++)
        ckpt_get_file(r, name, i * (MIB / GETS), 1, &got[i]);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    for (size_t i = 0; i < GETS; i++)
        CHECK(got[i] == data[i * (MIB / GETS)]);
    CHECK(cost_of(&all).sum[OPENERS] == (uint64_t)me.size);
}

/* Each rank has many files and blocks. All read one attribute, one shared file and one array. */
static void large_index(worker me) {
    enum { EACH = 1500, TABLE_BYTES = 3 * MIB };
    static uint64_t values[EACH], cells[EACH];
    static uint8_t copy[TABLE_BYTES];
    const void *table = random_bytes(1, TABLE_BYTES), *found = NULL;
    job all = {MPI_COMM_WORLD, me.rank, me.size};
    ckpt_box box = {1, {(uint64_t)me.size * EACH}, .count = {1}};
    ckpt_box whole = {1, {TABLE_BYTES}, .count = {TABLE_BYTES}};
    ckpt_container *c = open_metered(all.comm, "index.ckpt", CKPT_CREATE, "chunk=4K");
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    for (int i = 0; i < EACH; i++) {
        uint64_t value = 1 + (box.start[0] = (uint64_t)me.rank * EACH + (uint64_t)i);
        ckpt_put_file(w, text("restart/rank_%05d/patch_%05d.dat", me.rank, i), &value, 8,
                      CKPT_COPY);
        ckpt_put_array(w, "cells", CKPT_U64, &box, &value, CKPT_COPY);
    }
    ckpt_put_attr(w, NULL, "time", CKPT_U8, table, 1);
    ckpt_put_file(w, "table", table, TABLE_BYTES, CKPT_SHARED);
    if (me.rank == 9) ckpt_put_array(w, "mesh", CKPT_U8, &whole, table, 0);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));

    c = open_metered(all.comm, "index.ckpt", CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    const ckpt_entry *files = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_restart(c, &r));
    cost shared = cost_of(&all);
    CHECK_OK(ckpt_assigned_files(r, &files, &count));
    CHECK(count == EACH);
    for (size_t i = 0; i < count; i++)
        ckpt_get_file(r, files[i].name, 0, 8, &values[i]);
    box.start[0] = (uint64_t)me.rank * (box.count[0] = EACH);
    ckpt_get_array(r, "cells", CKPT_U64, &box, cells, 0);
    ckpt_get_attr(r, NULL, "time", CKPT_U8, &found, NULL);
    ckpt_get_file(r, "table", 0, TABLE_BYTES / 2, copy);
    whole.start[0] = whole.count[0] = TABLE_BYTES / 2;
    ckpt_get_array(r, "mesh", CKPT_U8, &whole, copy + TABLE_BYTES / 2, 0);
    cost looked_up = cost_of(&all);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    for (size_t i = 0; i < count; i++)
        CHECK(values[i] == 1 + box.start[0] + i && cells[i] == values[i]);
    CHECK(memcmp(copy, table, TABLE_BYTES) == 0);

    report(&all, "a large index", "sharing", shared);
    uint64_t index_bytes = file_size("index.ckpt") - 2 * TABLE_BYTES - 16 * box.shape[0];
    CHECK(2 * index_bytes > 3 * CKPT_SHARED_INDEX_BYTES);
    CHECK(shared.sum[OPENERS] == (uint64_t)me.size / PER_NODE);
    CHECK(shared.sum[READ_BYTES] < 2 * index_bytes);
    CHECK(shared.most[TRANSFERS] < 100);
    CHECK(looked_up.sum[READ_BYTES] == shared.sum[READ_BYTES]);
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK(argc == 2);
    (strcmp(argv[1], "growth") == 0   ? growth
     : strcmp(argv[1], "bytes") == 0  ? bytes
     : strcmp(argv[1], "chunks") == 0 ? many_chunks
                                      : large_index)(me);
    return worker_finish();
}
