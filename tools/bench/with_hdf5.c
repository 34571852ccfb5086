/* Parallel HDF5: a group for each step, and in it a dataset for each array. Datasets are never
 * filled in advance, and are contiguous unless they are written as small blocks, which become their
 * chunks. Every rank has as many pieces as every other, so transfers can be collective. */
#include "contestant.h"

#include <hdf5.h>
#include <inttypes.h>
#include <stdio.h>

enum { INDEPENDENT, COLLECTIVE };

typedef struct {
    hid_t file, transfer, type;
    bool failed;
} archive;

typedef struct {
    hsize_t shape[3], start[3], count[3];
} hyperslab;

/* HDF5 refuses an invalid identifier, so calls go on after a failure and no rank is left
 * waiting. */
static hid_t note(archive *h, hid_t result) {
    h->failed |= result < 0;
    return result;
}

static ckpt_status outcome(const archive *h) {
    return h->failed ? CKPT_FAIL(CKPT_EIO, "a call to HDF5 failed") : CKPT_OK;
}

static hyperslab in_file(const ckpt_box *box) {
    hyperslab slab = {0};
    for (int d = 0; d < box->ndims; d++) {
        slab.shape[d] = box->shape[d];
        slab.start[d] = box->start[d];
        slab.count[d] = box->count[d];
    }
    return slab;
}

static hyperslab in_memory(const bench_data *data, const ckpt_box *box) {
    hyperslab slab = in_file(box);
    for (int d = 0; d < box->ndims; d++) {
        slab.shape[d] = box->count[d] + 2 * data->margin;
        slab.start[d] = data->margin;
    }
    return slab;
}

static hid_t new_space(archive *h, int ndims, hyperslab slab) {
    hid_t space = note(h, H5Screate_simple(ndims, slab.shape, NULL));
    note(h, H5Sselect_hyperslab(space, H5S_SELECT_SET, slab.start, NULL, slab.count, NULL));
    return space;
}

static ckpt_status open_archive(bench_session *s) {
    archive *h = s->state;
    h->type = s->data->type == CKPT_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    h->transfer = note(h, H5Pcreate(H5P_DATASET_XFER));
    hid_t access = note(h, H5Pcreate(H5P_FILE_ACCESS));
    note(h, H5Pset_fapl_mpio(access, s->comm, MPI_INFO_NULL));
    if (s->setting == COLLECTIVE) {
        note(h, H5Pset_dxpl_mpio(h->transfer, H5FD_MPIO_COLLECTIVE));
        note(h, H5Pset_all_coll_metadata_ops(access, true));
        note(h, H5Pset_coll_metadata_write(access, true));
    }
    bench_path path = bench_path_of(s, "data.h5");
    h->file = note(h, s->writing ? H5Fcreate(path.text, H5F_ACC_EXCL, H5P_DEFAULT, access)
                                 : H5Fopen(path.text, H5F_ACC_RDONLY, access));
    note(h, H5Pclose(access));
    return outcome(h);
}

static hid_t open_dataset(const bench_session *s, hid_t group, const bench_piece *piece) {
    archive *h = s->state;
    if (!s->writing) return note(h, H5Dopen2(group, piece->name, H5P_DEFAULT));
    hyperslab slab = in_file(&piece->box);
    hid_t space = note(h, H5Screate_simple(piece->box.ndims, slab.shape, NULL));
    hid_t creation = note(h, H5Pcreate(H5P_DATASET_CREATE));
    note(h, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (s->data->kind.layout == BENCH_BLOCKS)
        note(h, H5Pset_chunk(creation, piece->box.ndims, slab.count));
    hid_t dataset =
        note(h, H5Dcreate2(group, piece->name, h->type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    note(h, H5Pclose(creation));
    note(h, H5Sclose(space));
    return dataset;
}

static void transfer_piece(const bench_session *s, hid_t dataset, const bench_piece *piece) {
    archive *h = s->state;
    hid_t stored = new_space(h, piece->box.ndims, in_file(&piece->box));
    hid_t memory = new_space(h, piece->box.ndims, in_memory(s->data, &piece->box));
    if (s->data->ids)
        note(h, H5Sselect_elements(stored, H5S_SELECT_SET, piece->box.count[0],
                                   (const hsize_t *)s->data->ids));
    void *buffer = s->data->margin > 0 ? s->data->origin : piece->first;
    note(h, s->writing ? H5Dwrite(dataset, h->type, memory, stored, h->transfer, buffer)
                       : H5Dread(dataset, h->type, memory, stored, h->transfer, buffer));
    note(h, H5Sclose(memory));
    note(h, H5Sclose(stored));
}

static ckpt_status transfer_step(bench_session *s, uint64_t step) {
    archive *h = s->state;
    char name[32];
    (void)snprintf(name, sizeof name, "step_%" PRIu64, step);
    hid_t group =
        note(h, s->writing ? H5Gcreate2(h->file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)
                           : H5Gopen2(h->file, name, H5P_DEFAULT));
    const bench_piece *piece = s->data->pieces, *end = piece + s->data->count;
    while (piece < end) {
        hid_t dataset = open_dataset(s, group, piece);
        for (uint64_t entry = piece->entry; piece < end && piece->entry == entry; piece++)
            transfer_piece(s, dataset, piece);
        note(h, H5Dclose(dataset));
    }
    note(h, H5Gclose(group));
    return outcome(h);
}

static ckpt_status read_last_step(bench_session *s) {
    return transfer_step(s, s->steps - 1);
}

static ckpt_status close_archive(bench_session *s) {
    archive *h = s->state;
    note(h, H5Pclose(h->transfer));
    if (h->file >= 0) note(h, H5Fclose(h->file));
    return outcome(h);
}

/* A collective transfer of shuffled points is over ten times as slow as an independent one. */
static bool suits(const bench_row *row, int setting) {
    return setting == INDEPENDENT || row->data.layout != BENCH_SHUFFLED;
}

const bench_contestant bench_hdf5 = {.name = "hdf5",
                                     .settings = {"independent", "collective"},
                                     .state_size = sizeof(archive),
                                     .suits = suits,
                                     .open = open_archive,
                                     .write_step = transfer_step,
                                     .read_last_step = read_last_step,
                                     .close = close_archive};
