/* Combines the records that several puts make for one name into one index record, or refuses them.
 * While a step is being built, an entry or attribute record carries a ckpt_put_info in its box
 * field, which those kinds do not use. The info never reaches storage. */
#ifndef CKPT_MERGE_H
#define CKPT_MERGE_H

#include "format/index.h"
#include "util/checksum.h"

typedef struct {
    int rank;
    unsigned flags;   /* of the put */
    bool stored;      /* a shared file: this rank's copy is the one in the container */
    uint64_t corners; /* an array: see ckpt__corner_sum() */
    ckpt_hash digest; /* a shared entry's bytes; 0 if the put has none */
} ckpt_put_info;

/* Adds the info to the record being built. An attribute, array or shared file needs it. */
void ckpt__attach_info(ckpt_record_builder *builder, const ckpt_put_info *info);

/* A signed sum of hashes of the box's corners. Sums of boxes cancel wherever faces meet, so those
 * of an array's blocks add up to that of the whole if they tile it, and otherwise differ but for a
 * chance of about 2^-58. */
uint64_t ckpt__corner_sum(const ckpt_bounds *box);
uint64_t ckpt__corner_add(uint64_t sum, uint64_t other);
/* Whether blocks that hold the array's `size` in all, and have this sum, tile it. */
bool ckpt__blocks_tile(const ckpt_entry *array, uint64_t corners);

typedef struct {
    const ckpt_step_record *step; /* for its writer count and chunk size */
    ckpt_record_builder builder;
    uint64_t entries, bytes, vast; /* totals of the finished records */
} ckpt_merger;

/* A ckpt_combiner, whose context is a ckpt_merger. */
ckpt_status ckpt__merge_records(void *context, const ckpt_record *a, const ckpt_record *b,
                                ckpt_buffer *out);
/* Moves one fully combined record from `in` to `out`: checks its tiling, and drops its info. */
ckpt_status ckpt__finish_record(ckpt_merger *merger, ckpt_cursor *in, ckpt_buffer *out);

#endif
