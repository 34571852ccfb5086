/* Writes the containers of spec/golden/ into a new directory. Run it on three ranks:
 *
 *     mpiexec -n 3 make_golden DIRECTORY
 *
 * The content is the same each time. The bytes are not, since each container has a random uuid. */
#include "ckpt_tools.h"
#include "tests/support/worker.h"

#include <stdio.h>
#include <string.h>

enum { RANKS = 3, CHUNK = 4096 };

typedef struct {
    const char *directory;
    int rank;
} maker;

static const char small[] = "chunk=4096 align=4096 sync=off io=posix";

static char *path_of(const maker *m, const char *name) {
    return text("%s/%s", m->directory, name);
}

static ckpt_container *open_together(const maker *m, const char *name, const char *options) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path_of(m, name), CKPT_APPEND, text("%s %s", small, options),
                       &c));
    return c;
}

static ckpt_container *open_alone(const maker *m, const char *name, const char *options) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open_serial(path_of(m, name), CKPT_APPEND, text("%s %s", small, options), &c));
    return c;
}

static ckpt_writer *begin(ckpt_container *c, int64_t number, const char *label, unsigned flags,
                          int writers) {
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, number, label, flags, &w));
    ckpt_set_origin(w, writers, 1800000000000000000 + number % 1000);
    return w;
}

static void put_noise(ckpt_writer *w, const char *name, uint64_t seed, size_t size,
                      unsigned flags) {
    CHECK_OK(ckpt_put_file(w, name, random_bytes(seed, size + 1), size, flags));
}

static void add_step(ckpt_container *c, int64_t number, unsigned flags, size_t size) {
    ckpt_writer *w = begin(c, number, NULL, flags, 1);
    if (size > 0) put_noise(w, "state", (uint64_t)number, size, 0);
    CHECK_OK(ckpt_commit(w, true));
}

/* ---- By three ranks ---- */

static void put_types_and_shapes(const maker *m, ckpt_writer *w) {
    uint64_t rank = (uint64_t)m->rank;
    for (ckpt_type type = CKPT_I8; type < CKPT_TEXT; type++) {
        const char *name = text("types/%s", ckpt_type_name(type));
        ckpt_box column = {2, {2, RANKS}, {0, rank}, {2, 1}, {0}};
        CHECK_OK(ckpt_put_array(w, name, type, &column, random_bytes(type + 20 * rank, 32), 0));
        CHECK_OK(ckpt_put_attr(w, name, "range", type, random_bytes(type, 32), 2));
    }
    for (int ndims = 0; ndims <= CKPT_MAX_DIMS; ndims++) {
        ckpt_box box = {.ndims = ndims};
        for (int d = 0; d < ndims; d++)
            box.shape[d] = box.count[d] = 2;
        if (ndims > 0) {
            box.shape[ndims / 2] *= RANKS;
            box.start[ndims / 2] = 2 * rank;
        }
        if (ndims > 0 || rank == 1)
            CHECK_OK(ckpt_put_array(w, text("dims/%d", ndims), CKPT_U8, &box,
                                    random_bytes(rank + 5 * (uint64_t)ndims, 256), 0));
    }
    ckpt_box none = {2, {0, 4}, {0}, {0, 4}, {0}}, rows = {2, {0, 2}, {0}, {rank, 2}, {0}};
    CHECK_OK(ckpt_put_array(w, "empty array", CKPT_F64, &none, NULL, 0));
    for (uint64_t call = 0; call < 2; call++) {
        ckpt_box patch = {2, {6, 6}, {rank, rank + call}, {3, 2}, {0}};
        const void *data = random_bytes(100 + 2 * rank + call, 8);
        CHECK_OK(ckpt_put_array(w, "untiled", CKPT_U8, &patch, data, CKPT_UNTILED));
        CHECK_OK(ckpt_put_array(w, "joined", CKPT_I16, &rows, data, CKPT_JOINED));
    }
}

static void make_entries(const maker *m) {
    ckpt_container *c = open_together(m, "entries.ckpt", "");
    ckpt_writer *w = begin(c, 100, "caf\xc3\xa9", CKPT_CHECKPOINT, RANKS);
    put_types_and_shapes(m, w);
    put_noise(w, text("ranks/%d.dat", m->rank), (uint64_t)m->rank, 3000 * (size_t)m->rank, 0);
    put_noise(w, "input.deck", 7, 40, CKPT_SHARED);
    if (m->rank == 2) put_noise(w, "ranks", 8, 5, 0);
    if (m->rank == 1) put_noise(w, "odd \xff\n name", 9, 5, 0);
    CHECK_OK(ckpt_put_attr(w, NULL, "title", CKPT_TEXT, "a\0b", 3));
    CHECK_OK(ckpt_put_attr(w, "dims", "none", CKPT_F64, "", 0));
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
}

