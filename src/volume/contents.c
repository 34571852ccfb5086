#include "contents.h"

#include "query.h"
#include "util/checksum.h"

#include <inttypes.h>

static ckpt_status stale(void) {
    return CKPT_FAIL(CKPT_ESTALE, "a writer removed the step while it was being read; run the "
                                  "command again (in a program, choose again after ckpt_refresh)");
}

static ckpt_status decode_record(ckpt_contents *c) {
    ckpt__buffer_free(&c->record.extents);
    return ckpt__step_decode(ckpt__slice_of(&c->frame), &c->arena, &c->record);
}

void ckpt__contents_expect(ckpt_contents *c, const ckpt_buffer *runs) {
    ckpt__intake_stop(c->intake);
    c->intake = runs ? ckpt__intake_start(c->volume, &c->record.extents, runs) : NULL;
}

/* Compaction has moved the step to a new file. Its addresses, and so its index, are unchanged. */
static ckpt_status follow_move(ckpt_contents *c, ckpt_volume *fresh, const ckpt_row *row) {
    ckpt__contents_expect(c, NULL);
    ckpt__volume_free(c->volume);
    c->volume = ckpt__volume_hold(fresh);
    c->row.record = row->record;
    c->window.size = 0;
    c->last_bytes = NULL;
    ckpt_status status =
        ckpt__volume_read_frame(fresh, CKPT_FRAME_STEP, &row->record, false, &c->frame);
    return status == CKPT_OK ? decode_record(c) : status;
}

/* After CKPT_ECORRUPT: gives CKPT_OK if the step has moved and the read is worth repeating. */
static ckpt_status diagnose(ckpt_contents *c) {
    if (c->unlisted) return CKPT_ECORRUPT;
    ckpt_failure damage = {0};
    ckpt__remember(&damage, CKPT_ECORRUPT);
    ckpt_volume *fresh = NULL;
    ckpt_rows rows = {0};
    ckpt_query query = ckpt__query_numbers(c->row.step.number, c->row.step.number);
    ckpt_status status = ckpt__volume_open(c->volume->setup, ckpt__volume_location(c->volume),
                                           CKPT_ACCESS_READ, &fresh);
    if (status == CKPT_OK) status = ckpt__volume_query(fresh, &query, &rows);
    const ckpt_row *row = ckpt__rows_count(&rows) > 0 ? ckpt__rows_at(&rows, 0) : NULL;
    if (status == CKPT_OK) {
        if (!row || row->step.serial != c->row.step.serial ||
            memcmp(fresh->header.uuid, c->volume->header.uuid, CKPT_UUID_BYTES) != 0)
            status = stale();
        else if (row->record.checksum != c->row.record.checksum ||
                 !ckpt__file_is_at(&c->volume->file, fresh->path))
            status = follow_move(c, fresh, row);
        else
            status = CKPT_ECORRUPT;
    }
    ckpt__rows_free(&rows);
    ckpt__volume_free(fresh);
    if (status == CKPT_ENOENT) return stale();
    return status == CKPT_ECORRUPT ? ckpt__recall(&damage) : status;
}

static ckpt_status read_addresses(ckpt_contents *c, uint64_t address, uint64_t size,
                                  uint8_t *data) {
    for (uint64_t done = 0; done < size;) {
        ckpt_slice early = ckpt__intake_take(c->intake, address + done, size - done);
        if (early.size > 0) {
            memcpy(data + done, early.data, early.size);
            done += early.size;
            continue;
        }
        const ckpt_extent *extent = ckpt__extent_find(&c->record.extents, address + done);
        if (!extent) return CKPT_FAIL(CKPT_ECORRUPT, "a pointer leaves the step's extents");
        uint64_t skip = address + done - extent->address;
        uint64_t part = ckpt__min(size - done, extent->length - skip);
        CKPT_TRY(ckpt__volume_read(c->volume, extent->offset + skip, data + done, part));
        done += part;
    }
    return CKPT_OK;
}

static bool is_sound(const ckpt_pointer *pointer, const void *data) {
    return ckpt__checksums_match(pointer->checksum, ckpt__checksum(data, pointer->length));
}

static ckpt_status read_once(ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    CKPT_TRY(read_addresses(c, pointer->at, pointer->length, data));
    if (is_sound(pointer, data)) return CKPT_OK;
    const ckpt_extent *extent = ckpt__extent_find(&c->record.extents, pointer->at);
    return CKPT_FAIL(CKPT_ECORRUPT, "checksum mismatch in the %" PRIu64 " bytes at byte %" PRIu64,
                     pointer->length,
                     extent ? extent->offset + (pointer->at - extent->address) : 0);
}

ckpt_status ckpt__contents_read(ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    for (;;) {
        ckpt_status status = read_once(c, pointer, data);
        if (status != CKPT_ECORRUPT) return status;
        CKPT_TRY(diagnose(c));
    }
}

static ckpt_status read_page(void *context, const ckpt_pointer *pointer, void *data) {
    return ckpt__context(ckpt__contents_read(context, pointer, data), "index");
}

