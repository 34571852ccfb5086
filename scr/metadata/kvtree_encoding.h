/* The two halves of parsing a KVTree, so that a file is read straight into the tree's memory. */
#ifndef CKPT_SCR_KVTREE_ENCODING_H
#define CKPT_SCR_KVTREE_ENCODING_H

#include "kvtree.h"

enum { CKPT_KVTREE_HEADER_BYTES = 20 };

/* Checks a header, or as much of one as `available` bytes hold, and gives the tree's length. */
ckpt_status ckpt__kvtree_length(const uint8_t *header, uint64_t available, size_t *length);
/* Parses bytes whose header has passed that check. The keys point into them. */
ckpt_status ckpt__kvtree_decode(ckpt_kvtree *tree, const uint8_t *bytes, size_t length);

#endif