/* Step 1 has nothing that version 1.0 lacks. */
static void make_types(const maker *m) {
    static const uint16_t f16[] = {0x3c00, 0xc100, 0x7bff}, bf16[] = {0x3f80, 0xc020, 0x3dcd};
    static const uint8_t truths[] = {1, 0, 1};
    static const char names[RANKS][6] = {"H", "Fe", {'h', 'e', 'l', 'i', 'u', 'm'}};
    uint64_t rank = (uint64_t)m->rank;
    ckpt_box own = {1, {RANKS}, {rank}, {1}, {0}}, row = {2, {RANKS, 6}, {rank}, {1, 6}, {0}};
    ckpt_container *c = open_together(m, "types.ckpt", "");
    ckpt_writer *w = begin(c, 1, NULL, CKPT_CHECKPOINT, RANKS);
    CHECK_OK(ckpt_put_array(w, "table", CKPT_U8, &(ckpt_box){1, {3}, .count = {3}}, truths,
                            CKPT_SHARED));
    CHECK_OK(ckpt_commit(w, true));
    w = begin(c, 2, NULL, CKPT_CHECKPOINT, RANKS);
    CHECK_OK(ckpt_put_array(w, "f16", CKPT_F16, &own, &f16[rank], 0));
    CHECK_OK(ckpt_put_array(w, "bf16", CKPT_BF16, &own, &bf16[rank], 0));
    CHECK_OK(ckpt_put_array(w, "bool", CKPT_BOOL, &own, &truths[rank], 0));
    CHECK_OK(ckpt_put_array(w, "text", CKPT_TEXT, &row, names[rank], 0));
    CHECK_OK(ckpt_put_attr(w, NULL, "f16", CKPT_F16, f16, 3));
    CHECK_OK(ckpt_put_attr(w, NULL, "bf16", CKPT_BF16, bf16, 3));
    CHECK_OK(ckpt_put_attr(w, NULL, "bool", CKPT_BOOL, truths, 3));
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
}