static ckpt_status take_row(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    if (!c->volume) c->volume = ckpt__volume_hold(v);
    c->unlisted = !row;
    if (!row) return CKPT_OK;
    c->row = *row;
    c->row.step.label = ckpt__arena_text(&c->arena, row->step.label);
    return c->row.step.label ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status open_index(ckpt_contents *c) {
    CKPT_TRY(decode_record(c));
    ckpt_frame frame;
    if (c->unlisted && ckpt__frame_peek(ckpt__slice_of(&c->frame), &frame))
        c->row = ckpt__row_of(&c->record, &frame.self);
    const ckpt_step *listed = &c->row.step, *own = &c->record.step;
    if (listed->number != own->number || listed->serial != own->serial ||
        listed->writers != own->writers)
        return CKPT_FAIL(CKPT_ECORRUPT, "the catalog and the step record disagree");
    return ckpt__tree_open(&c->index, c->record.root, read_page, c);
}

ckpt_status ckpt__contents_decode(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(take_row(c, v, row));
    return open_index(c);
}

ckpt_status ckpt__contents_open(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(take_row(c, v, row));
    ckpt_status status =
        ckpt__volume_read_frame(v, CKPT_FRAME_STEP, &row->record, false, &c->frame);
    if (status == CKPT_ECORRUPT) status = diagnose(c);
    return status == CKPT_OK ? open_index(c) : status;
}

ckpt_status ckpt__contents_open_unlisted(ckpt_contents *c, ckpt_volume *v,
                                         const ckpt_pointer *place) {
    CKPT_TRY(ckpt__volume_read_frame(v, CKPT_FRAME_STEP, place, false, &c->frame));
    return ckpt__contents_decode(c, v, NULL);
}

void ckpt__contents_close(ckpt_contents *c) {
    ckpt__tree_close(&c->index);
    ckpt__buffer_free(&c->record.extents);
    ckpt__buffer_free(&c->frame);
    ckpt__buffer_free(&c->window);
    ckpt__buffer_free(&c->raw);
    ckpt__arena_free(&c->arena);
    ckpt__coder_free(c->coder);
    ckpt__volume_free(c->volume);
    *c = (ckpt_contents){0};
}

static ckpt_pointer pointer_to(const ckpt_chunk *chunk) {
    return (ckpt_pointer){chunk->address, chunk->stored_size, chunk->checksum};
}

static const uint8_t *in_window(const ckpt_contents *c, const ckpt_pointer *pointer) {
    uint64_t skip = pointer->at - c->window_address;
    bool inside = pointer->at >= c->window_address && skip + pointer->length <= c->window.size;
    return inside ? c->window.data + skip : NULL;
}

/* Reading ahead is only an attempt: whatever goes wrong, the chunk is then read by itself. */
static ckpt_status load_stored(ckpt_contents *c, const ckpt_pointer *pointer, size_t ahead,
                               const uint8_t **stored) {
    *stored = in_window(c, pointer);
    if (*stored && is_sound(pointer, *stored)) return CKPT_OK;
    c->last_bytes = NULL;
    c->window_address = pointer->at;
    ckpt__buffer_clear(&c->window);
    if (!ckpt__buffer_reserve(&c->window, pointer->length + ahead)) return CKPT_NO_MEMORY();
    *stored = c->window.data;
    if (ahead > 0 &&
        read_addresses(c, pointer->at, pointer->length + ahead, c->window.data) == CKPT_OK &&
        is_sound(pointer, *stored)) {
        c->window.size = pointer->length + ahead;
        return CKPT_OK;
    }
    return ckpt__contents_read(c, pointer, c->window.data);
}

ckpt_status ckpt__contents_check(ckpt_contents *c, const ckpt_chunk *chunk) {
    ckpt_pointer pointer = pointer_to(chunk);
    const uint8_t *stored = NULL;
    return chunk->pipeline.codec == CKPT_CODEC_ZERO ? CKPT_OK
                                                    : load_stored(c, &pointer, 0, &stored);
}

static ckpt_status load_raw(ckpt_contents *c, const ckpt_chunk *chunk, size_t size, size_t ahead,
                            void *into, const uint8_t **bytes) {
    ckpt_pointer pointer = pointer_to(chunk);
    bool plain = chunk->pipeline.codec == CKPT_CODEC_NONE;
    if (plain && chunk->stored_size != size)
        return CKPT_FAIL(CKPT_ECORRUPT, "the index gives a chunk the wrong size");
    *bytes = into;
    if (plain && into && ahead == 0 && !in_window(c, &pointer))
        return ckpt__contents_read(c, &pointer, into);
    const uint8_t *stored = NULL;
    CKPT_TRY(load_stored(c, &pointer, ahead, &stored));
    if (plain) {
        *bytes = into ? memcpy(into, stored, size) : stored;
        return CKPT_OK;
    }
    if (!into) {
        if (!ckpt__buffer_reserve(&c->raw, size)) return CKPT_NO_MEMORY();
        *bytes = into = c->raw.data;
    }
    return ckpt__decompress(&c->coder, chunk->pipeline, stored, chunk->stored_size, into, size);
}

ckpt_status ckpt__contents_load(ckpt_contents *c, const ckpt_chunk *chunk, size_t size,
                                size_t ahead, void *into, const uint8_t **bytes) {
    if (c->last_bytes && c->last_size == size && memcmp(&c->last, chunk, sizeof *chunk) == 0) {
        *bytes = into ? memcpy(into, c->last_bytes, size) : c->last_bytes;
        return CKPT_OK;
    }
    c->last_bytes = NULL;
    CKPT_TRY(load_raw(c, chunk, size, ahead, into, bytes));
    c->last = *chunk;
    c->last_size = size;
    c->last_bytes = into ? NULL : *bytes;
    return CKPT_OK;
}
