#include "header.h"

#include "util/checksum.h"

#include <inttypes.h>

static const uint8_t magic[] = {0x89, 'C', 'K', 'P', 'T', '\r', '\n', 0x1a};

enum { SUMMED_BYTES = CKPT_HEADER_BYTES - 8 };

void ckpt__put_pointer(ckpt_buffer *out, const ckpt_pointer *pointer) {
    ckpt__put_varint(out, pointer->at);
    ckpt__put_varint(out, pointer->length);
    ckpt__put_le(out, pointer->checksum, 8);
}

ckpt_pointer ckpt__take_pointer(ckpt_cursor *in) {
    ckpt_pointer pointer;
    pointer.at = ckpt__take_size(in);
    pointer.length = ckpt__take_size(in);
    pointer.checksum = ckpt__take_le(in, 8);
    return pointer;
}

ckpt_status ckpt__check_features(const ckpt_features *features, bool writing) {
    uint32_t unknown =
        (features->to_read &
         ~(uint32_t)(CKPT_FEATURE_SUBFILES | CKPT_FEATURE_VAST_ARRAYS | CKPT_FEATURE_LOCAL)) |
        (writing ? features->to_write & ~(uint32_t)(CKPT_FEATURE_PINS | CKPT_FEATURE_PARITY) : 0);
    if (unknown == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EVERSION,
                     "uses format features (0x%" PRIx32 ") that ckpt " CKPT_VERSION
                     " cannot %s; use a newer ckpt",
                     unknown, features->to_read ? "read" : "write");
}

static void put_fixed_pointer(ckpt_buffer *out, const ckpt_pointer *pointer) {
    ckpt__put_le(out, pointer->at, 8);
    ckpt__put_le(out, pointer->length, 8);
    ckpt__put_le(out, pointer->checksum, 8);
}

void ckpt__header_encode(ckpt_buffer *out, const ckpt_header *header) {
    size_t start = out->size;
    ckpt__buffer_add(out, magic, sizeof magic);
    ckpt__put_le(out, CKPT_FORMAT_VERSION, 4);
    ckpt__put_le(out, header->features.ignorable, 4);
    ckpt__put_le(out, header->features.to_write, 4);
    ckpt__put_le(out, header->features.to_read, 4);
    ckpt__buffer_add(out, header->uuid, sizeof header->uuid);
    ckpt__put_le(out, header->generation, 8);
    ckpt__put_le(out, header->mark, 8);
    ckpt__put_le(out, header->zone_end, 8);
    put_fixed_pointer(out, &header->catalog);
    put_fixed_pointer(out, &header->pending);
    ckpt__put_le(out, header->job, 8);
    ckpt__buffer_add(out, header->holder, strnlen(header->holder, sizeof header->holder - 1));
    ckpt__put_zeros(out, start + CKPT_SECTOR_BYTES - out->size);
    if (out->failed) return;
    uint8_t *sector = out->data + start;
    ckpt__store_le(sector + SUMMED_BYTES, ckpt__checksum(sector, SUMMED_BYTES), 8);
}

bool ckpt__header_has_magic(ckpt_slice sector) {
    return sector.size >= sizeof magic && memcmp(sector.data, magic, sizeof magic) == 0;
}

static uint64_t take_fixed_size(ckpt_cursor *in) {
    uint64_t value = ckpt__take_le(in, 8);
    return value <= CKPT_MAX_SIZE ? value : ckpt__spoil(in);
}

static ckpt_pointer take_fixed_pointer(ckpt_cursor *in) {
    ckpt_pointer pointer;
    pointer.at = take_fixed_size(in);
    pointer.length = take_fixed_size(in);
    pointer.checksum = ckpt__take_le(in, 8);
    return pointer;
}

