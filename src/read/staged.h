/* Staged gets: those whose bytes pass through a buffer of fixed size, in rounds of the read engine.
 * They are the gets of rows by id, and those that go to a mover. */
#ifndef CKPT_STAGED_H
#define CKPT_STAGED_H

#include "src/arguments/mover.h"
#include "src/rows/windows.h"

typedef struct {
    const char *name;
    ckpt_row_set set;
    uint64_t base;     /* of ids and offsets */
    int64_t *offsets;  /* NULL unless the rows are ragged */
    uint64_t capacity; /* ragged: the values that `set.data` has room for */
} ckpt_row_get;

typedef struct {
    const char *name;
    ckpt_type type;
    unsigned flags;
    ckpt_box box;
    bool has_holes; /* the box may have some, which the mover must not be given */
    ckpt_bound_mover mover;
    uint64_t elements, staged; /* in the box; and how many of them earlier pieces have covered */
} ckpt_mover_get;

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer rows;   /* ckpt_row_get */
    ckpt_buffer movers; /* ckpt_mover_get */
    ckpt_arena names;
    ckpt_id_plan *plans;
} ckpt_staged_gets;

/* Drops the gets, and keeps their plans for the next ones. */
static inline void ckpt__staged_clear(ckpt_staged_gets *staged) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_row_get, staged->rows); i++)
        CKPT_ITEMS(ckpt_row_get, staged->rows)[i].set.plan->users--;
    ckpt__buffer_free(&staged->rows);
    ckpt__buffer_free(&staged->movers);
    ckpt__arena_free(&staged->names);
}

#endif
