/* Rows by id: mistakes, and how they meet the library's other features. */
#include "tests/mesh/ids.h"

enum { TOTAL = 300000 };

static ckpt_status put_halves(ckpt_writer *w, id_list list, const double *rows, unsigned flags) {
    return ckpt_put_rows(w, "u", CKPT_F64, TOTAL, 1, list.ids, list.count, rows, flags);
}

static void commit_halves(ckpt_container *c, int64_t number, id_list list, const double *rows) {
    ckpt_writer *w = begin_checkpoint(c, number);
    put_halves(w, list, rows, 0);
    CHECK_OK(ckpt_commit(w, true));
}

static void check_refused(const job *j, ckpt_writer *w, ckpt_status status, const char *cause) {
    CHECK_ALL(j, ckpt_commit(w, true), status);
    CHECK_ERROR_HAS(cause);
}

static id_list without(id_list list, int64_t id) {
    id_list rest = {test_alloc((list.count + 1) * sizeof id), 0};
    for (size_t i = 0; i < list.count; i++)
        if (list.ids[i] != id) rest.ids[rest.count++] = list.ids[i];
    return rest;
}

CASE(rows, a_missing_repeated_or_stray_id_is_named) {
    static const struct {
        int64_t dropped, added;
        const char *cause;
    } faults[] = {{0, -2, "id 0 is missing"},
                  {TOTAL - 1, -2, "id 299999 is missing"},
                  {-2, 123456, "id 123456 is repeated"},
                  {250001, 250000, "id 250000 is repeated"},
                  {-2, TOTAL, "id 300000, at index"},
                  {-2, -1, "id -1, at index"}};
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    id_list own = shuffled_part(j, 1, TOTAL);
    for (size_t i = 0; i < 2 * LENGTH_OF(faults); i++) {
        id_list list = without(own, faults[i / 2].dropped);
        if (j->rank == 1 && faults[i / 2].added != -2) list.ids[list.count++] = faults[i / 2].added;
        ckpt_writer *w = begin_checkpoint(c, 1);
        if (i % 2 == 0)
            put_halves(w, list, halves_of(list), 0);
        else
            ckpt_put_ragged(w, "u", CKPT_F64, TOTAL, list.ids, list.count,
                            test_alloc((list.count + 1) * sizeof(int64_t)), NULL, 0);
        check_refused(j, w, CKPT_ETILING, faults[i / 2].cause);
        CHECK_ERROR_HAS("entry \"u\"");
    }
    CHECK_TEXT(step_numbers(c), "");
    CHECK_OK(ckpt_close(c));
}

CASE(rows, messages_count_ids_as_the_caller_does) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    if (j->rank == 2)
        ckpt_put_rows(w, "u", CKPT_U8, 3, 1, (int64_t[]){3, 1}, 2, "ab", CKPT_FROM_ONE | CKPT_COPY);
    check_refused(j, w, CKPT_ETILING, "id 2 is missing");
    w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_U8, 3, 1, (int64_t[]){j->rank}, 1, "a", CKPT_FROM_ONE);
    check_refused(j, w, CKPT_ETILING, "id 0, at index 1");
    CHECK_OK(ckpt_close(c));
}

CASE(rows, a_total_that_is_far_too_large_fails_at_once) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_U8, UINT64_C(1) << 60, 1, (int64_t[]){j->rank}, 1, "a", 0);
    check_refused(j, w, CKPT_ETILING, "id 3 is missing");
    CHECK_OK(ckpt_close(c));
}

CASE(rows, puts_of_one_name_must_agree) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    const int64_t id = j->rank;
    const double row[2] = {0};
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_F64, 3, j->rank == 2 ? 2 : 1, &id, 1, row, 0);
    check_refused(j, w, CKPT_EMISMATCH, "rank 0 put rows of \"u\" as f64[3, 1], but rank 2 as f64");
    w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_F64, 3, 1, &id, 1, row, 0);
    if (j->rank == 1) ckpt_put_file(w, "u", row, 1, 0);
    check_refused(j, w, CKPT_EEXIST, "\"u\"");
    w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_F64, 3, 1, &id, 1, row, 0);
    CHECK_OK(ckpt_flush(w));
    if (j->rank == 1) ckpt_put_rows(w, "u", CKPT_F64, 3, 1, &id, 1, row, 0);
    check_refused(j, w, CKPT_ETILING, "id 1 is repeated");
    CHECK_OK(ckpt_close(c));
}

