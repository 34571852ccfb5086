#include "fetch_plan.h"

#include "src/comm/exchange.h"
#include "src/geometry/plan.h"

/* Up to this many ranks, sending a chunk to each is as fast as a broadcast. */
enum { FEW_RANKS = 4, SMALL_CHUNK = 4096, MOST_BROADCASTS = 1 << 16 };

typedef struct {
    ckpt_group *group;
    ckpt_want *wants;
    size_t count;
    uint64_t mean_bytes;
    ckpt_buffer notices;
} planner;

ckpt_subset ckpt__subset_of(const ckpt_want *want, uint64_t chunk_bytes) {
    const ckpt_region *region = want->region;
    if (!region) return (ckpt_subset){.position = want->position};
    uint64_t offset = region->origin + (uint64_t)ckpt__view_offset(region->stored, want->position);
    return (ckpt_subset){*region->stored,
                         (int64_t)region->origin - (int64_t)ckpt__round_down(offset, chunk_bytes),
                         want->position};
}

/* The first want of the chunk at `address`, or of a later one. */
static size_t first_want(const planner *p, uint64_t address) {
    size_t low = 0;
    for (size_t high = p->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (p->wants[middle].chunk.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void set_read_by(planner *p, uint64_t address, int read_by) {
    for (size_t i = first_want(p, address); i < p->count && p->wants[i].chunk.address == address;
         i++)
        p->wants[i].read_by = read_by;
}

static bool is_first_of_chunk(const planner *p, size_t i) {
    return i == 0 || p->wants[i].chunk.address != p->wants[i - 1].chunk.address;
}

static bool suits_broadcast(const ckpt_want *want) {
    return want->size == want->raw_size || want->raw_size <= SMALL_CHUNK;
}

/* Rank 0 proposes its chunks in the address range common to all ranks, and the others vote. */
static ckpt_agreed choose_broadcasts(planner *p, ckpt_buffer *proposed, ckpt_buffer *votes) {
    ckpt_group *g = p->group;
    uint64_t span[] = {CKPT_MAX_SIZE, CKPT_MAX_SIZE};
    if (p->count > 0) {
        span[0] = p->wants[0].chunk.address;
        span[1] = CKPT_MAX_SIZE - p->wants[p->count - 1].chunk.address;
    }
    ckpt__reduce(g, span, 2, CKPT_MAXIMUM);
    if (span[0] + span[1] > CKPT_MAX_SIZE) return CKPT_ALL_OK;
    for (size_t i = first_want(p, span[0]); g->rank == 0 && i < p->count; i++) {
        const ckpt_want *want = &p->wants[i];
        if (want->chunk.address + span[1] > CKPT_MAX_SIZE ||
            CKPT_COUNT(ckpt_want, *proposed) == MOST_BROADCASTS)
            break;
        if (is_first_of_chunk(p, i) && suits_broadcast(want))
            ckpt__buffer_add(proposed, want, sizeof *want);
    }
    CKPT_TRY_ALL(ckpt__share_buffer(g, CKPT_OK, proposed));
    size_t count = CKPT_COUNT(ckpt_want, *proposed);
    ckpt__put_zeros(votes, count * sizeof(uint64_t));
    CKPT_TRY_ALL(ckpt__agree(g, ckpt__buffer_status(votes)));
    const ckpt_want *candidates = CKPT_ITEMS(ckpt_want, *proposed);
    uint64_t *tally = CKPT_ITEMS(uint64_t, *votes);
    for (size_t i = 0; i < count; i++) {
        size_t own = first_want(p, candidates[i].chunk.address);
        tally[i] = own < p->count &&
                   ckpt__same_chunk(&p->wants[own], &candidates[i].chunk, candidates[i].raw_size) &&
                   suits_broadcast(&p->wants[own]);
    }
    ckpt__reduce(g, tally, count, CKPT_SUM);
    for (size_t i = 0; i < count; i++)
        if (tally[i] == (uint64_t)g->size)
            set_read_by(p, candidates[i].chunk.address, CKPT_BY_BROADCAST);
    return CKPT_ALL_OK;
}

typedef struct {
    uint64_t address;
    int64_t rank; /* in the first exchange, one that wants the chunk; then the one that reads it */
} notice;

static void send_notice(ckpt_exchange *exchange, int to, uint64_t address, int64_t rank) {
    *(notice *)ckpt__exchange_item(exchange, to, sizeof(notice)) = (notice){address, rank};
}

static ckpt_status keep_message(void *buffer, int from, ckpt_slice message) {
    (void)from;
    ckpt__buffer_add(buffer, message.data, message.size);
    return ckpt__buffer_status(buffer);
}

static int by_address_and_rank(const void *a, const void *b) {
    const notice *x = a, *y = b;
    return x->address != y->address ? ckpt__order(x->address, y->address)
                                    : (int)(x->rank - y->rank);
}

static bool needs_notice(const planner *p, size_t i) {
    return is_first_of_chunk(p, i) && p->wants[i].read_by != CKPT_BY_BROADCAST;
}

static ckpt_status send_notices(planner *p) {
    ckpt_group *g = p->group;
    uint64_t wanted = 0;
    for (size_t i = 0; i < p->count; i++)
        if (needs_notice(p, i)) wanted += p->wants[i].chunk.stored_size;
    ckpt__reduce(g, &wanted, 1, CKPT_SUM);
    p->mean_bytes = wanted / (uint64_t)g->size;
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, g, keep_message, &p->notices);
    for (size_t i = 0; i < p->count; i++) {
        uint64_t address = p->wants[i].chunk.address;
        if (needs_notice(p, i))
            send_notice(&exchange, ckpt__plan_rendezvous(address, p->mean_bytes, g->size), address,
                        g->rank);
    }
    CKPT_TRY(ckpt__exchange_end(&exchange));
    ckpt__buffer_sort(&p->notices, sizeof(notice), by_address_and_rank);
    return CKPT_OK;
}

typedef struct {
    int to;
    notice read_by;
} assignment;

static int by_recipient(const void *a, const void *b) {
    return ((const assignment *)a)->to - ((const assignment *)b)->to;
}

/* Picks the rank that reads each chunk. That rank is sent nothing, as reading is the default. */
static ckpt_status assign(const planner *p, ckpt_buffer *assigned) {
    const notice *all = CKPT_ITEMS(notice, p->notices);
    size_t count = CKPT_COUNT(notice, p->notices);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].address == all[first].address)
            end++;
        size_t chosen = first + ckpt__plan_reader(all[first].address, p->mean_bytes, end - first);
        for (size_t i = first; i < end; i++)
            if (i != chosen)
                ckpt__buffer_add(assigned, &(assignment){(int)all[i].rank, all[chosen]},
                                 sizeof(assignment));
    }
    ckpt__buffer_sort(assigned, sizeof(assignment), by_recipient);
    return ckpt__buffer_status(assigned);
}

