/* A dense layout for steps in a new file. A step's pointers are addresses, so it moves by a copy of
 * its extents and a new record. Steps lie in order of number, each before its record, so that a
 * later truncation shortens the file. What several steps share is placed once. Local. */
#ifndef CKPT_RELOCATE_H
#define CKPT_RELOCATE_H

#include "src/volume/query.h"

typedef struct {
    uint64_t from, to, length; /* whole sectors, but for `from` and `length` in a subfile */
    ckpt_subfile file;         /* that `from` lies in */
} ckpt_move;

/* What becomes of the extents in subfiles. */
typedef enum {
    CKPT_LEAVE_SUBFILES,
    CKPT_FOLD_SUBFILES, /* they move into the new file; one that is missing or short is a failure */
    CKPT_FOLD_WHAT_IS_LEFT /* the same, but what a subfile lacks is left out */
} ckpt_folding;

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer moves; /* ckpt_move, by `to`: the copying that is left to do */
    ckpt_buffer taken; /* ckpt_range: all the space that the steps take */
    ckpt_rows rows;    /* for the new catalog */
} ckpt_relocation;

/* Places the steps of `rows`, which are sorted, in the empty volume `to`, and writes their records.
 * Any part of an extent beyond the end of `from` is left out. Free `out` whatever the outcome. */
ckpt_status ckpt__relocate(ckpt_volume *from, const ckpt_rows *rows, ckpt_folding folding,
                           ckpt_volume *to, ckpt_relocation *out);
void ckpt__relocation_free(ckpt_relocation *relocation);

#endif
