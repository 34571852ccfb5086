#include "original.h"

#include "layout.h"
#include "util/checksum.h"

#include <stdio.h>

enum { CHECKSUM_BYTES = 8 };

static const char *key_of_page(size_t page, char key[LAYOUT_NAME_BYTES]) {
    (void)snprintf(key, LAYOUT_NAME_BYTES, LAYOUT_ORIGINAL ".%zu", page);
    return page == 0 ? LAYOUT_ORIGINAL : key;
}

bool original_has_key(const char *key) {
    size_t length = strlen(LAYOUT_ORIGINAL);
    return strncmp(key, LAYOUT_ORIGINAL, length) == 0 && (!key[length] || key[length] == '.');
}

void original_add(ckpt_buffer *bytes, original_part tag, ckpt_slice part) {
    ckpt__put_varint(bytes, tag);
    ckpt__put_blob(bytes, part);
}

ckpt_status original_put(ckpt_writer *w, const char *owner, original_kind kind,
                         ckpt_buffer *bytes) {
    original_add(bytes, PART_KIND, (ckpt_slice){&(uint8_t){kind}, 1});
    CKPT_TRY(ckpt__buffer_status(bytes));
    ckpt__put_le(bytes, ckpt__checksum(bytes->data, bytes->size), CHECKSUM_BYTES);
    CKPT_TRY(ckpt__buffer_status(bytes));
    char key[LAYOUT_NAME_BYTES];
    for (size_t at = 0; at < bytes->size; at += CKPT_MAX_ATTR)
        CKPT_TRY(ckpt_put_attr(w, owner, key_of_page(at / CKPT_MAX_ATTR, key), CKPT_U8,
                               bytes->data + at, ckpt__min(bytes->size - at, CKPT_MAX_ATTR)));
    return CKPT_OK;
}

static ckpt_status add_page(void *bytes, const char *owner, const ckpt_attr *attr,
                            const void *values) {
    (void)owner;
    ckpt__buffer_add(bytes, values, attr->count);
    return ckpt__buffer_status(bytes);
}

bool original_next(ckpt_cursor *in, uint64_t *tag, ckpt_slice *part) {
    if (in->left == 0) return false;
    *tag = ckpt__take_varint(in);
    *part = ckpt__take_blob(in);
    return !in->bad;
}

ckpt_status original_load(ckpt_reader *r, const char *owner, original *out) {
    *out = (original){.bytes = out->bytes};
    ckpt_buffer *bytes = &out->bytes;
    ckpt__buffer_clear(bytes);
    char key[LAYOUT_NAME_BYTES];
    for (size_t page = 0; bytes->size == page * CKPT_MAX_ATTR; page++)
        CKPT_TRY(ckpt_visit_attr(r, owner, key_of_page(page, key), add_page, bytes));
    /* Without the checksum, it is a program's own attribute that happens to have the key. */
    if (bytes->size <= CHECKSUM_BYTES) return CKPT_OK;
    bytes->size -= CHECKSUM_BYTES;
    ckpt_cursor in = ckpt__cursor((ckpt_slice){bytes->data + bytes->size, CHECKSUM_BYTES});
    if (ckpt__take_le(&in, CHECKSUM_BYTES) != ckpt__checksum(bytes->data, bytes->size))
        return CKPT_OK;
    uint64_t tag = 0;
    ckpt_slice part;
    for (in = ckpt__cursor(ckpt__slice_of(bytes)); original_next(&in, &tag, &part);)
        if (tag < PART_TAGS) out->parts[tag] = part;
    in = ckpt__cursor(out->parts[PART_KIND]);
    out->kind = (original_kind)ckpt__take_at_most(&in, ORIGINAL_HARD_LINK);
    return in.bad ? CKPT_FAIL(CKPT_EVERSION, "a newer ckpt-convert imported it; use that one")
                  : CKPT_OK;
}

void original_free(original *o) {
    ckpt__buffer_free(&o->bytes);
    *o = (original){0};
}

const char *original_text(const original *o, original_part tag, ckpt_arena *arena) {
    ckpt_slice part = o->parts[tag];
    return part.size > 0 ? ckpt__arena_copy(arena, part.data, part.size) : "";
}

uint64_t original_fingerprint(const ckpt_attr *attr, const void *values) {
    return ckpt__checksum(values, attr->count * ckpt_type_size(attr->type)) + attr->type;
}
