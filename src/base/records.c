#include "records.h"

#include "format/checksum.h"
#include "mail.h"

static void note(ckpt_records *r, ckpt_status status) {
    if (ckpt__remember(&r->failure, status) != CKPT_OK) ckpt__buffer_clear(&r->list);
}

/* A sorted list being written, into which equal keys are combined. */
typedef struct {
    ckpt_records *records;
    ckpt_buffer out, combined;
    size_t last_at;
    ckpt_slice last_key; /* in the input, which outlives the merger */
} merger;

typedef struct {
    ckpt_slice key, whole;
} item;

static item take_item(ckpt_cursor *in) {
    ckpt_record record;
    ckpt_slice whole = ckpt__take_record(in, &record);
    return (item){record.key, whole};
}

static ckpt_status merge_in(merger *m, item next) {
    if (m->out.size > 0 && ckpt__slice_compare(m->last_key, next.key) == 0) {
        ckpt_cursor last = {m->out.data + m->last_at, m->out.size - m->last_at, false};
        ckpt_cursor other = ckpt__cursor(next.whole);
        ckpt_record a, b;
        ckpt__take_record(&last, &a);
        ckpt__take_record(&other, &b);
        ckpt__buffer_clear(&m->combined);
        CKPT_TRY(m->records->combine(m->records->context, &a, &b, &m->combined));
        CKPT_TRY(ckpt__buffer_status(&m->combined));
        m->out.size = m->last_at;
        next.whole = ckpt__slice_of(&m->combined);
    }
    m->last_at = m->out.size;
    m->last_key = next.key;
    ckpt__buffer_add(&m->out, next.whole.data, next.whole.size);
    return ckpt__buffer_status(&m->out);
}

static void end_merge(merger *m, ckpt_status status) {
    ckpt__buffer_free(&m->combined);
    ckpt__buffer_free(&m->records->list);
    m->records->list = m->out;
    note(m->records, status);
}

static int by_key(const void *a, const void *b) {
    return ckpt__slice_compare(((const item *)a)->key, ((const item *)b)->key);
}

void ckpt__records_sort(ckpt_records *r) {
    note(r, ckpt__buffer_status(&r->list));
    ckpt_buffer items = {0};
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&r->list)); in.left > 0;) {
        item next = take_item(&in);
        ckpt__buffer_add(&items, &next, sizeof next);
    }
    ckpt__buffer_sort(&items, sizeof(item), by_key);
    merger m = {.records = r};
    ckpt__buffer_reserve(&m.out, r->list.size);
    ckpt_status status = ckpt__buffer_status(&items);
    for (size_t i = 0; i < CKPT_COUNT(item, items) && status == CKPT_OK; i++)
        status = merge_in(&m, CKPT_ITEMS(item, items)[i]);
    end_merge(&m, status);
    ckpt__buffer_free(&items);
}

static void merge_list(ckpt_records *r, ckpt_slice other) {
    merger m = {.records = r};
    ckpt__buffer_reserve(&m.out, r->list.size + other.size);
    ckpt_cursor in[2] = {ckpt__cursor(ckpt__slice_of(&r->list)), ckpt__cursor(other)};
    item next[2] = {take_item(&in[0]), take_item(&in[1])};
    ckpt_status status = CKPT_OK;
    while (status == CKPT_OK && (next[0].whole.size > 0 || next[1].whole.size > 0)) {
        int side =
            next[0].whole.size == 0 || (next[1].whole.size > 0 && by_key(&next[1], &next[0]) < 0);
        status = merge_in(&m, next[side]);
        next[side] = take_item(&in[side]);
    }
    end_merge(&m, status);
}

typedef struct {
    int from;
    ckpt_buffer list;
} arrival;

static ckpt_status file_letter(void *context, int from, ckpt_slice letter) {
    ckpt_buffer *arrivals = context;
    size_t count = CKPT_COUNT(arrival, *arrivals), at = 0;
    while (at < count && CKPT_ITEMS(arrival, *arrivals)[at].from != from)
        at++;
    if (at == count) ckpt__buffer_add(arrivals, &(arrival){.from = from}, sizeof(arrival));
    CKPT_TRY(ckpt__buffer_status(arrivals));
    ckpt_buffer *list = &CKPT_ITEMS(arrival, *arrivals)[at].list;
    ckpt__buffer_add(list, letter.data, letter.size);
    return ckpt__buffer_status(list);
}

