/* Counts what one rank does as the job grows, where it writes, and what it reads of a huge
 * index. */
#include "ckpt_tools.h"
#include "meter.h"
#include "tests/support/worker.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAME_BYTES = 64 };

/* Names that scatter over the whole index, as the worst case for sorting and for lookups. */
static const char *file_name(char name[NAME_BYTES], int writer, int index) {
    rng r = {(uint64_t)writer << 20 | (uint64_t)index};
    (void)snprintf(name, NAME_BYTES, "%016" PRIx64 "/rank_%d.%d", rng_next(&r), writer, index);
    return name;
}

static uint64_t value_of(int writer, int index) {
    return (uint64_t)writer * 1000 + (uint64_t)index + 1;
}

/* ---- The same work on each rank, in jobs of 4 to 64 ---- */

enum { FILES = 1000, BLOCKS = 500, ROOT_WORDS = 8192 };

typedef struct {
    uint64_t messages, bytes, heap;
} cost;

static cost highest_cost(MPI_Comm comm) {
    const meter *m = meter_reading();
    cost worst = {m->messages, m->message_bytes, (uint64_t)m->peak_heap};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 3, MPI_UINT64_T, MPI_MAX, comm);
    return worst;
}

/* Each rank has a column, so its blocks lie all over the order by position. */
static ckpt_box cell(int ranks, int rank, int row) {
    return (ckpt_box){.ndims = 2,
                      .shape = {BLOCKS, (uint64_t)ranks},
                      .start = {(uint64_t)row, (uint64_t)rank},
                      .count = {1, 1}};
}

static cost write_cost(MPI_Comm comm, int ranks, int rank, const char *path, const uint64_t *root) {
    ckpt_container *c = open_metered(comm, path, CKPT_CREATE, "align=4096 sync=off");
    ckpt_writer *w = NULL;
    char name[NAME_BYTES];
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    for (int i = 0; i < FILES; i++) {
        uint64_t value = value_of(rank, i);
        ckpt_box box = cell(ranks, rank, i);
        ckpt_put_file(w, file_name(name, rank, i), &value, sizeof value, CKPT_COPY);
        if (i < BLOCKS) ckpt_put_array(w, "grid", CKPT_U64, &box, &value, CKPT_COPY);
    }
    ckpt_put_array(w, "particles", CKPT_U64, &(ckpt_box){.ndims = 1, .count = {3}}, root,
                   CKPT_JOINED);
    ckpt_put_attr(w, NULL, "settings", CKPT_U64, root, 1000);
    ckpt_put_file(w, "root", root, ROOT_WORDS * sizeof *root, CKPT_SHARED);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    return highest_cost(comm);
}

