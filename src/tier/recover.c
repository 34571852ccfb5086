#include "recover.h"

#include "drain.h"
#include "rebuild.h"
#include "util/checksum.h"

#include <stdlib.h>

uint64_t ckpt__layout_of(ckpt_container *c) {
    ckpt_buffer place = {(uint8_t[16]){0}, .capacity = 16};
    ckpt__put_le(&place, (uint64_t)c->group.rank, sizeof(uint64_t));
    ckpt__put_le(&place, (uint64_t)c->nodes.index, sizeof(uint64_t));
    uint64_t layout = ckpt__checksum(place.data, place.size);
    ckpt__reduce(&c->group, &layout, 1, CKPT_SUM);
    return layout;
}

/* By node: 1 more than the number of lanes that it has, or 0 if it cannot take any. */
typedef uint64_t node_load;

static uint64_t holder_of_lane(const ckpt_holdings *h, size_t lane) {
    uint64_t data = h->holders[ckpt__bundle_of(lane, false)];
    return data > 0 ? data : h->holders[ckpt__bundle_of(lane, true)];
}

/* Among equals, the node that has the lane's number, or else the next after it. */
static uint64_t least_loaded(node_load *loads, size_t nodes, size_t lane) {
    size_t best = lane % nodes;
    for (size_t i = 1; i < nodes; i++) {
        size_t node = (lane + i) % nodes;
        if (loads[node] > 0 && (loads[best] == 0 || loads[node] < loads[best])) best = node;
    }
    loads[best]++;
    return best + 1;
}

/* Tells whether any bundle is to be made. */
static bool choose_targets(const ckpt_holdings *h, bool in_order, node_load *loads,
                           uint64_t *targets) {
    size_t nodes = (size_t)h->container->nodes.count;
    bool any = false;
    for (size_t node = 0; node < nodes; node++)
        in_order &= loads[node] > 0;
    for (size_t lane = 0; lane < h->lanes; lane++)
        if (holder_of_lane(h, lane) > 0) loads[holder_of_lane(h, lane) - 1]++;
    for (size_t lane = 0; lane < h->lanes; lane++) {
        uint64_t home = in_order ? lane + 1 : holder_of_lane(h, lane);
        for (size_t bundle = 2 * lane; bundle < 2 * lane + 2; bundle++) {
            if (ckpt__bundle_length(h, bundle) == 0 || (home > 0 && h->holders[bundle] == home))
                continue;
            if (home == 0) home = least_loaded(loads, nodes, lane);
            targets[bundle] = home;
            any = true;
        }
    }
    return any;
}

static ckpt_status check_sums(const ckpt_holdings *h, const uint64_t *sums) {
    const ckpt_buffer *recorded = &h->record->copies.sums;
    if (memcmp(sums, recorded->data, recorded->size) == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EIO, "a node's files changed while others were rebuilt from them");
}

/* A reader leaves them, since they may be a running job's. */
static void remove_moved(const ckpt_holdings *h, const uint64_t *before) {
    const ckpt_container *c = h->container;
    for (size_t index = 0; index < 2 * h->lanes && c->nodes.leaders && c->mode != CKPT_READ;
         index++) {
        if (before[index] != (uint64_t)c->nodes.index + 1 || ckpt__is_held_here(h, index)) continue;
        ckpt_bundle bundle = ckpt__holdings_bundle(h, index);
        ckpt__bundle_remove(&bundle);
        ckpt__bundle_free(&bundle);
    }
}

static ckpt_agreed restore_bundles(ckpt_holdings *h, uint64_t *memory) {
    ckpt_container *c = h->container;
    size_t bundles = 2 * h->lanes;
    uint64_t *targets = memory, *sums = targets + bundles, *before = sums + bundles;
    node_load *loads = before + bundles;
    bool in_order =
        ckpt__layout_of(c) == h->record->copies.layout && h->lanes == (size_t)c->nodes.count;
    if (c->nodes.leaders)
        loads[c->nodes.index] = ckpt__shelf_make(h->shelf, ckpt__holdings_id(h, 0)) == CKPT_OK;
    ckpt__reduce(&c->group, loads, (size_t)c->nodes.count, CKPT_SUM);
    if (!choose_targets(h, in_order, loads, targets)) return CKPT_ALL_OK;
    memcpy(sums, h->record->copies.sums.data, bundles * sizeof *sums);
    memcpy(before, h->holders, bundles * sizeof *before);
    CKPT_TRY_ALL(ckpt__make_bundles(h, targets, sums));
    CKPT_TRY_ALL(CKPT_SAME_ON_ALL(check_sums(h, sums)));
    remove_moved(h, before);
    return CKPT_ALL_OK;
}

static bool lacks_data(const ckpt_holdings *h) {
    for (size_t lane = 0; lane < h->lanes; lane++)
        if (ckpt__is_missing(h, ckpt__bundle_of(lane, false))) return true;
    return false;
}

/* A job can die between the end of a drain and the commit that says so. The ranks take turns at the
 * missing lanes. */
static ckpt_status check_container(const ckpt_holdings *h) {
    const ckpt_group *g = &h->container->group;
    for (size_t lane = 0, missing = 0; lane < h->lanes; lane++)
        if (ckpt__is_missing(h, ckpt__bundle_of(lane, false)) &&
            missing++ % (size_t)g->size == (size_t)g->rank)
            CKPT_TRY(ckpt__check_drained(h, lane));
    return CKPT_OK;
}

ckpt_agreed ckpt__recover(ckpt_holdings *h, ckpt_status status) {
    ckpt_container *c = h->container;
    uint64_t *memory = calloc(6 * h->lanes + (size_t)c->nodes.count, sizeof *memory);
    ckpt_agreed all = ckpt__holdings_find(h, memory ? status : CKPT_NO_MEMORY(), true);
    bool found = all.status == CKPT_OK;
    if (found) all = CKPT_SAME_ON_ALL(ckpt__check_rebuildable(h));
    if (all.status == CKPT_OK && memory) all = restore_bundles(h, memory);
    free(memory);
    if (!found || all.status == CKPT_OK) return all;
    /* Without room for its parity, or for a move, the step can still be read. */
    if (!lacks_data(h)) return CKPT_ALL_OK;
    ckpt_failure loss = {0};
    ckpt__remember(&loss, all.status);
    all = ckpt__agree(&c->group, check_container(h));
    return all.status == CKPT_ECORRUPT ? CKPT_SAME_ON_ALL(ckpt__recall(&loss)) : all;
}
