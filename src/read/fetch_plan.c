#include "fetch_plan.h"

#include "format/catalog.h"
#include "src/comm/exchange.h"
#include "util/checksum.h"

#include <stdlib.h>

enum { DIGIT_BITS = 3, RADIX = 1 << DIGIT_BITS };
enum { NEIGHBOURHOOD = 4 << 20, TURNS = 4 };
enum { SHORTEST_TURN = 1 << 20, LONGEST_TURN = 16 << 20, LONGEST_SHARED_TURN = 256 << 20 };
enum { ELEMENT_BYTES = 16 }; /* a multiple of every type's size, since sinks take whole elements */

_Static_assert(CKPT_MOST_CHANNELS >= 31 / DIGIT_BITS + 1, "each level has a channel");

static const ckpt_view dense = {.run = CKPT_MAX_SIZE};

typedef struct {
    ckpt_group *group;
    const ckpt_demand *demand;
    ckpt_sources sources;
    ckpt_fetch_plan *plan;
    int levels, level;
    ckpt_buffer notices, verdicts; /* notice */
    const ckpt_view *last_view;
    ckpt_range neighbours; /* the cells of the last rendezvous that was worked out */
    int rendezvous;
    ckpt_exchange exchange;
} planner;

ckpt_subset ckpt__subset_of(const ckpt_want *want, uint64_t chunk_bytes) {
    const ckpt_region *region = want->region;
    if (!region) return (ckpt_subset){&dense, .position = want->position};
    uint64_t offset = region->origin + (uint64_t)ckpt__view_offset(region->stored, want->position);
    return (ckpt_subset){region->stored->ndims > 0 ? region->stored : &dense,
                         (int64_t)region->origin - (int64_t)ckpt__round_down(offset, chunk_bytes),
                         want->position};
}

/* ---- Trees ---- */

/* The rank to which this one sends at this level on the way to `root`, or itself. Each hop clears
 * the lowest digit of the distance, so a rank sends at one level, after all of its children. */
static int next_hop(const planner *p, int root) {
    int me = p->group->rank, ranks = p->group->size;
    int64_t distance = me >= root ? me - root : me - root + ranks;
    int64_t unit = INT64_C(1) << (DIGIT_BITS * p->level);
    if (distance & (unit - 1)) return me;
    int hop = me - (int)(distance & (unit * RADIX - 1));
    return hop < 0 ? hop + ranks : hop;
}

/* The wanters of a run of cells take turns as its source. Turns come often, for balance, and so
 * that no rank sends all of what many want whole. But shared storage reads ahead past the end of
 * each turn, so ranks that divide chunks among them read their shares there in long ones. */
static bool has_long_turns(const ckpt_demand *d) {
    return d->sources->unit > 0 && d->mostly_parts;
}

static uint64_t turn_bytes_for(const ckpt_demand *d) {
    uint64_t turn = has_long_turns(d) ? ckpt__min(d->mean_bytes, LONGEST_SHARED_TURN)
                                      : ckpt__min(d->mean_bytes / TURNS, LONGEST_TURN);
    return ckpt__max(turn, SHORTEST_TURN);
}

/* Nearby cells share a rank, to save messages, but no more of them than an average rank wants.
 * Long turns are too few to be spread by chance, so they are dealt out to the ranks in order. */
static int rendezvous_of(planner *p, uint64_t cell) {
    const ckpt_demand *d = p->demand;
    if (cell - p->neighbours.offset < p->neighbours.length) return p->rendezvous;
    uint64_t size =
        has_long_turns(d) ? turn_bytes_for(d) : ckpt__min(1 + d->mean_bytes, NEIGHBOURHOOD);
    uint64_t which = cell / size;
    p->neighbours = (ckpt_range){which * size, size};
    if (!has_long_turns(d)) which = ckpt__checksum(&which, sizeof which);
    return p->rendezvous = (int)(which % (uint64_t)p->group->size);
}

static void begin(planner *p, ckpt_exchange_handler handle) {
    ckpt__exchange_begin_channels(&p->exchange, 1, p->group, handle, p);
}

/* ---- Notices and verdicts ---- */

typedef struct {
    uint64_t cell;
    uint32_t wanters;
    int source;
    int rank, level; /* whence it came, and at which level */
} notice;

static int by_cell(const void *a, const void *b) {
    return ckpt__order(((const notice *)a)->cell, ((const notice *)b)->cell);
}

static int by_cell_and_rank(const void *a, const void *b) {
    const notice *x = a, *y = b;
    return x->cell != y->cell ? by_cell(a, b) : x->rank - y->rank;
}

static ckpt_status keep_notices(void *context, int from, ckpt_slice message) {
    (void)from;
    planner *p = context;
    ckpt__buffer_add(&p->notices, message.data, message.size);
    return ckpt__buffer_status(&p->notices);
}

