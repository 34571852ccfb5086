/* Section 1: encodings. */
#include "reader.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

void *allocate(uint64_t size) {
    /* Each allocation is chained to the last, so that none counts as leaked. */
    typedef union link {
        union link *previous;
        max_align_t alignment;
    } link;
    static link *newest;
    link *memory = size < (uint64_t)1 << 30 ? calloc(1, sizeof(link) + size) : NULL;
    if (!memory) {
        fputs("too large for this reader\n", stderr);
        exit(3);
    }
    memory->previous = newest;
    newest = memory;
    return memory + 1;
}

uint64_t checksum(bytes b) {
    return XXH3_128bits(b.at, b.size).low64;
}

uint64_t padded(uint64_t size) {
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

int compare(bytes a, bytes b) {
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common > 0 ? memcmp(a.at, b.at, common) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

bytes slice(bytes whole, uint64_t offset, uint64_t size) {
    require(offset <= whole.size && size <= whole.size - offset, "ENC-1");
    return (bytes){whole.at + offset, size};
}

bytes take(bytes *b, uint64_t size) {
    bytes front = slice(*b, 0, size);
    *b = slice(*b, size, b->size - size);
    return front;
}

uint64_t take_fixed(bytes *b, size_t width) {
    bytes field = take(b, width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)field.at[i] << 8 * i;
    return value;
}

uint64_t take_varint(bytes *b) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = take_fixed(b, 1);
        require(shift < 63 || byte <= 1, "a varint has at most 64 bits");
        value |= (byte & 127) << shift;
        if (byte < 128) return value;
    }
}

uint64_t take_count(bytes *b) {
    uint64_t value = take_varint(b);
    require(value <= (uint64_t)1 << 62, "ENC-1");
    return value;
}

bytes take_blob(bytes *b) {
    return take(b, take_count(b));
}

uint64_t take_ordinal(bytes *b) {
    bytes digits = take(b, take_fixed(b, 1));
    require(digits.size <= 8 && (digits.size == 0 || digits.at[0] != 0), "the form of an ordinal");
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value << 8 | digits.at[i];
    return value;
}

pointer take_pointer(bytes *b) {
    pointer p;
    p.place = take_count(b);
    p.length = take_count(b);
    p.checksum = take_fixed(b, 8);
    return p;
}

bytes take_string(bytes *b) {
    bytes text = take(b, strnlen((const char *)b->at, b->size));
    take(b, 1);
    return text;
}

box parse_box(bytes b) {
    box result = {0};
    for (; b.size > 0; result.ndims++) {
        require(result.ndims < MAX_DIMS, "a box has at most 8 dimensions");
        result.start[result.ndims] = take_count(&b);
        result.count[result.ndims] = take_count(&b);
    }
    return result;
}

bytes find_extension(bytes extensions, uint64_t wanted) {
    for (uint64_t tag; extensions.size > 0 && (tag = take_varint(&extensions)) != 0;) {
        bytes value = take_blob(&extensions);
        if (tag == wanted) return value;
    }
    return (bytes){0};
}
