#include "round.h"

#include "src/comm/exchange.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_BYTES = 64 << 10, /* a message that is worth sending, and still in cache */
    BATCH_PIECES = 512,
    AHEAD = 48 /* rows between a prefetch and its use */
};

/* With a constant size, the copy of a short row compiles to a few moves. */
#define WITH_CONSTANT_SIZE(size, function, ...)                                                    \
    ((size) == 4    ? function(4, __VA_ARGS__)                                                     \
     : (size) == 8  ? function(8, __VA_ARGS__)                                                     \
     : (size) == 16 ? function(16, __VA_ARGS__)                                                    \
     : (size) == 24 ? function(24, __VA_ARGS__)                                                    \
                    : function(size, __VA_ARGS__))
#define SPECIALISED static inline __attribute__((always_inline))

/* A unit's place in its window. */
typedef uint32_t slot;

/* Consecutive values of one ragged row. */
typedef struct {
    uint64_t in_memory; /* counted in values */
    slot in_window, count;
} piece;

/* Starts a batch: `count` slots, rows or pieces. The pieces' values may follow them. Each batch is
 * padded, so that the next is aligned. */
typedef struct {
    uint64_t set, count;
    uint64_t first;  /* rows: the place of the first in the set's plan */
    uint64_t values; /* pieces: their bytes in all */
} heading;

/* A host answers a question as it gets it, on the lower channel. So it keeps none of them, however
 * many ranks ask it. */
enum { ANSWERS, QUESTIONS, CHANNELS };

typedef struct {
    ckpt_round *round;
    ckpt_exchange channels[CHANNELS]; /* only a pull uses more than the first */
    uint64_t arrived;                 /* rows; or, as bits, parts */
} transfer;

