#include "page.h"

#include "util/checksum.h"

enum { SMALLEST_RECORD = 4 };

void ckpt__builder_finish(ckpt_record_builder *builder, ckpt_buffer *out) {
    ckpt__put_record(out,
                     &(ckpt_record){ckpt__slice_of(&builder->key), ckpt__slice_of(&builder->bounds),
                                    ckpt__slice_of(&builder->value)});
    out->failed |= builder->key.failed || builder->bounds.failed || builder->value.failed;
    ckpt__buffer_clear(&builder->key);
    ckpt__buffer_clear(&builder->bounds);
    ckpt__buffer_clear(&builder->value);
}

void ckpt__builder_free(ckpt_record_builder *builder) {
    ckpt__buffer_free(&builder->key);
    ckpt__buffer_free(&builder->bounds);
    ckpt__buffer_free(&builder->value);
}

ckpt_slice ckpt__page_take(ckpt_cursor *records, unsigned level, size_t page_bytes) {
    if (CKPT_PAGE_HEAD_BYTES + records->left <= page_bytes)
        return ckpt__take_bytes(records, records->left);
    ckpt_cursor ahead = *records;
    size_t size = 0, least = level > 0 ? 2 : 1;
    for (size_t count = 0; ahead.left > 0; count++) {
        ckpt_record record;
        size_t next = size + ckpt__take_record(&ahead, &record).size;
        if (count >= least && CKPT_PAGE_HEAD_BYTES + next > page_bytes) break;
        size = next;
    }
    return ckpt__take_bytes(records, size);
}

void ckpt__page_encode(ckpt_buffer *out, unsigned level, ckpt_slice records) {
    size_t count = 0;
    ckpt_record record;
    for (ckpt_cursor in = ckpt__cursor(records); in.left > 0; count++)
        ckpt__take_record(&in, &record);
    ckpt__put_le(out, level, 1);
    ckpt__put_le(out, count, CKPT_PAGE_HEAD_BYTES - 1);
    ckpt__buffer_add(out, records.data, records.size);
}

void ckpt__page_link(ckpt_buffer *out, ckpt_record_builder *builder, ckpt_slice page, uint64_t at) {
    ckpt_cursor in = ckpt__cursor(page);
    ckpt__take_bytes(&in, CKPT_PAGE_HEAD_BYTES);
    ckpt_record record;
    ckpt__take_record(&in, &record);
    ckpt__buffer_add(&builder->key, record.key.data, record.key.size);
    ckpt_bounds all, one;
    if (!ckpt__bounds_decode(record.bounds, &all)) all.ndims = 0;
    while (in.left > 0 && all.ndims > 0) {
        ckpt__take_record(&in, &record);
        if (!ckpt__bounds_decode(record.bounds, &one)) one.ndims = 0;
        ckpt__bounds_unite(&all, &one);
    }
    ckpt__bounds_encode(&builder->bounds, &all);
    ckpt_pointer pointer = {at, page.size, ckpt__checksum(page.data, page.size)};
    ckpt__put_pointer(&builder->value, &pointer);
    ckpt__builder_finish(builder, out);
}

ckpt_status ckpt__page_head(ckpt_slice page, unsigned *level, size_t *count) {
    ckpt_cursor in = ckpt__cursor(page);
    *level = (unsigned)ckpt__take_le(&in, 1);
    *count = ckpt__take_le(&in, CKPT_PAGE_HEAD_BYTES - 1);
    if (in.bad || *count > in.left / SMALLEST_RECORD || (*count == 0 && *level > 0))
        return CKPT_FAIL(CKPT_ECORRUPT, "a page's record count is impossible");
    if (*level > CKPT_MAX_LEVEL || *count > CKPT_MAX_PAGE_RECORDS)
        return CKPT_FAIL(CKPT_ELIMIT, "a page is above level %d or has over %d records",
                         CKPT_MAX_LEVEL, CKPT_MAX_PAGE_RECORDS);
    return CKPT_OK;
}

ckpt_status ckpt__page_decode(ckpt_slice page, ckpt_record *records, size_t count) {
    ckpt_cursor in = ckpt__cursor(page);
    ckpt__take_bytes(&in, CKPT_PAGE_HEAD_BYTES);
    ckpt_slice previous = {0};
    for (size_t i = 0; i < count; i++) {
        ckpt__take_record(&in, &records[i]);
        if (in.bad || records[i].key.size > CKPT_MAX_KEY ||
            ckpt__slice_compare(previous, records[i].key) >= 0)
            return CKPT_FAIL(CKPT_ECORRUPT, "a page's records are malformed or out of order");
        previous = records[i].key;
    }
    return CKPT_OK;
}

ckpt_status ckpt__page_child(const ckpt_record *record, ckpt_pointer *child) {
    ckpt_cursor in = ckpt__cursor(record->value);
    *child = ckpt__take_pointer(&in);
    if (in.bad || child->length < CKPT_PAGE_HEAD_BYTES || child->length > CKPT_MAX_PAGE)
        return CKPT_FAIL(CKPT_ECORRUPT, "a pointer to a page is malformed");
    return CKPT_OK;
}
