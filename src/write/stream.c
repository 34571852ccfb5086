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
    /* A job that takes over after this check finds the file long enough to cover us (WRT-11). */
    return ckpt__lease_check(s->volume);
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

/* Reads a rank's bytes in stream order: first `waiting`, on rank 0, and then its pieces. */
typedef struct {
    ckpt_cursor now;
    const ckpt_piece *borrowed; /* the piece that `now` is the rest of, if that needs checking */
    const ckpt_piece *next;
    uint64_t address;
} cursor;

static void enter_piece(cursor *in) {
    in->now = ckpt__cursor((ckpt_slice){in->next->data, in->next->size});
    in->borrowed = in->next->borrower ? in->next : NULL;
    in->next++;
}

/* As many of the next `size` bytes as are contiguous. A borrowed piece is never joined. */
static ckpt_slice take_run(cursor *in, size_t size) {
    if (in->now.left == 0) enter_piece(in);
    while (!in->borrowed && in->now.left < size && !in->next->borrower &&
           in->next->data == in->now.at + in->now.left)
        in->now.left += in->next++->size;
    ckpt_slice run = ckpt__take_bytes(&in->now, ckpt__min(size, in->now.left));
    in->address += run.size;
    return run;
}

/* Hashes the copy of a run of a borrowed piece. At the piece's end, fails if its bytes changed. */
static void check_copy(ckpt_stream *s, const cursor *in, ckpt_slice copy) {
    bool whole = copy.size == in->borrowed->size;
    if (!whole) ckpt__hasher_add(s->hasher, copy.data, copy.size);
    if (in->now.left > 0) return;
    uint64_t checksum =
        whole ? ckpt__checksum(copy.data, copy.size) : ckpt__hasher_finish(s->hasher);
    if (checksum != in->borrowed->checksum)
        ckpt__remember(&s->failure, ckpt__context(ckpt__input_changed(NULL), "entry \"%s\"",
                                                  in->borrowed->borrower));
}

static void take_into(ckpt_stream *s, cursor *in, size_t size, uint8_t *out) {
    for (size_t done = 0; done < size;) {
        ckpt_slice run = take_run(in, size - done);
        memmove(out + done, run.data, run.size);
        if (in->borrowed && s->failure.status == CKPT_OK)
            check_copy(s, in, (ckpt_slice){out + done, run.size});
        done += run.size;
    }
}

typedef enum { TO_STORE, TO_TAIL, TO_WAITING } target;

typedef struct {
    uint64_t target, at, size; /* `at`: an address in the store, or an offset in the buffer */
} part_header;

static ckpt_status receive_parts(void *context, int from, ckpt_slice message) {
    (void)from;
    ckpt_stream *s = context;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0 && s->failure.status == CKPT_OK;) {
        part_header head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        ckpt_slice bytes = ckpt__take_bytes(&in, head.size);
        if (head.target == TO_STORE)
            store(s, head.at, bytes);
        else
            memcpy((head.target == TO_TAIL ? &s->tail : &s->waiting)->data + head.at, bytes.data,
                   bytes.size);
    }
    return CKPT_OK;
}

static void send_parts(ckpt_stream *s, ckpt_exchange *exchange, int to, target what, uint64_t at,
                       cursor *in, uint64_t size) {
    for (uint64_t done = 0; done < size;) {
        part_header head = {what, at + done, ckpt__min(size - done, WRITE_BYTES)};
        uint8_t *room = ckpt__exchange_item(exchange, to, sizeof head + head.size);
        memcpy(room, &head, sizeof head);
        take_into(s, in, head.size, room + sizeof head);
        done += head.size;
    }
}

static void write_pieces(ckpt_stream *s, ckpt_exchange *aggregated, cursor *in, uint64_t size) {
    while (size > 0) {
        uint64_t address = in->address;
        size_t part = ckpt__min(size, s->store.mode == CKPT_WRITE_NOW ? WRITE_BYTES : RELAY_BYTES);
        if (in->now.left == 0) enter_piece(in);
        ckpt_slice run = in->borrowed ? (ckpt_slice){in->now.at, 0} : take_run(in, part);
        if (run.size < part) {
            memcpy(s->gathered.data, run.data, run.size);
            take_into(s, in, part - run.size, s->gathered.data + run.size);
            run = (ckpt_slice){s->gathered.data, part};
        }
        store(s, address, run);
        size -= run.size;
        if (aggregated) ckpt__exchange_poll(aggregated);
    }
}

/* Writes whole stripes, or sends them to this rank's aggregator, which makes it collective.
 * Held stripes stay with their rank, or an aggregator would hold all of its group's data. */
