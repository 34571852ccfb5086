/* The end of a step that has been written to the nodes: its parity there, and the places in the
 * container to which a drain will copy it. Those are taken now, so that the step's record never
 * changes, and a drain cannot run out of room that a later step has taken. */
#include "ckpt_tools.h"
#include "src/arguments/checks.h"
#include "src/tier/rebuild.h"
#include "src/tier/recover.h"
#include "src/tier/tier.h"
#include "writer.h"

#include <stdlib.h>

ckpt_status ckpt_step_options(ckpt_writer *w, const char *options) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_container *c = w->container;
    ckpt_options amended = c->setup.options;
    ckpt_status status = ckpt__options_amend(options, &amended);
    ckpt_scheme scheme = ckpt__scheme_of(&amended);
    status =
        ckpt__agree_same(&c->group, status, &scheme, sizeof scheme, "the step's options").status;
    if (status == CKPT_OK) w->scheme = scheme;
    return ckpt__in_step(c, w->record.step.number, ckpt__remember(&w->failure, status));
}

/* Collective, with a local status. Fills in all but the parity's sums. */
static ckpt_agreed describe_copies(ckpt_writer *w) {
    ckpt_container *c = w->container;
    ckpt_copies *copies = &w->record.copies;
    *copies = (ckpt_copies){ckpt__layout_of(c), w->scheme.set_size, w->scheme.most_data,
                            w->scheme.most_parity, .extents = w->lane.extents};
    w->lane.extents = (ckpt_buffer){0};
    ckpt__put_zeros(&copies->sums, 2 * (size_t)c->nodes.count * sizeof(uint64_t));
    CKPT_TRY_ALL(ckpt__agree(&c->group, ckpt__buffer_status(&copies->sums)));
    uint64_t *sums = CKPT_ITEMS(uint64_t, copies->sums);
    sums[ckpt__bundle_of(w->lane.id.lane, false)] = w->lane.stream.sum;
    ckpt__reduce(&c->group, sums, CKPT_COUNT(uint64_t, copies->sums), CKPT_SUM);
    return CKPT_ALL_OK;
}

/* Taking stripes is only advice, and no write follows here that would fail or lengthen the file. A
 * file that is shorter than its mark does not open (LOC-5). */
static ckpt_status cover(ckpt_file *container, ckpt_range last) {
    uint64_t size = 0;
    CKPT_TRY(ckpt__file_size(container, &size));
    if (size >= last.offset + last.length) return CKPT_OK;
    return ckpt__file_allocate(container, last.offset, last.length);
}

/* Rank 0. Each extent takes whole stripes, so that no two nodes drain into one. */
static ckpt_status place_in_container(ckpt_writer *w, ckpt_buffer *places) {
    const ckpt_buffer *copies = &w->record.copies.extents;
    uint64_t stripe = w->stream.terrain.geometry.stripe, total = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *copies); i++)
        total += ckpt__round_up(CKPT_ITEMS(ckpt_extent, *copies)[i].length, stripe);
    CKPT_TRY(ckpt__stream_allocate(&w->stream, total, places));
    ckpt_range *place = CKPT_ITEMS(ckpt_range, *places);
    CKPT_TRY(cover(&w->volume->file, place[CKPT_COUNT(ckpt_range, *places) - 1]));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *copies); i++) {
        const ckpt_extent *copy = &CKPT_ITEMS(ckpt_extent, *copies)[i];
        for (uint64_t done = 0, length = 0; done < copy->length; done += length) {
            length = ckpt__min(place->length, ckpt__round_up(copy->length - done, stripe));
            ckpt_extent home = {copy->address + done, place->offset, length,
                                .used = ckpt__min(length, copy->length - done)};
            ckpt__buffer_add(&w->lane.extents, &home, sizeof home);
            *place = (ckpt_range){place->offset + length, place->length - length};
            place += place->length == 0;
        }
    }
    return CKPT_OK;
}

/* Leaves the final places in the lane's extents, on all ranks. */
static ckpt_agreed find_places(ckpt_writer *w) {
    ckpt_container *c = w->container;
    const ckpt_buffer *copies = &w->record.copies.extents;
    ckpt_buffer places = {0};
    ckpt_status status = CKPT_OK;
    if (c->setup.options.subfiles > 0)
        ckpt__buffer_add(&w->lane.extents, copies->data, copies->size);
    else if (ckpt__is_leader(c))
        status = place_in_container(w, &places);
    ckpt__buffer_free(&places);
    return ckpt__share_buffer(&c->group, status, &w->lane.extents);
}

static ckpt_agreed make_parity(ckpt_holdings *h) {
    ckpt_container *c = h->container;
    if (ckpt__set_of(&h->record->copies, 0).code.parity == 0) return CKPT_ALL_OK;
    uint64_t *targets = calloc(2 * h->lanes, sizeof *targets);
    for (size_t lane = 0; targets && lane < h->lanes; lane++)
        targets[ckpt__bundle_of(lane, true)] = lane + 1;
    ckpt_agreed all = ckpt__agree(&c->group, targets ? CKPT_OK : CKPT_NO_MEMORY());
    if (all.status == CKPT_OK)
        all = ckpt__make_bundles(h, targets, CKPT_ITEMS(uint64_t, h->record->copies.sums));
    free(targets);
    return all;
}

/* The step is then an ordinary one, which was never on the nodes as far as its record says. */
static ckpt_agreed drain_now(ckpt_writer *w, ckpt_holdings *h) {
    ckpt_step_record placed = w->record;
    ckpt_drain_task drain;
    placed.extents = w->lane.extents;
    h->record = &placed;
    ckpt_status status = ckpt__agree(&w->container->group, ckpt__drain_init(&drain, h)).status;
    if (status == CKPT_OK && w->container->nodes.leaders) status = drain.task.run(&drain.task);
    ckpt__drain_free(&drain);
    h->record = &w->record;
    ckpt__copies_free(&w->record.copies);
    return ckpt__agree(&w->container->group, status);
}

static ckpt_agreed protect(ckpt_writer *w, ckpt_holdings *h) {
    ckpt_container *c = w->container;
    CKPT_TRY_ALL(
        ckpt__agree(&c->group, ckpt__holdings_init(h, c, &c->tier->shelf, w->volume, &w->record)));
    ckpt__holdings_assume(h);
    if (w->lane.is_full) return drain_now(w, h);
    ckpt_agreed all = make_parity(h);
    if (all.status == CKPT_OK) {
        w->record.step.flags |= CKPT_LOCAL;
        return all;
    }
    ckpt__tier_bypass(c, all);
    return drain_now(w, h);
}

ckpt_agreed ckpt__finish_local(ckpt_writer *w) {
    if (!w->lane.is_local || w->lane.extents.size == 0) return CKPT_ALL_OK;
    CKPT_TRY_ALL(describe_copies(w));
    CKPT_TRY_ALL(find_places(w));
    ckpt_holdings h = {0};
    ckpt_agreed all = protect(w, &h);
    ckpt__holdings_free(&h);
    return all;
}
