#include "catalog.h"

enum { HAS_CURRENT = 1, HOLES_INCOMPLETE = 2, MAX_HOLES = 1 << 16 };

#define SIGN_BIT (UINT64_C(1) << 63)

void ckpt__catalog_encode(ckpt_buffer *out, const ckpt_catalog_record *catalog) {
    ckpt__frame_begin(out);
    ckpt__put_varint(out, (catalog->current.found ? HAS_CURRENT : 0U) |
                              (catalog->holes_incomplete ? HOLES_INCOMPLETE : 0U));
    ckpt__put_le(out, catalog->current.found ? (uint64_t)catalog->current.number : 0, 8);
    ckpt__put_varint(out, catalog->steps);
    ckpt__put_varint(out, catalog->next_serial);
    ckpt__put_varint(out, catalog->next_address);
    size_t count = CKPT_COUNT(ckpt_range, catalog->holes);
    ckpt__put_varint(out, count);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        ckpt_range hole = CKPT_ITEMS(ckpt_range, catalog->holes)[i];
        ckpt__put_varint(out, (hole.offset - end) / CKPT_SECTOR_BYTES);
        ckpt__put_varint(out, hole.length / CKPT_SECTOR_BYTES);
        end = hole.offset + hole.length;
    }
    ckpt__put_blob(out, catalog->root);
}

static uint64_t take_sectors(ckpt_cursor *in, uint64_t after) {
    return CKPT_SECTOR_BYTES * ckpt__take_at_most(in, (CKPT_MAX_SIZE - after) / CKPT_SECTOR_BYTES);
}

ckpt_status ckpt__catalog_decode(ckpt_slice frame, ckpt_catalog_record *catalog) {
    *catalog = (ckpt_catalog_record){0};
    ckpt_cursor in = ckpt__frame_body(frame);
    uint64_t flags = ckpt__take_varint(&in);
    catalog->current.found = flags & HAS_CURRENT;
    catalog->holes_incomplete = flags & HOLES_INCOMPLETE;
    catalog->current.number = (int64_t)ckpt__take_le(&in, 8);
    catalog->steps = ckpt__take_size(&in);
    catalog->next_serial = ckpt__take_at_most(&in, CKPT_MAX_SIZE - 1);
    catalog->next_address = ckpt__take_size(&in);
    uint64_t end = 0;
    for (uint64_t left = ckpt__take_at_most(&in, MAX_HOLES); left > 0 && !in.bad; left--) {
        ckpt_range hole = {.offset = end + take_sectors(&in, end)};
        hole.length = take_sectors(&in, hole.offset);
        if (hole.length == 0 || hole.offset < CKPT_HEADERS_BYTES) ckpt__spoil(&in);
        end = hole.offset + hole.length;
        ckpt__buffer_add(&catalog->holes, &hole, sizeof hole);
    }
    catalog->root = ckpt__take_blob(&in);
    if (in.bad) return CKPT_FAIL(CKPT_ECORRUPT, "the catalog record is malformed");
    return ckpt__buffer_status(&catalog->holes);
}

ckpt_role ckpt__role(unsigned flags) {
    if (!(flags & CKPT_CHECKPOINT)) return CKPT_ROLE_OTHER;
    if (flags & CKPT_FAILED) return CKPT_ROLE_FAILED;
    return flags & CKPT_OUTPUT ? CKPT_ROLE_KEPT : CKPT_ROLE_EXPENDABLE;
}

ckpt_row ckpt__row_of(const ckpt_step_record *record, const ckpt_pointer *place) {
    ckpt_row row = {.step = record->step, .skipped = record->skipped, .record = *place};
    row.twin = ckpt__twin_offset(record, place->length);
    const ckpt_extent *extents = CKPT_ITEMS(ckpt_extent, record->extents);
    size_t count = CKPT_COUNT(ckpt_extent, record->extents);
    if (count > 0) {
        row.first_address = extents[0].address;
        row.end_address = extents[count - 1].address + extents[count - 1].length;
    }
    return row;
}

ckpt_bounds ckpt__row_bounds(const ckpt_row *row) {
    uint64_t role = ckpt__role(row->step.flags);
    /* No side may be empty, or the row would match no search at all. */
    uint64_t end_address = ckpt__max(row->end_address, row->first_address + 1);
    return (ckpt_bounds){.ndims = CKPT_ROW_DIMS,
                         .low = {role, row->step.serial, row->first_address},
                         .high = {role + 1, row->step.serial + 1, end_address}};
}

ckpt_row_key ckpt__row_key(int64_t number) {
    ckpt_row_key key;
    ckpt__store_le(key.bytes, __builtin_bswap64((uint64_t)number ^ SIGN_BIT), sizeof key.bytes);
    return key;
}

void ckpt__row_encode(ckpt_buffer *out, ckpt_record_builder *builder, const ckpt_row *row) {
    ckpt_row_key key = ckpt__row_key(row->step.number);
    ckpt_bounds bounds = ckpt__row_bounds(row);
    ckpt__buffer_add(&builder->key, key.bytes, sizeof key.bytes);
    ckpt__bounds_encode(&builder->bounds, &bounds);
    ckpt__put_pointer(&builder->value, &row->record);
    ckpt__summary_encode(&builder->value, &row->step);
    if (row->twin > 0) {
        ckpt__put_varint(&builder->value, CKPT_PARITY_TAG);
        ckpt__put_varint(&builder->value, sizeof row->twin);
        ckpt__put_le(&builder->value, row->twin, sizeof row->twin);
    }
    ckpt__put_extensions(&builder->value, row->skipped);
    ckpt__builder_finish(builder, out);
}

ckpt_status ckpt__row_decode(const ckpt_record *record, ckpt_arena *arena, ckpt_row *row) {
    ckpt_bounds bounds;
    if (record->key.size != sizeof(ckpt_row_key) || !ckpt__bounds_decode(record->bounds, &bounds) ||
        bounds.ndims != CKPT_ROW_DIMS)
        return CKPT_FAIL(CKPT_ECORRUPT, "a row of the catalog is malformed");
    ckpt_cursor key = ckpt__cursor(record->key), in = ckpt__cursor(record->value);
    *row =
        (ckpt_row){.step.number = (int64_t)(__builtin_bswap64(ckpt__take_le(&key, 8)) ^ SIGN_BIT),
                   .record = ckpt__take_pointer(&in),
                   .first_address = bounds.low[CKPT_BY_ADDRESS],
                   .end_address = bounds.high[CKPT_BY_ADDRESS]};
    CKPT_TRY(ckpt__summary_decode(&in, arena, &row->step));
    ckpt_cursor twin = ckpt__cursor(ckpt__find_extension(in, CKPT_PARITY_TAG));
    row->twin = ckpt__take_le(&twin, sizeof row->twin);
    row->skipped = ckpt__take_extensions(in, row->step.serial);
    return CKPT_OK;
}
