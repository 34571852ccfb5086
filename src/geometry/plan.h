/* Who writes and reads what: pure functions of numbers. */
#ifndef CKPT_PLAN_H
#define CKPT_PLAN_H

#include "util/bytes.h"

/* One rank's bytes in a stream that is cut into stripes, in four consecutive parts. A whole stripe
 * is written by the rank that has its first byte. */
typedef struct {
    uint64_t head; /* finishes or continues a stripe that a lower rank writes */
    uint64_t body; /* whole stripes */
    uint64_t tail; /* begins a stripe that higher ranks finish */
    uint64_t rest; /* lies after the last whole stripe, and waits on rank 0 for more */
} ckpt_stripe_plan;

/* For the bytes from `begin` up to `end` in a stream of `total`. */
ckpt_stripe_plan ckpt__plan_stripes(uint64_t begin, uint64_t end, uint64_t total, uint64_t stripe);
/* The rank that writes for `rank`, if only `aggregators` ranks may; 0 means that all may. */
int ckpt__plan_aggregator(int rank, int ranks, uint64_t aggregators);
/* The lowest writer whose files go to `reader` or a higher one. */
int ckpt__plan_first_writer(int reader, int readers, int writers);

#endif
