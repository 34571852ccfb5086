#include "fetch_plan.h"

#include "src/comm/exchange.h"
#include "src/geometry/plan.h"

/* Up to this many ranks, a source serves them all as fast as a broadcast would. */
enum { FEW_RANKS = 4, SMALL_CHUNK = 4096, MOST_BROADCASTS = 1 << 16 };

typedef struct {
    ckpt_group *group;
    ckpt_want *wants;
    size_t count;
    uint64_t mean_bytes;
    ckpt_buffer meetings;
} planner;

ckpt_cut ckpt__cut_of(const ckpt_want *want, uint64_t chunk_bytes) {
    const ckpt_region *region = want->region;
    if (!region) return (ckpt_cut){.position = want->position};
    uint64_t offset = region->origin + (uint64_t)ckpt__view_offset(region->stored, want->position);
    return (ckpt_cut){*region->stored,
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

static void set_source(planner *p, uint64_t address, int source) {
    for (size_t i = first_want(p, address); i < p->count && p->wants[i].chunk.address == address;
         i++)
        p->wants[i].source = source;
}

static bool is_first_of_chunk(const planner *p, size_t i) {
    return i == 0 || p->wants[i].chunk.address != p->wants[i - 1].chunk.address;
}

static bool suits_broadcast(const ckpt_want *want) {
    return want->size == want->raw_size || want->raw_size <= SMALL_CHUNK;
}

/* Rank 0 proposes its chunks that lie where all ranks have some, and the others vote. */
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
            set_source(p, candidates[i].chunk.address, CKPT_BY_BROADCAST);
    return CKPT_ALL_OK;
}

typedef struct {
    uint64_t address;
    int64_t rank;
} notice;

static void send_notice(ckpt_exchange *mail, int to, uint64_t address, int64_t rank) {
    memcpy(ckpt__exchange_item(mail, to, sizeof(notice)), &(notice){address, rank}, sizeof(notice));
}

static ckpt_status keep_letter(void *buffer, int from, ckpt_slice letter) {
    (void)from;
    ckpt__buffer_add(buffer, letter.data, letter.size);
    return ckpt__buffer_status(buffer);
}

static int by_address_and_rank(const void *a, const void *b) {
    const notice *x = a, *y = b;
    return x->address != y->address ? ckpt__order(x->address, y->address)
                                    : (int)(x->rank - y->rank);
}

static bool needs_meeting(const planner *p, size_t i) {
    return is_first_of_chunk(p, i) && p->wants[i].source != CKPT_BY_BROADCAST;
}

static ckpt_status meet(planner *p) {
    ckpt_group *g = p->group;
    uint64_t wanted = 0;
    for (size_t i = 0; i < p->count; i++)
        if (needs_meeting(p, i)) wanted += p->wants[i].chunk.stored_size;
    ckpt__reduce(g, &wanted, 1, CKPT_SUM);
    p->mean_bytes = wanted / (uint64_t)g->size;
    ckpt_exchange mail;
    ckpt__exchange_begin(&mail, g, keep_letter, &p->meetings);
    for (size_t i = 0; i < p->count; i++) {
        uint64_t address = p->wants[i].chunk.address;
        if (needs_meeting(p, i))
            send_notice(&mail, ckpt__plan_rendezvous(address, p->mean_bytes, g->size), address,
                        g->rank);
    }
    CKPT_TRY(ckpt__exchange_end(&mail));
    ckpt__buffer_sort(&p->meetings, sizeof(notice), by_address_and_rank);
    return CKPT_OK;
}

typedef struct {
    int to;
    notice source;
} verdict;

static int by_recipient(const void *a, const void *b) {
    return ((const verdict *)a)->to - ((const verdict *)b)->to;
}

/* A rank that hears nothing about a chunk reads it itself. */
static ckpt_status decide(const planner *p, ckpt_buffer *verdicts) {
    const notice *all = CKPT_ITEMS(notice, p->meetings);
    size_t count = CKPT_COUNT(notice, p->meetings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].address == all[first].address)
            end++;
        size_t source = first + ckpt__plan_reader(all[first].address, p->mean_bytes, end - first);
        for (size_t i = first; i < end; i++)
            if (i != source)
                ckpt__buffer_add(verdicts, &(verdict){(int)all[i].rank, all[source]},
                                 sizeof(verdict));
    }
    ckpt__buffer_sort(verdicts, sizeof(verdict), by_recipient);
    return ckpt__buffer_status(verdicts);
}

static ckpt_status hear_verdicts(void *context, int from, ckpt_slice letter) {
    (void)from;
    const notice *sources = (const void *)letter.data;
    for (size_t i = 0; i < letter.size / sizeof *sources; i++)
        set_source(context, sources[i].address, (int)sources[i].rank);
    return CKPT_OK;
}

static void announce(planner *p, const ckpt_buffer *verdicts) {
    ckpt_exchange mail;
    ckpt__exchange_begin(&mail, p->group, hear_verdicts, p);
    for (size_t i = 0; i < CKPT_COUNT(verdict, *verdicts); i++) {
        const verdict *next = &CKPT_ITEMS(verdict, *verdicts)[i];
        send_notice(&mail, next->to, next->source.address, next->source.rank);
    }
    (void)ckpt__exchange_end(&mail);
}

static int by_chunk(const void *a, const void *b) {
    return ckpt__order(((const ckpt_ask *)a)->chunk.address, ((const ckpt_ask *)b)->chunk.address);
}

static ckpt_status ask(const planner *p, uint64_t chunk_bytes, ckpt_buffer *asks) {
    ckpt_exchange mail;
    ckpt__exchange_begin(&mail, p->group, keep_letter, asks);
    for (size_t i = 0; i < p->count; i++) {
        const ckpt_want *want = &p->wants[i];
        if (want->source == p->group->rank || want->source == CKPT_BY_BROADCAST) continue;
        ckpt_ask next = {want->chunk, want->raw_size, want->size,
                         i,           p->group->rank, ckpt__cut_of(want, chunk_bytes)};
        memcpy(ckpt__exchange_item(&mail, want->source, sizeof next), &next, sizeof next);
    }
    CKPT_TRY(ckpt__exchange_end(&mail));
    ckpt__buffer_sort(asks, sizeof(ckpt_ask), by_chunk);
    return CKPT_OK;
}

ckpt_agreed ckpt__plan_fetch(ckpt_group *g, ckpt_want *wants, size_t count, uint64_t chunk_bytes,
                             ckpt_buffer *asks, bool *exchange) {
    planner p = {.group = g, .wants = wants, .count = count};
    ckpt_buffer proposed = {0}, votes = {0}, verdicts = {0};
    uint64_t contested = 0;
    ckpt_agreed all = g->size > FEW_RANKS ? choose_broadcasts(&p, &proposed, &votes) : CKPT_ALL_OK;
    if (all.status == CKPT_OK) {
        ckpt_status status = meet(&p);
        if (status == CKPT_OK) status = decide(&p, &verdicts);
        contested = verdicts.size;
        all = ckpt__agree_sum(g, status, &contested, 1);
    }
    *exchange = contested > 0;
    if (all.status == CKPT_OK && *exchange) {
        announce(&p, &verdicts);
        all = ckpt__agree(g, ask(&p, chunk_bytes, asks));
    }
    ckpt__buffer_free(&proposed);
    ckpt__buffer_free(&votes);
    ckpt__buffer_free(&verdicts);
    ckpt__buffer_free(&p.meetings);
    return all;
}
