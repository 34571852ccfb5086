/* Reads a dataset of any layout, as columns of its fields, in bounded memory. */
#ifndef CKPT_TOOLS_HDF5_DATASET_H
#define CKPT_TOOLS_HDF5_DATASET_H

#include "record.h"
#include "tiling.h"

typedef struct {
    hid_t id, creation;
    record element;
    bool too_many_dims;
    ckpt_box whole;                /* a dataset with no dataspace has one dimension of length 0 */
    uint64_t chunk[CKPT_MAX_DIMS]; /* all 1 unless it is chunked */
    uint64_t widest;               /* bytes of one element, in the file or in memory */
} dataset;

/* End `out` with dataset_close(), also on failure. */
ckpt_status dataset_open(hid_t file, const char *path, dataset *out);
void dataset_close(dataset *d);
/* CKPT_EVERSION, with the cause, if its values cannot be read here, or might silently be wrong. */
ckpt_status dataset_check_storage(const dataset *d, const char *file_path);

/* Keeps the dataset and the tile that it read last, since the next request usually goes on there.
 * Set `file` and zero the rest. */
typedef struct {
    hid_t file;
    ckpt_buffer path; /* of `open`; empty if none is */
    dataset open;
    ckpt_buffer records;
    ckpt_box loaded; /* what `records` holds, unless it is empty */
    tiling tiles;    /* of the box in hand */
    uint64_t index;  /* the tile in hand */
    uint64_t before; /* elements in the tiles before it */
} dataset_reader;

/* Bytes `offset` to `offset + size` of one field's values in `box`, taken in C order. */
ckpt_status dataset_read(dataset_reader *reader, const char *path, const ckpt_box *box,
                         size_t field_index, uint64_t offset, size_t size, void *data);
void dataset_reader_free(dataset_reader *reader);

#endif
