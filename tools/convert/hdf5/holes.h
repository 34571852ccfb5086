/* Finds values that an edit has put where the blocks of an untiled array leave holes. */
#ifndef CKPT_TOOLS_HDF5_HOLES_H
#define CKPT_TOOLS_HDF5_HOLES_H

#include "reader.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer blocks;   /* the start and count of each */
    ckpt_buffer overlaps; /* of a block with a cell of the dataset */
    ckpt_buffer fill;     /* as a record, and then as the field's column */
} hole_finder;

ckpt_status holes_add_block(hole_finder *finder, const dataset *d, const ckpt_box *block);
/* Tells whether the dataset at `path`, which has one field, is other than its fill value outside
 * the blocks. */
ckpt_status holes_are_filled(hole_finder *finder, dataset *d, dataset_reader *reader,
                             const char *path, bool *filled);
void holes_free(hole_finder *finder);

#endif
