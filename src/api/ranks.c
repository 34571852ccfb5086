/* The library's agreement, offered to clients. A client's set of ranks becomes a group that can
 * reduce and broadcast, which is all that an agreement needs. */
#include "ckpt_tools.h"
#include "src/container/container.h"

static bool reduce_in_group(void *group, uint64_t *values, size_t count, ckpt_reduction how) {
    ckpt__reduce(group, values, count, how);
    return !((ckpt_group *)group)->broken;
}

static bool broadcast_in_group(void *group, void *data, size_t size, int root) {
    ckpt__broadcast(group, data, size, root);
    return !((ckpt_group *)group)->broken;
}

ckpt_ranks ckpt_ranks_of(ckpt_container *c) {
    ckpt_group *g = &c->group;
    return (ckpt_ranks){g->rank, g->size, false, reduce_in_group, broadcast_in_group, g};
}

static void reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    const ckpt_ranks *ranks = g->link;
    g->broken = g->broken || !ranks->reduce(ranks->context, values, count, how);
}

static void broadcast(ckpt_group *g, void *data, size_t size, int root) {
    const ckpt_ranks *ranks = g->link;
    g->broken = g->broken || !ranks->broadcast(ranks->context, data, size, root);
}

static ckpt_group group_of(ckpt_ranks *r) {
    static const ckpt_group_ops ops = {.reduce = reduce, .broadcast = broadcast};
    return (ckpt_group){&ops, r->rank, r->size, .anonymous = r->anonymous, .link = r};
}

ckpt_status ckpt_agree(ckpt_ranks ranks, ckpt_status status) {
    return ckpt_broadcast(ranks, status, NULL, 0);
}

ckpt_status ckpt_agree_same(ckpt_ranks ranks, ckpt_status status, const void *data, size_t size,
                            const char *what) {
    ckpt_group g = group_of(&ranks);
    return ckpt__agree_same(&g, status, data, size, what).status;
}

ckpt_status ckpt_reduce(ckpt_ranks ranks, ckpt_status status, uint64_t *values, size_t count,
                        ckpt_reduction how) {
    ckpt_group g = group_of(&ranks);
    ckpt__reduce(&g, values, count, how);
    return ckpt__agree(&g, status).status;
}

ckpt_status ckpt_broadcast(ckpt_ranks ranks, ckpt_status status, void *data, size_t size) {
    ckpt_group g = group_of(&ranks);
    return ckpt__share(&g, status, data, size).status;
}
