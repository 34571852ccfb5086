/* The encoder: parity that is computed as a stream's bytes go by, since reading a large step back
 * would double its I/O. A large append becomes a band of small groups, and a rank encodes those
 * that pass through it whole. One that it only begins is left for it to read back at the commit. */
#ifndef CKPT_ENCODER_H
#define CKPT_ENCODER_H

#include "src/store/store.h"

/* Set `parity.code`, and zero the rest. */
typedef struct {
    ckpt_parity parity; /* the bands so far, each of one run */
    uint64_t cell;
    ckpt_buffer places; /* ckpt_range: where in the file the parity cells lie, in order */
    ckpt_buffer left;   /* ckpt_range: the columns that this rank has begun and not finished */
    /* Of the group that this rank is in. */
    uint64_t column, next; /* its first column, and the address that continues it; 0 if none does */
    uint8_t *sums[CKPT_MOST_PARITY_CELLS];
} ckpt_encoder;

/* The bytes of parity that an append of `length` bytes by `ranks` ranks needs, in whole stripes, or
 * 0 if it is too small for a band of its own. */
uint64_t ckpt__encoder_plan(ckpt_encoder *e, uint64_t length, int ranks, uint64_t stripe);
/* Makes a band of such an append, whose parity lies in `places`. */
ckpt_status ckpt__encoder_open(ckpt_encoder *e, ckpt_range addresses, const ckpt_buffer *places);
/* Takes bytes that this rank is writing, and writes the parity of each group that they finish. */
ckpt_status ckpt__encoder_add(ckpt_encoder *e, ckpt_store *s, uint64_t address, ckpt_slice bytes);
/* Gives up the group that this rank is in. A failure shows in `left`. */
void ckpt__encoder_leave(ckpt_encoder *e);
void ckpt__encoder_free(ckpt_encoder *e);

#endif