static ckpt_status keep_verdicts(void *context, int from, ckpt_slice message) {
    (void)from;
    planner *p = context;
    ckpt__buffer_add(&p->verdicts, message.data, message.size);
    return ckpt__buffer_status(&p->verdicts);
}

/* One notice for each cell that this rank wants. Tells whether it proposes another rank. */
static bool propose(planner *p) {
    const ckpt_demand *d = p->demand;
    int me = p->group->rank;
    bool any_other = false;
    for (size_t i = 0; i < d->count; i++) {
        ckpt_origin origin = ckpt__origin_of(&p->sources, p->group, &d->wants[i].chunk);
        d->wants[i].read_by = origin.rank;
        any_other |= origin.rank != me;
        ckpt__buffer_add(&p->notices, &(notice){origin.cell, 1, origin.rank, me, 0},
                         sizeof(notice));
    }
    ckpt__buffer_sort(&p->notices, sizeof(notice), by_cell);
    notice *all = CKPT_ITEMS(notice, p->notices);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(notice, p->notices); i++)
        if (kept == 0 || all[i].cell != all[kept - 1].cell) all[kept++] = all[i];
    p->notices.size = kept * sizeof(notice);
    return any_other;
}

/* Combines the notices of one cell, from `*at` up to `count`, and steps past them. */
static notice combine_notices(const planner *p, size_t *at, size_t count) {
    const notice *all = CKPT_ITEMS(notice, p->notices), *winner = &all[*at];
    notice sum = {winner->cell, .rank = p->group->rank, .level = p->level};
    for (; *at < count && all[*at].cell == sum.cell; ++*at)
        sum.wanters += all[*at].wanters;
    uint64_t turn = sum.wanters > 1 ? sum.cell / turn_bytes_for(p->demand) % sum.wanters : 0;
    for (; turn >= winner->wanters; winner++)
        turn -= winner->wanters;
    sum.source = winner->source;
    return sum;
}

/* Notices that arrive meanwhile are appended, and are for later levels. Of those that have been
 * sent, only other ranks' are kept, for the way back. */
static ckpt_status send_notices(planner *p) {
    size_t count = CKPT_COUNT(notice, p->notices), kept = 0;
    int me = p->group->rank;
    begin(p, keep_notices);
    for (size_t at = 0, first = 0; at < count;) {
        notice sum = combine_notices(p, &at, count);
        int to = next_hop(p, rendezvous_of(p, sum.cell));
        if (to != me) *(notice *)ckpt__exchange_item(&p->exchange, to, sizeof sum) = sum;
        for (notice *all = CKPT_ITEMS(notice, p->notices); first < at; first++)
            if (to == me || all[first].rank != me) all[kept++] = all[first];
    }
    ckpt_status status = ckpt__exchange_end(&p->exchange);
    if (kept < count) {
        notice *all = CKPT_ITEMS(notice, p->notices);
        memmove(all + kept, all + count, p->notices.size - count * sizeof *all);
        p->notices.size -= (count - kept) * sizeof *all;
    }
    ckpt__buffer_sort(&p->notices, sizeof(notice), by_cell_and_rank);
    return status;
}

/* A cell that only one rank wants needs no verdict. Turns that were taken at several levels are
 * uneven, so a crowded long one goes to its rendezvous rank, if that has made a proposal. Tells
 * whether any cell is crowded. */
static bool judge(planner *p) {
    const notice *all = CKPT_ITEMS(notice, p->notices);
    bool crowded = false;
    for (size_t at = 0, count = CKPT_COUNT(notice, p->notices); at < count;) {
        size_t first = at;
        notice sum = combine_notices(p, &at, count);
        if (sum.wanters == 1 || rendezvous_of(p, sum.cell) != p->group->rank) continue;
        for (; sum.wanters > RADIX && has_long_turns(p->demand) && first < at; first++)
            if (all[first].rank == p->group->rank) sum.source = all[first].source;
        ckpt__buffer_add(&p->verdicts, &sum, sizeof sum);
        crowded |= sum.wanters > RADIX;
    }
    return crowded;
}

static const notice *find_verdict(const planner *p, size_t count, uint64_t cell) {
    return count == 0
               ? NULL
               : bsearch(&(notice){.cell = cell}, p->verdicts.data, count, sizeof(notice), by_cell);
}