/* The rank to which a record goes. */
typedef int (*router)(void *context, item record);

static void move(ckpt_records *r, router route, void *context) {
    ckpt_buffer arrivals = {0};
    ckpt_mail mail;
    ckpt__mail_begin(&mail, r->group, file_letter, &arrivals);
    size_t kept = 0;
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&r->list)); in.left > 0;) {
        item next = take_item(&in);
        int to = route(context, next);
        if (to != r->group->rank) {
            ckpt__mail_bytes(&mail, to, next.whole);
            continue;
        }
        memmove(r->list.data + kept, next.whole.data, next.whole.size);
        kept += next.whole.size;
    }
    r->list.size = kept;
    note(r, ckpt__mail_end(&mail));
    for (size_t i = 0; i < CKPT_COUNT(arrival, arrivals); i++) {
        ckpt_buffer *list = &CKPT_ITEMS(arrival, arrivals)[i].list;
        if (r->failure.status == CKPT_OK) merge_list(r, ckpt__slice_of(list));
        ckpt__buffer_free(list);
    }
    ckpt__buffer_free(&arrivals);
}

/* The ranks from `first` up to `end` are sorting their records into two halves. */
typedef struct {
    int rank, first, middle, end;
    int holders;
    ckpt_slice pivot;
} halving;

static int rank_in_half(const halving *h, bool upper) {
    if (upper == (h->rank >= h->middle)) return h->rank;
    if (!upper) return h->first + (h->rank - h->middle);
    int partner = h->middle + (h->rank - h->first);
    return partner < h->end ? partner : h->end - 1;
}

static int route_by_hash(void *context, item record) {
    const halving *h = context;
    uint64_t hash = h->holders > 1 ? ckpt__checksum(record.key.data, record.key.size) : 0;
    return rank_in_half(h, (int)(hash % (uint64_t)h->holders) >= h->middle);
}

static int route_by_pivot(void *context, item record) {
    const halving *h = context;
    if (h->middle == h->end) return h->rank;
    return rank_in_half(h, ckpt__slice_compare(record.key, h->pivot) >= 0);
}

/* After the pass by hash, any one rank's records are a fair sample of its range's. */
static void choose_pivot(ckpt_records *r, halving *h, uint8_t room[CKPT_MAX_KEY]) {
    if (h->rank >= h->end || h->middle == h->end) return;
    size_t size = CKPT_MAX_KEY;
    if (h->rank == h->first) {
        size_t upper = r->list.size / (size_t)(h->end - h->first) * (size_t)(h->end - h->middle);
        ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&r->list));
        ckpt_slice key = {room, 0};
        while (in.left > upper)
            key = take_item(&in).key;
        size = key.size;
        memmove(room, key.data, size);
    }
    ckpt__broadcast_among(r->group, h->first, h->end, room, &size);
    h->pivot = (ckpt_slice){room, size};
}

static void halve_repeatedly(ckpt_records *r, int ranks, int holders, router route) {
    halving h = {.rank = r->group->rank, .end = ranks, .holders = holders};
    uint8_t pivot[CKPT_MAX_KEY];
    for (int widest = ranks; widest > 1; widest -= widest / 2) {
        h.middle = h.end - (h.end - h.first) / 2;
        if (route == route_by_pivot) choose_pivot(r, &h, pivot);
        move(r, route, &h);
        if (h.middle < h.end) *(h.rank < h.middle ? &h.end : &h.first) = h.middle;
    }
}

void ckpt__records_spread(ckpt_records *r, int holders) {
    /* The first pass brings equal keys together, and makes the second safe from skewed inputs. */
    halve_repeatedly(r, r->group->size, holders, route_by_hash);
    halve_repeatedly(r, holders, holders, route_by_pivot);
}

typedef struct {
    uint64_t before, share;
} packing;

static int route_by_position(void *context, item record) {
    packing *p = context;
    p->before += record.whole.size;
    return (int)((p->before - record.whole.size) / p->share);
}

void ckpt__records_pack(ckpt_records *r, uint64_t share) {
    packing p = {.before = r->list.size, .share = share};
    ckpt__scan(r->group, &p.before, 1, CKPT_SUM);
    move(r, route_by_position, &p);
}
