/* Pages: sorted records. One page tree serves the catalog, and another each step's index. */
#ifndef CKPT_FORMAT_PAGE_H
#define CKPT_FORMAT_PAGE_H

#include "bounds.h"
#include "header.h"

enum {
    CKPT_MAX_KEY = 2 * CKPT_MAX_NAME + 2,
    CKPT_MAX_PAGE = CKPT_MAX_ATTR + (64 << 10),
    CKPT_MAX_PAGE_RECORDS = 1 << 16,
    CKPT_MAX_LEVEL = 40,
    CKPT_PAGE_HEAD_BYTES = 4
};

/* In an inner page: the child's first key, a box round all below it, and a pointer to it. */
typedef struct {
    ckpt_slice key, bounds, value;
} ckpt_record;

static inline void ckpt__put_record(ckpt_buffer *out, const ckpt_record *record) {
    ckpt__put_blob(out, record->key);
    ckpt__put_blob(out, record->bounds);
    ckpt__put_blob(out, record->value);
}

/* Gives the record's whole encoding too. */
static inline ckpt_slice ckpt__take_record(ckpt_cursor *in, ckpt_record *record) {
    ckpt_slice whole = {in->at, in->left};
    record->key = ckpt__take_blob(in);
    record->bounds = ckpt__take_blob(in);
    record->value = ckpt__take_blob(in);
    whole.size -= in->left;
    return whole;
}

/* A record being put together. Zeroed is empty. */
typedef struct {
    ckpt_buffer key, bounds, value;
} ckpt_record_builder;

/* Appends the record to `out`, and empties the builder. */
void ckpt__builder_finish(ckpt_record_builder *builder, ckpt_buffer *out);
void ckpt__builder_free(ckpt_record_builder *builder);

/* Takes the records for one page off a run of encoded records: as many as fit `page_bytes`, but at
 * least one, and two for an inner page so that every level is smaller than the one below. */
ckpt_slice ckpt__page_take(ckpt_cursor *records, unsigned level, size_t page_bytes);
/* Appends a page of these encoded records. */
void ckpt__page_encode(ckpt_buffer *out, unsigned level, ckpt_slice records);
/* Appends the inner record that points at an encoded page, which is not empty and lies `at`. */
void ckpt__page_link(ckpt_buffer *out, ckpt_record_builder *builder, ckpt_slice page, uint64_t at);

/* Reads a page's head, and checks that it can hold that many records. */
ckpt_status ckpt__page_head(ckpt_slice page, unsigned *level, size_t *count);
/* Fills `records`, which has room for the head's count, and checks their order. */
ckpt_status ckpt__page_decode(ckpt_slice page, ckpt_record *records, size_t count);
/* The pointer in an inner record. */
ckpt_status ckpt__page_child(const ckpt_record *record, ckpt_pointer *child);

#endif
