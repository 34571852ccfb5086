#include "nearby.h"

#include "src/tier/recover.h"
#include "src/tier/tier.h"

static ckpt_status use_holdings(const ckpt_holdings *h, ckpt_contents *step) {
    const ckpt_container *c = h->container;
    const ckpt_buffer *all = &step->record.copies.extents;
    ckpt_sources *sources = &step->sources;
    int *holders = ckpt__arena_alloc(&step->arena, h->lanes * sizeof *holders);
    if (!holders) return CKPT_NO_MEMORY();
    step->is_scattered = false;
    for (size_t lane = 0; lane < h->lanes; lane++) {
        size_t bundle = ckpt__bundle_of(lane, false);
        holders[lane] = h->holders[bundle] == 0 ? CKPT_NO_HOLDER : (int)h->holders[bundle] - 1;
        step->is_scattered |= h->holders[bundle] > 0 && h->holders[bundle] != lane + 1;
    }
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *all); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, *all)[i];
        if (holders[extent->file.lane] == c->nodes.index)
            ckpt__buffer_add(&step->held, extent, sizeof *extent);
    }
    sources->record = &step->record;
    sources->holders = holders;
    sources->nodes = &c->nodes;
    step->store.copies = &step->held;
    step->store.copies_root = h->shelf->root.text;
    return ckpt__buffer_status(&step->held);
}

static ckpt_agreed find_holders(ckpt_container *c, ckpt_contents *step, ckpt_holdings *h) {
    bool is_local = step->row.step.flags & CKPT_LOCAL;
    /* Without local_dir no node has anything, but a drain may have ended unnoticed. */
    const ckpt_shelf *shelf = c->tier ? &c->tier->shelf : NULL;
    ckpt_status status = ckpt__holdings_init(h, c, shelf, step->volume, &step->record);
    CKPT_TRY_ALL(is_local ? ckpt__recover(h, status) : ckpt__holdings_find(h, status, false));
    if (!shelf) return CKPT_ALL_OK;
    status = use_holdings(h, step);
    step->sources.group = &c->group;
    step->is_scrubbed = is_local;
    step->is_scattered |= ckpt__layout_of(c) != step->record.copies.layout && c->nodes.count > 1;
    return ckpt__agree(&c->group, status);
}

/* A writer may have removed the step since this handle read the catalog (RDR-1). */
static ckpt_agreed explain_loss(ckpt_container *c, ckpt_contents *step) {
    if (!c->tier) (void)ckpt__only_on_nodes(CKPT_ECORRUPT);
    if (c->mode != CKPT_READ) return CKPT_SAME_ON_ALL(CKPT_ECORRUPT);
    ckpt_failure loss = {0};
    ckpt__remember(&loss, CKPT_ECORRUPT);
    bool is_stale = ckpt__is_leader(c) && ckpt__contents_diagnose(step) == CKPT_ESTALE;
    CKPT_TRY_ALL(ckpt__agree(&c->group, is_stale ? CKPT_ESTALE : CKPT_OK));
    return CKPT_SAME_ON_ALL(ckpt__recall(&loss));
}

ckpt_agreed ckpt__find_copies(ckpt_container *c, ckpt_contents *step) {
    bool is_local = step->row.step.flags & CKPT_LOCAL;
    if (step->record.copies.extents.size == 0 || !(c->tier || is_local)) return CKPT_ALL_OK;
    ckpt_holdings h = {0};
    ckpt_agreed all = find_holders(c, step, &h);
    ckpt__holdings_free(&h);
    return all.status == CKPT_ECORRUPT && is_local ? explain_loss(c, step) : all;
}

ckpt_status ckpt__find_own_copies(ckpt_container *c, ckpt_contents *step) {
    if (!c->tier || !(step->row.step.flags & CKPT_LOCAL) || step->record.copies.extents.size == 0)
        return CKPT_OK;
    ckpt_holdings h = {0};
    ckpt_status status = ckpt__holdings_init(&h, c, &c->tier->shelf, step->volume, &step->record);
    if (status == CKPT_OK) status = ckpt__holdings_find_here(&h);
    if (status == CKPT_OK) status = use_holdings(&h, step);
    ckpt__holdings_free(&h);
    return status;
}
