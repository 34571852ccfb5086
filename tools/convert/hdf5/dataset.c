#include "dataset.h"

static void take_first_source_for_chunk(dataset *d) {
    H5_SCOPED filled = H5Pget_virtual_vspace(d->creation, 0);
    h5_extent start, stride, count, block;
    bool regular =
        H5Sget_simple_extent_ndims(filled) == d->whole.ndims &&
        H5Sget_regular_hyperslab(filled, start.along, stride.along, count.along, block.along) >= 0;
    for (int i = 0; i < d->whole.ndims; i++) {
        uint64_t side = regular ? block.along[i] : d->whole.shape[i];
        if (regular && stride.along[i] == side && count.along[i] != H5S_UNLIMITED)
            side *= count.along[i];
        d->chunk[i] = ckpt__max(ckpt__min(side, d->whole.shape[i]), 1);
    }
}

static ckpt_status read_shape(dataset *d) {
    H5_SCOPED space = H5Dget_space(d->id);
    H5_TRY_READ(space);
    hsize_t extent[H5S_MAX_RANK] = {0}, chunk[H5S_MAX_RANK];
    int ndims = H5Sget_simple_extent_dims(space, extent, NULL);
    H5_TRY_READ(ndims);
    if (H5Sget_simple_extent_type(space) == H5S_NULL) ndims = 1;
    d->too_many_dims = ndims > CKPT_MAX_DIMS;
    d->whole.ndims = d->too_many_dims ? 0 : ndims;
    d->layout = H5Pget_layout(d->creation);
    bool chunked =
        d->layout == H5D_CHUNKED && H5Pget_chunk(d->creation, H5S_MAX_RANK, chunk) == ndims;
    for (int i = 0; i < d->whole.ndims; i++) {
        d->whole.shape[i] = d->whole.count[i] = extent[i];
        d->chunk[i] = chunked && chunk[i] > 0 ? chunk[i] : 1;
    }
    if (d->layout == H5D_VIRTUAL) take_first_source_for_chunk(d);
    return CKPT_OK;
}

/* A compressed chunk is decoded whole for any part of it, so the cache must hold one at least. */
static ckpt_status reopen_with_cache(hid_t file, const char *path, dataset *d) {
    ckpt_box chunk = cli_box_whole(d->whole.ndims, d->chunk);
    uint64_t bytes = cli_box_bytes(&chunk, d->element.widest);
    H5_SCOPED access = h5_new_chunk_cache(ckpt__max(bytes, TILE_BYTES));
    h5_release(&d->id);
    d->id = H5Dopen2(file, path, access);
    H5_TRY_READ(d->id);
    return CKPT_OK;
}

ckpt_status dataset_open(hid_t file, const char *path, dataset *out) {
    *out = (dataset){.id = H5Dopen2(file, path, H5P_DEFAULT), .creation = H5I_INVALID_HID};
    H5_TRY_READ(out->id);
    out->creation = H5Dget_create_plist(out->id);
    H5_TRY_READ(out->creation);
    H5_SCOPED type = H5Dget_type(out->id);
    H5_TRY_READ(type);
    CKPT_TRY(record_describe(type, &out->element));
    H5D_fill_time_t when = H5D_FILL_TIME_ERROR;
    H5D_fill_value_t source = H5D_FILL_VALUE_ERROR;
    H5_TRY_READ(H5Pget_fill_time(out->creation, &when));
    H5_TRY_READ(H5Pfill_value_defined(out->creation, &source));
    out->unfilled = when == H5D_FILL_TIME_NEVER || source == H5D_FILL_VALUE_UNDEFINED;
    CKPT_TRY(read_shape(out));
    if (out->whole.ndims > 0) record_join_characters(&out->element);
    return H5Pget_nfilters(out->creation) > 0 ? reopen_with_cache(file, path, out) : CKPT_OK;
}

void dataset_close(dataset *d) {
    h5_release(&d->id);
    h5_release(&d->creation);
    record_free(&d->element);
}

/* ---- What the file stores ---- */

ckpt_status dataset_fill(const dataset *d, ckpt_buffer *fill) {
    H5D_fill_value_t source = H5D_FILL_VALUE_ERROR;
    ckpt__put_zeros(fill, d->element.size);
    CKPT_TRY(ckpt__buffer_status(fill));
    H5_TRY_READ(H5Pfill_value_defined(d->creation, &source));
    if (source == H5D_FILL_VALUE_USER_DEFINED)
        H5_TRY_READ(H5Pget_fill_value(d->creation, d->element.type, fill->data));
    return CKPT_OK;
}

tiling dataset_cells(const dataset *d) {
    return d->layout == H5D_CHUNKED ? tiling_of_units(&d->whole, d->chunk, 1)
                                    : tiling_make(&d->whole, NULL, d->element.widest);
}

ckpt_status dataset_count_stored(const dataset *d, uint64_t *count) {
    hsize_t stored = dataset_cells(d).count;
    H5_SCOPED space = d->layout == H5D_CHUNKED ? H5Dget_space(d->id) : H5I_INVALID_HID;
    if (d->layout != H5D_VIRTUAL && H5Dget_storage_size(d->id) == 0)
        stored = 0;
    else if (d->layout == H5D_CHUNKED)
        H5_TRY_READ(H5Dget_num_chunks(d->id, space, &stored));
    *count = stored;
    return CKPT_OK;
}

static void add_if_stored(const dataset *d, const tiling *grid, uint64_t index,
                          ckpt_buffer *cells) {
    hsize_t bytes = 0;
    ckpt_box cell = tiling_tile(grid, index);
    if (d->layout != H5D_CHUNKED ||
        (H5Dget_chunk_storage_size(d->id, h5_extent_of(cell.ndims, cell.start).along, &bytes) >=
             0 &&
         bytes > 0))
        ckpt__buffer_add(cells, &index, sizeof index);
}

/* For each chunk that it is asked for by number, HDF5 goes through all before it. Some releases
 * then give a wrong place, so each is confirmed. */
static void list_by_number(const dataset *d, const tiling *grid, uint64_t count,
                           ckpt_buffer *cells) {
    H5_SCOPED space = H5Dget_space(d->id);
    for (uint64_t i = 0; i < count; i++) {
        h5_extent start;
        uint64_t at[CKPT_MAX_DIMS];
        if (H5Dget_chunk_info(d->id, space, i, start.along, NULL, NULL, NULL) < 0) return;
        for (int k = 0; k < d->whole.ndims; k++) {
            at[k] = start.along[k];
            if (at[k] >= d->whole.shape[k]) return;
        }
        add_if_stored(d, grid, tiling_index(grid, at), cells);
    }
}

ckpt_status dataset_list_stored(const dataset *d, ckpt_buffer *cells) {
    enum { STEPS_PER_LOOKUP = 64 };
    uint64_t count = 0;
    tiling grid = dataset_cells(d);
    CKPT_TRY(dataset_count_stored(d, &count));
    if (count == 0) return CKPT_OK;
    if (d->layout == H5D_CHUNKED && count / STEPS_PER_LOOKUP < grid.count / count)
        list_by_number(d, &grid, count, cells);
    if (CKPT_COUNT(uint64_t, *cells) != count) {
        ckpt__buffer_clear(cells);
        for (uint64_t i = 0; i < grid.count; i++)
            add_if_stored(d, &grid, i, cells);
    }
    CKPT_TRY(ckpt__buffer_status(cells));
    return CKPT_COUNT(uint64_t, *cells) == count
               ? CKPT_OK
               : CKPT_FAIL(CKPT_ECORRUPT, "its index of chunks is damaged");
}
