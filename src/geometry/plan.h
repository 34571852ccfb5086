/* Who writes and reads what: pure functions of numbers. */
#ifndef CKPT_PLAN_H
#define CKPT_PLAN_H

#include "util/bytes.h"

/* One rank's bytes in a stream that is cut into stripes, in three consecutive parts. The body goes
 * straight to storage. Heads and tails go up a binomial tree of the ranks, and a stripe goes to
 * storage from the rank at which it becomes whole. */
typedef struct {
    uint64_t head; /* finishes or continues a stripe that a lower rank begins */
    uint64_t body; /* whole stripes */
    uint64_t tail; /* begins a stripe that higher ranks finish */
} ckpt_stripe_plan;

/* For the bytes from `begin` up to `end`. */
ckpt_stripe_plan ckpt__plan_stripes(uint64_t begin, uint64_t end, uint64_t stripe);
/* The child of `rank` in that tree that follows `child`, starting from `rank` itself; or -1. Each
 * child's subtree has the ranks that follow those of the child before. */
int ckpt__plan_next_child(int rank, int child, int ranks);

static inline int ckpt__plan_parent(int rank) {
    return rank & (rank - 1);
}

/* The ranks that write for all others. */
typedef struct {
    int count;        /* 0: every rank writes for itself */
    int own;          /* which of them is nearest to this rank */
    const int *ranks; /* ascending; NULL if they are spread evenly */
    /* Unless 0, the file is dealt out to this many storage targets, `target_bytes` at a time. */
    uint64_t targets, target_bytes;
} ckpt_aggregators;

/* The rank that writes what `rank` has for `offset` in the file. No aggregator gets more storage
 * targets than its share, since each that it writes to costs a lock that others want. */
int ckpt__plan_aggregator(const ckpt_aggregators *a, int rank, int ranks, uint64_t offset);
/* The lowest writer whose files go to `reader` or a higher one. */
int ckpt__plan_first_writer(int reader, int readers, int writers);

#endif