ckpt_status ckpt__round_open(ckpt_round *round, ckpt_group *g) {
    round->group = g;
    if (g->size > 1) return CKPT_OK;
    round->group = &round->alone;
    round->alone = CKPT_ALONE;
    round->alone.messages = malloc((size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT);
    return round->alone.messages ? CKPT_OK : CKPT_NO_MEMORY();
}

void ckpt__round_close(ckpt_round *round) {
    free(round->alone.messages);
    ckpt__buffer_free(&round->scratch);
}

static void each_share(transfer *t, void (*visit)(void *context, const ckpt_share *share)) {
    const ckpt_round *round = t->round;
    for (size_t i = 0; i < round->set_count; i++)
        ckpt__each_share(&round->windows, &round->sets[i], round->number, round->group->rank, visit,
                         t);
}

static size_t batch_rows(const ckpt_round *round) {
    return ckpt__max(BATCH_BYTES / (sizeof(slot) + round->size), 1);
}

/* The units of a row that lie in the share's window. */
static ckpt_span clipped(const ckpt_share *share, size_t at) {
    ckpt_span row = ckpt__span_at(share->set, at);
    return (ckpt_span){ckpt__max(row.first, share->window.first),
                       ckpt__min(row.end, share->window.end)};
}

/* Cuts a share of ragged rows into pieces of at most a batch. */
typedef struct {
    const ckpt_share *share;
    size_t next, most; /* the next row, and the most values in a piece */
    ckpt_span left;    /* of the row before that */
    uint64_t in_memory;
} cutter;

static bool next_piece(cutter *c, piece *out) {
    const ckpt_row_set *set = c->share->set;
    const ckpt_id_row *sorted = set->plan->sorted;
    for (; c->left.first >= c->left.end; c->next++) {
        if (c->next >= c->share->end) return false;
        uint32_t row = sorted[c->next].row;
        uint32_t later = sorted[ckpt__min(c->next + AHEAD, c->share->end - 1)].row;
        __builtin_prefetch(&set->spans[later]);
        __builtin_prefetch(&set->offsets[later]);
        c->left = clipped(c->share, c->next);
        c->in_memory =
            (uint64_t)(set->offsets[row] - set->offsets[0]) + c->left.first - set->spans[row].first;
    }
    *out = (piece){c->in_memory, (slot)(c->left.first - c->share->window.first),
                   (slot)ckpt__min(c->left.end - c->left.first, c->most)};
    c->left.first += out->count;
    c->in_memory += out->count;
    return true;
}

static size_t padded(size_t size) {
    return ckpt__round_up(size, sizeof(uint64_t));
}

/* Gives room for the `size` bytes that follow the heading. */
static void *send_batch(ckpt_exchange *channel, int to, heading head, size_t size) {
    heading *room = ckpt__exchange_item(channel, to, sizeof head + padded(size));
    *room = head;
    memset((uint8_t *)(room + 1) + size, 0, padded(size) - size);
    return room + 1;
}

static heading take_heading(ckpt_cursor *in) {
    return *(const heading *)ckpt__take_bytes(in, sizeof(heading)).data;
}

static const void *take_padded(ckpt_cursor *in, size_t size) {
    return ckpt__take_bytes(in, padded(size)).data;
}

/* Sends pieces with their values, which lie in a set's memory or else in this rank's window. */
static void send_values(transfer *t, int to, heading head, const piece *pieces,
                        const ckpt_row_set *set) {
    size_t size = t->round->size, listed = head.count * sizeof *pieces;
    uint8_t *out = send_batch(t->channels, to, head, listed + head.values);
    memcpy(out, pieces, listed);
    out += listed;
    for (const piece *p = pieces; p < pieces + head.count; out += p++->count * size)
        memcpy(out, set ? set->data + p->in_memory * size : t->round->window + p->in_window * size,
               p->count * size);
}

/* Pushes a share of ragged rows, or asks for it. */
static void send_pieces(transfer *t, const ckpt_share *share, bool pushing) {
    size_t size = t->round->size;
    cutter c = {share, share->first, .most = BATCH_BYTES / size};
    for (piece pieces[BATCH_PIECES];; ckpt__exchange_poll(&t->channels[pushing ? 0 : QUESTIONS])) {
        heading head = {.set = (uint64_t)(share->set - t->round->sets)};
        while (head.count < BATCH_PIECES && head.values < BATCH_BYTES &&
               next_piece(&c, &pieces[head.count])) {
            if (pushing) __builtin_prefetch(share->set->data + pieces[head.count].in_memory * size);
            head.values += pieces[head.count++].count * size;
        }
        size_t listed = head.count * sizeof *pieces;
        if (listed == 0) return;
        if (pushing)
            send_values(t, share->host, head, pieces, share->set);
        else
            memcpy(send_batch(&t->channels[QUESTIONS], share->host, head, listed), pieces, listed);
    }
}

/* ---- Pushing ---- */

/* A message holds each row after its slot. */
SPECIALISED void pack_rows(size_t size, const ckpt_share *share, size_t first, size_t end,
                           uint8_t *out) {
    const ckpt_id_row *sorted = share->set->plan->sorted;
    const uint8_t *data = share->set->data;
    const size_t stride = share->set->stride, last = share->end - 1;
    const uint64_t origin = share->window.first;
    for (size_t at = first; at < end; at++, out += sizeof(slot) + size) {
        __builtin_prefetch(data + sorted[ckpt__min(at + AHEAD, last)].row * stride);
        slot place = (slot)(sorted[at].id - origin);
        memcpy(out, &place, sizeof place);
        memcpy(out + sizeof place, data + sorted[at].row * stride, size);
    }
}

static void push_rows(void *context, const ckpt_share *share) {
    transfer *t = context;
    size_t size = t->round->size, batch = batch_rows(t->round);
    for (size_t first = share->first, end = 0; first < share->end; first = end) {
        end = ckpt__min(first + batch, share->end);
        uint8_t *room =
            ckpt__exchange_item(t->channels, share->host, (end - first) * (sizeof(slot) + size));
        WITH_CONSTANT_SIZE(size, pack_rows, share, first, end, room);
        ckpt__exchange_poll(t->channels);
    }
}

/* Gives the slot of the first row that has come before, or else -1. */
SPECIALISED int64_t unpack_rows(size_t size, const ckpt_round *round, ckpt_slice message) {
    uint64_t *seen = CKPT_ITEMS(uint64_t, round->scratch);
    uint8_t *window = round->window;
    const size_t stride = round->stride, record = sizeof(slot) + size;
    for (size_t at = 0; at < message.size; at += record) {
        slot place;
        memcpy(&place, message.data + ckpt__min(at + AHEAD * record, message.size - record),
               sizeof place);
        __builtin_prefetch(window + place * stride, 1);
        memcpy(&place, message.data + at, sizeof place);
        uint64_t bit = UINT64_C(1) << place % 64;
        if (seen[place / 64] & bit) return place;
        seen[place / 64] |= bit;
        memcpy(window + place * stride, message.data + at + sizeof place, size);
    }
    return -1;
}

static uint64_t id_at(const ckpt_round *round, uint64_t place) {
    return round->base + ckpt__own_window(round).first + place;
}

static ckpt_status receive_rows(void *context, int from, ckpt_slice message) {
    transfer *t = context;
    t->arrived += message.size / (sizeof(slot) + t->round->size);
    int64_t twice = WITH_CONSTANT_SIZE(t->round->size, unpack_rows, t->round, message);
    if (twice < 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_ETILING,
                     "id %" PRIu64 " is repeated, and one of its rows is from rank %d; put each "
                     "row once, and leave out ghosts",
                     id_at(t->round, (uint64_t)twice), from);
}

static ckpt_status name_missing_id(const ckpt_round *round) {
    const uint64_t *seen = CKPT_ITEMS(uint64_t, round->scratch);
    uint64_t place = 0;
    while (seen[place / 64] >> place % 64 & 1)
        place++;
    return CKPT_FAIL(CKPT_ETILING,
                     "id %" PRIu64 " is missing; the ranks together must put every id from %" PRIu64
                     " to %" PRIu64,
                     id_at(round, place), round->base, round->base + round->windows.units - 1);
}

static void push_values(void *context, const ckpt_share *share) {
    send_pieces(context, share, true);
}

static ckpt_status receive_values(void *context, int from, ckpt_slice message) {
    (void)from;
    const ckpt_round *round = ((transfer *)context)->round;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        heading head = take_heading(&in);
        const piece *p = take_padded(&in, head.count * sizeof *p), *end = p + head.count;
        for (const uint8_t *at = take_padded(&in, head.values); p < end;
             at += p++->count * round->size)
            memcpy(round->window + p->in_window * round->size, at, p->count * round->size);
    }
    return CKPT_OK;
}

