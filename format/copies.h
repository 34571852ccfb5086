/* The copies of a step's lanes on the nodes, and the parity between them (LOC-2 to LOC-4). Pure. */
#ifndef CKPT_FORMAT_COPIES_H
#define CKPT_FORMAT_COPIES_H

#include "erasure.h"

enum { CKPT_MOST_LANES = 1 << 17, CKPT_MOST_SET_SIZE = 128 };

/* A lane has two *bundles* of bytes: its data, and its share of its set's parity. Bundle `2 * lane`
 * is the first, and the next one the second. */
static inline size_t ckpt__bundle_of(size_t lane, bool is_parity) {
    return 2 * lane + is_parity;
}

/* Zeroed is a step that has no copies. */
typedef struct {
    uint64_t layout; /* a fingerprint of which writers shared a node */
    uint64_t set_size, most_data, most_parity;
    ckpt_buffer sums;    /* uint64_t, for each bundle */
    ckpt_buffer extents; /* ckpt_extent, by address */
} ckpt_copies;

void ckpt__copies_free(ckpt_copies *copies);

static inline size_t ckpt__lane_count(const ckpt_copies *copies) {
    return CKPT_COUNT(uint64_t, copies->sums) / 2;
}

/* What these bytes of a bundle's file add to its sum. They start at a sector, and end at one or
 * with the file. Sums can be made in any order, and by several ranks. */
uint64_t ckpt__sum_sectors(uint32_t part, uint64_t offset, ckpt_slice bytes);

/* Lanes that protect each other. A set of `count` lanes has as many groups. */
typedef struct {
    size_t first, count;
    ckpt_code code;
} ckpt_set;

ckpt_set ckpt__set_of(const ckpt_copies *copies, size_t lane);

/* A member of a group: a range of a bundle. */
typedef struct {
    size_t bundle;
    uint64_t offset, length;
} ckpt_segment;

/* `lengths` are those of all data bundles, by lane. */
ckpt_segment ckpt__member_of(ckpt_set set, const uint64_t *lengths, size_t group, int member);
uint64_t ckpt__parity_length(ckpt_set set, const uint64_t *lengths, size_t lane);

#endif
