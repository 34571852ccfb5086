/* Giving a step its parity. A commit takes three steps, and the last may come much later:
 *
 * 1. ckpt__parity_reserve() lays the groups out and takes their space, before the record is
 * written.
 * 2. ckpt__parity_announce() tells all ranks of the layout.
 * 3. Once the step's bytes are in their files, ckpt__parity_fill() (store/parity.h) computes every
 *    column. ckpt__parity_finish() shares that out among the ranks. */
#ifndef CKPT_PROTECT_H
#define CKPT_PROTECT_H

#include "stream.h"

/* Rank 0. `record` has all its other extents, and `s` has been settled. Sets the record's parity,
 * and adds the extents of that and of the record's twin. Does nothing if `s` has no code. */
ckpt_status ckpt__parity_reserve(ckpt_stream *s, ckpt_step_record *record);
/* Gives every rank the extents and parity of rank 0's record. */
ckpt_agreed ckpt__parity_announce(ckpt_group *g, ckpt_status status, ckpt_step_record *record);
/* Each rank has drained its writes, and shown those to other files than the container. Computes
 * the columns that the stream's encoder has not. The caller syncs. */
ckpt_agreed ckpt__parity_finish(ckpt_stream *s, ckpt_status status, const ckpt_step_record *record);

#endif
