/* Where a step's parity is, and what it covers. Pure arithmetic on addresses, so it holds wherever
 * the extents lie.
 *
 * The step's *runs* are laid out on a line, with zeros between them. The line is cut into groups of
 * K *cells*, and each group has M more cells of parity. A *column* is the byte at one place in each
 * of a group's cells, and columns are numbered through all groups (PAR-2 to PAR-4). */
#ifndef CKPT_FORMAT_PARITY_H
#define CKPT_FORMAT_PARITY_H

#include "erasure.h"

enum { CKPT_MOST_DATA_CELLS = 32, CKPT_MOST_PARITY_CELLS = 8 };

/* Consecutive groups whose cells have one size. */
typedef struct {
    uint64_t first; /* column */
    uint64_t cell, groups;
} ckpt_band;

typedef struct {
    uint64_t position; /* on the line; a whole sector */
    uint64_t address, length;
} ckpt_run;

/* Zeroed is a step without parity. */
typedef struct {
    ckpt_code code;
    uint64_t twin;     /* the address of the extent that holds the record's twin */
    uint64_t address;  /* of the first parity cell; the others follow it */
    ckpt_buffer bands; /* ckpt_band */
    ckpt_buffer runs;  /* ckpt_run, by position */
} ckpt_parity;

/* The cells of one group, which are numbered as the code's members are. */
typedef struct {
    uint64_t first; /* column */
    uint64_t cell;  /* bytes */
} ckpt_cells;

static inline bool ckpt__has_parity(const ckpt_parity *p) {
    return p->code.parity > 0;
}

uint64_t ckpt__parity_columns(const ckpt_parity *p);
/* The group of a column. */
ckpt_cells ckpt__parity_group(const ckpt_parity *p, uint64_t column);
/* Where a column lies in a member: on the line for data, and among the addresses for parity. */
uint64_t ckpt__parity_locate(const ckpt_parity *p, int member, uint64_t column);
/* The index of the first run that ends after `position`, or the number of runs. */
size_t ckpt__parity_run_after(const ckpt_parity *p, uint64_t position);
/* Appends a band. A failure shows in `bands`. */
void ckpt__parity_add_band(ckpt_parity *p, uint64_t cell, uint64_t groups);

/* The value of the step record's extension. */
void ckpt__parity_encode(ckpt_buffer *out, const ckpt_parity *p);
/* Into a zeroed `p`. Free it whatever the outcome. */
ckpt_status ckpt__parity_decode(ckpt_slice bytes, ckpt_parity *p);
void ckpt__parity_free(ckpt_parity *p);

#endif
