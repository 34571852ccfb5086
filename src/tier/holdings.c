#include "holdings.h"

#include "util/checksum.h"

#include <stdlib.h>

enum { SCRUB_BYTES = 256 << 10 };

/* Among the nodes that have a bundle, the one of its lane's number outranks the rest. */
#define PREFERRED ((uint64_t)1 << 32)

static int by_lane(const void *a, const void *b) {
    const ckpt_extent *x = a, *y = b;
    if (x->file.lane != y->file.lane) return ckpt__order(x->file.lane, y->file.lane);
    return x->file.part != y->file.part ? ckpt__order(x->file.part, y->file.part)
                                        : ckpt__order(x->offset, y->offset);
}

ckpt_subfile ckpt__holdings_id(const ckpt_holdings *h, size_t lane) {
    ckpt_subfile any = CKPT_ITEMS(ckpt_extent, h->record->copies.extents)->file;
    return (ckpt_subfile){any.serial, any.nonce, .lane = (uint32_t)lane};
}

static size_t first_extent_from(const ckpt_holdings *h, size_t lane) {
    size_t low = 0;
    for (size_t high = CKPT_COUNT(ckpt_extent, h->by_lane); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (CKPT_ITEMS(ckpt_extent, h->by_lane)[middle].file.lane < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const ckpt_extent *ckpt__lane_extents(const ckpt_holdings *h, size_t lane, size_t *count) {
    size_t first = first_extent_from(h, lane);
    *count = first_extent_from(h, lane + 1) - first;
    return CKPT_ITEMS(ckpt_extent, h->by_lane) + first;
}

uint64_t ckpt__bundle_length(const ckpt_holdings *h, size_t bundle) {
    if (bundle % 2 == 0) return h->lengths[bundle / 2];
    return ckpt__parity_length(ckpt__set_of(&h->record->copies, bundle / 2), h->lengths,
                               bundle / 2);
}

ckpt_bundle ckpt__holdings_bundle(const ckpt_holdings *h, size_t bundle) {
    ckpt_bundle out = {&h->volume->file, h->shelf ? h->shelf->root.text : NULL,
                       ckpt__holdings_id(h, bundle / 2), .access = CKPT_ACCESS_READ};
    size_t count = 0;
    const ckpt_extent *extents = ckpt__lane_extents(h, bundle / 2, &count);
    if (bundle % 2 == 1) ckpt__bundle_add(&out, CKPT_PARITY_PART, ckpt__bundle_length(h, bundle));
    for (size_t i = 0; bundle % 2 == 0 && i < count; i++)
        ckpt__bundle_add(&out, extents[i].file.part, extents[i].offset + extents[i].length);
    return out;
}

/* The extents of a file fill it from its start (LOC-3), so its length costs a record as many
 * addresses. */
static ckpt_status check_dense(const ckpt_buffer *by_lane) {
    const ckpt_extent *all = CKPT_ITEMS(ckpt_extent, *by_lane);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *by_lane); i++) {
        bool goes_on = i > 0 && all[i].file.lane == all[i - 1].file.lane &&
                       all[i].file.part == all[i - 1].file.part;
        if (all[i].offset != (goes_on ? all[i - 1].offset + all[i - 1].length : 0))
            return CKPT_FAIL(CKPT_ECORRUPT, "the step record's copies are malformed");
    }
    return CKPT_OK;
}

ckpt_status ckpt__holdings_init(ckpt_holdings *h, ckpt_container *c, const ckpt_shelf *shelf,
                                ckpt_volume *v, const ckpt_step_record *record) {
    const ckpt_buffer *extents = &record->copies.extents;
    *h = (ckpt_holdings){c, shelf, v, record, .lanes = ckpt__lane_count(&record->copies)};
    h->lengths = calloc(3 * h->lanes, sizeof *h->lengths);
    if (!h->lengths) return CKPT_NO_MEMORY();
    h->holders = h->lengths + h->lanes;
    ckpt__buffer_add(&h->by_lane, extents->data, extents->size);
    CKPT_TRY(ckpt__buffer_status(&h->by_lane));
    ckpt__buffer_sort(&h->by_lane, sizeof(ckpt_extent), by_lane);
    CKPT_TRY(check_dense(&h->by_lane));
    for (size_t lane = 0; lane < h->lanes; lane++) {
        ckpt_bundle bundle = ckpt__holdings_bundle(h, ckpt__bundle_of(lane, false));
        ckpt_status status = ckpt__buffer_status(&bundle.files);
        h->lengths[lane] = bundle.length;
        ckpt__bundle_free(&bundle);
        CKPT_TRY(status);
    }
    return CKPT_OK;
}

/* The sum of this rank's share of a bundle; or, if that cannot be read, a wrong one. A lack of
 * memory says nothing about the files, and is left in `trouble`. */
static uint64_t sum_share(const ckpt_holdings *h, size_t index, uint8_t *buffer,
                          ckpt_failure *trouble) {
    const ckpt_group *node = h->container->nodes.node;
    ckpt_bundle bundle = ckpt__holdings_bundle(h, index);
    uint64_t each = ckpt__round_up(bundle.length / (uint64_t)node->size + 1, SCRUB_BYTES), sum = 0;
    uint64_t end = ckpt__min(bundle.length, each * (uint64_t)(node->rank + 1));
    for (uint64_t at = each * (uint64_t)node->rank; at < end; at += SCRUB_BYTES) {
        ckpt_slice bytes = {buffer, ckpt__min(SCRUB_BYTES, end - at)};
        ckpt_status status = ckpt__bundle_read(&bundle, at, bytes.size, buffer);
        if (status == CKPT_ENOMEM) ckpt__remember(trouble, status);
        if (status != CKPT_OK) break;
        sum += ckpt__bundle_sum(&bundle, at, bytes);
    }
    ckpt__bundle_free(&bundle);
    return sum;
}

ckpt_status ckpt__holdings_find_here(ckpt_holdings *h) {
    uint64_t here = (uint64_t)h->container->nodes.index + 1;
    if (!h->shelf || !ckpt__shelf_is_there(h->shelf)) return CKPT_OK;
    for (size_t index = 0; index < 2 * h->lanes; index++) {
        ckpt_bundle bundle = ckpt__holdings_bundle(h, index);
        ckpt_status status = ckpt__buffer_status(&bundle.files);
        h->holders[index] = bundle.length > 0 && ckpt__bundle_is_present(&bundle) ? here : 0;
        ckpt__bundle_free(&bundle);
        CKPT_TRY(status);
    }
    return CKPT_OK;
}

ckpt_agreed ckpt__holdings_find(ckpt_holdings *h, ckpt_status status, bool scrub) {
    ckpt_container *c = h->container;
    uint8_t *buffer = scrub ? aligned_alloc(CKPT_SECTOR_BYTES, SCRUB_BYTES) : NULL;
    if (status == CKPT_OK && c->nodes.leaders) status = ckpt__holdings_find_here(h);
    ckpt_agreed all = ckpt__agree(&c->group, scrub && !buffer ? CKPT_NO_MEMORY() : status);
    size_t bundles = all.status == CKPT_OK ? 2 * h->lanes : 0;
    uint64_t here = (uint64_t)c->nodes.index + 1;
    ckpt_failure trouble = {0};
    ckpt__broadcast(c->nodes.node, h->holders, bundles * sizeof *h->holders, 0);
    for (size_t index = 0; index < bundles; index++) {
        if (h->holders[index] == 0) continue;
        const uint64_t recorded = CKPT_ITEMS(uint64_t, h->record->copies.sums)[index];
        uint64_t sum = scrub ? sum_share(h, index, buffer, &trouble) : recorded;
        if (scrub) ckpt__reduce(c->nodes.node, &sum, 1, CKPT_SUM);
        bool is_sound = ckpt__checksums_match(recorded, sum);
        h->holders[index] = is_sound ? here + (index / 2 + 1 == here ? PREFERRED : 0) : 0;
    }
    ckpt__reduce(&c->group, h->holders, bundles, CKPT_MAXIMUM);
    for (size_t index = 0; index < bundles; index++)
        h->holders[index] %= PREFERRED;
    free(buffer);
    return all.status == CKPT_OK && scrub ? ckpt__agree(&c->group, ckpt__recall(&trouble)) : all;
}

void ckpt__holdings_assume(ckpt_holdings *h) {
    for (size_t lane = 0; lane < h->lanes; lane++)
        h->holders[ckpt__bundle_of(lane, false)] = lane + 1;
}

void ckpt__holdings_free(ckpt_holdings *h) {
    free(h->lengths);
    ckpt__buffer_free(&h->by_lane);
    *h = (ckpt_holdings){0};
}