CASE(rows, bad_arguments_on_one_rank_fail_the_commit) {
    static const char *const causes[] = {"ids is NULL",     "data pointer is NULL", "no flags but",
                                         "offsets is NULL", "fall from 2 to 1",     "first offset",
                                         "not a type"};
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    const int64_t id = 0;
    for (size_t i = 0; i < LENGTH_OF(causes); i++) {
        ckpt_writer *w = begin_checkpoint(c, 1);
        switch (j->rank == 1 ? i : SIZE_MAX) {
        case 0: ckpt_put_rows(w, "u", CKPT_U8, 1, 1, NULL, 1, "a", 0); break;
        case 1: ckpt_put_rows(w, "u", CKPT_U8, 1, 1, &id, 1, NULL, 0); break;
        case 2: ckpt_put_rows(w, "u", CKPT_U8, 1, 1, &id, 1, "a", CKPT_JOINED); break;
        case 3: ckpt_put_ragged(w, "u", CKPT_U8, 1, &id, 1, NULL, "a", 0); break;
        case 4: ckpt_put_ragged(w, "u", CKPT_U8, 1, &id, 1, (int64_t[]){2, 1}, "a", 0); break;
        case 5: ckpt_put_ragged(w, "u", CKPT_U8, 1, &id, 1, (int64_t[]){-1, 0}, "a", 0); break;
        case 6: ckpt_put_rows(w, "u", (ckpt_type)99, 1, 1, &id, 1, "a", 0); break;
        default: break;
        }
        check_refused(j, w, CKPT_EARG, causes[i]);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(rows, borrowed_rows_that_change_fail_the_commit) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    id_list list = shuffled_part(j, 1, TOTAL);
    double *rows = halves_of(list);
    ckpt_writer *w = begin_checkpoint(c, 1);
    put_halves(w, list, rows, 0);
    if (j->rank == 2) rows[list.count - 1]++;
    check_refused(j, w, CKPT_EARG, "entry \"u\": its buffer changed");
    int64_t offsets[] = {0, 1};
    w = begin_checkpoint(c, 1);
    ckpt_put_ragged(w, "v", CKPT_F64, 3, (int64_t[]){j->rank}, 1, offsets, rows, 0);
    if (j->rank == 1) offsets[1] = INT64_MAX;
    check_refused(j, w, CKPT_EARG, "entry \"v\": its buffer changed");
    CHECK_OK(ckpt_close(c));
}

CASE(rows, a_flush_frees_the_buffers_of_an_array_that_is_not_complete_yet) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    id_list list = shuffled_part(j, 1, TOTAL);
    double *rows = halves_of(list);
    ckpt_writer *w = begin_checkpoint(c, 1);
    for (int turn = 0; turn < j->size; turn++) {
        if (turn == j->rank) put_halves(w, list, rows, 0);
        CHECK_ALL(j, ckpt_flush(w), CKPT_OK);
        if (turn == j->rank) memset(rows, 0, list.count * sizeof *rows);
    }
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    ckpt_get_rows(r, "u", CKPT_F64, 1, list.ids, list.count, rows, 0);
    CHECK_OK(ckpt_finish(r, true));
    check_halves(list, rows);
    CHECK_OK(ckpt_close(c));
}

CASE(rows, ragged_rows_may_start_inside_their_values) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    const int64_t id = 2 - j->rank, offsets[] = {0, 1, 3, 6};
    ckpt_put_ragged(w, "words", CKPT_TEXT, 3, &id, 1, offsets + j->rank, "abbccc", 0);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    const int64_t ids[] = {2, 0, 2, 1};
    int64_t got[5];
    char words[8] = "";
    ckpt_get_ragged(r, "words", CKPT_TEXT, ids, 4, got, NULL, 0, 0);
    CHECK_OK(ckpt_fetch(r));
    CHECK_EQ(got[4], 7);
    ckpt_get_ragged(r, "words", CKPT_TEXT, ids, 4, got, words, 7, 0);
    CHECK_OK(ckpt_fetch(r));
    CHECK_TEXT(words, "acccabb");
    ckpt_get_ragged(r, "words", CKPT_TEXT, ids, 4, got, words, j->rank == 1 ? 6 : 7, 0);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_EARG);
    CHECK_ERROR_HAS("7 values, but there is room for 6");
    r = select_step(c, 1);
    CHECK_STATUS(ckpt_get_ragged(r, "words", CKPT_TEXT, ids, 4, got, NULL, 7, 0), CKPT_EARG);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_EARG);
    CHECK_OK(ckpt_close(c));
}

