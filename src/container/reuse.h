/* What an incremental step may inherit from its base: the last step that this handle wrote or
 * restarted from.
 * Invariant: a chunk is inherited only if this rank has written or verified it, and only from an
 * extent that is young and mostly in use. So rot is not passed on for ever, and dead bytes go. */
#ifndef CKPT_REUSE_H
#define CKPT_REUSE_H

#include "format/chunk.h"
#include "format/step.h"
#include "util/table.h"

/* Zeroed has no base. */
typedef struct {
    int64_t number;
    uint64_t serial;     /* 0: no base */
    ckpt_buffer extents; /* the base's, the same on all ranks */
    ckpt_table chunks;   /* hash of the raw bytes to ckpt_chunk */
} ckpt_reuse;

ckpt_status ckpt__reuse_note(ckpt_reuse *reuse, ckpt_hash raw, const ckpt_chunk *chunk);
/* Finds a chunk that may be inherited, and adds its bytes to `used`, which has a count for each of
 * the base's extents. */
bool ckpt__reuse_find(const ckpt_reuse *base, ckpt_hash raw, uint64_t *used, ckpt_chunk *chunk);
/* Appends the extents that a step inherits, given the sums of `used` over its ranks. */
void ckpt__reuse_inherit(const ckpt_reuse *base, const uint64_t *used, ckpt_buffer *extents);
/* Puts `next`, whose extents are set, in the place of `base`, and leaves `next` empty. */
void ckpt__reuse_advance(ckpt_reuse *base, ckpt_reuse *next, const ckpt_step *step);
void ckpt__reuse_free(ckpt_reuse *reuse);

#endif
