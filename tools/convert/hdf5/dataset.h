/* An open dataset: its shape, its fields, and how its values are laid out. */
#ifndef CKPT_TOOLS_HDF5_DATASET_H
#define CKPT_TOOLS_HDF5_DATASET_H

#include "record.h"
#include "tiling.h"

typedef struct {
    hid_t id, creation;
    record element;
    bool too_many_dims, unfilled;
    ckpt_box whole; /* a dataset with no dataspace has one dimension of length 0 */
    H5D_layout_t layout;
    uint64_t chunk[CKPT_MAX_DIMS]; /* or what a virtual dataset's first source fills; else all 1 */
} dataset;

/* End `out` with dataset_close(), also on failure. */
ckpt_status dataset_open(hid_t file, const char *path, dataset *out);
void dataset_close(dataset *d);

/* Gives the record that elements have if they were never written. The type must not vary. */
ckpt_status dataset_fill(const dataset *d, ckpt_buffer *fill);

/* The dataset's chunks, or tiles if it has none. */
tiling dataset_cells(const dataset *d);
/* How many cells the file stores. The others read as the fill value. */
ckpt_status dataset_count_stored(const dataset *d, uint64_t *count);
/* Adds the uint64_t index of each stored one to `cells`. */
ckpt_status dataset_list_stored(const dataset *d, ckpt_buffer *cells);

#endif
