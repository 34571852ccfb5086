#include "dataset.h"

#include "src/base/directory.h"

#include <limits.h>
#include <stdlib.h>

enum { CHUNK_CACHE_SLOTS = 1009, FILTER_NAME_BYTES = 64 };

static ckpt_status read_shape(dataset *d) {
    H5_SCOPED space = H5Dget_space(d->id);
    H5_TRY_READ(space);
    hsize_t extent[H5S_MAX_RANK] = {0}, chunk[H5S_MAX_RANK];
    int ndims = H5Sget_simple_extent_dims(space, extent, NULL);
    H5_TRY_READ(ndims);
    if (H5Sget_simple_extent_type(space) == H5S_NULL) ndims = 1;
    d->too_many_dims = ndims > CKPT_MAX_DIMS;
    d->whole.ndims = d->too_many_dims ? 0 : ndims;
    bool chunked = H5Pget_layout(d->creation) == H5D_CHUNKED &&
                   H5Pget_chunk(d->creation, H5S_MAX_RANK, chunk) == ndims;
    for (int i = 0; i < d->whole.ndims; i++) {
        d->whole.shape[i] = d->whole.count[i] = extent[i];
        d->chunk[i] = chunked && chunk[i] > 0 ? chunk[i] : 1;
    }
    return CKPT_OK;
}

/* A compressed chunk is decoded whole for any part of it, so the cache must hold one at least. */
static ckpt_status reopen_with_cache(hid_t file, const char *path, dataset *d) {
    ckpt_box chunk = tiling_whole(d->whole.ndims, d->chunk);
    uint64_t bytes = tiling_bytes(&chunk, d->widest);
    H5_SCOPED access = H5Pcreate(H5P_DATASET_ACCESS);
    H5_TRY_READ(H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS,
                                   bytes > TILE_BYTES ? bytes : TILE_BYTES,
                                   H5D_CHUNK_CACHE_W0_DEFAULT));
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
    size_t stored = H5Tget_size(type);
    out->widest = stored > out->element.size ? stored : out->element.size;
    CKPT_TRY(read_shape(out));
    return H5Pget_nfilters(out->creation) > 0 ? reopen_with_cache(file, path, out) : CKPT_OK;
}

void dataset_close(dataset *d) {
    h5_release(&d->id);
    h5_release(&d->creation);
    record_free(&d->element);
}

/* ---- What cannot be read ---- */

