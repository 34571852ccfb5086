/* Windows: how an array is dealt out to the ranks while its rows move by id. Pure functions.
 * The array is a run of units, which are its rows or, for ragged rows, its values. A window is a
 * power of two of them. Each rank hosts a run of consecutive windows, one in each round, so a
 * program whose ids follow its ranks sends little. */
#ifndef CKPT_WINDOWS_H
#define CKPT_WINDOWS_H

#include "id_plan.h"

enum {
    CKPT_WINDOW_BYTES = 8 << 20, /* the most that a window holds */
    CKPT_UNIT_BYTES = 256 << 10  /* the largest unit, which fits one message */
};

typedef struct {
    uint64_t units, count, rounds; /* `count`: of windows */
    unsigned shift;                /* a unit's window is its number >> shift */
} ckpt_windows;

/* The units from `first` up to `end`. */
typedef struct {
    uint64_t first, end;
} ckpt_span;

ckpt_windows ckpt__windows_of(uint64_t units, size_t unit_bytes, int ranks);
/* The window that `rank` hosts in `round`. It may be empty. */
ckpt_span ckpt__window_at(const ckpt_windows *windows, int rank, uint64_t round);

/* The rows of one put or get. */
typedef struct {
    ckpt_id_plan *plan;
    ckpt_type type; /* in memory */
    uint8_t *data;
    size_t stride; /* bytes from one row to the next */
    /* Only while the values of ragged rows move. Row i lies at spans[i] in the array, and
     * offsets[i] - offsets[0] values into `data`. The plan is fully sorted. */
    const ckpt_span *spans;
    const int64_t *offsets;
} ckpt_row_set;

/* The units of the row at place `at` in the set's plan. */
static inline ckpt_span ckpt__span_at(const ckpt_row_set *set, size_t at) {
    ckpt_id_row row = set->plan->sorted[at];
    return set->spans ? set->spans[row.row] : (ckpt_span){row.id, row.id + 1};
}

/* The rows of a set that meet one window: those from place `first` up to `end` in its plan. */
typedef struct {
    const ckpt_row_set *set;
    size_t first, end;
    int host;
    ckpt_span window;
} ckpt_share;

/* Visits a set's shares of the windows of `round`. It starts above `rank` and ends with it, so that
 * the ranks do not all turn to one host at once. The time grows with the shares, not the ranks. */
void ckpt__each_share(const ckpt_windows *windows, const ckpt_row_set *set, uint64_t round,
                      int rank, void (*visit)(void *context, const ckpt_share *share),
                      void *context);
/* The first round from `round` on in which the set has a share, or else `windows->rounds`. */
uint64_t ckpt__next_round(const ckpt_windows *windows, const ckpt_row_set *set, uint64_t round);

#endif
