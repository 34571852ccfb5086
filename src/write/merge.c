#include "merge.h"

#include <inttypes.h>

#define PRIME ((UINT64_C(1) << 61) - 1)
#define NAMED(slice) (int)(slice).size, (const char *)(slice).data

__extension__ typedef unsigned __int128 wide;

static uint64_t hash_coordinate(int dimension, uint64_t coordinate) {
    uint64_t both[] = {(uint64_t)dimension, coordinate};
    return ckpt__checksum(both, sizeof both) % PRIME;
}

/* Multiplied out, the product has one signed term for each corner. */
uint64_t ckpt__corner_sum(const ckpt_bounds *box) {
    uint64_t sum = 1;
    for (int d = 0; d < box->ndims; d++) {
        uint64_t side = PRIME + hash_coordinate(d, box->high[d]) - hash_coordinate(d, box->low[d]);
        sum = (uint64_t)((wide)sum * side % PRIME);
    }
    return sum;
}

uint64_t ckpt__corner_add(uint64_t sum, uint64_t other) {
    return (sum + other) % PRIME;
}

static ckpt_bounds whole_of(const ckpt_entry *array) {
    ckpt_bounds whole = {.ndims = array->ndims};
    memcpy(whole.high, array->shape, sizeof whole.high);
    return whole;
}

bool ckpt__blocks_tile(const ckpt_entry *array, uint64_t corners) {
    ckpt_bounds whole = whole_of(array);
    return !ckpt__is_vast(array) &&
           array->size / ckpt_type_size(array->type) == ckpt__bounds_volume(&whole) &&
           corners == ckpt__corner_sum(&whole);
}

void ckpt__attach_info(ckpt_record_builder *builder, const ckpt_put_info *info) {
    ckpt__put_varint(&builder->bounds, (uint64_t)info->rank);
    ckpt__put_varint(&builder->bounds, info->flags << 1 | info->stored);
    ckpt__put_varint(&builder->bounds, info->corners);
    ckpt__put_varint(&builder->bounds, info->digest.low);
    ckpt__put_varint(&builder->bounds, info->digest.high);
}

static ckpt_put_info info_of(const ckpt_record *record, int rank_if_none) {
    if (record->bounds.size == 0) return (ckpt_put_info){.rank = rank_if_none};
    ckpt_cursor in = ckpt__cursor(record->bounds);
    ckpt_put_info info = {.rank = (int)ckpt__take_varint(&in)};
    uint64_t flags = ckpt__take_varint(&in);
    info.flags = (unsigned)(flags >> 1);
    info.stored = flags & 1;
    info.corners = ckpt__take_varint(&in);
    info.digest.low = ckpt__take_varint(&in);
    info.digest.high = ckpt__take_varint(&in);
    return info;
}

typedef struct {
    const ckpt_record *record;
    ckpt_entry_record data;
    ckpt_put_info info;
} term; /* one of two entry records that are being combined, decoded */

static ckpt_status decode(const ckpt_merger *merger, const ckpt_record *record, term *p) {
    p->record = record;
    CKPT_TRY(ckpt__entry_decode(record, merger->step, &p->data));
    p->info = info_of(record, p->data.entry.writer);
    return CKPT_OK;
}

static ckpt_shape_text shape_of(const ckpt_entry *array) {
    return ckpt__describe_shape(array->type, array->ndims, array->shape);
}

static bool has_digest(const term *p) {
    return p->info.digest.low != 0 || p->info.digest.high != 0;
}

static ckpt_status check_same_bytes(const term *a, const term *b) {
    if (memcmp(&a->info.digest, &b->info.digest, sizeof a->info.digest) == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EMISMATCH,
                     "rank %d and rank %d put different bytes as shared %s \"%.*s\"", a->info.rank,
                     b->info.rank, a->data.entry.is_array ? "array" : "file", NAMED(a->data.name));
}

/* Of a shared array's puts, only the one that is stored has a block. */
static ckpt_status combine_arrays(ckpt_merger *merger, term *a, const term *b, ckpt_buffer *out) {
    ckpt_entry *sum = &a->data.entry;
    const ckpt_entry *other = &b->data.entry;
    if (a->info.flags != b->info.flags)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "rank %d and rank %d put array \"%.*s\" with different flags; all of its "
                         "puts must agree on CKPT_JOINED, CKPT_UNTILED and CKPT_SHARED",
                         a->info.rank, b->info.rank, NAMED(a->data.name));
    if (sum->type != other->type || sum->ndims != other->ndims ||
        memcmp(sum->shape, other->shape, sizeof sum->shape) != 0)
        return CKPT_FAIL(
            CKPT_EMISMATCH,
            "rank %d put array \"%.*s\" as %s, but rank %d as %s; all of its puts must "
            "agree on type and shape",
            a->info.rank, NAMED(a->data.name), shape_of(sum).text, b->info.rank,
            shape_of(other).text);
    if (has_digest(b) && !has_digest(a)) {
        a->info.digest = b->info.digest;
        a->info.rank = b->info.rank;
    }
    if (has_digest(b)) CKPT_TRY(check_same_bytes(a, b));
    sum->size += other->size;
    a->data.blocks += b->data.blocks;
    a->info.corners = ckpt__corner_add(a->info.corners, b->info.corners);
    ckpt__entry_encode(&merger->builder, &a->data, merger->step->chunk_bytes);
    ckpt__attach_info(&merger->builder, &a->info);
    ckpt__builder_finish(&merger->builder, out);
    return CKPT_OK;
}