CASE(rows, an_incremental_step_owes_nothing_to_the_partition) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off incremental=on chunk=16384");
    id_list before = shuffled_part(j, 1, TOTAL), after = shuffled_part(j, 2, TOTAL);
    commit_halves(c, 1, before, halves_of(before));
    CHECK_EQ(find_step(c, 1).stored_bytes, TOTAL * sizeof(double));
    CHECK_BELOW(file_size(j->path), TOTAL * sizeof(double) + (256 << 10));
    commit_halves(c, 2, after, halves_of(after));
    CHECK_EQ(find_step(c, 2).stored_bytes, 0);
    CHECK_OK(ckpt_close(c));

    c = open_container(j, CKPT_APPEND, "sync=off incremental=on chunk=16384");
    ckpt_reader *r = NULL;
    double *rows = test_alloc(before.count * sizeof *rows);
    CHECK_OK(ckpt_restart(c, &r));
    ckpt_get_rows(r, "u", CKPT_F64, 1, before.ids, before.count, rows, 0);
    CHECK_OK(ckpt_finish(r, true));
    check_halves(before, rows);
    if (j->rank == 0) rows[0]++;
    commit_halves(c, 3, before, rows);
    CHECK_EQ(find_step(c, 3).stored_bytes, 16384);
    CHECK_OK(ckpt_close(c));
}

CASE(rows, a_restart_falls_back_from_damaged_rows_but_not_from_others) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    id_list list = shuffled_part(j, 1, TOTAL);
    double *rows = halves_of(list);
    commit_halves(c, 1, list, rows);
    for (size_t i = 0; i < list.count; i++)
        rows[i] = -rows[i];
    commit_halves(c, 2, list, rows);
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, (double[]){-100000, -100000.5}, 16));
    meet(j);
    ckpt_reader *r = select_step(c, 2);
    ckpt_get_rows(r, "u", CKPT_F64, 1, (int64_t[]){TOTAL - 1, 7}, 2, rows, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK(rows[0] == -(TOTAL - 1) / 2.0 && rows[1] == -3.5);
    for (int number = 2; number > 0; number--) {
        CHECK_OK(ckpt_restart(c, &r));
        CHECK_EQ(ckpt_reader_step(r)->number, number);
        ckpt_get_rows(r, "u", CKPT_F64, 1, list.ids, list.count, rows, 0);
        CHECK_ALL(j, ckpt_finish(r, true), number == 2 ? CKPT_ECORRUPT : CKPT_OK);
        if (number == 2) CHECK_ERROR_HAS("entry \"u\"");
    }
    check_halves(list, rows);
    CHECK_OK(ckpt_close(c));
}

/* Arrays that were put as boxes. */
static ckpt_container *write_boxes(const job *j) {
    static int32_t cube[4][2][3];
    for (int i = 0; i < 24; i++)
        cube[i / 6][i / 3 % 2][i % 3] = i == 23 ? 1000 : i;
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_box column = {3, {4, 2, 3}, {0, 0, (uint64_t)j->rank}, {4, 2, 1}, {24, 12, 4}};
    ckpt_put_array(w, "cube", CKPT_I32, &column, &cube[0][0][j->rank], 0);
    ckpt_box patch = {1, {UINT64_C(1) << 50}, {(uint64_t)j->rank << 40}, .count = {2}};
    ckpt_put_array(w, "sparse", CKPT_I32, &patch, cube[j->rank], CKPT_UNTILED);
    ckpt_put_array(w, "scalar", CKPT_I32, &(ckpt_box){0}, cube, CKPT_SHARED);
    ckpt_box three = {1, {3}, .count = {3}};
    ckpt_put_array(w, "falling/offsets", CKPT_I64, &three, (int64_t[]){0, 3, 2},
                   CKPT_SHARED | CKPT_COPY);
    ckpt_put_array(w, "falling/values", CKPT_I32, &three, cube, CKPT_SHARED);
    CHECK_OK(ckpt_commit(w, true));
    return c;
}

