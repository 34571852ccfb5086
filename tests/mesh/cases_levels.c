/* Sparse levels of a refined mesh, and finding their patches. */
#include "ckpt_tools.h"
#include "src/read/reader.h"
#include "tests/api/job.h"
#include "tests/support/verify_whole.h"

enum { PATCHES = 600, PITCH = 8 };

#define SIDE (UINT64_C(1) << 31)

/* Patch i lies in a cell of its own of a lattice. The lattice has a cluster in each corner. */
static ckpt_box patch_at(int ndims, uint64_t side, uint64_t i) {
    rng dice = {i};
    ckpt_box box = {.ndims = ndims};
    uint64_t corner = i % (1U << ndims), cell = i >> ndims, across = ndims == 1 ? PATCHES : 13;
    for (int d = 0; d < ndims; d++, cell /= across) {
        box.shape[d] = side;
        box.count[d] = 1 + rng_below(&dice, PITCH);
        box.start[d] = cell % across * PITCH;
        if (corner >> d & 1) box.start[d] = side - box.start[d] - box.count[d];
    }
    return box;
}

static size_t cells_of(const ckpt_box *box) {
    size_t cells = 1;
    for (int d = 0; d < box->ndims; d++)
        cells *= box->count[d];
    return cells;
}

static ckpt_writer *put_level(const job *j, ckpt_container *c, int64_t number, int ndims,
                              uint64_t side) {
    ckpt_writer *w = begin_checkpoint(c, number);
    for (uint64_t i = (uint64_t)j->rank; i < PATCHES; i += (uint64_t)j->size) {
        ckpt_box box = patch_at(ndims, side, i);
        CHECK_OK(ckpt_put_array(w, "level", CKPT_F64, &box, random_bytes(i, 8 * cells_of(&box)),
                                CKPT_UNTILED));
    }
    return w;
}

static bool meets(const ckpt_box *patch, const ckpt_box *window) {
    for (int d = 0; d < patch->ndims; d++) {
        int64_t low = (int64_t)window->start[d], high = low + (int64_t)window->count[d];
        if (low == high || high <= (int64_t)patch->start[d] ||
            low >= (int64_t)(patch->start[d] + patch->count[d]))
            return false;
    }
    return true;
}

static bool starts_before(const ckpt_box *a, const ckpt_box *b) {
    int d = 0;
    while (d + 1 < a->ndims && a->start[d] == b->start[d])
        d++;
    return a->start[d] < b->start[d];
}

/* Lists the patches that meet `window`, or all, and reads them. */
static size_t check_window(ckpt_reader *r, int ndims, uint64_t side, const ckpt_box *window) {
    const ckpt_box *found = NULL;
    size_t count = 0, expected = 0;
    CHECK_OK(ckpt_array_blocks(r, "level", window, &found, &count));
    for (size_t k = 1; k < count; k++)
        CHECK(starts_before(&found[k - 1], &found[k]));
    for (uint64_t i = 0; i < PATCHES; i++) {
        ckpt_box box = patch_at(ndims, side, i);
        if (window && !meets(&box, window)) continue;
        size_t k = 0, size = 8 * cells_of(&box);
        while (k < count && memcmp(found[k].start, box.start, sizeof box.start) != 0)
            k++;
        CHECK(k < count && memcmp(found[k].count, box.count, sizeof box.count) == 0);
        void *got = test_alloc(size);
        CHECK_OK(ckpt_read_array(r, "level", CKPT_F64, &found[k], got));
        CHECK(memcmp(got, random_bytes(i, size), size) == 0);
        expected++;
    }
    CHECK_EQ(count, expected);
    return count;
}

CASE(levels, the_blocks_that_meet_a_box_are_those_of_the_model) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off codec=zlib incremental=on");
    rng dice = {(uint64_t)j->rank};
    for (int number = 0; number < 6; number++) {
        int ndims = 1 + number % 3;
        uint64_t side = number < 3 ? SIDE : 8192, met = 0;
        ckpt_writer *w = put_level(j, c, number, ndims, side);
        CHECK_OK(number % 2 ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
        CHECK_OK(ckpt_wait(c));
        ckpt_reader *r = select_step(c, number);
        /* An older ckpt is refused only the steps that it could not read. */
        CHECK_EQ(r->contents.record.features.to_read, number == 1 || number == 2 ? 1024 : 0);
        CHECK_EQ(check_window(r, ndims, side, NULL), PATCHES);
        for (int i = 0; i < 40; i++) {
            ckpt_box window = {.ndims = ndims};
            for (int d = 0; d < ndims; d++) {
                window.start[d] = rng_below(&dice, 2) * (side - 24) + rng_below(&dice, 24) - 4;
                window.count[d] = rng_below(&dice, 30);
            }
            met += check_window(r, ndims, side, &window);
        }
        CHECK(met > 0);
        CHECK_OK(ckpt_finish(r, true));
    }
    if (leads(j)) CHECK_OK(verify_whole(c, NULL));
    CHECK_BELOW(file_size(j->path), 3 << 20);
    CHECK_OK(ckpt_close(c));
}

CASE(levels, a_box_may_straddle_the_holes_of_a_vast_level) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_box cell = {
        3, {SIDE, SIDE, SIDE}, {SIDE - 1, SIDE / 2, 2 * (uint64_t)j->rank}, {1, 1, 1}, {0}};
    ckpt_put_array(w, "level", CKPT_U8, &cell, &"abc"[j->rank], CKPT_UNTILED);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    char got[] = "............";
    ckpt_box box = {3, .start = {SIDE - 2, SIDE / 2, 0}, .count = {2, 1, 6}};
    ckpt_get_array(r, "level", CKPT_U8, &box, got, CKPT_UNTILED);
    CHECK_OK(ckpt_fetch(r));
    CHECK_TEXT(got, "......a.b.c.");
    ckpt_box whole = {3, .count = {SIDE, SIDE, SIDE}};
    CHECK_STATUS(ckpt_get_array(r, "level", CKPT_U8, &whole, got, CKPT_UNTILED), CKPT_ELIMIT);
    CHECK_STATUS(ckpt_array_blocks(r, "level", &(ckpt_box){2, .count = {1, 1}},
                                   &(const ckpt_box *){0}, &(size_t){0}),
                 CKPT_EMISMATCH);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ELIMIT);
    CHECK_OK(ckpt_close(c));
}

CASE(levels, only_an_untiled_array_may_be_vast) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_box none = {3, .shape = {SIDE, SIDE, SIDE}}, whole = none, too_long = none;
    memcpy(whole.count, whole.shape, sizeof whole.count);
    too_long.shape[1] = (UINT64_C(1) << 62) + 1;
    CHECK_STATUS(ckpt_put_array(w, "a", CKPT_U8, &none, NULL, 0), CKPT_ELIMIT);
    CHECK_ERROR_HAS("CKPT_UNTILED");
    CHECK_STATUS(ckpt_put_array(w, "a", CKPT_U8, &whole, "", CKPT_UNTILED), CKPT_ELIMIT);
    CHECK_STATUS(ckpt_put_array(w, "a", CKPT_U8, &too_long, NULL, CKPT_UNTILED), CKPT_ELIMIT);
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_ELIMIT);
    /* Its volume is 0 modulo 2^64, as is that of its blocks, but they do not tile it. */
    w = begin_checkpoint(c, 1);
    ckpt_put_array(w, "a", CKPT_U8, &none, NULL, CKPT_UNTILED);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    ckpt_entry entry;
    CHECK_OK(ckpt_stat(r, "a", &entry));
    CHECK(entry.untiled && entry.size == 0 && entry.shape[2] == SIDE);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}
