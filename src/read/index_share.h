/* Sharing a step's index, so that the ranks do not all read the same pages from shared storage.
 * Gets are local, so the pages must be on hand before anyone knows which are needed. A small index
 * is shared whole. Of a large one, rank 0 rehearses the lookups that every rank is likely to make,
 * and each node's leader those of its own ranks. A rank reads any other page by itself.
 * Invariant: a page that cannot be read is only left out, since damage is local. */
#ifndef CKPT_INDEX_SHARE_H
#define CKPT_INDEX_SHARE_H

#include "reader.h"

/* Of pages that rank 0 shares with all, and again of those that a leader shares with its node. */
enum { CKPT_SHARED_INDEX_BYTES = 4 << 20 };

/* For a reader whose index has not been used yet. */
ckpt_agreed ckpt__share_index(ckpt_reader *r);

#endif