/* Step 1 has nothing that version 1.0 lacks. In step 2, the last two ranks' blocks overlap. */
static void make_vast(const maker *m) {
    ckpt_container *c = open_together(m, "vast.ckpt", "");
    for (int number = 1; number <= 2; number++) {
        uint64_t side = number == 1 ? 4 : UINT64_C(1) << 31, rank = (uint64_t)m->rank;
        uint64_t far = rank > 0 ? side - 2 : 0;
        ckpt_box patch = {3, {side, side, side}, {far, far, far - rank / 2}, {1, 2, 2}, {0}};
        ckpt_writer *w = begin(c, number, NULL, CKPT_CHECKPOINT, RANKS);
        CHECK_OK(ckpt_put_array(w, "level", CKPT_I16, &patch, random_bytes(rank, 8), CKPT_UNTILED));
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

static bool ranks_are_nodes;

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    if (!ranks_are_nodes) return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return PMPI_Comm_split(comm, rank, key, newcomm);
}

static char *only_entry_of(const char *directory) {
    const char *name = list_dir(directory);
    return text("%s/%.*s", directory, (int)strcspn(name, " \n"), name);
}

/* Step 1 is drained. The lanes are uneven, and outgrow their first windows of addresses. */
static void make_local(const maker *m) {
    static const char *const labels[] = {"partner", "xor", "rs:2"};
    const char *node = path_of(m, text("node.%d", m->rank));
    make_dirs(node);
    ranks_are_nodes = true;
    for (uint64_t number = 1, rank = (uint64_t)m->rank; number <= 3; number++) {
        const char *label = labels[number - 1];
        ckpt_container *c = open_together(
            m, "local.ckpt", text("local_dir=%s redundancy=%s drain=%d", node, label, number == 1));
        ckpt_writer *w = begin(c, (int64_t)number, label, CKPT_CHECKPOINT, RANKS);
        put_noise(w, "input.deck", 7, 40, CKPT_SHARED);
        put_noise(w, text("first.%d", m->rank), 10 * number + rank, 21, 0);
        CHECK_OK(ckpt_flush(w));
        put_noise(w, text("state.%d", m->rank), 100 * number + rank, 4500 * rank, 0);
        CHECK_OK(ckpt_commit(w, true));
        CHECK_OK(ckpt_close(c));
    }
    ranks_are_nodes = false;
    /* The two directories above a node's files are named after the user and the container's
     * path. */
    make_dirs(path_of(m, "local.nodes"));
    CHECK(rename(only_entry_of(only_entry_of(node)), path_of(m, text("local.nodes/%d", m->rank))) ==
          0);
    remove_tree(node);
}

/* ---- By one ---- */

static void make_tiny(const maker *m) {
    ckpt_container *c = open_alone(m, "tiny.ckpt", "");
    ckpt_writer *w = begin(c, 7, "hi", CKPT_CHECKPOINT, 1);
    ckpt_box box = {2, {2, 3}, {0}, {2, 3}, {0}};
    CHECK_OK(ckpt_put_file(w, "f", "hello", 5, 0));
    CHECK_OK(ckpt_put_array(w, "u", CKPT_I16, &box, (int16_t[]){1, 2, 3, 4, 5, -6}, CKPT_COPY));
    CHECK_OK(ckpt_put_attr(w, "u", "unit", CKPT_TEXT, "m", 1));
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    CHECK_OK(ckpt_close(open_alone(m, "empty.ckpt", "")));
}

/* The low bytes are noise, which stays plain, and the high ones compress. */
static void put_compressible(ckpt_writer *w) {
    enum { COUNT = 1100, TEXT_BYTES = 70 * CHUNK + 5 };
    uint32_t *values = random_bytes(1, COUNT * sizeof *values);
    for (uint32_t i = 0; i < COUNT; i++)
        values[i] = (values[i] & 0xff) | (i / 64) << 16;
    CHECK_OK(
        ckpt_put_array(w, "ramp", CKPT_U32, &(ckpt_box){1, {COUNT}, {0}, {COUNT}, {0}}, values, 0));
    char *sparse = test_alloc(TEXT_BYTES);
    memset(sparse + CHUNK, 'x', CHUNK + 1);
    sparse[TEXT_BYTES - 1] = '!';
    CHECK_OK(ckpt_put_file(w, "mostly zeros", sparse, TEXT_BYTES, 0));
    put_noise(w, "noise", 2, 300, 0);
}

static void make_codecs(const maker *m) {
    const char *codecs[] = {"zlib", "zstd", "lz4"};
    for (size_t i = 0; i < LENGTH_OF(codecs); i++) {
        ckpt_container *c = open_alone(m, text("%s.ckpt", codecs[i]), text("codec=%s", codecs[i]));
        ckpt_writer *w = begin(c, 1, codecs[i], CKPT_CHECKPOINT, 1);
        put_compressible(w);
        CHECK_OK(ckpt_commit(w, true));
        CHECK_OK(ckpt_close(c));
    }
}

/* Step 3 holds chunks of steps 1 and 2, and step 1 is gone. */
static void make_incremental(const maker *m) {
    enum { BYTES = 6 * CHUNK };
    ckpt_container *c = open_alone(m, "incremental.ckpt", "incremental=on keep=2");
    uint8_t *state = random_bytes(3, BYTES);
    for (int number = 1; number <= 3; number++) {
        state[(size_t)number * CHUNK]++;
        ckpt_writer *w = begin(c, number, NULL, CKPT_CHECKPOINT, 1);
        CHECK_OK(ckpt_put_file(w, "state", state, BYTES, 0));
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

/* Ranks 0 and 1 share a lane. Step 2 inherits from step 1, which is gone, and step 3 outgrows its
 * first window of addresses. */
static void make_subfiles(const maker *m) {
    ckpt_container *c = open_together(m, "subfiles.ckpt", "subfiles=2 incremental=on keep=2");
    for (uint64_t number = 1, rank = (uint64_t)m->rank; number <= 3; number++) {
        ckpt_writer *w = begin(c, (int64_t)number, NULL, CKPT_CHECKPOINT, RANKS);
        put_noise(w, text("new.%d", m->rank), 10 * number + rank, 21, 0);
        CHECK_OK(ckpt_flush(w));
        put_noise(w, text("state.%d", m->rank), number < 3 ? rank : 50 + rank, 5000, 0);
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

static void make_history(const maker *m) {
    ckpt_container *c = open_alone(m, "history.ckpt", "");
    add_step(c, INT64_MIN, CKPT_OUTPUT, 10);
    add_step(c, 5, CKPT_CHECKPOINT, 15);
    add_step(c, 10, CKPT_CHECKPOINT, 11);
    add_step(c, 20, CKPT_CHECKPOINT | CKPT_OUTPUT, 0);
    add_step(c, 30, CKPT_CHECKPOINT, 12);
    add_step(c, INT64_MAX, CKPT_CHECKPOINT, 13);
    CHECK_OK(ckpt_drop(c, 5));
    /* This step outgrows the hole that step 5 left, in the middle of a chunk. */
    ckpt_writer *w = begin(c, 10, "again", CKPT_CHECKPOINT | CKPT_REPLACE, 1);
    put_noise(w, "first", 1, 100, 0);
    put_noise(w, "second", 2, (size_t)2 * CHUNK, 0);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_mark_failed(c, 30));
    CHECK_OK(ckpt_set_current(c, 20));
    CHECK_OK(ckpt_close(c));
}

static void make_branch(const maker *m) {
    ckpt_container *c = open_alone(m, "branch.ckpt", "");
    add_step(c, 10, CKPT_CHECKPOINT | CKPT_PINNED, 40);
    add_step(c, 20, CKPT_CHECKPOINT, 41);
    add_step(c, 30, CKPT_CHECKPOINT, 42);
    CHECK_OK(ckpt_set_current(c, 20));
    add_step(c, 31, CKPT_CHECKPOINT, 43);
    CHECK_OK(ckpt_close(c));
}

static void make_parity(const maker *m) {
    ckpt_container *c = open_alone(m, "parity.ckpt", "parity=3+1");
    ckpt_writer *w = begin(c, 1, NULL, CKPT_CHECKPOINT, 1);
    put_noise(w, "state", 1, 20000, 0);
    for (int i = 0; i < 20; i++)
        put_noise(w, text("%0400d", i), (uint64_t)i, 4, 0);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    c = open_alone(m, "parity.ckpt", "parity=4+2 incremental=on");
    for (int64_t number = 2; number <= 3; number++) {
        w = begin(c, number, NULL, CKPT_CHECKPOINT, 1);
        put_noise(w, "fixed", 9, 14000, 0);
        put_noise(w, "state", (uint64_t)number, 5000, 0);
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

/* Long labels and names fill pages quickly. */
static void make_deep_trees(const maker *m) {
    enum { STEPS = 12, FILES = 40, NAME = 2000 };
    ckpt_container *c = open_alone(m, "deep.ckpt", "");
    const char *label = memset(test_alloc(CKPT_MAX_LABEL + 1), 'l', CKPT_MAX_LABEL);
    for (int number = 0; number < STEPS; number++) {
        ckpt_writer *w = begin(c, number, label, CKPT_CHECKPOINT, 1);
        const char *stem = memset(test_alloc(NAME + 1), 'n', NAME);
        for (int i = 0; number == 0 && i < FILES; i++)
            put_noise(w, text("%02d%s", i, stem), (uint64_t)i, 4, 0);
        for (uint64_t i = 0; number == 1 && i < 900; i++)
            CHECK_OK(ckpt_put_array(w, "cells", CKPT_U8,
                                    &(ckpt_box){2, {30, 30}, {i % 30, i / 30}, {1, 1}, {0}},
                                    random_bytes(i, 1), 0));
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

/* A copy taken before the commit completes is what a job that died then would leave. */
static void make_pending(const maker *m) {
    enum { BYTES = 5000 };
    ckpt_container *c = open_alone(m, "running.ckpt", "");
    add_step(c, 1, CKPT_CHECKPOINT, 20);
    ckpt_writer *w = begin(c, 2, NULL, CKPT_CHECKPOINT, 1);
    put_noise(w, "state", 2, BYTES, 0);
    CHECK_OK(ckpt_commit_async(w, true));
    size_t before_size = 0, size = 0;
    const char *before = read_file(path_of(m, "running.ckpt"), &before_size);
    CHECK_OK(ckpt_wait(c));
    char *image = read_file(path_of(m, "running.ckpt"), &size);
    CHECK_OK(ckpt_close(c));
    remove_tree(path_of(m, "running.ckpt"));
    /* The commit wrote only free blocks and the headers, so the old headers bring the rest back. */
    memcpy(image, before, (size_t)2 * CHUNK);
    write_file(path_of(m, "pending.ckpt"), image, size);
    char *payload = memmem(image, size, random_bytes(2, BYTES + 1), CHUNK);
    CHECK(payload);
    memset(payload, 0, CHUNK);
    write_file(path_of(m, "unfinished.ckpt"), image, size);
}

static void make_series(const maker *m) {
    ckpt_container *c = open_alone(m, "series.%03T.ckpt", "");
    add_step(c, 5, CKPT_CHECKPOINT, 30);
    add_step(c, 40, CKPT_CHECKPOINT, 31);
    add_step(c, 100, CKPT_OUTPUT, 32);
    CHECK_OK(ckpt_close(c));
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK_THAT(argc == 2 && me.size == RANKS, "usage: mpiexec -n 3 make_golden DIRECTORY");
    maker m = {argv[1], me.rank};
    if (me.rank == 0) {
        CHECK_THAT(!file_exists(m.directory), "%s exists", m.directory);
        make_dirs(m.directory);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    make_entries(&m);
    make_types(&m);
    make_vast(&m);
    make_subfiles(&m);
    make_local(&m);
    if (me.rank == 0) {
        make_tiny(&m);
        make_codecs(&m);
        make_incremental(&m);
        make_history(&m);
        make_branch(&m);
        make_deep_trees(&m);
        make_parity(&m);
        make_pending(&m);
        make_series(&m);
    }
    return worker_finish();
}
