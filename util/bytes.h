/* The format's primitive encodings. All file bytes are read through the cursor, which cannot
 * leave its slice. */
#ifndef CKPT_BYTES_H
#define CKPT_BYTES_H

#include "buffer.h"

enum { CKPT_SECTOR_BYTES = 4096, CKPT_VARINT_BYTES = 10 };

/* Offsets, addresses and sizes stay below this, so a sum of two cannot wrap. */
#define CKPT_MAX_SIZE (UINT64_C(1) << 62)

static inline uint64_t ckpt__min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t ckpt__max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline int ckpt__order(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static inline int ckpt__order_signed(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* For sorting int64_t values, or structures that begin with one. */
static inline int ckpt__ascending(const void *a, const void *b) {
    return ckpt__order_signed(*(const int64_t *)a, *(const int64_t *)b);
}

static inline uint64_t ckpt__round_down(uint64_t value, uint64_t unit) {
    return value - value % unit;
}

static inline uint64_t ckpt__round_up(uint64_t value, uint64_t unit) {
    return ckpt__round_down(value + unit - 1, unit);
}

static inline uint64_t ckpt__padded(uint64_t size) {
    return ckpt__round_up(size, CKPT_SECTOR_BYTES);
}

typedef struct {
    const uint8_t *data;
    size_t size;
} ckpt_slice;

static inline ckpt_slice ckpt__slice_of(const ckpt_buffer *buffer) {
    return (ckpt_slice){buffer->data, buffer->size};
}

static inline ckpt_slice ckpt__slice_of_text(const char *text) {
    return (ckpt_slice){(const uint8_t *)text, strlen(text)};
}

static inline int ckpt__slice_compare(ckpt_slice a, ckpt_slice b) {
    size_t common = ckpt__min(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? order : ckpt__order(a.size, b.size);
}

static inline void ckpt__store_le(uint8_t *at, uint64_t value, unsigned width) {
    for (unsigned i = 0; i < width; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static inline void ckpt__put_le(ckpt_buffer *out, uint64_t value, unsigned width) {
    uint8_t *room = ckpt__buffer_extend(out, width);
    if (room) ckpt__store_le(room, value, width);
}

static inline void ckpt__put_varint(ckpt_buffer *out, uint64_t value) {
    uint8_t *at = ckpt__buffer_extend(out, CKPT_VARINT_BYTES);
    if (!at) return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    out->size = (size_t)(at - out->data);
}

static inline void ckpt__put_blob(ckpt_buffer *out, ckpt_slice bytes) {
    ckpt__put_varint(out, bytes.size);
    ckpt__buffer_add(out, bytes.data, bytes.size);
}

/* A number whose encodings sort bytewise as the numbers do. */
static inline void ckpt__put_ordinal(ckpt_buffer *out, uint64_t value) {
    unsigned width = 0;
    while (width < sizeof value && value >> 8 * width != 0)
        width++;
    uint8_t *at = ckpt__buffer_extend(out, 1 + width);
    if (!at) return;
    *at++ = (uint8_t)width;
    while (width-- > 0)
        *at++ = (uint8_t)(value >> 8 * width);
}

static inline void ckpt__put_zeros(ckpt_buffer *out, size_t size) {
    void *room = ckpt__buffer_extend(out, size);
    if (room) memset(room, 0, size);
}

/* Past the end, or on a value out of range, a read gives 0 and sets `bad`. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool bad;
} ckpt_cursor;

static inline ckpt_cursor ckpt__cursor(ckpt_slice bytes) {
    return (ckpt_cursor){.at = bytes.data, .left = bytes.size};
}

static inline uint64_t ckpt__spoil(ckpt_cursor *in) {
    in->bad = true;
    in->left = 0;
    return 0;
}

static inline ckpt_slice ckpt__take_bytes(ckpt_cursor *in, uint64_t size) {
    if (size > in->left) size = ckpt__spoil(in);
    ckpt_slice bytes = {in->at, size};
    if (size > 0) in->at += size;
    in->left -= size;
    return bytes;
}

static inline uint64_t ckpt__take_le(ckpt_cursor *in, unsigned width) {
    if (width > in->left) return ckpt__spoil(in);
    const uint8_t *at = ckpt__take_bytes(in, width).data;
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value |= (uint64_t)at[i] << 8 * i;
    return value;
}

static inline uint64_t ckpt__take_varint(ckpt_cursor *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->left > 0; shift += 7) {
        uint64_t byte = *in->at++;
        in->left--;
        if (shift == 63 && byte > 1) break;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    return ckpt__spoil(in);
}

static inline uint64_t ckpt__take_at_most(ckpt_cursor *in, uint64_t most) {
    uint64_t value = ckpt__take_varint(in);
    return value <= most ? value : ckpt__spoil(in);
}

static inline uint64_t ckpt__take_size(ckpt_cursor *in) {
    return ckpt__take_at_most(in, CKPT_MAX_SIZE);
}

static inline ckpt_slice ckpt__take_blob(ckpt_cursor *in) {
    return ckpt__take_bytes(in, ckpt__take_varint(in));
}

static inline uint64_t ckpt__take_ordinal(ckpt_cursor *in) {
    ckpt_slice digits = ckpt__take_bytes(in, ckpt__take_le(in, 1));
    if (digits.size > sizeof(uint64_t) || (digits.size > 0 && digits.data[0] == 0))
        return ckpt__spoil(in);
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value << 8 | digits.data[i];
    return value;
}

#endif