CASE(rows, ids_index_the_first_dimension_of_any_array) {
    ckpt_container *c = write_boxes(j);
    ckpt_reader *r = select_step(c, 1);
    int8_t rows[2][6];
    double cells[2];
    /* Row 3 holds a value that does not fit, but nobody asks for it. */
    CHECK_OK(ckpt_get_rows(r, "cube", CKPT_I8, 6, (int64_t[]){2, j->rank}, 2, rows, CKPT_CONVERT));
    CHECK_OK(ckpt_get_rows(r, "sparse", CKPT_F64, 1, (int64_t[]){(INT64_C(2) << 40) + 1, 1}, 2,
                           cells, CKPT_CONVERT));
    CHECK_STATUS(ckpt_get_rows(r, "new", CKPT_F64, 1, (int64_t[]){0}, 1, cells, CKPT_OPTIONAL),
                 CKPT_ENOENT);
    CHECK_STATUS(ckpt_get_ragged(r, "new", CKPT_F64, NULL, 0, NULL, NULL, 0, CKPT_OPTIONAL),
                 CKPT_ENOENT);
    CHECK_OK(ckpt_finish(r, true));
    for (int i = 0; i < 6; i++)
        CHECK(rows[0][i] == 12 + i && rows[1][i] == 6 * j->rank + i);
    CHECK(cells[0] == 13 && cells[1] == 1);
    CHECK_OK(ckpt_close(c));
}

CASE(rows, a_bad_get_on_one_rank_fails_the_finish) {
    static const struct {
        const char *name;
        int64_t id, width; /* a width of 0 asks for ragged rows */
        ckpt_type type;
        unsigned flags;
        ckpt_status status;
        const char *cause;
    } gets[] = {
        {"cube", 4, 6, CKPT_I32, 0, CKPT_EARG, "id 4, at index 0"},
        {"cube", 0, 3, CKPT_I32, 0, CKPT_EMISMATCH, "width 6, not 3"},
        {"cube", 0, 6, CKPT_F32, 0, CKPT_EMISMATCH, "CKPT_CONVERT"},
        {"cube", 3, 6, CKPT_I8, CKPT_CONVERT, CKPT_EMISMATCH, "1000"},
        {"cube", 0, 6, CKPT_I32, CKPT_COPY, CKPT_EARG, "no flags but"},
        {"cube", 0, 0, CKPT_I32, CKPT_OPTIONAL, CKPT_EMISMATCH, "not put as ragged"},
        {"scalar", 0, 1, CKPT_I32, 0, CKPT_EMISMATCH, "scalar"},
        {"sparse", 2, 1, CKPT_I32, 0, CKPT_ETILING, "id 2 was never written"},
        {"falling", 1, 0, CKPT_I32, 0, CKPT_EMISMATCH, "at id 1"},
        {"absent", 0, 1, CKPT_I32, 0, CKPT_ENOENT, "no such entry"},
    };
    ckpt_container *c = write_boxes(j);
    for (size_t i = 0; i < LENGTH_OF(gets); i++) {
        ckpt_reader *r = select_step(c, 1);
        int32_t row[6];
        int64_t offsets[2];
        if (j->rank == 1 && gets[i].width > 0)
            ckpt_get_rows(r, gets[i].name, gets[i].type, (uint64_t)gets[i].width, &gets[i].id, 1,
                          row, gets[i].flags);
        else if (j->rank == 1)
            ckpt_get_ragged(r, gets[i].name, gets[i].type, &gets[i].id, 1, offsets, row, 6,
                            gets[i].flags);
        CHECK_ALL(j, ckpt_finish(r, true), gets[i].status);
        CHECK_ERROR_HAS(gets[i].cause);
        CHECK_ERROR_HAS(text("entry \"%s\"", gets[i].name));
    }
    CHECK_OK(ckpt_close(c));
}
