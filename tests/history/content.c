#include "tests/history/content.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 512, ROW_BYTES = COLUMNS * sizeof(uint64_t), BANDS = 4, MAX_FILE = 6000 };

static const char settings[] = "viscosity = 0.1\n";

static int writers_of(const content *step) {
    return step->writers > 0 ? step->writers : 1;
}

static uint64_t rows_of(const content *step) {
    return step->rows > 0 ? (uint64_t)step->rows : 16;
}

static rng noise(const content *step, uint64_t part) {
    return (rng){((uint64_t)step->number * 1000003 + step->version) * 1000003 + part};
}

static uint64_t *make_grid(const content *step) {
    uint64_t rows = rows_of(step), *grid = calloc(rows, ROW_BYTES);
    if (!grid) give_up("out of memory");
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t band = row * BANDS / rows, *values = grid + row * COLUMNS;
        rng r = band == 0 ? (rng){row} : noise(step, row);
        if (band != 1) rng_fill(&r, values, ROW_BYTES);
        for (int i = 0; i < COLUMNS && band == 2; i++)
            values[i] &= 0xf;
    }
    return grid;
}

static ckpt_box rows_box(const content *step, uint64_t first, uint64_t end) {
    return (ckpt_box){.ndims = 2,
                      .shape = {rows_of(step), COLUMNS},
                      .start = {first, 0},
                      .count = {end - first, COLUMNS}};
}

static size_t make_file(const content *step, int writer, uint8_t bytes[MAX_FILE]) {
    rng r = noise(step, ~(uint64_t)writer);
    size_t size = MAX_FILE - 1000 * (size_t)(writer % 7);
    rng_fill(&r, bytes, size);
    return size;
}

const char *content_label(const content *step) {
    return text("s%" PRId64 "v%" PRIu64, step->number, step->version);
}

void content_mark(const content *step, uint8_t mark[CONTENT_MARK_BYTES]) {
    rng r = noise(step, rows_of(step) - 1);
    rng_fill(&r, mark, CONTENT_MARK_BYTES);
}

/* A put's failure is remembered, and the commit reports it. */
ckpt_status content_put(ckpt_container *c, const content *step, int rank, ckpt_writer **w) {
    CKPT_TRY(ckpt_begin(c, step->number, content_label(step), step->flags, w));
    uint64_t rows = rows_of(step), writers = (uint64_t)writers_of(step), *grid = make_grid(step);
    ckpt_box box = rows_box(step, rows * rank / writers, rows * (rank + 1) / writers);
    ckpt_put_array(*w, "grid", CKPT_U64, &box, grid + box.start[0] * COLUMNS, CKPT_COPY);
    free(grid);
    uint8_t bytes[MAX_FILE];
    size_t size = make_file(step, rank, bytes);
    ckpt_put_file(*w, text("rank/%d", rank), bytes, size, CKPT_COPY);
    ckpt_put_file(*w, "settings", settings, sizeof settings, CKPT_SHARED);
    ckpt_put_attr(*w, NULL, "version", CKPT_U64, &step->version, 1);
    return CKPT_OK;
}

ckpt_status content_write(ckpt_container *c, const content *step, int rank) {
    ckpt_writer *w = NULL;
    CKPT_TRY(content_put(c, step, rank, &w));
    return ckpt_commit(w, true);
}

static bool files_match(const content *step, uint8_t (*files)[MAX_FILE]) {
    uint8_t expected[MAX_FILE];
    for (int writer = 0; writer < writers_of(step); writer++)
        if (memcmp(files[writer], expected, make_file(step, writer, expected)) != 0) return false;
    return true;
}

ckpt_status content_finish(ckpt_reader *r, const content *step) {
    uint64_t *expected = make_grid(step), *grid = calloc(rows_of(step), ROW_BYTES);
    uint8_t(*files)[MAX_FILE] = calloc((size_t)writers_of(step), MAX_FILE), unused[MAX_FILE];
    char shared[sizeof settings] = "";
    if (!grid || !files) give_up("out of memory");
    ckpt_box box = rows_box(step, 0, rows_of(step));
    ckpt_get_array(r, "grid", CKPT_U64, &box, grid, 0);
    for (int writer = 0; writer < writers_of(step); writer++)
        ckpt_get_file(r, text("rank/%d", writer), 0, make_file(step, writer, unused),
                      files[writer]);
    ckpt_get_file(r, "settings", 0, sizeof shared, shared);
    const void *version = NULL;
    bool same = ckpt_get_attr(r, NULL, "version", CKPT_U64, &version, NULL) == CKPT_OK &&
                *(const uint64_t *)version == step->version;
    ckpt_status status = ckpt_finish(r, true);
    same = same && memcmp(grid, expected, rows_of(step) * ROW_BYTES) == 0 &&
           files_match(step, files) && memcmp(shared, settings, sizeof shared) == 0;
    free(files);
    free(grid);
    free(expected);
    if (status != CKPT_OK || same) return status;
    return CKPT_FAIL(CKPT_EMISMATCH, "%s has the wrong bytes", content_label(step));
}

ckpt_status content_check(ckpt_container *c, const content *step) {
    ckpt_reader *r = NULL;
    CKPT_TRY(ckpt_select(c, step->number, &r));
    const ckpt_step *found = ckpt_reader_step(r);
    bool same = strcmp(found->label, content_label(step)) == 0 &&
                found->flags == (step->flags & ~(unsigned)CKPT_REPLACE) &&
                found->writers == writers_of(step);
    CKPT_TRY(content_finish(r, step));
    if (same) return CKPT_OK;
    return CKPT_FAIL(CKPT_EMISMATCH, "%s has the wrong label, flags or writers",
                     content_label(step));
}
