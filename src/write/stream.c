#include "stream.h"

#include "input.h"
#include "src/comm/exchange.h"
#include "src/geometry/plan.h"
#include "src/volume/lease.h"

enum {
    WRITE_BYTES = 256 << 10,
    RELAY_BYTES = 8 << 10, /* for a store that copies again, from the first-level cache */
    DIRECT_BYTES = 4 << 20,
    LEAD_IN_BYTES = 64
};

static void store(ckpt_stream *s, uint64_t address, ckpt_slice bytes) {
    if (s->failure.status == CKPT_OK)
        ckpt__remember(&s->failure, ckpt__store_write(&s->store, address, bytes));
}

static ckpt_status add_extent(ckpt_stream *s, ckpt_range place) {
    size_t count = CKPT_COUNT(ckpt_extent, s->extents);
    ckpt_extent *last = count > 0 ? &CKPT_ITEMS(ckpt_extent, s->extents)[count - 1] : NULL;
    ckpt_extent next = {s->placed, place.offset, place.length, place.length, 0};
    s->placed += place.length;
    if (last && last->offset + last->length == place.offset)
        last->used = last->length += place.length;
    else
        ckpt__buffer_add(&s->extents, &next, sizeof next);
    return ckpt__buffer_status(&s->extents);
}

static ckpt_status allocate_stripes(ckpt_stream *s, uint64_t length, ckpt_buffer *places) {
    CKPT_TRY(ckpt__lease_check(s->volume));
    while (length > 0) {
        ckpt_range place = ckpt__space_allocate_stripes(&s->space, length, s->stripe);
        CKPT_TRY(ckpt__buffer_status(&s->space.holes));
        ckpt__file_advise(&s->volume->file, CKPT_WILL_WRITE, place.offset, place.length);
        ckpt__buffer_add(places, &place, sizeof place);
        length -= place.length;
    }
    return CKPT_OK;
}

static ckpt_agreed place_stripes(ckpt_stream *s, uint64_t length) {
    ckpt_buffer places = {0};
    ckpt_status status = s->group->rank == 0 ? allocate_stripes(s, length, &places) : CKPT_OK;
    ckpt_agreed all = ckpt__share_buffer(s->group, status, &places);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, places) && all.status == CKPT_OK; i++)
        ckpt__remember(&s->failure, add_extent(s, CKPT_ITEMS(ckpt_range, places)[i]));
    ckpt__buffer_free(&places);
    return all;
}

/* A rank's bytes, taken in order: first what waited on it, then its pieces. */
typedef struct {
    ckpt_cursor now;
    const ckpt_piece *borrowed; /* the piece that `now` is the rest of, if that needs checking */
    const ckpt_piece *next;
    uint64_t address;
} feed;

static void enter_piece(feed *f) {
    f->now = ckpt__cursor((ckpt_slice){f->next->data, f->next->size});
    f->borrowed = f->next->borrower ? f->next : NULL;
    f->next++;
}

/* As many of the next `size` bytes as are contiguous. A borrowed piece is never joined. */
static ckpt_slice take_run(feed *f, size_t size) {
    if (f->now.left == 0) enter_piece(f);
    while (!f->borrowed && f->now.left < size && !f->next->borrower &&
           f->next->data == f->now.at + f->now.left)
        f->now.left += f->next++->size;
    ckpt_slice run = ckpt__take_bytes(&f->now, ckpt__min(size, f->now.left));
    f->address += run.size;
    return run;
}

/* For the copy of the run that was last taken from a borrowed piece. */
static void check_copy(ckpt_stream *s, const feed *f, ckpt_slice copy) {
    bool whole = copy.size == f->borrowed->size;
    if (!whole) ckpt__hasher_add(s->hasher, copy.data, copy.size);
    if (f->now.left > 0) return;
    uint64_t checksum =
        whole ? ckpt__checksum(copy.data, copy.size) : ckpt__hasher_finish(s->hasher);
    if (checksum != f->borrowed->checksum)
        ckpt__remember(&s->failure, ckpt__context(ckpt__input_changed(NULL), "entry \"%s\"",
                                                  f->borrowed->borrower));
}

static void take_into(ckpt_stream *s, feed *f, size_t size, uint8_t *out) {
    for (size_t done = 0; done < size;) {
        ckpt_slice run = take_run(f, size - done);
        memmove(out + done, run.data, run.size);
        if (f->borrowed && s->failure.status == CKPT_OK)
            check_copy(s, f, (ckpt_slice){out + done, run.size});
        done += run.size;
    }
}

typedef enum { TO_WRITE, TO_SHARED, TO_WAITING } errand;

typedef struct {
    uint64_t errand, at, size; /* `at` is an address to write, or else an offset in the buffer */
} parcel;

