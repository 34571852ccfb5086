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
    return array->size / ckpt_type_size(array->type) == ckpt__bounds_volume(&whole) &&
           corners == ckpt__corner_sum(&whole);
}

void ckpt__attach_origin(ckpt_record_builder *builder, const ckpt_put_origin *claim) {
    ckpt__put_varint(&builder->bounds, (uint64_t)claim->rank);
    ckpt__put_varint(&builder->bounds, claim->flags << 1 | claim->stored);
    ckpt__put_varint(&builder->bounds, claim->corners);
    ckpt__put_varint(&builder->bounds, claim->digest.low);
    ckpt__put_varint(&builder->bounds, claim->digest.high);
}

static ckpt_put_origin claim_of(const ckpt_record *record, int rank_if_none) {
    if (record->bounds.size == 0) return (ckpt_put_origin){.rank = rank_if_none};
    ckpt_cursor in = ckpt__cursor(record->bounds);
    ckpt_put_origin claim = {.rank = (int)ckpt__take_varint(&in)};
    uint64_t flags = ckpt__take_varint(&in);
    claim.flags = (unsigned)(flags >> 1);
    claim.stored = flags & 1;
    claim.corners = ckpt__take_varint(&in);
    claim.digest.low = ckpt__take_varint(&in);
    claim.digest.high = ckpt__take_varint(&in);
    return claim;
}

typedef struct {
    const ckpt_record *record;
    ckpt_entry_record said;
    ckpt_put_origin claim;
} party;

static ckpt_status hear(const ckpt_merger *merger, const ckpt_record *record, party *p) {
    p->record = record;
    CKPT_TRY(ckpt__entry_decode(record, merger->step, &p->said));
    p->claim = claim_of(record, p->said.entry.writer);
    return CKPT_OK;
}

static ckpt_shape_text shape_of(const ckpt_entry *array) {
    return ckpt__describe_shape(array->type, array->ndims, array->shape);
}

static ckpt_status combine_arrays(ckpt_merger *merger, party *a, const party *b, ckpt_buffer *out) {
    ckpt_entry *sum = &a->said.entry;
    const ckpt_entry *other = &b->said.entry;
    if (a->claim.flags != b->claim.flags)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "rank %d and rank %d put array \"%.*s\" with different flags; all of its "
                         "puts must agree on CKPT_JOINED and CKPT_UNTILED",
                         a->claim.rank, b->claim.rank, NAMED(a->said.name));
    if (sum->type != other->type || sum->ndims != other->ndims ||
        memcmp(sum->shape, other->shape, sizeof sum->shape) != 0)
        return CKPT_FAIL(
            CKPT_EMISMATCH,
            "rank %d put array \"%.*s\" as %s, but rank %d as %s; all of its puts must "
            "agree on type and shape",
            a->claim.rank, NAMED(a->said.name), shape_of(sum).text, b->claim.rank,
            shape_of(other).text);
    sum->size += other->size;
    a->said.blocks += b->said.blocks;
    a->claim.corners = ckpt__corner_add(a->claim.corners, b->claim.corners);
    ckpt__entry_encode(&merger->builder, &a->said, merger->step->chunk_bytes);
    ckpt__attach_origin(&merger->builder, &a->claim);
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
    party both[2];
    CKPT_TRY(hear(merger, one, &both[0]));
    CKPT_TRY(hear(merger, other, &both[1]));
    bool swap = both[1].claim.rank < both[0].claim.rank;
    party *a = &both[swap], *b = &both[!swap];
    if (a->said.entry.is_array && b->said.entry.is_array) return combine_arrays(merger, a, b, out);
    if (!a->said.entry.shared || !b->said.entry.shared)
        return name_taken(a->said.name, a->claim.rank, b->claim.rank);
    if (memcmp(&a->claim.digest, &b->claim.digest, sizeof a->claim.digest) != 0)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "rank %d and rank %d put different bytes as shared file \"%.*s\"",
                         a->claim.rank, b->claim.rank, NAMED(a->said.name));
    ckpt__put_record(out, b->claim.stored ? b->record : a->record);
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
                     claim_of(a, 0).rank, claim_of(b, 0).rank, NAMED(attr.key), NAMED(owner));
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

static ckpt_status check_tiling(party *p) {
    ckpt_entry *array = &p->said.entry;
    ckpt_bounds whole = whole_of(array);
    uint64_t needed = ckpt__bounds_volume(&whole),
             given = array->size / ckpt_type_size(array->type);
    array->untiled = !ckpt__blocks_tile(array, p->claim.corners);
    if (!array->untiled || p->claim.flags & CKPT_UNTILED) return CKPT_OK;
    const char *fault = given < needed   ? "leave a hole"
                        : given > needed ? "overlap"
                                         : "overlap and leave a hole";
    const char *suspect = array->ndims == 0 ? "ndims, which is 0 for a scalar that one rank puts"
                          : given == needed ? "start, which counts from the whole array's origin"
                                            : "count, and that one rank alone puts each part";
    return CKPT_FAIL(CKPT_ETILING,
                     "the blocks of array \"%.*s\" %s: %" PRIu64 " of them hold %" PRIu64
                     " elements, and %s has %" PRIu64
                     "; check each box's %s (or pass CKPT_UNTILED, if this is meant)",
                     NAMED(p->said.name), fault, p->said.blocks, given, shape_of(array).text,
                     needed, suspect);
}

static ckpt_status settle_entry(ckpt_merger *merger, const ckpt_record *record, ckpt_buffer *out) {
    party p;
    CKPT_TRY(hear(merger, record, &p));
    merger->entries++;
    merger->bytes += p.said.entry.size;
    if (!p.said.entry.is_array) {
        ckpt__put_record(out, &(ckpt_record){.key = record->key, .value = record->value});
        return CKPT_OK;
    }
    CKPT_TRY(check_tiling(&p));
    ckpt__entry_encode(&merger->builder, &p.said, merger->step->chunk_bytes);
    ckpt__builder_finish(&merger->builder, out);
    return CKPT_OK;
}

ckpt_status ckpt__finish_record(ckpt_merger *merger, ckpt_cursor *in, ckpt_buffer *out) {
    ckpt_record record;
    ckpt_slice whole = ckpt__take_record(in, &record);
    if (record.key.data[0] == CKPT_KEY_ENTRY) return settle_entry(merger, &record, out);
    if (record.key.data[0] == CKPT_KEY_ATTR)
        ckpt__put_record(out, &(ckpt_record){.key = record.key, .value = record.value});
    else
        ckpt__buffer_add(out, whole.data, whole.size);
    return CKPT_OK;
}
