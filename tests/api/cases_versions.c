/* Checkpoints that another version of the program reads, and arrays that every rank holds. */
#include "ckpt_tools.h"
#include "tests/api/job.h"

enum { ROWS = 60, COLUMNS = 1500, CELLS = ROWS * COLUMNS, ZERO_ROWS = 10, GHOST = -7 };

static int32_t cell(uint64_t row, uint64_t column) {
    return row < ZERO_ROWS ? 0 : (int32_t)(row * COLUMNS + column);
}

/* Step 1: "u" in a block of rows from each rank, of which the first rows are chunks of zeros. */
static ckpt_container *with_old_step(const job *j, const char *options) {
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, options);
    ckpt_writer *w = begin_checkpoint(c, 1);
    uint64_t rows = ROWS / j->size, first = rows * j->rank;
    int32_t *u = test_alloc(rows * COLUMNS * sizeof *u);
    for (uint64_t i = 0; i < rows * COLUMNS; i++)
        u[i] = cell(first + i / COLUMNS, i % COLUMNS);
    ckpt_box box = {2, {ROWS, COLUMNS}, {first}, .count = {rows, COLUMNS}};
    ckpt_put_array(w, "u", CKPT_I32, &box, u, 0);
    ckpt_put_attr(w, NULL, "origin", CKPT_F32, (float[]){0.5F, 300}, 2);
    ckpt_put_attr(w, "u", "unit", CKPT_TEXT, "K", 1);
    CHECK_OK(ckpt_commit(w, true));
    return c;
}

static const ckpt_box whole = {2, .count = {ROWS, COLUMNS}};

CASE(versions, a_get_converts_into_dense_and_strided_memory) {
    static const char *const options[] = {"chunk=4K", "chunk=1M codec=zlib"};
    for (size_t o = 0; o < LENGTH_OF(options); o++) {
        ckpt_container *c = with_old_step(j, options[o]);
        ckpt_reader *r = select_step(c, 1);
        uint64_t columns = COLUMNS / j->size, first = columns * j->rank, padded = columns + 2;
        double *halo = test_alloc(ROWS * padded * sizeof *halo);
        float *all = memset(test_alloc(CELLS * sizeof *all), 0xff, CELLS * sizeof *all);
        for (uint64_t i = 0; i < ROWS * padded; i++)
            halo[i] = GHOST;
        ckpt_box own = {2, {0}, {0, first}, {ROWS, columns}, {(int64_t)padded * 8, 8}};
        CHECK_OK(ckpt_get_array(r, "u", CKPT_F64, &own, halo + 1, CKPT_CONVERT));
        CHECK_OK(ckpt_get_array(r, "u", CKPT_F32, &whole, all, CKPT_CONVERT));
        CHECK_ALL(j, ckpt_finish(r, true), CKPT_OK);
        for (uint64_t i = 0; i < ROWS * padded; i++) {
            uint64_t x = i % padded;
            CHECK(halo[i] == (x == 0 || x > columns ? GHOST : cell(i / padded, first + x - 1)));
        }
        for (uint64_t i = 0; i < CELLS; i++)
            CHECK(all[i] == (float)cell(i / COLUMNS, i % COLUMNS));
        CHECK_OK(ckpt_close(c));
    }
}

CASE(versions, a_value_that_does_not_fit_is_named_and_no_older_step_is_offered) {
    ckpt_container *c = with_old_step(j, "chunk=4K");
    int32_t *wide = test_alloc(CELLS * sizeof *wide);
    for (int culprit = 0; culprit < j->size; culprit++) {
        ckpt_reader *r = select_step(c, 1);
        ckpt_type type = j->rank == culprit ? CKPT_I16 : CKPT_U32;
        CHECK_OK(ckpt_get_array(r, "u", type, &whole, wide, CKPT_CONVERT));
        CHECK_ALL(j, ckpt_finish(r, true), CKPT_EMISMATCH);
        CHECK_ERROR_HAS("entry \"u\": the i32 value ");
        CHECK_ERROR_HAS("does not fit in i16");
    }
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(ckpt_get_array(r, "u", CKPT_I16, &whole, wide, CKPT_CONVERT));
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_EMISMATCH);
    CHECK_ALL(j, ckpt_restart(c, &r), CKPT_EMISMATCH);
    CHECK_OK(ckpt_close(c));
}

CASE(versions, what_is_optional_may_be_absent_but_not_wrong) {
    ckpt_container *c = with_old_step(j, NULL);
    ckpt_reader *r = select_step(c, 1);
    double kept = 4, origin[2] = {0};
    CHECK_STATUS(ckpt_get_array(r, "v", CKPT_F64, &(ckpt_box){0}, &kept, CKPT_OPTIONAL),
                 CKPT_ENOENT);
    CHECK_STATUS(ckpt_read_attr(r, "v", "dt", CKPT_F64, &kept, 1, CKPT_OPTIONAL), CKPT_ENOENT);
    CHECK_OK(ckpt_read_attr(r, NULL, "origin", CKPT_F64, origin, 2, CKPT_OPTIONAL | CKPT_CONVERT));
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_OK);
    CHECK(kept == 4 && origin[0] == 0.5 && origin[1] == 300);

    r = select_step(c, 1);
    ckpt_get_array(r, "u", CKPT_F64, &whole, test_alloc(CELLS * sizeof(double)), CKPT_OPTIONAL);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_EMISMATCH);
    CHECK_ERROR_HAS("pass CKPT_CONVERT");
    CHECK_OK(ckpt_close(c));
}

