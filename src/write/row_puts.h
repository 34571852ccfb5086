/* Puts of rows by global id, while they wait. put_rows.c checks and queues them, and pack_rows.c
 * moves their rows to the hosts of their windows, which put those as ordinary blocks. Local. */
#ifndef CKPT_ROW_PUTS_H
#define CKPT_ROW_PUTS_H

#include "src/rows/windows.h"
#include "util/table.h"

/* What all puts of one name must agree on. It has no padding, so that ranks can compare bytes. */
typedef struct {
    uint64_t total, width, base;
    ckpt_type type;
    unsigned ragged;
} ckpt_row_array;

typedef struct {
    const char *name;
    ckpt_row_array array;
    ckpt_row_set set;
    uint64_t size;                     /* of `set.data` */
    void *copy;                        /* holds the offsets and data, unless they are borrowed */
    ckpt_hash offsets_hash, data_hash; /* of what is borrowed, at the put */
} ckpt_row_put;

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer puts; /* ckpt_row_put */
    bool on_any_rank; /* whether any rank had one at the last ckpt__pack() */
    ckpt_id_plan *plans;
    ckpt_table stored; /* the names of the arrays that earlier flushes have stored */
} ckpt_row_puts;

/* How many of a row's columns move together. Only very wide rows need several such strips. */
static inline uint64_t ckpt__strip_width(const ckpt_row_array *array) {
    return ckpt__min(array->width, CKPT_UNIT_BYTES / ckpt_type_size(array->type));
}

/* The windows of an array's rows or, if they are ragged, of their spans. */
ckpt_windows ckpt__row_windows(const ckpt_row_array *array, int ranks);

void ckpt__borrow_rows(ckpt_row_put *put);
/* These fail if what is borrowed is no longer as it was at the put. */
ckpt_status ckpt__check_offsets_unchanged(const ckpt_row_put *put);
ckpt_status ckpt__check_rows_unchanged(const ckpt_row_put *put);
/* Takes a copy, unless there is one already. */
ckpt_status ckpt__copy_rows(ckpt_row_put *put);

/* Frees the copy, and leaves the plan. */
void ckpt__row_put_end(ckpt_row_put *put);
void ckpt__row_puts_free(ckpt_row_puts *rows);

#endif
