#include "record_sort.h"

#include "src/comm/exchange.h"
#include "util/checksum.h"

#include <limits.h>

void ckpt__sorter_replace(ckpt_sorter *r, ckpt_record_list list) {
    ckpt__record_list_free(&r->list);
    ckpt__remember(&r->failure, ckpt__buffer_status(&list.held));
    if (r->failure.status != CKPT_OK) ckpt__record_list_free(&list);
    r->list = list;
}

/* A sorted list being written, into which equal keys are combined. */
typedef struct {
    ckpt_sorter *records;
    ckpt_record_list out;
    ckpt_buffer combined;
    size_t last_at; /* the last record is always held, so that it can still change */
} merger;

typedef struct {
    ckpt_slice key, whole;
} item;

static item take_item(ckpt_cursor *in) {
    ckpt_record record;
    ckpt_slice whole = ckpt__take_record(in, &record);
    return (item){record.key, whole};
}

/* An empty item after the last. It lives until the next. */
static item play_item(ckpt_record_scan *p) {
    return ckpt__record_scan_more(p) ? take_item(&p->window) : (item){0};
}

static merger begin_merge(ckpt_sorter *r, uint64_t size) {
    merger m = {.records = r, .out.spill = r->list.spill};
    ckpt__record_list_expect(&m.out, size);
    return m;
}

static ckpt_status merge_in(merger *m, item next) {
    ckpt_buffer *out = &m->out.held;
    ckpt_cursor last = {out->data + m->last_at, out->size - m->last_at, false}, key = last;
    if (last.left > 0 && ckpt__slice_compare(ckpt__take_blob(&key), next.key) == 0) {
        ckpt_cursor other = ckpt__cursor(next.whole);
        ckpt_record a, b;
        ckpt__take_record(&last, &a);
        ckpt__take_record(&other, &b);
        ckpt__buffer_clear(&m->combined);
        CKPT_TRY(m->records->combine(m->records->context, &a, &b, &m->combined));
        CKPT_TRY(ckpt__buffer_status(&m->combined));
        out->size = m->last_at;
        next.whole = ckpt__slice_of(&m->combined);
    } else {
        CKPT_TRY(ckpt__record_list_spill(&m->out));
    }
    m->last_at = out->size;
    ckpt__buffer_add(out, next.whole.data, next.whole.size);
    return ckpt__buffer_status(out);
}

static ckpt_record_list end_merge(merger *m, ckpt_status status) {
    ckpt__buffer_free(&m->combined);
    ckpt__remember(&m->records->failure, status);
    return m->out;
}

static int by_key(const void *a, const void *b) {
    return ckpt__slice_compare(((const item *)a)->key, ((const item *)b)->key);
}

static ckpt_record_list sort_window(ckpt_sorter *r, ckpt_cursor in) {
    merger m = begin_merge(r, in.left);
    ckpt_buffer items = {0};
    while (in.left > 0) {
        item next = take_item(&in);
        ckpt__buffer_add(&items, &next, sizeof next);
    }
    ckpt__buffer_sort(&items, sizeof(item), by_key);
    ckpt_status status = ckpt__buffer_status(&items);
    if (status == CKPT_OK) status = ckpt__buffer_status(&m.out.held);
    for (size_t i = 0; i < CKPT_COUNT(item, items) && status == CKPT_OK; i++)
        status = merge_in(&m, CKPT_ITEMS(item, items)[i]);
    ckpt__buffer_free(&items);
    return end_merge(&m, status);
}

/* Frees both. */
static ckpt_record_list merge(ckpt_sorter *r, ckpt_record_list *a, ckpt_record_list *b) {
    merger m = begin_merge(r, ckpt__record_list_size(a) + ckpt__record_list_size(b));
    ckpt_record_scan in[2] = {{.list = a, .failure = &r->failure},
                              {.list = b, .failure = &r->failure}};
    item next[2] = {play_item(&in[0]), play_item(&in[1])};
    ckpt_status status = ckpt__buffer_status(&m.out.held);
    while (status == CKPT_OK && (next[0].whole.size > 0 || next[1].whole.size > 0)) {
        int side =
            next[0].whole.size == 0 || (next[1].whole.size > 0 && by_key(&next[1], &next[0]) < 0);
        status = merge_in(&m, next[side]);
        if (status == CKPT_OK) next[side] = play_item(&in[side]);
    }
    for (int side = 0; side < 2; side++) {
        ckpt__record_scan_free(&in[side]);
        ckpt__record_list_free(in[side].list);
    }
    return end_merge(&m, status);
}

