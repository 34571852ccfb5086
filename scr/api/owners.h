/* Finds the one owner of each file that ranks have routed.
 * Bids for a name travel to the rank that its hash picks, in log2(ranks) hops, and merge wherever
 * they meet. So no rank gathers the names, nor hears from every rank when all share one file. */
#ifndef CKPT_SCR_OWNERS_H
#define CKPT_SCR_OWNERS_H

#include "util/checksum.h"
#include "world.h"

enum {
    CKPT_SCR_IMPLIED = 1, /* found in a routed directory: yields to a bid for the file itself */
    CKPT_SCR_SHARED = 2,  /* several ranks bid for it */
    CKPT_SCR_SPLIT = 4    /* not all of them see the same staging directory */
};

typedef struct {
    ckpt_hash name;
    uint64_t index; /* the bidder's own */
    int rank;
    int place; /* tells staging directories apart */
    unsigned flags;
    int bound_for; /* used on the way */
} ckpt_scr_bid;

/* Collective. Replaces this rank's bids by those that won, in no order. The lowest rank wins,
 * and then the lowest index. */
void ckpt__scr_elect_owners(const ckpt_scr_world *world, ckpt_buffer *bids);

#endif
