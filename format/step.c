#include "step.h"

#include <limits.h>

const ckpt_extent *ckpt__extent_find(const ckpt_buffer *extents, uint64_t address) {
    const ckpt_extent *table = CKPT_ITEMS(ckpt_extent, *extents);
    size_t low = 0, high = CKPT_COUNT(ckpt_extent, *extents);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address < table[middle].address)
            high = middle;
        else if (address - table[middle].address >= table[middle].length)
            low = middle + 1;
        else
            return &table[middle];
    }
    return NULL;
}

int ckpt__subfile_order(const ckpt_subfile *a, const ckpt_subfile *b) {
    if (a->serial != b->serial) return ckpt__order(a->serial, b->serial);
    if (a->nonce != b->nonce) return ckpt__order(a->nonce, b->nonce);
    return a->lane != b->lane ? ckpt__order(a->lane, b->lane) : ckpt__order(a->part, b->part);
}

static int by_address(const void *a, const void *b) {
    return ckpt__order(((const ckpt_extent *)a)->address, ((const ckpt_extent *)b)->address);
}

void ckpt__extents_sort(ckpt_buffer *extents) {
    ckpt__buffer_sort(extents, sizeof(ckpt_extent), by_address);
}

void ckpt__summary_encode(ckpt_buffer *out, const ckpt_step *step) {
    ckpt__put_varint(out, step->serial);
    ckpt__put_varint(out, step->flags & CKPT_STORED_FLAGS);
    ckpt__put_varint(out, (uint64_t)step->writers);
    ckpt__put_varint(out, step->entries);
    ckpt__put_varint(out, step->bytes);
    ckpt__put_varint(out, step->stored_bytes);
    ckpt__put_le(out, (uint64_t)step->time_ns, 8);
    ckpt__put_blob(out, ckpt__slice_of_text(step->label));
}

ckpt_status ckpt__summary_decode(ckpt_cursor *in, ckpt_arena *arena, ckpt_step *step) {
    step->serial = ckpt__take_at_most(in, CKPT_MAX_SIZE - 1);
    step->flags = (unsigned)(ckpt__take_varint(in) & CKPT_STORED_FLAGS);
    step->writers = (int)ckpt__take_at_most(in, INT_MAX);
    step->entries = ckpt__take_size(in);
    step->bytes = ckpt__take_size(in);
    step->stored_bytes = ckpt__take_size(in);
    step->time_ns = (int64_t)ckpt__take_le(in, 8);
    ckpt_slice label = ckpt__take_blob(in);
    if (in->bad || step->writers == 0 || label.size > CKPT_MAX_LABEL ||
        memchr(label.data, '\0', label.size))
        return CKPT_FAIL(CKPT_ECORRUPT, "a step's summary is malformed");
    step->label = label.size > 0 ? ckpt__arena_copy(arena, label.data, label.size) : "";
    return step->label ? CKPT_OK : CKPT_NO_MEMORY();
}

enum { COPIES_TAG = 2, SKIPPED_TAG = 64 };

void ckpt__put_extensions(ckpt_buffer *out, uint64_t skipped) {
    if (skipped == 0) return;
    ckpt__put_varint(out, SKIPPED_TAG);
    ckpt__put_varint(out, sizeof skipped);
    ckpt__put_le(out, skipped, sizeof skipped);
}

ckpt_slice ckpt__find_extension(ckpt_cursor in, uint64_t tag) {
    for (uint64_t found; (found = ckpt__take_varint(&in)) != 0;) {
        ckpt_slice value = ckpt__take_blob(&in);
        if (found == tag) return value;
    }
    return (ckpt_slice){0};
}

uint64_t ckpt__take_extensions(ckpt_cursor in, uint64_t serial) {
    ckpt_cursor value = ckpt__cursor(ckpt__find_extension(in, SKIPPED_TAG));
    uint64_t skipped = ckpt__take_le(&value, sizeof skipped);
    return skipped < serial ? skipped : 0;
}

uint64_t ckpt__twin_offset(const ckpt_step_record *record, uint64_t length) {
    if (!ckpt__has_parity(&record->parity)) return 0;
    const ckpt_extent *room = ckpt__extent_find(&record->extents, record->parity.twin);
    bool fits = room && room->address == record->parity.twin && !ckpt__in_subfile(room) &&
                length <= room->length;
    return fits ? room->offset : 0;
}