/* Sorts the next 2^depth windows, or as many as there are. */
static ckpt_record_list sort_windows(ckpt_sorter *r, ckpt_record_scan *in, int depth) {
    (void)ckpt__record_scan_advance(in);
    ckpt_record_list sorted = sort_window(r, in->window);
    for (int done = 0; done < depth && !ckpt__record_scan_is_last(in); done++) {
        ckpt_record_list next = sort_windows(r, in, done);
        sorted = merge(r, &sorted, &next);
    }
    return sorted;
}

void ckpt__sorter_sort(ckpt_sorter *r) {
    ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
    ckpt_record_list sorted = sort_windows(r, &in, INT_MAX);
    ckpt__record_scan_free(&in);
    ckpt__sorter_replace(r, sorted);
}

typedef struct {
    int from;
    ckpt_record_list list;
} arrival;

typedef struct {
    ckpt_spill spill;
    ckpt_buffer arrivals;
} inbox;

static ckpt_status file_message(void *context, int from, ckpt_slice message) {
    inbox *box = context;
    ckpt_buffer *arrivals = &box->arrivals;
    size_t count = CKPT_COUNT(arrival, *arrivals), at = 0;
    while (at < count && CKPT_ITEMS(arrival, *arrivals)[at].from != from)
        at++;
    if (at == count)
        ckpt__buffer_add(arrivals, &(arrival){from, {.spill = box->spill}}, sizeof(arrival));
    CKPT_TRY(ckpt__buffer_status(arrivals));
    return ckpt__record_list_add(&CKPT_ITEMS(arrival, *arrivals)[at].list, message);
}

/* The rank to which a record goes. */
typedef int (*router)(void *context, item record);

static void move(ckpt_sorter *r, router route, void *context) {
    inbox box = {.spill = r->list.spill};
    ckpt_record_list kept = {.spill = r->list.spill};
    ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
    ckpt_exchange exchange;
    ckpt__record_list_expect(&kept, ckpt__record_list_size(&r->list));
    ckpt__exchange_begin(&exchange, r->group, file_message, &box);
    while (r->failure.status == CKPT_OK && ckpt__record_scan_more(&in)) {
        item next = take_item(&in.window);
        int to = route(context, next);
        if (to == r->group->rank)
            ckpt__remember(&r->failure, ckpt__record_list_add(&kept, next.whole));
        else
            ckpt__exchange_bytes(&exchange, to, next.whole);
    }
    ckpt__record_scan_free(&in);
    ckpt__remember(&r->failure, ckpt__exchange_end(&exchange));
    ckpt__sorter_replace(r, kept);
    for (size_t i = 0; i < CKPT_COUNT(arrival, box.arrivals); i++)
        ckpt__sorter_replace(r, merge(r, &r->list, &CKPT_ITEMS(arrival, box.arrivals)[i].list));
    ckpt__buffer_free(&box.arrivals);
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
static void choose_pivot(ckpt_sorter *r, halving *h, uint8_t room[CKPT_MAX_KEY]) {
    if (h->rank >= h->end || h->middle == h->end) return;
    size_t size = CKPT_MAX_KEY;
    if (h->rank == h->first) {
        uint64_t left = ckpt__record_list_size(&r->list);
        uint64_t upper = left / (uint64_t)(h->end - h->first) * (uint64_t)(h->end - h->middle);
        ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
        item last = {0};
        while (left > upper && (last = play_item(&in)).whole.size > 0)
            left -= last.whole.size;
        size = last.key.size;
        if (size > 0) memcpy(room, last.key.data, size);
        ckpt__record_scan_free(&in);
    }
    ckpt__broadcast_among(r->group, h->first, h->end, room, &size);
    h->pivot = (ckpt_slice){room, size};
}

static void halve_repeatedly(ckpt_sorter *r, int ranks, int holders, router route) {
    halving h = {.rank = r->group->rank, .end = ranks, .holders = holders};
    uint8_t pivot[CKPT_MAX_KEY];
    for (int widest = ranks; widest > 1; widest -= widest / 2) {
        h.middle = h.end - (h.end - h.first) / 2;
        if (route == route_by_pivot) choose_pivot(r, &h, pivot);
        move(r, route, &h);
        if (h.middle < h.end) *(h.rank < h.middle ? &h.end : &h.first) = h.middle;
    }
}

void ckpt__sorter_spread(ckpt_sorter *r, int holders) {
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

void ckpt__sorter_pack(ckpt_sorter *r, uint64_t share) {
    packing p = {.before = ckpt__record_list_size(&r->list), .share = share};
    ckpt__scan(r->group, &p.before, 1, CKPT_SUM);
    move(r, route_by_position, &p);
}
