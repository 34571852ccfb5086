/* Holdings: which node has which bundle of a step. Every rank knows them all.
 * Invariant: a bundle of a step that is not drained counts as held only if it has its recorded sum,
 * so neither a rebuild nor a restart builds on damage. */
#ifndef CKPT_HOLDINGS_H
#define CKPT_HOLDINGS_H

#include "bundle.h"
#include "shelf.h"
#include "src/container/container.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_container *container;
    const ckpt_shelf *shelf;        /* NULL if the job has none */
    ckpt_volume *volume;            /* borrowed */
    const ckpt_step_record *record; /* borrowed */
    size_t lanes;
    uint64_t *lengths;   /* of the data bundles, by lane */
    uint64_t *holders;   /* by bundle: a node's index plus 1, or 0 if none has it */
    ckpt_buffer by_lane; /* the copies' extents, by lane, part and offset */
} ckpt_holdings;

/* Local. Starts with nothing held. Free `h` whatever the outcome. */
ckpt_status ckpt__holdings_init(ckpt_holdings *h, ckpt_container *c, const ckpt_shelf *shelf,
                                ckpt_volume *v, const ckpt_step_record *record);
/* Looks for the bundles on every node. With `scrub` it reads them, and leaves out the damaged
 * ones. */
ckpt_agreed ckpt__holdings_find(ckpt_holdings *h, ckpt_status status, bool scrub);
/* Local. Looks on this node alone, and reads nothing. */
ckpt_status ckpt__holdings_find_here(ckpt_holdings *h);
/* Local. Takes each lane's data to be on the node of its number, where this job has written it. */
void ckpt__holdings_assume(ckpt_holdings *h);
void ckpt__holdings_free(ckpt_holdings *h);

/* The rest are local. */

/* Names the step's directory, and a lane's files in it. */
ckpt_subfile ckpt__holdings_id(const ckpt_holdings *h, size_t lane);
/* Gives a lane's extents, and their number. */
const ckpt_extent *ckpt__lane_extents(const ckpt_holdings *h, size_t lane, size_t *count);
/* A bundle in the step's directory, for reading. Free it. */
ckpt_bundle ckpt__holdings_bundle(const ckpt_holdings *h, size_t bundle);
uint64_t ckpt__bundle_length(const ckpt_holdings *h, size_t bundle);

static inline bool ckpt__is_held_here(const ckpt_holdings *h, size_t bundle) {
    return h->holders[bundle] == (uint64_t)h->container->nodes.index + 1;
}

/* A bundle with no bytes is never lost. */
static inline bool ckpt__is_missing(const ckpt_holdings *h, size_t bundle) {
    return h->holders[bundle] == 0 && ckpt__bundle_length(h, bundle) > 0;
}

#endif