static void put_parity(ckpt_buffer *out, const ckpt_parity *parity) {
    if (!ckpt__has_parity(parity)) return;
    ckpt_buffer value = {0};
    ckpt__parity_encode(&value, parity);
    ckpt__put_varint(out, CKPT_PARITY_TAG);
    ckpt__put_blob(out, ckpt__slice_of(&value));
    out->failed |= value.failed;
    ckpt__buffer_free(&value);
}

static bool has_subfiles(const ckpt_buffer *extents) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++)
        if (ckpt__in_subfile(&CKPT_ITEMS(ckpt_extent, *extents)[i])) return true;
    return false;
}

static void put_extents(ckpt_buffer *out, const ckpt_buffer *extents) {
    ckpt__put_varint(out, CKPT_COUNT(ckpt_extent, *extents));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, *extents)[i];
        ckpt__put_varint(out, extent->address);
        ckpt__put_varint(out, extent->file.serial);
        if (ckpt__in_subfile(extent)) {
            ckpt__put_le(out, extent->file.nonce, sizeof extent->file.nonce);
            ckpt__put_varint(out, extent->file.lane);
            ckpt__put_varint(out, extent->file.part);
        }
        ckpt__put_varint(out, extent->offset);
        ckpt__put_varint(out, extent->length);
        ckpt__put_varint(out, extent->used);
        ckpt__put_varint(out, extent->age);
    }
}

static void put_copies(ckpt_buffer *out, const ckpt_copies *copies) {
    if (copies->sums.size == 0) return;
    ckpt_buffer value = {0};
    ckpt__put_le(&value, copies->layout, sizeof copies->layout);
    ckpt__put_varint(&value, copies->set_size);
    ckpt__put_varint(&value, copies->most_data);
    ckpt__put_varint(&value, copies->most_parity);
    ckpt__put_varint(&value, ckpt__lane_count(copies));
    for (size_t i = 0; i < CKPT_COUNT(uint64_t, copies->sums); i++)
        ckpt__put_le(&value, CKPT_ITEMS(uint64_t, copies->sums)[i], sizeof(uint64_t));
    put_extents(&value, &copies->extents);
    ckpt__put_varint(out, COPIES_TAG);
    ckpt__put_blob(out, ckpt__slice_of(&value));
    out->failed |= value.failed;
    ckpt__buffer_free(&value);
}

void ckpt__step_encode(ckpt_buffer *out, const ckpt_step_record *record) {
    ckpt__frame_begin(out);
    ckpt__put_varint(out, record->features.ignorable);
    ckpt__put_varint(out, record->features.to_write |
                              (ckpt__has_parity(&record->parity) ? CKPT_FEATURE_PARITY : 0));
    ckpt__put_varint(out, (record->features.to_read & ~(uint32_t)CKPT_FEATURE_SUBFILES) |
                              (has_subfiles(&record->extents) ? CKPT_FEATURE_SUBFILES : 0));
    ckpt__put_le(out, (uint64_t)record->step.number, 8);
    /* A record outlasts the drain, so only the row is local (LOC-1). */
    ckpt_step step = record->step;
    step.flags &= ~(unsigned)CKPT_LOCAL;
    ckpt__summary_encode(out, &step);
    ckpt__put_varint(out, record->chunk_bytes);
    ckpt__put_varint(out, record->align);
    put_extents(out, &record->extents);
    ckpt__put_blob(out, record->root);
    put_parity(out, &record->parity);
    put_copies(out, &record->copies);
    ckpt__put_extensions(out, record->skipped);
}

