#include "plan.h"

ckpt_stripe_plan ckpt__plan_stripes(uint64_t begin, uint64_t end, uint64_t total, uint64_t stripe) {
    uint64_t rest = ckpt__min(end, ckpt__max(begin, ckpt__round_down(total, stripe)));
    uint64_t body = ckpt__min(rest, ckpt__round_up(begin, stripe));
    uint64_t tail = ckpt__max(body, ckpt__round_down(rest, stripe));
    return (ckpt_stripe_plan){body - begin, tail - body, rest - tail, end - rest};
}

int ckpt__plan_aggregator(int rank, int ranks, uint64_t aggregators) {
    if (aggregators == 0 || aggregators >= (uint64_t)ranks) return rank;
    int count = (int)aggregators, which = (int)((int64_t)rank * count / ranks);
    return ckpt__plan_first_writer(which, count, ranks);
}

int ckpt__plan_first_writer(int reader, int readers, int writers) {
    return (int)(((int64_t)reader * writers + readers - 1) / readers);
}