ckpt_status ckpt__header_decode(ckpt_slice sector, ckpt_header *header) {
    if (!ckpt__header_has_magic(sector)) return CKPT_FAIL(CKPT_ECORRUPT, "its magic is missing");
    if (sector.size < CKPT_HEADER_BYTES) return CKPT_FAIL(CKPT_ECORRUPT, "it is cut short");
    ckpt_cursor sum = {.at = sector.data + SUMMED_BYTES, .left = 8};
    if (!ckpt__checksums_match(ckpt__take_le(&sum, 8), ckpt__checksum(sector.data, SUMMED_BYTES)))
        return CKPT_FAIL(CKPT_ECORRUPT, "checksum mismatch");

    ckpt_cursor in = {.at = sector.data + sizeof magic, .left = SUMMED_BYTES - sizeof magic};
    uint64_t version = ckpt__take_le(&in, 4);
    if (version != CKPT_FORMAT_VERSION)
        return CKPT_FAIL(CKPT_EVERSION,
                         "has format version %" PRIu64 ", but ckpt " CKPT_VERSION
                         " reads version %d; use a newer ckpt",
                         version, CKPT_FORMAT_VERSION);
    *header = (ckpt_header){0};
    header->features.ignorable = (uint32_t)ckpt__take_le(&in, 4);
    header->features.to_write = (uint32_t)ckpt__take_le(&in, 4);
    header->features.to_read = (uint32_t)ckpt__take_le(&in, 4);
    memcpy(header->uuid, ckpt__take_bytes(&in, CKPT_UUID_BYTES).data, CKPT_UUID_BYTES);
    header->generation = take_fixed_size(&in);
    header->mark = take_fixed_size(&in);
    header->zone_end = take_fixed_size(&in);
    header->catalog = take_fixed_pointer(&in);
    header->pending = take_fixed_pointer(&in);
    header->job = ckpt__take_le(&in, 8);
    if (in.bad || header->zone_end < CKPT_HEADERS_BYTES || header->zone_end > header->mark ||
        (header->mark | header->zone_end) % CKPT_SECTOR_BYTES != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "a field is out of range");
    memcpy(header->holder, in.at, sizeof header->holder - 1);
    return CKPT_OK;
}

void ckpt__header_copies(ckpt_slice start, ckpt_slice copies[2]) {
    ckpt_cursor in = ckpt__cursor(start);
    for (int i = 0; i < 2; i++)
        copies[i] = ckpt__take_bytes(&in, ckpt__min(in.left, CKPT_SECTOR_BYTES));
}

static ckpt_status refuse_other_format(ckpt_slice start) {
    static const struct {
        const char *magic, *remark;
    } kinds[] = {{"\211CKPT\n", ": a copy in text mode has changed its line ends; copy it again"},
                 {"\211CKPT\r\r", ": a copy in text mode has changed its line ends; copy it again"},
                 {"\211HDF", ", but an HDF5 file; `ckpt-convert from-hdf5` converts it"},
                 {"\037\213", ", but a gzip file; unpack it first"}};
    const char *remark = "";
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (start.size >= strlen(kinds[i].magic) &&
            memcmp(start.data, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            remark = kinds[i].remark;
    return CKPT_FAIL(CKPT_ECORRUPT, "is not a ckpt container%s", remark);
}

ckpt_status ckpt__header_choose(ckpt_slice start, ckpt_header *header, bool *equal) {
    ckpt_slice copies[2];
    ckpt__header_copies(start, copies);
    if (start.size == 0) return CKPT_FAIL(CKPT_ECORRUPT, "is empty, so not a ckpt container");
    if (!ckpt__header_has_magic(copies[0]) && !ckpt__header_has_magic(copies[1]))
        return refuse_other_format(start);
    *equal = ckpt__slice_compare(copies[0], copies[1]) == 0;
    bool found = false;
    for (int i = 0; i < (*equal ? 1 : 2); i++) {
        ckpt_header copy;
        ckpt_status status = ckpt__header_decode(copies[i], &copy);
        if (status == CKPT_EVERSION) return status;
        if (status != CKPT_OK || (found && copy.generation <= header->generation)) continue;
        *header = copy;
        found = true;
    }
    if (found) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "both headers are damaged (%s); try `ckpt-edit salvage`",
                     ckpt_last_error());
}