CASE(versions, a_wrong_read_of_an_attribute_fails_the_finish) {
    static const struct {
        const char *owner, *key;
        ckpt_type type;
        size_t count;
        unsigned flags;
        ckpt_status status;
        const char *says;
    } reads[] = {{NULL, "dt", CKPT_F32, 1, 0, CKPT_ENOENT, "\"dt\""},
                 {NULL, "origin", CKPT_F32, 1, CKPT_OPTIONAL, CKPT_EMISMATCH, "2 values, not 1"},
                 {NULL, "origin", CKPT_F64, 2, 0, CKPT_EMISMATCH, "CKPT_CONVERT"},
                 {NULL, "origin", CKPT_U8, 2, CKPT_CONVERT, CKPT_EMISMATCH, "300 does not fit"},
                 {"u", "unit", CKPT_U8, 1, CKPT_CONVERT, CKPT_EMISMATCH, "type text"},
                 {NULL, "origin", CKPT_F32, 2, CKPT_COPY, CKPT_EARG, "flags"}};
    ckpt_container *c = with_old_step(j, NULL);
    for (size_t i = 0; i < LENGTH_OF(reads); i++) {
        double room[2];
        ckpt_reader *r = select_step(c, 1);
        if (j->rank == 1)
            ckpt_read_attr(r, reads[i].owner, reads[i].key, reads[i].type, room, reads[i].count,
                           reads[i].flags);
        CHECK_ALL(j, ckpt_finish(r, true), reads[i].status);
        CHECK_ERROR_HAS(reads[i].says);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(versions, a_shared_array_is_stored_once_whoever_holds_it_and_in_whatever_layout) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "chunk=4K");
    ckpt_writer *w = begin_checkpoint(c, 1);
    int64_t gap = j->rank + 1;
    int32_t *table = test_alloc(gap * CELLS * sizeof *table);
    for (int32_t i = 0; i < CELLS; i++)
        table[gap * i] = i + 1;
    ckpt_box box = {1, {CELLS}, .count = {j->rank == 0 ? 0 : CELLS}, .stride = {4 * gap}};
    if (j->rank == 1) CHECK_OK(ckpt_flush(w));
    ckpt_put_array(w, "table", CKPT_I32, &box, table, CKPT_SHARED);
    if (j->rank != 1) CHECK_OK(ckpt_flush(w));
    ckpt_put_array(w, "dt", CKPT_F64, &(ckpt_box){0}, &(double){0.25}, CKPT_SHARED | CKPT_COPY);
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_OK);
    CHECK_EQ(find_step(c, 1).stored_bytes, CELLS * sizeof *table + sizeof(double));

    job other = with_file(j, "copy.ckpt");
    ckpt_container *copy = open_container(&other, CKPT_CREATE, NULL);
    CHECK_OK(ckpt_copy_steps(c, copy, &(int64_t){1}, 1, (ckpt_meter){0}));
    CHECK_OK(ckpt_verify_step(copy, 1, NULL));
    ckpt_reader *r = select_step(copy, 1);
    ckpt_entry entry;
    double dt = 0;
    CHECK_OK(ckpt_stat(r, "table", &entry));
    CHECK(entry.shared && entry.is_array && !entry.untiled);
    memset(table, 0, CELLS * sizeof *table);
    ckpt_get_array(r, "table", CKPT_I32, &(ckpt_box){1, .count = {CELLS}}, table, 0);
    ckpt_get_array(r, "dt", CKPT_F64, &(ckpt_box){0}, &dt, 0);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_OK);
    for (int32_t i = 0; i < CELLS; i++)
        CHECK_EQ(table[i], i + 1);
    CHECK(dt == 0.25);
    CHECK_OK(ckpt_close(copy));
    CHECK_OK(ckpt_close(c));
}

CASE(versions, a_shared_array_that_is_not_the_same_everywhere_is_refused) {
    enum { BYTES, ZEROS, NOT_SHARED, PART, JOINED, FILE_INSTEAD, FAULTS };
    static const ckpt_status expected[] = {CKPT_EMISMATCH, CKPT_EMISMATCH, CKPT_EMISMATCH,
                                           CKPT_EARG,      CKPT_EARG,      CKPT_EEXIST};
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    for (int i = 0; i < FAULTS * j->size; i++) {
        int fault = j->rank == i / FAULTS ? i % FAULTS : FAULTS;
        const char *bytes = fault == BYTES ? "ax" : fault == ZEROS ? "\0" : "ab";
        ckpt_box box = {1, {2}, .count = {fault == PART ? 1 : 2}};
        unsigned flags =
            (fault == NOT_SHARED ? 0 : CKPT_SHARED) | (fault == JOINED ? CKPT_JOINED : 0);
        ckpt_writer *w = begin_checkpoint(c, 1);
        if (fault == FILE_INSTEAD)
            ckpt_put_file(w, "table", bytes, 2, flags);
        else
            ckpt_put_array(w, "table", CKPT_TEXT, &box, bytes, flags);
        CHECK_ALL(j, ckpt_commit(w, true), expected[i % FAULTS]);
        CHECK_ERROR_HAS("\"table\"");
    }
    CHECK_OK(ckpt_close(c));
}