static cost read_cost(MPI_Comm comm, int ranks, int rank, const char *path, const uint64_t *root) {
    static uint64_t files[FILES], column[BLOCKS], root_copy[ROOT_WORDS];
    ckpt_container *c = open_metered(comm, path, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    const ckpt_entry *mine = NULL;
    size_t count = 0;
    char name[NAME_BYTES];
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(ckpt_assigned_files(r, &mine, &count));
    CHECK(count == FILES);
    /* Few enough that even the smallest job's index is not read whole. */
    enum { SAMPLED = 10 };
    for (int i = 0; i < SAMPLED; i++) {
        ckpt_box box = cell(ranks, (rank + 1) % ranks, i * (BLOCKS / SAMPLED));
        ckpt_get_file(r, file_name(name, rank, i), 0, sizeof *files, &files[i]);
        ckpt_get_array(r, "grid", CKPT_U64, &box, &column[i], 0);
    }
    ckpt_get_file(r, "root", 0, sizeof root_copy, root_copy);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    for (int i = 0; i < SAMPLED; i++)
        CHECK(files[i] == value_of(rank, i) &&
              column[i] == value_of((rank + 1) % ranks, i * (BLOCKS / SAMPLED)));
    CHECK(memcmp(root, root_copy, sizeof root_copy) == 0);
    return highest_cost(comm);
}

static void report(const char *what, int ranks, cost c) {
    printf("%s on %d ranks, at most per rank: %" PRIu64 " messages, %" PRIu64
           " bytes in them, %" PRIu64 " bytes of heap\n",
           what, ranks, c.messages, c.bytes, c.heap);
}

/* From 4 to 64 ranks, the logarithm grows 3 times and the job 16 times. The source of a chunk that
 * all want sends it to 3 ranks, and then to 7 at each of two levels. */
static void check_growth(cost small, cost large) {
    CHECK(large.messages <= 4 * small.messages);
    CHECK(3 * large.bytes <= 14 * small.bytes);
    CHECK(large.heap <= 2 * small.heap);
}

static void growth(worker me) {
    const uint64_t *root = random_bytes(1, ROOT_WORDS * sizeof *root);
    cost writes[3] = {{0}}, reads[3] = {{0}};
    for (int i = 0, ranks = 4; i < 3; i++, ranks *= 4) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, me.rank < ranks ? 0 : MPI_UNDEFINED, me.rank, &comm);
        if (comm == MPI_COMM_NULL) continue;
        const char *path = text("growth%d.ckpt", ranks);
        writes[i] = write_cost(comm, ranks, me.rank, path, root);
        reads[i] = read_cost(comm, ranks, me.rank, path, root);
        if (me.rank == 0) report("write", ranks, writes[i]);
        if (me.rank == 0) report("read", ranks, reads[i]);
        MPI_Comm_free(&comm);
    }
    if (me.rank != 0) return;
    check_growth(writes[0], writes[2]);
    check_growth(reads[0], reads[2]);
}

/* ---- Stripes ---- */

enum { STRIPE = 256 << 10, MOST_STRIPES = 1024, LARGEST_PUT = 12 << 20 };

/* Returns how many ranks wrote. */
static int check_one_writer_per_stripe(void) {
    static int writers[MOST_STRIPES + 1];
    const meter *m = meter_reading();
    memset(writers, 0, sizeof writers);
    for (size_t i = 0; i < m->write_count; i++) {
        uint64_t last = (m->writes[i].offset + m->writes[i].length - 1) / STRIPE;
        CHECK(last < MOST_STRIPES);
        for (uint64_t stripe = m->writes[i].offset / STRIPE; stripe <= last; stripe++)
            writers[stripe] = writers[MOST_STRIPES] = 1;
    }
    MPI_Allreduce(MPI_IN_PLACE, writers, MOST_STRIPES + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int stripe = 0; stripe < MOST_STRIPES; stripe++)
        CHECK_THAT(writers[stripe] <= 1, "stripe %d has %d writers", stripe, writers[stripe]);
    return writers[MOST_STRIPES];
}

/* Over three flushes, ranks put nothing, less than a stripe, or many stripes. */
static int write_stripes(worker me, const char *options, uint64_t largest) {
    const void *data = random_bytes((uint64_t)me.rank, LARGEST_PUT);
    ckpt_container *c = open_metered(MPI_COMM_WORLD, "stripes.ckpt", CKPT_OVERWRITE,
                                     text("align=%d %s", STRIPE, options));
    ckpt_writer *w = NULL;
    ckpt_step step;
    rng r = {(uint64_t)me.rank};
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    for (int flush = 0; flush < 3; flush++) {
        uint64_t sizes[] = {0, 1 + rng_below(&r, largest / 100),
                            largest - rng_below(&r, largest / 4)};
        ckpt_put_file(w, text("%d.%d", me.rank, flush), data, sizes[(me.rank + flush) % 3], 0);
        CHECK_OK(ckpt_flush(w));
    }
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_find_step(c, 1, &step));
    CHECK_OK(ckpt_close(c));
    if (largest == LARGEST_PUT) CHECK(file_size("stripes.ckpt") < step.bytes + step.bytes / 100);
    return check_one_writer_per_stripe();
}

