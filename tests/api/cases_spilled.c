/* Steps whose index passes through scratch files, as the converter's do. */
#include "ckpt_tools.h"
#include "tests/api/job.h"
#include "tests/support/verify_whole.h"

#include <signal.h>
#include <sys/resource.h>

enum { CELLS = 3000, ATTRS = 8, LONGEST_ATTR = 3 * CKPT_LEAST_SPILL, LONG_FILE = 9 << 20 };

static ckpt_writer *begin_spilling(ckpt_container *c, int64_t number) {
    ckpt_writer *w = begin_checkpoint(c, number);
    ckpt_spill_index(w, CKPT_LEAST_SPILL);
    return w;
}

static const char *cell_name(uint64_t seed, uint64_t cell) {
    rng r = {seed * CELLS + cell};
    uint64_t prefix = rng_next(&r);
    return text("%" PRIx64 "/%0*" PRIu64, prefix, (int)rng_below(&r, 200), cell);
}

static size_t attr_size(uint64_t seed, uint64_t index) {
    return 1 + rng_below(&(rng){seed * ATTRS + index}, LONGEST_ATTR);
}

/* The last rank gets half of the cells, so that the ranks differ in their number of windows. */
static void put_cells(const job *j, ckpt_writer *w, uint64_t seed) {
    rng r = {seed};
    for (uint64_t cell = 0; cell < CELLS; cell++) {
        if (rng_below(&r, 500) == 0) CHECK_OK(ckpt_flush(w));
        int owner = (int)rng_below(&r, 2 * (uint64_t)j->size);
        if ((owner < j->size ? owner : j->size - 1) != j->rank) continue;
        ckpt_put_file(w, cell_name(seed, cell), &cell, sizeof cell, CKPT_COPY);
        ckpt_put_array(w, "cells", CKPT_U64, &(ckpt_box){1, {CELLS}, {cell}, {1}, {0}}, &cell,
                       CKPT_COPY);
    }
}

static void check_step(ckpt_container *c, uint64_t seed, const uint8_t *noise) {
    ckpt_reader *r = select_step(c, (int64_t)seed);
    CHECK_EQ(ckpt_reader_step(r)->entries, CELLS + 2);
    uint64_t *files = test_alloc(CELLS * sizeof *files), *cells = test_alloc(CELLS * sizeof *cells);
    uint8_t *long_file = test_alloc(LONG_FILE);
    for (uint64_t cell = 0; cell < CELLS; cell++)
        ckpt_get_file(r, cell_name(seed, cell), 0, sizeof *files, &files[cell]);
    ckpt_get_array(r, "cells", CKPT_U64, &(ckpt_box){1, {0}, {0}, {CELLS}, {0}}, cells, 0);
    ckpt_get_file(r, "long", 0, LONG_FILE, long_file);
    for (uint64_t i = 0; i < ATTRS; i++) {
        const void *got = NULL;
        size_t size = 0;
        CHECK_OK(ckpt_get_attr(r, NULL, text("%" PRIu64, i), CKPT_U8, &got, &size));
        CHECK(size == attr_size(seed, i) && memcmp(got, noise + i, size) == 0);
    }
    CHECK_OK(ckpt_finish(r, true));
    for (uint64_t cell = 0; cell < CELLS; cell++)
        CHECK(files[cell] == cell && cells[cell] == cell);
    CHECK(memcmp(long_file, noise, LONG_FILE) == 0);
}

static void write_and_check(const job *j, uint64_t seed, const uint8_t *noise) {
    /* With a codec, the long file takes more than one round. */
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, "sync=off chunk=4K codec=zlib");
    ckpt_writer *w = begin_spilling(c, (int64_t)seed);
    ckpt_put_file(w, "long", noise, LONG_FILE, CKPT_SHARED);
    put_cells(j, w, seed);
    for (uint64_t i = 0; i < ATTRS; i++)
        ckpt_put_attr(w, NULL, text("%" PRIu64, i), CKPT_U8, noise + i, attr_size(seed, i));
    CHECK_OK(ckpt_commit(w, true));
    check_step(c, seed, noise);
    CHECK_OK(verify_whole(c, &(ckpt_verify_hooks){.threads = 1}));
    CHECK_OK(ckpt_close(c));
}

CASE(spilled, random_steps_read_back_and_verify_on_any_rank_count) {
    const uint8_t *noise = random_bytes(1, LONG_FILE);
    const uint64_t tries = soaking() ? 5 : 1;
    for (int size = 1; size <= j->size; size++) {
        job some = first_ranks(j, size);
        for (uint64_t i = 0; i < tries && some.size > 0; i++)
            write_and_check(&some, (uint64_t)size * tries + i, noise);
        if (leads(j)) CHECK_EQ(count_files(j->dir), 1);
        meet(j);
    }
}

CASE(spilled, a_name_that_is_put_twice_far_apart_is_refused) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_spilling(c, 1);
    if (j->rank == j->size - 1) ckpt_put_file(w, "twice", "a", 1, 0);
    put_cells(j, w, 1);
    if (j->rank == j->size - 1) ckpt_put_file(w, "twice", "b", 1, 0);
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_EEXIST);
    CHECK_ERROR_HAS("put \"twice\" twice");
    CHECK_OK(ckpt_close(c));
}

CASE(spilled, a_full_disk_at_any_stage_is_reported_alike_on_all_ranks) {
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    /* Only rank 0 writes the container, so the limit strikes the scratch files of rank 1. */
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off io=posix aggregators=1");
    int failures = 0;
    for (ckpt_status status = CKPT_ENOSPC; status != CKPT_OK; failures += status != CKPT_OK) {
        struct rlimit tight = {(rlim_t)failures * CKPT_LEAST_SPILL, usual.rlim_max};
        ckpt_writer *w = begin_spilling(c, 1);
        CHECK_TEXT(step_numbers(c), "");
        CHECK(setrlimit(RLIMIT_FSIZE, j->rank == 1 ? &tight : &usual) == 0);
        /* Rank 1 puts little, and is sent more than that by the sort. */
        for (int i = 0; i < (j->rank == 1 ? 50 : 200); i++)
            ckpt_put_file(w, text("%d/%0500d", j->rank, i), "x", 1, 0);
        status = ckpt_commit(w, true);
        CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        if (AGREED(j, status) == CKPT_OK) continue;
        CHECK_STATUS(status, CKPT_ENOSPC);
        CHECK_ERROR_HAS("the index's scratch file in");
    }
    CHECK(failures > 2);
    CHECK_OK(verify_whole(c, &(ckpt_verify_hooks){.threads = 1}));
    CHECK_OK(ckpt_close(c));
    CHECK_EQ(count_files(j->dir), 1);
}