static ckpt_status receive_assignments(void *context, int from, ckpt_slice message) {
    (void)from;
    const notice *notices = (const void *)message.data;
    for (size_t i = 0; i < message.size / sizeof *notices; i++)
        set_read_by(context, notices[i].address, (int)notices[i].rank);
    return CKPT_OK;
}

static void send_assignments(planner *p, const ckpt_buffer *assigned) {
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, p->group, receive_assignments, p);
    for (size_t i = 0; i < CKPT_COUNT(assignment, *assigned); i++) {
        const assignment *next = &CKPT_ITEMS(assignment, *assigned)[i];
        send_notice(&exchange, next->to, next->read_by.address, next->read_by.rank);
    }
    (void)ckpt__exchange_end(&exchange);
}

static int by_chunk(const void *a, const void *b) {
    const ckpt_remote_want *x = a, *y = b;
    return ckpt__order(x->chunk.address, y->chunk.address);
}

static ckpt_status send_wants(const planner *p, uint64_t chunk_bytes, ckpt_buffer *remote) {
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, p->group, keep_message, remote);
    for (size_t i = 0; i < p->count; i++) {
        const ckpt_want *want = &p->wants[i];
        if (want->read_by == p->group->rank || want->read_by == CKPT_BY_BROADCAST) continue;
        ckpt_remote_want next = {want->chunk, want->raw_size, want->size,
                                 i,           p->group->rank, ckpt__subset_of(want, chunk_bytes)};
        memcpy(ckpt__exchange_item(&exchange, want->read_by, sizeof next), &next, sizeof next);
    }
    CKPT_TRY(ckpt__exchange_end(&exchange));
    ckpt__buffer_sort(remote, sizeof(ckpt_remote_want), by_chunk);
    return CKPT_OK;
}

ckpt_agreed ckpt__plan_fetch(ckpt_group *g, ckpt_want *wants, size_t count, uint64_t chunk_bytes,
                             ckpt_buffer *remote, bool *any_remote) {
    planner p = {.group = g, .wants = wants, .count = count};
    ckpt_buffer proposed = {0}, votes = {0}, assigned = {0};
    uint64_t contested = 0;
    ckpt_agreed all = g->size > FEW_RANKS ? choose_broadcasts(&p, &proposed, &votes) : CKPT_ALL_OK;
    if (all.status == CKPT_OK) {
        ckpt_status status = send_notices(&p);
        if (status == CKPT_OK) status = assign(&p, &assigned);
        contested = assigned.size;
        all = ckpt__agree_sum(g, status, &contested, 1);
    }
    *any_remote = contested > 0;
    if (all.status == CKPT_OK && *any_remote) {
        send_assignments(&p, &assigned);
        all = ckpt__agree(g, send_wants(&p, chunk_bytes, remote));
    }
    ckpt__buffer_free(&proposed);
    ckpt__buffer_free(&votes);
    ckpt__buffer_free(&assigned);
    ckpt__buffer_free(&p.notices);
    return all;
}