static ckpt_status open_parcels(void *context, int from, ckpt_slice message) {
    (void)from;
    ckpt_stream *s = context;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0 && s->failure.status == CKPT_OK;) {
        parcel head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        ckpt_slice bytes = ckpt__take_bytes(&in, head.size);
        if (head.errand == TO_WRITE)
            store(s, head.at, bytes);
        else
            memcpy((head.errand == TO_SHARED ? &s->shared : &s->waiting)->data + head.at,
                   bytes.data, bytes.size);
    }
    return CKPT_OK;
}

static void send_parcels(ckpt_stream *s, ckpt_exchange *exchange, int to, errand what, uint64_t at,
                         feed *f, uint64_t size) {
    for (uint64_t done = 0; done < size;) {
        parcel head = {what, at + done, ckpt__min(size - done, WRITE_BYTES)};
        uint8_t *room = ckpt__exchange_item(exchange, to, sizeof head + head.size);
        memcpy(room, &head, sizeof head);
        take_into(s, f, head.size, room + sizeof head);
        done += head.size;
    }
}

static void write_feed(ckpt_stream *s, ckpt_exchange *aggregated, feed *f, uint64_t size) {
    while (size > 0) {
        uint64_t address = f->address;
        size_t part = ckpt__min(size, s->store.mode == CKPT_WRITE_NOW ? WRITE_BYTES : RELAY_BYTES);
        if (f->now.left == 0) enter_piece(f);
        ckpt_slice run = f->borrowed ? (ckpt_slice){f->now.at, 0} : take_run(f, part);
        if (run.size < part) {
            memcpy(s->gathered.data, run.data, run.size);
            take_into(s, f, part - run.size, s->gathered.data + run.size);
            run = (ckpt_slice){s->gathered.data, part};
        }
        store(s, address, run);
        size -= run.size;
        if (aggregated) ckpt__exchange_poll(aggregated);
    }
}

/* Writes whole stripes, or has this rank's aggregator write them. Collective if there are such. */
static void write_stripes(ckpt_stream *s, feed *f, uint64_t size) {
    ckpt_group *g = s->group;
    uint64_t aggregators = s->volume->setup->options.aggregators;
    if (aggregators == 0 || aggregators >= (uint64_t)g->size) {
        write_feed(s, NULL, f, size);
        return;
    }
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, g, open_parcels, s);
    int writer = ckpt__plan_aggregator(g->rank, g->size, aggregators);
    if (writer == g->rank)
        write_feed(s, &exchange, f, size);
    else
        send_parcels(s, &exchange, writer, TO_WRITE, f->address, f, size);
    (void)ckpt__exchange_end(&exchange);
}

/* Room for all that this append keeps on this rank. The feed may point into `waiting` after it. */
static void reserve_buffers(ckpt_stream *s, const ckpt_stripe_plan *plan, uint64_t rest) {
    if (!s->hasher) s->hasher = ckpt__hasher_new();
    bool enough = s->hasher && (plan->head == 0 || ckpt__buffer_reserve(&s->head, plan->head)) &&
                  (plan->body == 0 ||
                   ckpt__buffer_reserve(&s->gathered, ckpt__min(plan->body, WRITE_BYTES))) &&
                  (plan->tail == 0 || ckpt__buffer_reserve(&s->shared, s->stripe)) &&
                  (s->group->rank != 0 || rest <= s->waiting.size ||
                   ckpt__buffer_reserve(&s->waiting, rest - s->waiting.size));
    if (!enough) ckpt__remember(&s->failure, CKPT_NO_MEMORY());
}

/* Stream offsets count from `s->placed`, as it was before this append. */
static void distribute(ckpt_stream *s, feed *f, const ckpt_stripe_plan *plan, uint64_t begin,
                       uint64_t whole, int head_writer) {
    ckpt_group *g = s->group;
    ckpt_exchange exchange;
    /* The head must reach its writer in the same exchange as the rest, after this rank's body. */
    feed head = {.now = {s->head.data, plan->head, false}};
    take_into(s, f, plan->head, s->head.data);
    if (whole > 0) write_stripes(s, f, plan->body);
    feed shared = {.address = f->address};
    take_into(s, f, plan->tail, s->shared.data);
    uint64_t rest_at = begin + plan->head + plan->body + plan->tail - whole;
    if (g->rank == 0 && s->failure.status == CKPT_OK) take_into(s, f, plan->rest, s->waiting.data);
    if (g->size > 1) {
        ckpt__exchange_begin(&exchange, g, open_parcels, s);
        send_parcels(s, &exchange, head_writer, TO_SHARED, begin % s->stripe, &head, plan->head);
        if (g->rank != 0) send_parcels(s, &exchange, 0, TO_WAITING, rest_at, f, plan->rest);
        (void)ckpt__exchange_end(&exchange);
    }
    shared.now = (ckpt_cursor){s->shared.data, plan->tail > 0 ? s->stripe : 0, false};
    if (whole > 0) write_stripes(s, &shared, shared.now.left);
}

