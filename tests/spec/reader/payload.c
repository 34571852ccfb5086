/* Addresses (section 6), payloads and chunks (section 7). */
#include "reader.h"

#include <lz4.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { ZERO, RAW, ZLIB, ZSTD, LZ4 };
enum { INLINE_CHUNKS = 4, CHUNKS_PER_PART = 64 };

bytes load_unchecked(const step *s, uint64_t address_of_first, uint64_t length) {
    pointer p = {address_of_first, length, 0};
    uint8_t *data = allocate(p.length);
    uint64_t done = 0;
    for (size_t i = 0; i < s->extent_count && done < p.length; i++) {
        extent e = s->extents[i];
        uint64_t address = p.place + done;
        if (address < e.address || address - e.address >= e.length) continue;
        if (done > 0) uses("bytes that span extents");
        if (e.age > 0) uses("inherited chunk");
        uint64_t here = e.address + e.length - address;
        if (here > p.length - done) here = p.length - done;
        bytes file = e.subfile ? read_whole(e.subfile) : s->file;
        require(file.at, "SUB-3");
        if (e.subfile && e.offset > 0) uses("subfile of several extents");
        memcpy(data + done, slice(file, e.offset + address - e.address, here).at, here);
        done += here;
    }
    require(done == p.length, "STP-2");
    return (bytes){data, done};
}

bytes load_address(const void *context, pointer p) {
    const step *s = context;
    bytes found = load_unchecked(s, p.place, p.length);
    if (checksum(found) != p.checksum && s->parity.healed) found = heal(s, p);
    require(checksum(found) == p.checksum, "the checksum of a chunk or page");
    return found;
}

static bool decodes(uint64_t codec, bytes stream, uint8_t *out, size_t size) {
    uLongf length = size;
    switch (codec) {
    case ZLIB: return uncompress(out, &length, stream.at, stream.size) == Z_OK && length == size;
    case ZSTD: return ZSTD_decompress(out, size, stream.at, stream.size) == size;
    default:
        return LZ4_decompress_safe((const char *)stream.at, (char *)out, (int)stream.size,
                                   (int)size) == (int)size;
    }
}

static void decode(uint64_t codec, bytes stored, uint64_t width, uint64_t plain, uint8_t *raw,
                   size_t size) {
    require(width > 0 && width <= 16 && (width & (width - 1)) == 0 && size % width == 0, "CHK-2");
    require(plain < (1U << width) - 1, "CHK-2");
    if (width > 1) uses("planes");
    if (plain != 0) uses("plain plane");
    size_t plane = size / width, plain_size = plane * (size_t)__builtin_popcountll(plain);
    const uint8_t *as_stored = take(&stored, plain_size).at;
    uint8_t *decoded = allocate(size - plain_size);
    require(decodes(codec, stored, decoded, size - plain_size), "CHK-1");
    for (size_t p = 0; p < width; p++)
        for (size_t i = 0; i < plane; i++)
            raw[i * width + p] = plain >> p & 1 ? *as_stored++ : *decoded++;
}

static void take_chunk(const step *s, bytes *b, uint8_t *raw, size_t size) {
    static const char *const names[] = {"zero chunk", "raw chunk", "zlib", "zstd", "lz4"};
    uint64_t codec = take_varint(b);
    require_known(codec <= LZ4, "codec");
    uses(names[codec]);
    if (codec == ZERO) return;
    bytes stored = load_address(s, take_pointer(b));
    if (codec == RAW) {
        require(stored.size == size, "CHK-1");
        memcpy(raw, stored.at, size);
        return;
    }
    uint64_t width = take_varint(b);
    decode(codec, stored, width, take_varint(b), raw, size);
}

static size_t put_ordinal(uint8_t *out, uint64_t value) {
    uint8_t width = 0;
    while (width < 8 && value >> 8 * width != 0)
        width++;
    out[0] = width;
    for (size_t i = 0; i < width; i++)
        out[width - i] = (uint8_t)(value >> 8 * i);
    return 1U + width;
}

/* The chunks of a C record. */
static bytes find_part(const step *s, uint64_t list, uint64_t part, uint64_t chunks_left) {
    uint8_t key[19] = {'C'};
    size_t size = 1 + put_ordinal(key + 1, list);
    size += put_ordinal(key + size, part);
    size_t found = lower_bound(s->index, (bytes){key, size});
    require(found < s->index.count && compare(s->index.at[found].key, (bytes){key, size}) == 0,
            "CHK-4");
    bytes value = s->index.at[found].value;
    require(take_count(&value) == (chunks_left < CHUNKS_PER_PART ? chunks_left : CHUNKS_PER_PART),
            "CHK-4");
    uses(part == 0 ? "chunk list" : "chunk list of several parts");
    return value;
}

bytes take_payload(const step *s, bytes *b) {
    uint64_t size = take_count(b), chunks = (size + s->chunk_size - 1) / s->chunk_size;
    uint8_t *data = allocate(size);
    bool listed = chunks > INLINE_CHUNKS;
    uint64_t list = listed ? take_varint(b) : 0;
    bytes part = {0};
    for (uint64_t i = 0; i < chunks; i++) {
        if (listed && i % CHUNKS_PER_PART == 0)
            part = find_part(s, list, i / CHUNKS_PER_PART, chunks - i);
        uint64_t offset = i * s->chunk_size;
        take_chunk(s, listed ? &part : b, data + offset,
                   i + 1 < chunks ? s->chunk_size : size - offset);
    }
    return (bytes){data, size};
}