static ckpt_status send_verdicts(planner *p) {
    size_t known = CKPT_COUNT(notice, p->verdicts);
    begin(p, keep_verdicts);
    for (size_t i = 0; i < CKPT_COUNT(notice, p->notices); i++) {
        const notice *asked = &CKPT_ITEMS(notice, p->notices)[i];
        if (asked->level != p->level || asked->rank == p->group->rank) continue;
        const notice *found = find_verdict(p, known, asked->cell);
        if (!found) continue;
        notice verdict = *found; /* the verdicts may move while the item waits for room */
        *(notice *)ckpt__exchange_item(&p->exchange, asked->rank, sizeof verdict) = verdict;
    }
    ckpt_status status = ckpt__exchange_end(&p->exchange);
    ckpt__buffer_sort(&p->verdicts, sizeof(notice), by_cell);
    return status;
}

/* ---- Requests ---- */

static int by_address(const void *a, const void *b) {
    const ckpt_request *x = a, *y = b;
    if (x->chunk.address != y->chunk.address)
        return ckpt__order(x->chunk.address, y->chunk.address);
    return x->rank != y->rank ? x->rank - y->rank : ckpt__order(x->id, y->id);
}

/* Until the last level, `served` holds all the requests that have not been passed on. */
static ckpt_status request_own(planner *p) {
    const ckpt_demand *d = p->demand;
    for (size_t i = 0; i < d->count; i++) {
        ckpt_want *want = &d->wants[i];
        const notice *verdict =
            find_verdict(p, CKPT_COUNT(notice, p->verdicts),
                         ckpt__origin_of(&p->sources, p->group, &want->chunk).cell);
        if (verdict) want->read_by = verdict->source;
        if (want->read_by == p->group->rank) continue;
        ckpt_request request = {want->chunk,    ckpt__subset_of(want, d->chunk_bytes),
                                want->raw_size, want->size,
                                (uint32_t)i,    p->group->rank,
                                want->read_by,  .crowded = verdict && verdict->wanters > RADIX};
        ckpt__buffer_add(&p->plan->served, &request, sizeof request);
    }
    return ckpt__buffer_status(&p->plan->served);
}

/* In a message, a request that is not dense is followed by its view. */
static void send_request(planner *p, int to, ckpt_request request, size_t id) {
    const ckpt_view *view = request.subset.view;
    size_t view_size = view->ndims > 0 ? sizeof *view : 0;
    request.subset.view = view_size > 0 ? view : NULL;
    request.id = (uint32_t)id;
    request.rank = p->group->rank;
    request.level = (uint8_t)p->level;
    uint8_t *room = ckpt__exchange_item(&p->exchange, to, sizeof request + view_size);
    memcpy(room, &request, sizeof request);
    memcpy(room + sizeof request, view, view_size);
}

static ckpt_status keep_requests(void *context, int from, ckpt_slice message) {
    (void)from;
    planner *p = context;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        ckpt_request request;
        memcpy(&request, ckpt__take_bytes(&in, sizeof request).data, sizeof request);
        const ckpt_view *view = &dense;
        if (request.subset.view) {
            view = (const void *)ckpt__take_bytes(&in, sizeof *view).data;
            if (!p->last_view || !ckpt__same_view(view, p->last_view))
                p->last_view = ckpt__arena_copy(&p->plan->views, view, sizeof *view);
            view = p->last_view;
        }
        if (!view) return CKPT_NO_MEMORY();
        request.subset.view = view;
        ckpt__buffer_add(&p->plan->served, &request, sizeof request);
    }
    return ckpt__buffer_status(&p->plan->served);
}

static uint64_t offset_in_chunk(const ckpt_subset *s, uint64_t skip) {
    return (uint64_t)(s->origin + ckpt__view_offset(s->view, s->position + skip));
}

/* Passes on the last `count` of `passed`, which are of one chunk. One range that covers them all
 * takes their place if that is no more to send. */
static void pass_on(planner *p, int to, size_t count) {
    size_t first = CKPT_COUNT(ckpt_request, p->plan->passed) - count;
    ckpt_request *all = &CKPT_ITEMS(ckpt_request, p->plan->passed)[first], cover = *all;
    uint64_t low = cover.raw_size, high = 0, apart = 0;
    for (size_t i = 0; count > 1 && cover.crowded && i < count; i++) {
        if (all[i].size == 0) continue;
        low = ckpt__min(low, ckpt__round_down(offset_in_chunk(&all[i].subset, 0), ELEMENT_BYTES));
        high = ckpt__max(high, offset_in_chunk(&all[i].subset, all[i].size - 1) + 1);
        apart += all[i].size + sizeof(ckpt_request);
    }
    if (low < high && high - low <= apart) {
        cover.subset = (ckpt_subset){&dense, .position = low};
        cover.size = (uint32_t)(high - low);
        all->combined = (uint32_t)count;
        all->covered_from = (uint32_t)low;
        send_request(p, to, cover, first);
        return;
    }
    for (size_t i = 0; i < count; i++)
        send_request(p, to, all[i], first + i);
}