static void stripes(worker me) {
    CHECK(write_stripes(me, "", LARGEST_PUT) == me.size);
    CHECK(write_stripes(me, "codec=zlib", LARGEST_PUT) == me.size);
    CHECK(write_stripes(me, "aggregators=2", LARGEST_PUT) == 2);
    CHECK(write_stripes(me, "", 1000) == 1);
}

/* With one aggregator, rank 0 must not come to hold what all the others put. */
static void background(worker me) {
    const void *data = random_bytes((uint64_t)me.rank, LARGEST_PUT);
    ckpt_container *c =
        open_metered(MPI_COMM_WORLD, "background.ckpt", CKPT_CREATE, "aggregators=1 sync=off");
    ckpt_writer *w = NULL;
    meter_reset();
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    CHECK_OK(ckpt_put_file(w, text("%d", me.rank), data, LARGEST_PUT, 0));
    CHECK_OK(ckpt_commit_async(w, true));
    CHECK_OK(ckpt_close(c));
    /* What a rank writes in the background, it has held. */
    const meter *m = meter_reading();
    uint64_t written = 0;
    for (size_t i = 0; i < m->write_count; i++)
        written += m->writes[i].length;
    CHECK_THAT(written > LARGEST_PUT / 2 && written < 3 * LARGEST_PUT / 2, "wrote %llu bytes",
               (unsigned long long)written);
}

/* ---- 100,000 writers, a million files and a million blocks ---- */

enum { WRITERS = 100000, EACH = 10, SIDE = 100, EDGE = 2 };

static ckpt_box cube(int writer, int index) {
    uint64_t at = (uint64_t)writer * EACH + (uint64_t)index;
    return (ckpt_box){.ndims = 3,
                      .shape = {SIDE * EDGE, SIDE * EDGE, SIDE * EDGE},
                      .start = {at % SIDE * EDGE, at / SIDE % SIDE * EDGE, at / SIDE / SIDE * EDGE},
                      .count = {EDGE, EDGE, EDGE}};
}

static void write_huge(worker me) {
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    char name[NAME_BYTES];
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, "huge.ckpt", CKPT_CREATE, "sync=off", &c));
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ckpt_set_origin(w, WRITERS, 0);
    for (int writer = me.rank; writer < WRITERS; writer += me.size) {
        ckpt_act_as(w, writer);
        for (int i = 0; i < EACH; i++) {
            uint64_t value = value_of(writer, i);
            ckpt_box box = cube(writer, i);
            ckpt_put_file(w, file_name(name, writer, i), &value, sizeof value, CKPT_COPY);
            ckpt_put_array(w, "grid", CKPT_U8, &box, &value, CKPT_COPY);
        }
    }
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
}

static void find_one_file(ckpt_container *c, ckpt_reader *r) {
    (void)c;
    char name[NAME_BYTES];
    uint64_t value = 0;
    CHECK_OK(ckpt_get_file(r, file_name(name, 77777, 7), 0, sizeof value, &value));
    CHECK_OK(ckpt_fetch(r));
    CHECK(value == value_of(77777, 7));
}

static void find_one_share(ckpt_container *c, ckpt_reader *r) {
    enum { READER = 20000, READERS = WRITERS / 2 };
    const ckpt_entry *files = NULL;
    const ckpt_box *blocks = NULL;
    size_t count = 0;
    uint64_t values[2 * EACH];
    ckpt_group alone = c->group;
    c->group.rank = READER;
    c->group.size = READERS;
    CHECK_OK(ckpt_assigned_files(r, &files, &count));
    c->group = alone;
    CHECK(count == LENGTH_OF(values));
    for (size_t i = 0; i < count; i++)
        CHECK_OK(ckpt_get_file(r, files[i].name, 0, sizeof *values, &values[i]));
    CHECK_OK(ckpt_fetch(r));
    for (size_t i = 0; i < count; i++)
        CHECK(files[i].writer == 2 * READER + (int)i / EACH &&
              values[i] / 1000 == (uint64_t)files[i].writer);
    CHECK_OK(ckpt_writer_blocks(r, "grid", READER, &blocks, &count));
    CHECK(count == EACH && blocks[3].start[0] == cube(READER, 3).start[0]);
}