ckpt_status ckpt__round_push(ckpt_round *round) {
    transfer t = {.round = round};
    ckpt_span own = ckpt__own_window(round);
    uint64_t rows = round->of_values ? 0 : own.end - own.first;
    ckpt__exchange_begin(t.channels, round->group, round->of_values ? receive_values : receive_rows,
                         &t);
    ckpt__buffer_clear(&round->scratch);
    ckpt__put_zeros(&round->scratch, (rows / 64 + 1) * sizeof(uint64_t));
    ckpt__remember(&t.channels->failure, ckpt__buffer_status(&round->scratch));
    each_share(&t, round->of_values ? push_values : push_rows);
    CKPT_TRY(ckpt__exchange_end(t.channels));
    return t.arrived == rows ? CKPT_OK : name_missing_id(round);
}

/* ---- Pulling ---- */

/* The question lists slots, and its answer their rows. */
static void ask_for_rows(void *context, const ckpt_share *share) {
    transfer *t = context;
    const ckpt_id_row *sorted = share->set->plan->sorted;
    heading head = {(uint64_t)(share->set - t->round->sets), .first = share->first};
    for (; head.first < share->end; head.first += head.count) {
        head.count = ckpt__min(batch_rows(t->round), share->end - head.first);
        slot *slots =
            send_batch(&t->channels[QUESTIONS], share->host, head, head.count * sizeof *slots);
        for (size_t i = 0; i < head.count; i++)
            slots[i] = (slot)(sorted[head.first + i].id - share->window.first);
        ckpt__exchange_poll(&t->channels[QUESTIONS]);
    }
}

SPECIALISED void gather_rows(size_t size, const ckpt_round *round, const slot *slots, size_t count,
                             uint8_t *out) {
    const uint8_t *window = round->window;
    const size_t stride = round->stride;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(window + slots[ckpt__min(i + AHEAD, count - 1)] * stride);
        memcpy(out + i * size, window + slots[i] * stride, size);
    }
}

static ckpt_status serve_rows(void *context, int from, ckpt_slice message) {
    transfer *t = context;
    size_t size = t->round->size;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        heading head = take_heading(&in);
        const slot *slots = take_padded(&in, head.count * sizeof *slots);
        uint8_t *rows = send_batch(&t->channels[ANSWERS], from, head, head.count * size);
        WITH_CONSTANT_SIZE(size, gather_rows, t->round, slots, head.count, rows);
    }
    return CKPT_OK;
}

SPECIALISED void scatter_rows(size_t size, const ckpt_row_set *set, size_t first, size_t count,
                              const uint8_t *rows) {
    const ckpt_id_row *sorted = set->plan->sorted + first;
    uint8_t *data = set->data;
    const size_t stride = set->stride;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(data + sorted[ckpt__min(i + AHEAD, count - 1)].row * stride, 1);
        memcpy(data + sorted[i].row * stride, rows + i * size, size);
    }
}

