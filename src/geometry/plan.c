#include "plan.h"

ckpt_stripe_plan ckpt__plan_stripes(uint64_t begin, uint64_t end, uint64_t stripe) {
    uint64_t body = ckpt__min(end, ckpt__round_up(begin, stripe));
    uint64_t tail = ckpt__max(body, ckpt__round_down(end, stripe));
    return (ckpt_stripe_plan){body - begin, tail - body, end - tail};
}

int ckpt__plan_next_child(int rank, int child, int ranks) {
    int64_t distance = child == rank ? 1 : 2 * (int64_t)(child - rank);
    return rank & distance || rank + distance >= ranks ? -1 : (int)(rank + distance);
}

int ckpt__plan_aggregator(const ckpt_aggregators *a, int rank, int ranks, uint64_t offset) {
    if (a->count == 0) return rank;
    uint64_t which = (uint64_t)a->own, count = (uint64_t)a->count;
    if (a->targets > 1) {
        /* Aggregators form teams of one for each target. A short last team borrows the rest. */
        uint64_t target = offset / a->target_bytes % a->targets;
        which = count <= a->targets ? target % count : ckpt__round_down(which, a->targets) + target;
        if (which >= count) which -= a->targets;
    }
    return a->ranks ? a->ranks[which] : ckpt__plan_first_writer((int)which, a->count, ranks);
}

int ckpt__plan_first_writer(int reader, int readers, int writers) {
    return (int)(((int64_t)reader * writers + readers - 1) / readers);
}
