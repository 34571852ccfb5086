/* Finding steps in a volume's catalog. */
#ifndef CKPT_QUERY_H
#define CKPT_QUERY_H

#include "volume.h"

typedef struct {
    int64_t low, high; /* step numbers, both included */
    ckpt_bounds box;   /* that a row's box must meet */
    size_t limit;      /* 0: none */
    bool descending;
} ckpt_query;

/* Every step with a number in this range. */
ckpt_query ckpt__query_numbers(int64_t low, int64_t high);
/* The highest step of at least this role whose number is at most `high`. */
ckpt_query ckpt__query_highest(ckpt_role least, int64_t high);
bool ckpt__query_matches(const ckpt_query *query, const ckpt_row *row);

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer rows; /* ckpt_row */
    ckpt_arena labels;
} ckpt_rows;

static inline size_t ckpt__rows_count(const ckpt_rows *rows) {
    return CKPT_COUNT(ckpt_row, rows->rows);
}

static inline ckpt_row *ckpt__rows_at(const ckpt_rows *rows, size_t index) {
    return &CKPT_ITEMS(ckpt_row, rows->rows)[index];
}

/* Copies the row and its label. */
ckpt_status ckpt__rows_add(ckpt_rows *rows, const ckpt_row *row);
/* By number, without repeats. */
void ckpt__rows_sort(ckpt_rows *rows);
/* For sorted rows; `rows` may be NULL. */
const ckpt_row *ckpt__rows_find(const ckpt_rows *rows, int64_t number);
bool ckpt__rows_have(const ckpt_rows *rows, int64_t number);
void ckpt__rows_free(ckpt_rows *rows);

/* Appends the rows that match. If another job has reused the pages, it moves the volume on to that
 * job's latest commit. */
ckpt_status ckpt__volume_query(ckpt_volume *v, const ckpt_query *query, ckpt_rows *rows);
/* The same for every row. */
ckpt_status ckpt__volume_list(ckpt_volume *v, ckpt_rows *rows);

#endif
