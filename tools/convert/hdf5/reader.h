/* Reads a dataset of any layout, as columns of its fields, in bounded memory. */
#ifndef CKPT_TOOLS_HDF5_READER_H
#define CKPT_TOOLS_HDF5_READER_H

#include "dataset.h"

/* Keeps the dataset and the tile that it read last, since the next request usually goes on there.
 * Set `file` and zero the rest. */
typedef struct {
    hid_t file;
    ckpt_buffer path; /* of `open`; empty if none is */
    dataset open;
    int first_free; /* descriptor, before it was opened */
    ckpt_buffer records;
    ckpt_box loaded; /* what `records` holds, unless it is empty */
    tiling tiles;    /* of the box in hand */
    uint64_t index;  /* the tile in hand */
    uint64_t before; /* elements in the tiles before it */
} dataset_reader;

/* Bytes `offset` to `offset + size` of one field's values in `box`, taken in C order.
 * `window` is that box, or one of at most a tile that holds it and those to be asked for next. */
ckpt_status dataset_read(dataset_reader *reader, const char *path, const ckpt_box *box,
                         const ckpt_box *window, size_t field_index, uint64_t offset, size_t size,
                         void *data);
void dataset_reader_free(dataset_reader *reader);

#endif
