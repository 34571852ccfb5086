#include "query.h"

#include <stdlib.h>

enum { QUERY_ATTEMPTS = 1000 };

ckpt_query ckpt__query_numbers(int64_t low, int64_t high) {
    return (ckpt_query){
        .low = low,
        .high = high,
        .box = {.ndims = CKPT_ROW_DIMS, .high = {UINT64_MAX, UINT64_MAX, UINT64_MAX}}};
}

ckpt_query ckpt__query_highest(ckpt_role least, int64_t high) {
    ckpt_query query = ckpt__query_numbers(INT64_MIN, high);
    query.box.low[CKPT_BY_ROLE] = least;
    query.limit = 1;
    query.descending = true;
    return query;
}

bool ckpt__query_matches(const ckpt_query *query, const ckpt_row *row) {
    ckpt_bounds bounds = ckpt__row_bounds(row);
    return row->step.number >= query->low && row->step.number <= query->high &&
           ckpt__bounds_intersect(&bounds, &query->box, &bounds);
}

ckpt_status ckpt__rows_add(ckpt_rows *rows, const ckpt_row *row) {
    ckpt_row copy = *row;
    copy.step.label = ckpt__arena_text(&rows->labels, row->step.label);
    if (!copy.step.label) return CKPT_NO_MEMORY();
    ckpt__buffer_add(&rows->rows, &copy, sizeof copy);
    return ckpt__buffer_status(&rows->rows);
}

static int by_number(const void *a, const void *b) {
    return ckpt__order_signed(((const ckpt_row *)a)->step.number,
                              ((const ckpt_row *)b)->step.number);
}

void ckpt__rows_sort(ckpt_rows *rows) {
    ckpt__buffer_sort(&rows->rows, sizeof(ckpt_row), by_number);
    size_t kept = 0;
    for (size_t i = 0; i < ckpt__rows_count(rows); i++)
        if (kept == 0 || by_number(ckpt__rows_at(rows, kept - 1), ckpt__rows_at(rows, i)) != 0)
            *ckpt__rows_at(rows, kept++) = *ckpt__rows_at(rows, i);
    rows->rows.size = kept * sizeof(ckpt_row);
}

const ckpt_row *ckpt__rows_find(const ckpt_rows *rows, int64_t number) {
    ckpt_row key = {.step.number = number};
    if (!rows || ckpt__rows_count(rows) == 0) return NULL;
    return bsearch(&key, rows->rows.data, ckpt__rows_count(rows), sizeof key, by_number);
}

bool ckpt__rows_have(const ckpt_rows *rows, int64_t number) {
    return ckpt__rows_find(rows, number) != NULL;
}

void ckpt__rows_free(ckpt_rows *rows) {
    ckpt__buffer_free(&rows->rows);
    ckpt__arena_free(&rows->labels);
}

typedef struct {
    const ckpt_query *query;
    ckpt_rows *rows;
    size_t found;
} collector;

static ckpt_status collect(void *context, const ckpt_record *record) {
    collector *c = context;
    ckpt_row row;
    CKPT_TRY(ckpt__row_decode(record, &c->rows->labels, &row));
    if (!ckpt__query_matches(c->query, &row)) return CKPT_OK;
    ckpt__buffer_add(&c->rows->rows, &row, sizeof row);
    CKPT_TRY(ckpt__buffer_status(&c->rows->rows));
    return ++c->found == c->query->limit ? CKPT_STOP : CKPT_OK;
}

static ckpt_status search_rows(ckpt_volume *v, const ckpt_query *query, ckpt_rows *rows) {
    ckpt_row_key low = ckpt__row_key(query->low), high = ckpt__row_key(query->high);
    collector c = {.query = query, .rows = rows};
    return ckpt__tree_walk(&v->rows, &(ckpt_search){.from = {low.bytes, sizeof low.bytes},
                                                    .to = {high.bytes, sizeof high.bytes},
                                                    .touching = &query->box,
                                                    .descending = query->descending,
                                                    .visit = collect,
                                                    .context = &c});
}

ckpt_status ckpt__volume_query(ckpt_volume *v, const ckpt_query *query, ckpt_rows *rows) {
    size_t size_before = rows->rows.size;
    CKPT_TRY(ckpt__volume_need_catalog(v));
    for (int attempt = 0; attempt < QUERY_ATTEMPTS; attempt++) {
        uint64_t generation = v->header.generation;
        ckpt_status status = search_rows(v, query, rows);
        if (status != CKPT_ECORRUPT || v->lease.held) return status;
        ckpt_failure damage = {0};
        ckpt__remember(&damage, status);
        CKPT_TRY(ckpt__volume_reload(v));
        if (v->header.generation == generation) return ckpt__recall(&damage);
        rows->rows.size = size_before;
    }
    return CKPT_FAIL(CKPT_ESTALE, "a writer commits faster than its catalog can be read");
}

ckpt_status ckpt__volume_list(ckpt_volume *v, ckpt_rows *rows) {
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    return ckpt__volume_query(v, &all, rows);
}