ckpt_agreed ckpt__stream_append(ckpt_stream *s, ckpt_status status, const ckpt_piece *pieces,
                                size_t count, bool *again, uint64_t *address) {
    ckpt_group *g = s->group;
    uint64_t size = s->waiting.size, origin = s->placed;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    /* Large arrays then lie where reading them into memory from malloc() needs no shifting: see
     * ckpt__file_read(). */
    if (g->rank == 0 && s->extents.size == 0 && s->waiting.size == 0 && size >= DIRECT_BYTES) {
        ckpt__put_zeros(&s->waiting, LEAD_IN_BYTES);
        ckpt__remember(&s->failure, ckpt__buffer_status(&s->waiting));
        size += s->waiting.size;
    }
    uint64_t sums[] = {size, *again}, begin = size;
    CKPT_TRY_ALL(
        ckpt__agree_sum(g, status != CKPT_OK ? status : ckpt__recall(&s->failure), sums, 2));
    uint64_t total = sums[0], whole = ckpt__round_down(total, s->stripe);
    *again = sums[1] > 0;
    *address = s->end;
    if (origin + total == s->end) return CKPT_ALL_OK;

    ckpt__scan(g, &begin, 1, CKPT_SUM);
    *address = origin + begin + s->waiting.size;
    s->end = origin + total;
    ckpt_stripe_plan plan = ckpt__plan_stripes(begin, begin + size, total, s->stripe);
    uint64_t head_writer = plan.tail > 0 ? (uint64_t)g->rank : 0;
    if (whole > 0) {
        ckpt__scan(g, &head_writer, 1, CKPT_MAXIMUM);
        CKPT_TRY_ALL(place_stripes(s, whole));
        /* All ranks switch together, as direct and cached writes at once can meet in one large
         * page. */
        s->placed_bytes += whole;
        s->goes_direct = s->may_go_direct && s->placed_bytes >= DIRECT_BYTES;
        if (s->goes_direct && s->store.mode == CKPT_WRITE_NOW) s->store.mode = CKPT_WRITE_BEHIND;
    }
    reserve_buffers(s, &plan, total - whole);
    /* With no stripe to write only rank 0 needs room, and without it drops what it is sent. */
    if (whole > 0) CKPT_TRY_ALL(ckpt__agree(g, ckpt__recall(&s->failure)));
    feed f = {ckpt__cursor(ckpt__slice_of(&s->waiting)), NULL, pieces, origin + begin};
    distribute(s, &f, &plan, begin, whole, (int)head_writer);
    ckpt__store_push(&s->store);
    if (g->rank == 0 && s->failure.status == CKPT_OK) s->waiting.size = total - whole;
    return CKPT_ALL_OK;
}

ckpt_status ckpt__stream_drain(ckpt_stream *s) {
    if (s->store.mode == CKPT_WRITE_BEHIND) {
        ckpt__remember(&s->failure, ckpt__store_drain(&s->store));
        s->store.mode = CKPT_WRITE_NOW;
        s->goes_direct = false;
    }
    return ckpt__recall(&s->failure);
}

ckpt_status ckpt__stream_finish(ckpt_stream *s) {
    size_t size = s->waiting.size;
    CKPT_TRY(ckpt__recall(&s->failure));
    CKPT_TRY(ckpt__lease_check(s->volume));
    if (size == 0) return CKPT_OK;
    uint64_t offset = ckpt__space_allocate(&s->space, size, s->space.zone_end);
    CKPT_TRY(ckpt__buffer_status(&s->space.holes));
    ckpt__put_zeros(&s->waiting, ckpt__padded(size) - size);
    CKPT_TRY(ckpt__buffer_status(&s->waiting));
    /* The last sector is written whole (WRT-7), but its padding is no part of the extent. */
    uint64_t address = s->placed;
    CKPT_TRY(add_extent(s, (ckpt_range){offset, s->waiting.size}));
    CKPT_TRY(ckpt__store_write(&s->store, address, ckpt__slice_of(&s->waiting)));
    ckpt_extent *last =
        &CKPT_ITEMS(ckpt_extent, s->extents)[CKPT_COUNT(ckpt_extent, s->extents) - 1];
    last->used = last->length -= s->waiting.size - size;
    return CKPT_OK;
}

void ckpt__stream_free(ckpt_stream *s) {
    ckpt__buffer_free(&s->extents);
    ckpt__space_free(&s->space);
    ckpt__buffer_free(&s->waiting);
    ckpt__buffer_free(&s->shared);
    ckpt__buffer_free(&s->head);
    ckpt__buffer_free(&s->gathered);
    ckpt__hasher_free(s->hasher);
}
