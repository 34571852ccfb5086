#include "plan.h"

#include "util/checksum.h"

enum { NEIGHBOURHOOD = 4 << 20, SHORTEST_TURN = 1 << 20, TURNS = 4 };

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

/* Nearby chunks share a rank, to save messages, but no more of them than an average rank wants. */
int ckpt__plan_rendezvous(uint64_t address, uint64_t mean_bytes, int ranks) {
    uint64_t neighbourhood = address / ckpt__min(1 + mean_bytes, NEIGHBOURHOOD);
    return (int)(ckpt__checksum(&neighbourhood, sizeof neighbourhood) % (uint64_t)ranks);
}

/* Round robin: the ranks' turns are long, for read-ahead, but each has several, for balance. */
size_t ckpt__plan_reader(uint64_t address, uint64_t mean_bytes, size_t count) {
    return address / ckpt__max(mean_bytes / count / TURNS, SHORTEST_TURN) % count;
}
