#include "reader.h"

#include "sources.h"

/* Each open source of a virtual dataset takes a descriptor, and about half a MiB. */
enum { SOURCES_PER_TRANSFER = 32 };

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
    reader->first_free = sources_free_descriptor();
    return dataset_open(reader->file, path, &reader->open);
}

static bool same_box(const ckpt_box *a, const ckpt_box *b) {
    return memcmp(a->start, b->start, sizeof a->start) == 0 &&
           memcmp(a->count, b->count, sizeof a->count) == 0;
}

static ckpt_status close_sources(dataset_reader *reader) {
    h5_release(&reader->open.id);
    reader->open.id = H5Dopen2(reader->file, (const char *)reader->path.data, H5P_DEFAULT);
    H5_TRY_READ(reader->open.id);
    return CKPT_OK;
}

/* Fills `part` of what is being loaded. If descriptors run out, it is read again in halves. */
static ckpt_status load_part(dataset_reader *reader, const ckpt_box *part) {
    const dataset *d = &reader->open;
    ckpt_status status =
        h5_read_part(d->id, d->element.type, part, &reader->loaded, reader->records.data);
    if (d->layout != H5D_VIRTUAL) return status;
    int next_free = sources_free_descriptor();
    if (next_free >= 0) {
        CKPT_TRY(status);
        return next_free - reader->first_free < SOURCES_PER_TRANSFER ? CKPT_OK
                                                                     : close_sources(reader);
    }
    if (cli_box_elements(part) == 1) return sources_too_many();
    CKPT_TRY(close_sources(reader));
    int longest = 0;
    for (int i = 1; i < part->ndims; i++)
        if (part->count[i] > part->count[longest]) longest = i;
    ckpt_box lower = *part, upper = *part;
    lower.count[longest] /= 2;
    upper.start[longest] += lower.count[longest];
    upper.count[longest] -= lower.count[longest];
    CKPT_TRY(load_part(reader, &lower));
    return load_part(reader, &upper);
}

static ckpt_status load(dataset_reader *reader, const ckpt_box *tile) {
    if (reader->records.size > 0 && same_box(tile, &reader->loaded)) return CKPT_OK;
    const record *element = &reader->open.element;
    ckpt__buffer_clear(&reader->records);
    void *records = ckpt__buffer_extend(&reader->records, cli_box_bytes(tile, element->size));
    if (!records) return CKPT_NO_MEMORY();
    /* HDF5 leaves memory alone for what was never written, if the dataset has no fill value. */
    if (reader->open.unfilled) memset(records, 0, reader->records.size);
    reader->loaded = *tile;
    H5D_layout_t layout = reader->open.layout;
    if (layout != H5D_CHUNKED && layout != H5D_VIRTUAL) return load_part(reader, tile);
    tiling parts =
        tiling_of_units(tile, reader->open.chunk,
                        layout == H5D_CHUNKED ? CHUNKS_PER_TRANSFER : SOURCES_PER_TRANSFER);
    for (uint64_t i = 0; i < parts.count; i++) {
        ckpt_box part = tiling_tile(&parts, i);
        CKPT_TRY(load_part(reader, &part));
    }
    return CKPT_OK;
}

static ckpt_status read_in_window(dataset_reader *reader, const ckpt_box *box,
                                  const ckpt_box *window, const record_field *field,
                                  uint64_t offset, size_t size, uint8_t *data) {
    CKPT_TRY(load(reader, window));
    uint64_t run = box->count[box->ndims - 1], row_bytes = run * field->size;
    for (uint64_t row = offset / row_bytes, skip = offset % row_bytes; size > 0; row++, skip = 0) {
        size_t length = ckpt__min(row_bytes - skip, size);
        CKPT_TRY(record_gather(&reader->open.element, field, reader->records.data,
                               cli_element_in(window, box, row * run) * field->size + skip, length,
                               data));
        data += length;
        size -= length;
    }
    return CKPT_OK;
}

static ckpt_status read_column(dataset_reader *reader, const ckpt_box *box, const ckpt_box *window,
                               size_t field_index, uint64_t offset, size_t size, uint8_t *data) {
    record *element = &reader->open.element;
    if (field_index >= record_count(element) || element->varies)
        return CKPT_FAIL(CKPT_EIO, "it changed while it was being read");
    const record_field *field = record_at(element, field_index);
    if (!same_box(box, window))
        return read_in_window(reader, box, window, field, offset, size, data);
    if (reader->tiles.count == 0 || !same_box(box, &reader->tiles.whole) ||
        offset < reader->before * field->size) {
        reader->tiles = tiling_make(box, NULL, reader->open.element.widest);
        reader->index = reader->before = 0;
    }
    while (size > 0) {
        ckpt_box tile = tiling_tile(&reader->tiles, reader->index);
        uint64_t skip = offset - reader->before * field->size;
        uint64_t held = cli_box_bytes(&tile, field->size);
        if (skip >= held) {
            reader->index++;
            reader->before += held / field->size;
            continue;
        }
        CKPT_TRY(load(reader, &tile));
        size_t length = held - skip < size ? held - skip : size;
        CKPT_TRY(record_gather(element, field, reader->records.data, skip, length, data));
        data += length;
        offset += length;
        size -= length;
    }
    return CKPT_OK;
}

ckpt_status dataset_read(dataset_reader *reader, const char *path, const ckpt_box *box,
                         const ckpt_box *window, size_t field_index, uint64_t offset, size_t size,
                         void *data) {
    ckpt_status status = turn_to_dataset(reader, path);
    if (status == CKPT_OK)
        status = read_column(reader, box, window, field_index, offset, size, data);
    if (status != CKPT_OK) forget_dataset(reader);
    return status;
}

void dataset_reader_free(dataset_reader *reader) {
    forget_dataset(reader);
    ckpt__buffer_free(&reader->path);
    ckpt__buffer_free(&reader->records);
}
