/* Getting a step that is only on the nodes back in one piece. */
#ifndef CKPT_RECOVER_H
#define CKPT_RECOVER_H

#include "holdings.h"

/* Collective. A fingerprint of which ranks share a node. */
uint64_t ckpt__layout_of(ckpt_container *c);

/* Scrubs the bundles, and makes the missing ones, data and parity, on the nodes that have the
 * fewest. If the job has the layout of the one that wrote the step, each lane goes to the node of
 * its writers. If too much is lost, a lane that a drain got into the container is left with no
 * holder. CKPT_ECORRUPT if some lane is nowhere. */
ckpt_agreed ckpt__recover(ckpt_holdings *h, ckpt_status status);

#endif