static ckpt_status check_filters(const dataset *d) {
    int count = H5Pget_nfilters(d->creation);
    for (int i = 0; i < count; i++) {
        char name[FILTER_NAME_BYTES] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(d->creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        H5_TRY_READ(filter);
        if (H5Zfilter_avail(filter) <= 0)
            return CKPT_FAIL(CKPT_EVERSION,
                             "it needs HDF5 filter %d (%s); set HDF5_PLUGIN_PATH to the directory "
                             "of that plugin",
                             filter, name);
    }
    return CKPT_OK;
}

static bool holds_dataset(const char *file_path, const char *name) {
    H5_SCOPED access = h5_new_file_access();
    H5_SCOPED file = file_path ? H5Fopen(file_path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    H5_SCOPED source = H5Dopen2(file, name, H5P_DEFAULT);
    return source >= 0;
}

/* HDF5 reads a source that it cannot find as fill values, without a word. */
static ckpt_status check_virtual_source(const dataset *d, size_t index, const char *file_path) {
    char file[PATH_MAX] = "", name[CKPT_MAX_NAME + 1] = "";
    H5_TRY_READ(H5Pget_virtual_filename(d->creation, index, file, sizeof file - 1));
    H5_TRY_READ(H5Pget_virtual_dsetname(d->creation, index, name, sizeof name - 1));
    /* With a pattern, the sources that exist decide the dataset's shape. */
    if (strstr(file, "%b") || strstr(name, "%b")) return CKPT_OK;
    ckpt_arena paths = {0};
    const char *directory = ckpt__path_directory(&paths, file_path);
    const char *relative = file[0] == '/' ? ckpt__path_base(file) : file;
    bool found = holds_dataset(strcmp(file, ".") == 0 ? file_path : file, name) ||
                 (directory && holds_dataset(ckpt__path_join(&paths, directory, relative), name));
    ckpt__arena_free(&paths);
    if (found) return CKPT_OK;
    return CKPT_FAIL(CKPT_EVERSION, "it is virtual, and its source %s in %s is missing", name,
                     file);
}

ckpt_status dataset_check_storage(const dataset *d, const char *file_path) {
    /* HDF5 reads past the end of such a file as zeros, and it may be any file of the user's. */
    if (H5Pget_external_count(d->creation) > 0)
        return CKPT_FAIL(CKPT_EVERSION, "its values lie in raw files outside the HDF5 file; "
                                        "h5repack -l CONTI brings them in");
    size_t sources = 0;
    if (H5Pget_layout(d->creation) == H5D_VIRTUAL)
        H5_TRY_READ(H5Pget_virtual_count(d->creation, &sources));
    for (size_t i = 0; i < sources; i++)
        CKPT_TRY(check_virtual_source(d, i, file_path));
    return check_filters(d);
}

/* ---- Reading ---- */

static void forget_dataset(dataset_reader *reader) {
    if (reader->path.size > 0) dataset_close(&reader->open);
    ckpt__buffer_clear(&reader->path);
    ckpt__buffer_clear(&reader->records);
    reader->tiles = (tiling){0};
}

static ckpt_status turn_to_dataset(dataset_reader *reader, const char *path) {
    if (reader->path.size > 0 && strcmp((const char *)reader->path.data, path) == 0) return CKPT_OK;
    forget_dataset(reader);
    ckpt__buffer_add(&reader->path, path, strlen(path) + 1);
    CKPT_TRY(ckpt__buffer_status(&reader->path));
    return dataset_open(reader->file, path, &reader->open);
}

static bool same_box(const ckpt_box *a, const ckpt_box *b) {
    return memcmp(a->start, b->start, sizeof a->start) == 0 &&
           memcmp(a->count, b->count, sizeof a->count) == 0;
}

static ckpt_status load(dataset_reader *reader, const ckpt_box *tile) {
    if (reader->records.size > 0 && same_box(tile, &reader->loaded)) return CKPT_OK;
    const record *element = &reader->open.element;
    ckpt__buffer_clear(&reader->records);
    void *records = ckpt__buffer_extend(&reader->records, tiling_bytes(tile, element->size));
    if (!records) return CKPT_NO_MEMORY();
    reader->loaded = *tile;
    return h5_read_box(reader->open.id, element->memory, tile, records);
}

static ckpt_status read_column(dataset_reader *reader, const ckpt_box *box, size_t field_index,
                               uint64_t offset, size_t size, uint8_t *data) {
    const record *element = &reader->open.element;
    if (field_index >= CKPT_COUNT(record_field, element->fields))
        return CKPT_FAIL(CKPT_EIO, "it changed while it was being read");
    const record_field *field = CKPT_ITEMS(record_field, element->fields) + field_index;
    if (reader->tiles.count == 0 || !same_box(box, &reader->tiles.whole) ||
        offset < reader->before * field->size) {
        reader->tiles = tiling_make(box, NULL, reader->open.widest);
        reader->index = reader->before = 0;
    }
    while (size > 0) {
        ckpt_box tile = tiling_tile(&reader->tiles, reader->index);
        uint64_t skip = offset - reader->before * field->size;
        uint64_t held = tiling_bytes(&tile, field->size);
        if (skip >= held) {
            reader->index++;
            reader->before += held / field->size;
            continue;
        }
        CKPT_TRY(load(reader, &tile));
        size_t length = held - skip < size ? held - skip : size;
        record_gather(element, field, reader->records.data, skip, length, data);
        data += length;
        offset += length;
        size -= length;
    }
    return CKPT_OK;
}

ckpt_status dataset_read(dataset_reader *reader, const char *path, const ckpt_box *box,
                         size_t field_index, uint64_t offset, size_t size, void *data) {
    ckpt_status status = turn_to_dataset(reader, path);
    if (status == CKPT_OK) status = read_column(reader, box, field_index, offset, size, data);
    if (status != CKPT_OK) forget_dataset(reader);
    return status;
}

void dataset_reader_free(dataset_reader *reader) {
    forget_dataset(reader);
    ckpt__buffer_free(&reader->path);
    ckpt__buffer_free(&reader->records);
}
