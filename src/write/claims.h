/* What the ranks say about one name, reconciled into one index record or refused.
 * While a step is being built, an entry or attribute record carries its claim in the place of a
 * box, which those kinds do not have. Claims never reach storage. */
#ifndef CKPT_CLAIMS_H
#define CKPT_CLAIMS_H

#include "format/checksum.h"
#include "format/index.h"

typedef struct {
    int rank;
    unsigned flags;   /* of the put */
    bool stored;      /* a shared file: this rank's copy is the one in the container */
    uint64_t corners; /* an array: see ckpt__corner_sum() */
    ckpt_hash digest; /* a shared file's bytes */
} ckpt_claim;

/* An attribute, array or shared file needs one. */
void ckpt__claim_attach(ckpt_draft *draft, const ckpt_claim *claim);

/* A signed sum of hashes of the box's corners. Sums of boxes cancel wherever faces meet, so those
 * of an array's blocks add up to that of the whole if they tile it, and otherwise differ but for a
 * chance of about 2^-58. */
uint64_t ckpt__corner_sum(const ckpt_bounds *box);
uint64_t ckpt__corner_add(uint64_t sum, uint64_t other);
/* Whether blocks that hold the array's `size` in all, and have this sum, tile it. */
bool ckpt__blocks_tile(const ckpt_entry *array, uint64_t corners);

typedef struct {
    const ckpt_step_record *step; /* for its writer count and chunk size */
    ckpt_draft draft;
    uint64_t entries, bytes; /* of what has been settled */
} ckpt_arbiter;

/* A ckpt_combiner, whose context is a ckpt_arbiter. */
ckpt_status ckpt__claims_combine(void *context, const ckpt_record *a, const ckpt_record *b,
                                 ckpt_buffer *out);
/* Moves on one record whose claims have all been combined: checks tiling, and drops the claim. */
ckpt_status ckpt__claims_settle(ckpt_arbiter *arbiter, ckpt_cursor *in, ckpt_buffer *out);

#endif
