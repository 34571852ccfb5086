/* Shares the chunks that rank 0 is verifying between all ranks. The others say only whether their
 * whole share is sound. Rank 0 rereads any other share, so it reports what it would alone. */
#ifndef CKPT_VERIFY_SHARE_H
#define CKPT_VERIFY_SHARE_H

#include "src/read/fetch.h"

/* Rank 0. Has all ranks check a round of wants, which it sorts, and gives in `doubtful` those that
 * were not found sound. After a failure the other ranks have gone. */
ckpt_agreed ckpt__deal_round(ckpt_group *g, ckpt_loader *loader, ckpt_wants *round,
                             ckpt_buffer *doubtful);
/* Rank 0. Tells the others that there are no more rounds. */
void ckpt__end_rounds(ckpt_group *g);
/* The other ranks. Check their share of each round. */
void ckpt__help_with_rounds(ckpt_group *g, ckpt_contents *step, unsigned threads);

#endif