static void take_extents(ckpt_cursor *in, bool with_subfiles, ckpt_buffer *extents) {
    uint64_t end = 0;
    for (uint64_t left = ckpt__take_at_most(in, CKPT_MAX_EXTENTS); left > 0 && !in->bad; left--) {
        ckpt_extent extent = {0};
        extent.address = ckpt__take_size(in);
        extent.file.serial = ckpt__take_at_most(in, with_subfiles ? CKPT_MAX_SIZE : 0);
        if (ckpt__in_subfile(&extent)) {
            extent.file.nonce = ckpt__take_le(in, sizeof extent.file.nonce);
            extent.file.lane = (uint32_t)ckpt__take_at_most(in, INT_MAX);
            extent.file.part = (uint32_t)ckpt__take_at_most(in, INT_MAX);
        }
        extent.offset = ckpt__take_size(in);
        extent.length =
            ckpt__take_at_most(in, CKPT_MAX_SIZE - ckpt__max(extent.address, extent.offset));
        extent.used = ckpt__take_at_most(in, extent.length);
        extent.age = ckpt__take_size(in);
        bool is_aligned =
            extent.offset >= CKPT_HEADERS_BYTES && extent.offset % CKPT_SECTOR_BYTES == 0;
        if (extent.length == 0 || extent.address < end ||
            !(is_aligned || ckpt__in_subfile(&extent)))
            ckpt__spoil(in);
        end = extent.address + extent.length;
        ckpt__buffer_add(extents, &extent, sizeof extent);
    }
}

/* Tells whether they are well formed. */
static bool take_copies(ckpt_cursor in, uint64_t serial, ckpt_copies *copies) {
    if (in.left == 0) return true;
    copies->layout = ckpt__take_le(&in, sizeof copies->layout);
    copies->set_size = ckpt__take_at_most(&in, CKPT_MOST_SET_SIZE);
    copies->most_data = ckpt__take_at_most(&in, CKPT_MOST_MEMBERS);
    copies->most_parity = ckpt__take_at_most(&in, CKPT_MOST_MEMBERS);
    uint64_t lanes = ckpt__take_at_most(&in, CKPT_MOST_LANES);
    for (uint64_t run = 0; run < 2 * lanes && !in.bad; run++)
        ckpt__buffer_add(&copies->sums, &(uint64_t){ckpt__take_le(&in, sizeof(uint64_t))},
                         sizeof(uint64_t));
    take_extents(&in, true, &copies->extents);
    const ckpt_extent *all = CKPT_ITEMS(ckpt_extent, copies->extents);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, copies->extents); i++)
        if (all[i].file.serial != serial || all[i].file.nonce != all->file.nonce ||
            all[i].file.lane >= lanes)
            return false;
    return !in.bad && copies->set_size > 0 && copies->most_data > 0 &&
           (copies->extents.size > 0 || copies->extents.failed);
}

ckpt_status ckpt__step_decode(ckpt_slice frame, ckpt_arena *arena, ckpt_step_record *record) {
    *record = (ckpt_step_record){0};
    ckpt_cursor in = ckpt__frame_body(frame);
    record->features.ignorable = (uint32_t)ckpt__take_at_most(&in, UINT32_MAX);
    record->features.to_write = (uint32_t)ckpt__take_at_most(&in, UINT32_MAX);
    record->features.to_read = (uint32_t)ckpt__take_at_most(&in, UINT32_MAX);
    CKPT_TRY(ckpt__check_features(&record->features, false));
    record->step.number = (int64_t)ckpt__take_le(&in, 8);
    CKPT_TRY(ckpt__summary_decode(&in, arena, &record->step));
    record->chunk_bytes = ckpt__take_at_most(&in, CKPT_MAX_CHUNK);
    record->align = ckpt__take_size(&in);
    take_extents(&in, record->features.to_read & CKPT_FEATURE_SUBFILES, &record->extents);
    record->root = ckpt__take_blob(&in);
    record->skipped = ckpt__take_extensions(in, record->step.serial);
    if (in.bad ||
        !take_copies(ckpt__cursor(ckpt__find_extension(in, COPIES_TAG)), record->step.serial,
                     &record->copies) ||
        record->chunk_bytes < CKPT_MIN_CHUNK || record->chunk_bytes % CKPT_MIN_CHUNK != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "the step record is malformed");
    if (record->features.to_write & CKPT_FEATURE_PARITY)
        CKPT_TRY(ckpt__parity_decode(ckpt__find_extension(in, CKPT_PARITY_TAG), &record->parity));
    CKPT_TRY(ckpt__buffer_status(&record->copies.sums));
    CKPT_TRY(ckpt__buffer_status(&record->copies.extents));
    return ckpt__buffer_status(&record->extents);
}

void ckpt__step_record_free(ckpt_step_record *record) {
    ckpt__buffer_free(&record->extents);
    ckpt__parity_free(&record->parity);
    ckpt__copies_free(&record->copies);
}
