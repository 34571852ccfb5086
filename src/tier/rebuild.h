/* Making bundles from other bundles, across nodes: the parity of a new step, the bundles of a lost
 * node, and bundles that are wanted on another node. Each member to be made is a weighted sum of
 * members that are held. Their nodes send its pieces to its *home*, or first to one of themselves,
 * which sums them. Invariant: a bundle gets its name only once it is whole and durable. */
#ifndef CKPT_REBUILD_H
#define CKPT_REBUILD_H

#include "holdings.h"

/* Local. CKPT_ECORRUPT, naming a set that has lost too much, unless every bundle can be made. */
ckpt_status ckpt__check_rebuildable(const ckpt_holdings *h);
/* Has each bundle made on the node that `targets` names as `holders` would, unless that is 0, and
 * updates the holders. Sets `sums` for those bundles. Only the nodes' leaders do any work. */
ckpt_agreed ckpt__make_bundles(ckpt_holdings *h, const uint64_t *targets, uint64_t *sums);

#endif