static void find_one_box(ckpt_container *c, ckpt_reader *r) {
    (void)c;
    /* It ends in the first element of one block, and starts in others on every side. */
    ckpt_box last = cube(55555, 5), box = {.ndims = 3, .count = {6, 6, 6}};
    uint8_t values[6 * 6 * 6];
    for (int d = 0; d < 3; d++)
        box.start[d] = last.start[d] - 5;
    CHECK_OK(ckpt_get_array(r, "grid", CKPT_U8, &box, values, 0));
    CHECK_OK(ckpt_fetch(r));
    CHECK(values[sizeof values - 1] == (uint8_t)value_of(55555, 5));
}

static void measure(const char *what, void (*find)(ckpt_container *, ckpt_reader *)) {
    ckpt_container *c = open_metered(MPI_COMM_SELF, "huge.ckpt", CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    CHECK(ckpt_reader_step(r)->entries == (uint64_t)WRITERS * EACH + 1);
    find(c, r);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    const meter *m = meter_reading();
    printf("%s: read %" PRIu64 " bytes, with %" PRId64 " of heap\n", what, m->read_bytes,
           m->peak_heap);
    CHECK(m->read_bytes < 1 << 20 && m->peak_heap < 16 << 20);
}

static void huge(worker me) {
    write_huge(me);
    if (me.rank != 0) return;
    measure("one file", find_one_file);
    measure("one reader's share", find_one_share);
    measure("one small box", find_one_box);
}

/* ---- A step that spills its index, at two sizes ---- */

static ckpt_status give_zeros(void *context, uint64_t offset, size_t size, void *data) {
    (void)context, (void)offset;
    memset(data, 0, size);
    return CKPT_OK;
}

/* As many files, arrays and chunks of one file as `count`. */
static uint64_t spilling_heap(worker me, int count) {
    ckpt_container *c =
        open_metered(MPI_COMM_WORLD, "spilled.ckpt", CKPT_OVERWRITE, "chunk=4K align=64K sync=off");
    ckpt_writer *w = NULL;
    char name[NAME_BYTES];
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ckpt_spill_index(w, 4 * CKPT_LEAST_SPILL);
    CHECK_OK(ckpt_put_file_source(w, file_name(name, me.rank, 2 * count),
                                  (ckpt_source){.read = give_zeros}, (uint64_t)count << 12, 0));
    for (int i = 0; i < count; i++) {
        ckpt_put_file(w, file_name(name, me.rank, i), "x", 1, 0);
        ckpt_put_array(w, file_name(name, me.rank, count + i), CKPT_U8, &(ckpt_box){0}, "x", 0);
        if (i % 1000 == 0) CHECK_OK(ckpt_flush(w));
    }
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    return highest_cost(MPI_COMM_WORLD).heap;
}

static void spilling(worker me) {
    uint64_t small = spilling_heap(me, 10000), large = spilling_heap(me, 100000);
    if (me.rank == 0) printf("heap: %" PRIu64 ", then %" PRIu64 " bytes\n", small, large);
    CHECK(large < small + small / 10);
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK(argc == 2);
    (strcmp(argv[1], "growth") == 0       ? growth
     : strcmp(argv[1], "background") == 0 ? background
     : strcmp(argv[1], "stripes") == 0    ? stripes
     : strcmp(argv[1], "spilling") == 0   ? spilling
                                          : huge)(me);
    return worker_finish();
}