static ckpt_status name_taken(ckpt_slice name, int a, int b) {
    if (a == b)
        return CKPT_FAIL(CKPT_EEXIST, "rank %d put \"%.*s\" twice; names must be unique in a step",
                         a, NAMED(name));
    return CKPT_FAIL(
        CKPT_EEXIST,
        "rank %d and rank %d both put \"%.*s\"; names must be unique in a step, unless "
        "every put is of a CKPT_SHARED file",
        a, b, NAMED(name));
}

static ckpt_status combine_entries(ckpt_merger *merger, const ckpt_record *one,
                                   const ckpt_record *other, ckpt_buffer *out) {
    term both[2];
    CKPT_TRY(decode(merger, one, &both[0]));
    CKPT_TRY(decode(merger, other, &both[1]));
    bool swap = both[1].info.rank < both[0].info.rank;
    term *a = &both[swap], *b = &both[!swap];
    if (a->data.entry.is_array && b->data.entry.is_array) return combine_arrays(merger, a, b, out);
    if (a->data.entry.is_array || b->data.entry.is_array || !a->data.entry.shared ||
        !b->data.entry.shared)
        return name_taken(a->data.name, a->info.rank, b->info.rank);
    CKPT_TRY(check_same_bytes(a, b));
    ckpt__put_record(out, b->info.stored ? b->record : a->record);
    return CKPT_OK;
}

static ckpt_status combine_attrs(const ckpt_record *a, const ckpt_record *b, ckpt_buffer *out) {
    ckpt__put_record(out, a);
    if (ckpt__slice_compare(a->value, b->value) == 0) return CKPT_OK;
    ckpt_attr_record attr;
    CKPT_TRY(ckpt__attr_decode(a, &attr));
    ckpt_slice owner = attr.owner.size > 0 ? attr.owner : ckpt__slice_of_text("the step");
    return CKPT_FAIL(CKPT_EMISMATCH,
                     "rank %d and rank %d put different values as attribute \"%.*s\" of %.*s",
                     info_of(a, 0).rank, info_of(b, 0).rank, NAMED(attr.key), NAMED(owner));
}

ckpt_status ckpt__merge_records(void *context, const ckpt_record *a, const ckpt_record *b,
                                ckpt_buffer *out) {
    ckpt_merger *merger = context;
    ckpt_entry_record file;
    switch (a->key.data[0]) {
    case CKPT_KEY_ENTRY: return combine_entries(merger, a, b, out);
    case CKPT_KEY_ATTR: return combine_attrs(a, b, out);
    case CKPT_KEY_WRITER_FILE:
        CKPT_TRY(ckpt__writer_file_decode(a, merger->step, &file));
        return name_taken(file.name, file.entry.writer, file.entry.writer);
    default: return CKPT_FAIL(CKPT_EARG, "two ranks put blocks of one array for the same writer");
    }
}

static ckpt_status check_tiling(term *p) {
    ckpt_entry *array = &p->data.entry;
    ckpt_bounds whole = whole_of(array);
    uint64_t needed = ckpt__bounds_volume(&whole),
             given = array->size / ckpt_type_size(array->type);
    array->untiled = !ckpt__blocks_tile(array, p->info.corners);
    if (!array->untiled || p->info.flags & CKPT_UNTILED) return CKPT_OK;
    const char *fault = given < needed   ? "leave a hole"
                        : given > needed ? "overlap"
                                         : "overlap and leave a hole";
    const char *suspect =
        array->ndims == 0
            ? "ndims, which is 0 for a scalar that one rank puts, or that all put with CKPT_SHARED"
        : given == needed ? "start, which counts from the whole array's origin"
                          : "count, and that one rank alone puts each part, unless all put the "
                            "whole with CKPT_SHARED";
    return CKPT_FAIL(CKPT_ETILING,
                     "the blocks of array \"%.*s\" %s: %" PRIu64 " of them hold %" PRIu64
                     " elements, and %s has %" PRIu64
                     "; check each box's %s (or pass CKPT_UNTILED, if this is meant)",
                     NAMED(p->data.name), fault, p->data.blocks, given, shape_of(array).text,
                     needed, suspect);
}

static ckpt_status finish_entry(ckpt_merger *merger, const ckpt_record *record, ckpt_buffer *out) {
    term p;
    CKPT_TRY(decode(merger, record, &p));
    merger->entries++;
    merger->bytes += p.data.entry.size;
    if (!p.data.entry.is_array) {
        ckpt__put_record(out, &(ckpt_record){.key = record->key, .value = record->value});
        return CKPT_OK;
    }
    CKPT_TRY(check_tiling(&p));
    merger->vast += ckpt__is_vast(&p.data.entry);
    ckpt__entry_encode(&merger->builder, &p.data, merger->step->chunk_bytes);
    ckpt__builder_finish(&merger->builder, out);
    return CKPT_OK;
}

ckpt_status ckpt__finish_record(ckpt_merger *merger, ckpt_cursor *in, ckpt_buffer *out) {
    ckpt_record record;
    ckpt_slice whole = ckpt__take_record(in, &record);
    if (record.key.data[0] == CKPT_KEY_ENTRY) return finish_entry(merger, &record, out);
    if (record.key.data[0] == CKPT_KEY_ATTR)
        ckpt__put_record(out, &(ckpt_record){.key = record.key, .value = record.value});
    else
        ckpt__buffer_add(out, whole.data, whole.size);
    return CKPT_OK;
}
