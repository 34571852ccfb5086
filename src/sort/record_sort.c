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

/* Gives the scan's next item, valid until the next call, or an empty item at the end. */
static item next_item(ckpt_record_scan *p) {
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

/* Merges two sorted lists, and frees both. */
static ckpt_record_list merge(ckpt_sorter *r, ckpt_record_list *a, ckpt_record_list *b) {
    merger m = begin_merge(r, ckpt__record_list_size(a) + ckpt__record_list_size(b));
    ckpt_record_scan in[2] = {{.list = a, .failure = &r->failure},
                              {.list = b, .failure = &r->failure}};
    item next[2] = {next_item(&in[0]), next_item(&in[1])};
    ckpt_status status = ckpt__buffer_status(&m.out.held);
    while (status == CKPT_OK && (next[0].whole.size > 0 || next[1].whole.size > 0)) {
        int side =
            next[0].whole.size == 0 || (next[1].whole.size > 0 && by_key(&next[1], &next[0]) < 0);
        status = merge_in(&m, next[side]);
        if (status == CKPT_OK) next[side] = next_item(&in[side]);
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
} sender;

typedef struct {
    ckpt_spill spill;
    ckpt_buffer senders;
} inbox;

static ckpt_status receive_records(void *context, int from, ckpt_slice message) {
    inbox *box = context;
    ckpt_buffer *senders = &box->senders;
    size_t count = CKPT_COUNT(sender, *senders), at = 0;
    while (at < count && CKPT_ITEMS(sender, *senders)[at].from != from)
        at++;
    if (at == count)
        ckpt__buffer_add(senders, &(sender){from, {.spill = box->spill}}, sizeof(sender));
    CKPT_TRY(ckpt__buffer_status(senders));
    return ckpt__record_list_add(&CKPT_ITEMS(sender, *senders)[at].list, message);
}

/* Gives the rank to which a record goes. */
typedef int (*partitioner)(void *context, item record);

static void redistribute(ckpt_sorter *r, partitioner rank_of, void *context) {
    inbox box = {.spill = r->list.spill};
    ckpt_record_list kept = {.spill = r->list.spill};
    ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
    ckpt_exchange exchange;
    ckpt__record_list_expect(&kept, ckpt__record_list_size(&r->list));
    ckpt__exchange_begin(&exchange, r->group, receive_records, &box);
    while (r->failure.status == CKPT_OK && ckpt__record_scan_more(&in)) {
        item next = take_item(&in.window);
        int to = rank_of(context, next);
        if (to == r->group->rank)
            ckpt__remember(&r->failure, ckpt__record_list_add(&kept, next.whole));
        else
            ckpt__exchange_bytes(&exchange, to, next.whole);
    }
    ckpt__record_scan_free(&in);
    ckpt__remember(&r->failure, ckpt__exchange_end(&exchange));
    ckpt__sorter_replace(r, kept);
    for (size_t i = 0; i < CKPT_COUNT(sender, box.senders); i++)
        ckpt__sorter_replace(r, merge(r, &r->list, &CKPT_ITEMS(sender, box.senders)[i].list));
    ckpt__buffer_free(&box.senders);
}

/* One level of the hypercube: the ranks from `first` up to `end` split their records in two. */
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

static int rank_by_hash(void *context, item record) {
    const halving *h = context;
    uint64_t hash = h->holders > 1 ? ckpt__checksum(record.key.data, record.key.size) : 0;
    return rank_in_half(h, (int)(hash % (uint64_t)h->holders) >= h->middle);
}

static int rank_by_pivot(void *context, item record) {
    const halving *h = context;
    if (h->middle == h->end) return h->rank;
    return rank_in_half(h, ckpt__slice_compare(record.key, h->pivot) >= 0);
}

/* After the pass by hash, the first rank's records are a fair sample of all in its subcube. */
static void choose_pivot(ckpt_sorter *r, halving *h, uint8_t room[CKPT_MAX_KEY]) {
    if (h->rank >= h->end || h->middle == h->end) return;
    size_t size = CKPT_MAX_KEY;
    if (h->rank == h->first) {
        uint64_t left = ckpt__record_list_size(&r->list);
        uint64_t upper = left / (uint64_t)(h->end - h->first) * (uint64_t)(h->end - h->middle);
        ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
        item last = {0};
        while (left > upper && (last = next_item(&in)).whole.size > 0)
            left -= last.whole.size;
        size = last.key.size;
        if (size > 0) memcpy(room, last.key.data, size);
        ckpt__record_scan_free(&in);
    }
    ckpt__broadcast_among(r->group, h->first, h->end, room, &size);
    h->pivot = (ckpt_slice){room, size};
}

static void halve_repeatedly(ckpt_sorter *r, int ranks, int holders, partitioner rank_of) {
    halving h = {.rank = r->group->rank, .end = ranks, .holders = holders};
    uint8_t pivot[CKPT_MAX_KEY];
    for (int widest = ranks; widest > 1; widest -= widest / 2) {
        h.middle = h.end - (h.end - h.first) / 2;
        if (rank_of == rank_by_pivot) choose_pivot(r, &h, pivot);
        redistribute(r, rank_of, &h);
        if (h.middle < h.end) *(h.rank < h.middle ? &h.end : &h.first) = h.middle;
    }
}

void ckpt__sorter_partition(ckpt_sorter *r, int holders) {
    /* The pass by hash brings equal keys together, and keeps skewed input from spoiling pivots. */
    halve_repeatedly(r, r->group->size, holders, rank_by_hash);
    halve_repeatedly(r, holders, holders, rank_by_pivot);
}

typedef struct {
    uint64_t before, share;
} position;

static int rank_by_position(void *context, item record) {
    position *p = context;
    p->before += record.whole.size;
    return (int)((p->before - record.whole.size) / p->share);
}

void ckpt__sorter_gather(ckpt_sorter *r, uint64_t share) {
    position p = {.before = ckpt__record_list_size(&r->list), .share = share};
    ckpt__scan(r->group, &p.before, 1, CKPT_SUM);
    redistribute(r, rank_by_position, &p);
}