static void write_stripes(ckpt_stream *s, cursor *in, uint64_t size) {
    ckpt_group *g = s->group;
    uint64_t aggregators = s->volume->setup->options.aggregators;
    if (aggregators == 0 || aggregators >= (uint64_t)g->size || s->store.mode == CKPT_WRITE_LATER) {
        write_pieces(s, NULL, in, size);
        return;
    }
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, g, receive_parts, s);
    int writer = ckpt__plan_aggregator(g->rank, g->size, aggregators);
    if (writer == g->rank)
        write_pieces(s, &exchange, in, size);
    else
        send_parts(s, &exchange, writer, TO_STORE, in->address, in, size);
    (void)ckpt__exchange_end(&exchange);
}

/* Reserves all that this append needs, so that `waiting` cannot move while a cursor reads it. */
static void reserve_buffers(ckpt_stream *s, const ckpt_stripe_plan *plan, uint64_t rest) {
    if (!s->hasher) s->hasher = ckpt__hasher_new();
    bool enough = s->hasher && (plan->head == 0 || ckpt__buffer_reserve(&s->head, plan->head)) &&
                  (plan->body == 0 ||
                   ckpt__buffer_reserve(&s->gathered, ckpt__min(plan->body, WRITE_BYTES))) &&
                  (plan->tail == 0 || ckpt__buffer_reserve(&s->tail, s->stripe)) &&
                  (s->group->rank != 0 || rest <= s->waiting.size ||
                   ckpt__buffer_reserve(&s->waiting, rest - s->waiting.size));
    if (!enough) ckpt__remember(&s->failure, CKPT_NO_MEMORY());
}

/* Writes the body; sends the head to its stripe's writer and the rest to rank 0; then writes the
 * tail, which others' heads have completed. `begin` counts from `s->placed` before this append. */
static void distribute(ckpt_stream *s, cursor *in, const ckpt_stripe_plan *plan, uint64_t begin,
                       uint64_t whole, int head_writer) {
    ckpt_group *g = s->group;
    ckpt_exchange exchange;
    cursor head = {.now = {s->head.data, plan->head, false}};
    take_into(s, in, plan->head, s->head.data);
    if (whole > 0) write_stripes(s, in, plan->body);
    cursor tail = {.address = in->address};
    take_into(s, in, plan->tail, s->tail.data);
    uint64_t rest_at = begin + plan->head + plan->body + plan->tail - whole;
    if (g->rank == 0 && s->failure.status == CKPT_OK) take_into(s, in, plan->rest, s->waiting.data);
    if (g->size > 1) {
        ckpt__exchange_begin(&exchange, g, receive_parts, s);
        send_parts(s, &exchange, head_writer, TO_TAIL, begin % s->stripe, &head, plan->head);
        if (g->rank != 0) send_parts(s, &exchange, 0, TO_WAITING, rest_at, in, plan->rest);
        (void)ckpt__exchange_end(&exchange);
    }
    tail.now = (ckpt_cursor){s->tail.data, plan->tail > 0 ? s->stripe : 0, false};
    if (whole > 0) write_stripes(s, &tail, tail.now.left);
}

ckpt_agreed ckpt__stream_append(ckpt_stream *s, ckpt_status status, const ckpt_piece *pieces,
                                size_t count, bool *again, uint64_t *address) {
    ckpt_group *g = s->group;
    uint64_t size = s->waiting.size, start = s->placed;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    /* A lead-in puts large arrays where a read into memory from malloc() avoids the slow copy that
     * ckpt__file_read() works around. */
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
    if (start + total == s->end) return CKPT_ALL_OK;

    ckpt__scan(g, &begin, 1, CKPT_SUM);
    *address = start + begin + s->waiting.size;
    s->end = start + total;
    ckpt_stripe_plan plan = ckpt__plan_stripes(begin, begin + size, total, s->stripe);
    uint64_t head_writer = plan.tail > 0 ? (uint64_t)g->rank : 0;
    if (whole > 0) {
        ckpt__scan(g, &head_writer, 1, CKPT_MAXIMUM);
        CKPT_TRY_ALL(place_stripes(s, whole));
        s->placed_bytes += whole;
        /* All ranks switch at once, or a direct and a cached write could hit one large page. */
        s->goes_direct = s->may_go_direct && s->placed_bytes >= DIRECT_BYTES;
        if (s->goes_direct && s->store.mode == CKPT_WRITE_NOW) s->store.mode = CKPT_WRITE_BEHIND;
    }
    reserve_buffers(s, &plan, total - whole);
    /* With no stripe to write only rank 0 needs room, and without it drops what it is sent. */
    if (whole > 0) CKPT_TRY_ALL(ckpt__agree(g, ckpt__recall(&s->failure)));
    cursor in = {ckpt__cursor(ckpt__slice_of(&s->waiting)), NULL, pieces, start + begin};
    distribute(s, &in, &plan, begin, whole, (int)head_writer);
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
    /* Padding is written, so that the file reaches its mark (WRT-7), but the extent omits it. */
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
    ckpt__buffer_free(&s->tail);
    ckpt__buffer_free(&s->head);
    ckpt__buffer_free(&s->gathered);
    ckpt__hasher_free(s->hasher);
}