/* The rank that asked converts, so that a value that nobody wants cannot fail the get. */
static ckpt_status take_rows(void *context, int from, ckpt_slice message) {
    (void)from;
    ckpt_round *round = ((transfer *)context)->round;
    size_t width = round->size / ckpt_type_size(round->type);
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        heading head = take_heading(&in);
        const uint8_t *rows = take_padded(&in, head.count * round->size);
        const ckpt_row_set *set = &round->sets[head.set];
        size_t size = width * ckpt_type_size(set->type);
        if (set->type != round->type) {
            if (!ckpt__buffer_reserve(&round->scratch, head.count * size)) return CKPT_NO_MEMORY();
            CKPT_TRY(ckpt_convert(set->type, round->scratch.data, round->type, rows,
                                  head.count * width));
            rows = round->scratch.data;
        }
        WITH_CONSTANT_SIZE(size, scatter_rows, set, head.first, head.count, rows);
    }
    return CKPT_OK;
}

/* The question lists pieces, and its answer repeats them with their values. */
static void ask_for_values(void *context, const ckpt_share *share) {
    send_pieces(context, share, false);
}

static ckpt_status serve_values(void *context, int from, ckpt_slice message) {
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        heading head = take_heading(&in);
        send_values(context, from, head, take_padded(&in, head.count * sizeof(piece)), NULL);
    }
    return CKPT_OK;
}

static ckpt_status take_values(void *context, int from, ckpt_slice message) {
    (void)from;
    const ckpt_round *round = ((transfer *)context)->round;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        heading head = take_heading(&in);
        const ckpt_row_set *set = &round->sets[head.set];
        size_t size = ckpt_type_size(set->type);
        const piece *p = take_padded(&in, head.count * sizeof *p), *end = p + head.count;
        for (const uint8_t *at = take_padded(&in, head.values); p < end;
             at += p++->count * round->size)
            CKPT_TRY(ckpt_convert(set->type, set->data + p->in_memory * size, round->type, at,
                                  p->count));
    }
    return CKPT_OK;
}

ckpt_status ckpt__round_pull(ckpt_round *round) {
    transfer t = {.round = round};
    ckpt__exchange_begin_channels(t.channels, CHANNELS, round->group,
                                  round->of_values ? serve_values : serve_rows, &t);
    t.channels[ANSWERS].handle = round->of_values ? take_values : take_rows;
    each_share(&t, round->of_values ? ask_for_values : ask_for_rows);
    return ckpt__exchange_end(&t.channels[QUESTIONS]);
}

/* ---- What a pull will need ---- */

bool ckpt__round_seek(ckpt_round *round) {
    uint64_t rounds = round->windows.rounds, left = 0;
    if (round->number >= rounds) return false;
    for (size_t i = 0; i < round->set_count; i++)
        left = ckpt__max(
            left, rounds - ckpt__next_round(&round->windows, &round->sets[i], round->number));
    ckpt__reduce(round->group, &left, 1, CKPT_MAXIMUM);
    round->number = rounds - left;
    return left > 0;
}

static uint64_t parts_of(ckpt_span units, uint64_t origin, unsigned shift) {
    if (units.first >= units.end) return 0;
    return UINT64_MAX << ((units.first - origin) >> shift) &
           UINT64_MAX >> (63 - ((units.end - 1 - origin) >> shift));
}

static void send_parts(void *context, const ckpt_share *share) {
    transfer *t = context;
    unsigned shift = ckpt__part_shift(&t->round->windows);
    uint64_t origin = share->window.first, all = parts_of(share->window, origin, shift), parts = 0;
    for (size_t at = share->first; at < share->end && parts != all; at++)
        parts |= parts_of(clipped(share, at), origin, shift);
    *(uint64_t *)ckpt__exchange_item(t->channels, share->host, sizeof parts) = parts;
}

static ckpt_status receive_parts(void *context, int from, ckpt_slice message) {
    (void)from;
    for (size_t i = 0; i < message.size / sizeof(uint64_t); i++)
        ((transfer *)context)->arrived |= ((const uint64_t *)message.data)[i];
    return CKPT_OK;
}

uint64_t ckpt__round_wanted_parts(ckpt_round *round) {
    transfer t = {.round = round};
    ckpt__exchange_begin(t.channels, round->group, receive_parts, &t);
    each_share(&t, send_parts);
    (void)ckpt__exchange_end(t.channels);
    return t.arrived;
}