static bool is_same_chunk(const ckpt_request *a, const ckpt_request *b) {
    return a->raw_size == b->raw_size && memcmp(&a->chunk, &b->chunk, sizeof a->chunk) == 0;
}

static ckpt_status send_requests(planner *p) {
    ckpt_fetch_plan *plan = p->plan;
    ckpt_buffer held = plan->served;
    plan->served = (ckpt_buffer){0};
    const ckpt_request *all = CKPT_ITEMS(ckpt_request, held);
    ckpt_failure *failure = &p->exchange.failure;
    begin(p, keep_requests);
    for (size_t at = 0, end = 0, count = CKPT_COUNT(ckpt_request, held); at < count; at = end) {
        while (end < count && is_same_chunk(&all[at], &all[end]))
            end++;
        int to = all[at].crowded ? next_hop(p, all[at].source) : all[at].source;
        ckpt_buffer *into = to == p->group->rank ? &plan->served : &plan->passed;
        ckpt__buffer_add(into, &all[at], (end - at) * sizeof *all);
        if (ckpt__remember(failure, ckpt__buffer_status(into)) != CKPT_OK) break;
        if (to != p->group->rank) pass_on(p, to, end - at);
    }
    ckpt__buffer_free(&held);
    ckpt_status status = ckpt__exchange_end(&p->exchange);
    ckpt__buffer_sort(&plan->served, sizeof(ckpt_request), by_address);
    return status;
}

/* Merges the wants that this rank reads itself with the chunks that only others want of it. */
static ckpt_status list_reads(planner *p) {
    const ckpt_demand *d = p->demand;
    ckpt_buffer *reads = &p->plan->reads;
    const ckpt_request *served = CKPT_ITEMS(ckpt_request, p->plan->served);
    size_t count = CKPT_COUNT(ckpt_request, p->plan->served);
    uint64_t last = UINT64_MAX;
    for (size_t own = 0, other = 0; own < d->count || other < count;) {
        ckpt_want next;
        if (other == count ||
            (own < d->count && d->wants[own].chunk.address <= served[other].chunk.address)) {
            next = d->wants[own++];
            if (next.read_by != p->group->rank) continue;
        } else {
            next =
                (ckpt_want){served[other].chunk, served[other].raw_size, .read_by = p->group->rank};
            if (served[other++].chunk.address == last) continue;
        }
        last = next.chunk.address;
        ckpt__buffer_add(reads, &next, sizeof next);
    }
    return ckpt__buffer_status(reads);
}

/* ---- The whole plan ---- */

/* A rank that has failed goes on with what it has, and the next agreement ends the plan. */
static ckpt_agreed make_plan(planner *p) {
    ckpt_failure failure;
    failure.status = CKPT_OK;
    enum { DELEGATED, CONTESTED, CROWDED };
    uint64_t any[3] = {[DELEGATED] = propose(p)};
    ckpt__remember(&failure, ckpt__buffer_status(&p->notices));
    for (p->level = 0; p->level < p->levels; p->level++)
        ckpt__remember(&failure, send_notices(p));
    any[CROWDED] = judge(p);
    any[CONTESTED] = p->verdicts.size;
    ckpt__remember(&failure, ckpt__buffer_status(&p->verdicts));
    CKPT_TRY_ALL(ckpt__agree_sum(p->group, ckpt__recall(&failure), any, 3));
    if (!any[DELEGATED] && !any[CONTESTED]) return CKPT_ALL_OK;

    for (p->level = p->levels; any[CONTESTED] && p->level-- > 0;)
        ckpt__remember(&failure, send_verdicts(p));
    ckpt__remember(&failure, request_own(p));
    p->plan->channels = any[CROWDED] ? p->levels : 1;
    for (p->level = 0; p->level < p->plan->channels; p->level++)
        ckpt__remember(&failure, send_requests(p));
    ckpt__remember(&failure, list_reads(p));
    return ckpt__agree(p->group, ckpt__recall(&failure));
}

ckpt_agreed ckpt__plan_fetch(ckpt_group *g, const ckpt_demand *demand, ckpt_fetch_plan *plan) {
    planner p = {g, demand, ckpt__sources_for(demand->sources, demand->count), plan, .levels = 1};
    while ((int64_t)(g->size - 1) >> (DIGIT_BITS * p.levels) > 0)
        p.levels++;
    ckpt_agreed all = make_plan(&p);
    ckpt__buffer_free(&p.notices);
    ckpt__buffer_free(&p.verdicts);
    return all;
}

void ckpt__fetch_plan_free(ckpt_fetch_plan *plan) {
    ckpt__buffer_free(&plan->reads);
    ckpt__buffer_free(&plan->served);
    ckpt__buffer_free(&plan->passed);
    ckpt__arena_free(&plan->views);
}
