#include "stream.h"

#include "input.h"
#include "src/volume/lease.h"

enum {
    LOCAL_TRANSFER = 256 << 10, /* stays in the second-level cache */
    SHARED_TRANSFER = 1 << 20,
    DIRECT_BYTES = 4 << 20,
    LEAD_IN_BYTES = 64
};

static uint64_t stripe_of(const ckpt_stream *s) {
    return s->terrain.geometry.stripe;
}

ckpt_status ckpt__stream_start(ckpt_stream *s, ckpt_group *g, ckpt_file *file, ckpt_slabs *spare,
                               ckpt_terrain terrain, ckpt_aggregators aggregators,
                               uint64_t address) {
    uint64_t stripe = terrain.geometry.stripe, transfer = LOCAL_TRANSFER;
    if (terrain.is_shared)
        transfer = ckpt__min(ckpt__round_up(SHARED_TRANSFER, stripe), CKPT_MOST_TRANSFER);
    s->group = g;
    s->terrain = terrain;
    s->placed = s->end = address;
    s->store.file = file;
    s->store.extents = &s->extents;
    s->store.spare = spare;
    s->outlet = (ckpt_outlet){g, &s->store, &s->failure, aggregators, .transfer = transfer};
    s->hasher = ckpt__hasher_new();
    if (!s->volume)
        ckpt__buffer_add(&s->extents, &(ckpt_extent){.length = CKPT_MAX_SIZE}, sizeof(ckpt_extent));
    bool enough = s->hasher && ckpt__buffer_reserve(&s->tail, stripe + transfer) &&
                  (g->rank == 0 || ckpt__buffer_reserve(&s->head, stripe + sizeof(uint64_t)));
    return enough ? ckpt__buffer_status(&s->extents) : CKPT_NO_MEMORY();
}

/* ---- Places ---- */

static ckpt_status add_extent(ckpt_stream *s, ckpt_range place) {
    size_t count = CKPT_COUNT(ckpt_extent, s->extents);
    ckpt_extent *last = count > 0 ? &CKPT_ITEMS(ckpt_extent, s->extents)[count - 1] : NULL;
    ckpt_extent next = {s->placed, place.offset, place.length, .used = place.length};
    if (last && last->offset + last->length == place.offset &&
        last->address + last->length == s->placed)
        last->used = last->length += place.length;
    else
        ckpt__buffer_add(&s->extents, &next, sizeof next);
    s->placed += place.length;
    return ckpt__buffer_status(&s->extents);
}

ckpt_status ckpt__stream_allocate(ckpt_stream *s, uint64_t length, ckpt_buffer *places) {
    CKPT_TRY(ckpt__lease_check(s->volume));
    while (length > 0) {
        ckpt_range place = ckpt__space_allocate_stripes(&s->space, length, stripe_of(s));
        CKPT_TRY(ckpt__buffer_status(&s->space.holes));
        if (s->is_collective)
            CKPT_TRY(ckpt__file_allocate(&s->volume->file, place.offset, place.length));
        else
            ckpt__file_advise(&s->volume->file, CKPT_WILL_WRITE, place.offset, place.length);
        ckpt__buffer_add(places, &place, sizeof place);
        length -= place.length;
    }
    CKPT_TRY(ckpt__buffer_status(places));
    /* A job that takes over after this check finds the file long enough to cover us (WRT-11). */
    return ckpt__lease_check(s->volume);
}

/* Gives every rank the places that rank 0 takes. */
static ckpt_agreed take_places(ckpt_stream *s, uint64_t length, ckpt_buffer *places) {
    return ckpt__share_buffer(
        s->group, s->group->rank == 0 ? ckpt__stream_allocate(s, length, places) : CKPT_OK, places);
}

/* The parity of a band follows its data in the file, since first fit leaves no lower stripe. */
static ckpt_agreed open_band(ckpt_stream *s, ckpt_range addresses) {
    uint64_t length =
        ckpt__encoder_plan(&s->encoder, addresses.length, s->group->size, stripe_of(s));
    if (length == 0) return CKPT_ALL_OK;
    ckpt_buffer places = {0};
    ckpt_agreed all = take_places(s, length, &places);
    if (all.status == CKPT_OK)
        ckpt__remember(&s->failure, ckpt__encoder_open(&s->encoder, addresses, &places));
    ckpt__buffer_free(&places);
    return all;
}

/* An open reads the header, which on some file systems waits for all of another node's writes. So
 * in a large append the writers open the file before any of them starts. */
static ckpt_status open_early(ckpt_stream *s, uint64_t length) {
    bool is_large = length / (uint64_t)s->group->size >= stripe_of(s);
    return s->terrain.is_shared && is_large && ckpt__outlet_writes_here(&s->outlet)
               ? ckpt__file_open(s->store.file)
               : CKPT_OK;
}

static ckpt_agreed place_stripes(ckpt_stream *s, uint64_t length) {
    ckpt_buffer places = {0};
    ckpt_agreed all = CKPT_ALL_OK;
    if (s->volume) ckpt__remember(&s->failure, open_early(s, length));
    if (s->volume)
        all = take_places(s, length, &places);
    else
        s->placed += length;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, places) && all.status == CKPT_OK; i++)
        ckpt__remember(&s->failure, add_extent(s, CKPT_ITEMS(ckpt_range, places)[i]));
    ckpt__buffer_free(&places);
    s->placed_bytes += length;
    /* All ranks switch at once, or a direct and a cached write could hit one large page. */
    s->goes_direct =
        !s->is_collective && s->terrain.geometry.suits_direct && s->placed_bytes >= DIRECT_BYTES;
    if (s->goes_direct && s->store.mode == CKPT_WRITE_NOW) s->store.mode = CKPT_WRITE_BEHIND;
    return all;
}

/* ---- Filling a reservation ---- */

/* Gives the buffer that the next bytes go to, and how many more it takes before it is full. */
static ckpt_buffer *next_buffer(ckpt_stream *s, size_t *room) {
    uint64_t transfer = s->outlet.transfer;
    if (s->at < s->head_end)
        *room = s->head_end - s->at;
    else if (s->at < s->body_end)
        *room = ckpt__min(s->body_end - s->at, transfer - s->tail.size % transfer);
    else
        *room = stripe_of(s) - s->tail.size;
    return s->at < s->head_end ? &s->head : &s->tail;
}

static void emit(ckpt_stream *s, ckpt_slice bytes) {
    uint64_t address = s->at - bytes.size;
    if (s->run.length > 0) {
        ckpt__buffer_add(&s->kept, bytes.data, bytes.size);
        return;
    }
    if (s->keeps_sum) s->sum += ckpt__sum_sectors(0, address, bytes);
    ckpt__outlet_write(&s->outlet, address, bytes);
    if (s->failure.status == CKPT_OK)
        ckpt__remember(&s->failure, ckpt__encoder_add(&s->encoder, &s->store, address, bytes));
}

/* Accounts for bytes that have been put at the end of the buffer. */
static void advance(ckpt_stream *s, ckpt_buffer *buffer, size_t size, size_t room) {
    buffer->size += size;
    s->at += size;
    if (buffer != &s->tail || size < room) return;
    emit(s, ckpt__slice_of(buffer));
    buffer->size = 0;
}

/* Copies a part of a piece. After the last part of a borrowed one, fails if its bytes changed. */
static void copy_part(ckpt_stream *s, const ckpt_piece *piece, size_t skip, size_t size,
                      uint8_t *copy) {
    if (piece->data)
        memcpy(copy, piece->data + skip, size);
    else
        memset(copy, 0, size);
    if (!piece->borrower) return;
    bool is_whole = size == piece->size;
    if (!is_whole) ckpt__hasher_add(s->hasher, copy, size);
    if (skip + size < piece->size) return;
    ckpt_hash hash = is_whole ? ckpt__hash(copy, size) : ckpt__hasher_finish(s->hasher);
    if (hash.low != piece->checksum && s->failure.status == CKPT_OK)
        ckpt__remember(&s->failure,
                       ckpt__context(ckpt__input_changed(NULL), "entry \"%s\"", piece->borrower));
}

/* If the store would copy the next bytes to memory of its own, gives that memory. It ends with
 * the stripe, since the parity that a stripe completes may take the memory over. A sum needs whole
 * sectors, which only the stream's own buffer gathers. */
static uint8_t *room_in_store(ckpt_stream *s, size_t *size) {
    if (s->store.mode == CKPT_WRITE_NOW || s->outlet.relays || s->run.length > 0 || s->keeps_sum ||
        s->at < s->head_end || s->at >= s->body_end || s->tail.size > 0 ||
        s->failure.status != CKPT_OK)
        return NULL;
    uint8_t *room = NULL;
    *size = ckpt__min(*size, (s->body_end - s->at - 1) % stripe_of(s) + 1);
    ckpt__remember(&s->failure, ckpt__store_room(&s->store, s->at, size, &room));
    return room;
}

/* Writes the piece from `skip` on, as far as one buffer takes it, and gives how far that is. */
static size_t write_part(ckpt_stream *s, const ckpt_piece *piece, size_t skip) {
    size_t size = piece->size - skip, room = 0;
    uint8_t *copy = room_in_store(s, &size);
    ckpt_buffer *buffer = next_buffer(s, &room);
    if (!copy) size = ckpt__min(size, room);
    bool is_ready =
        piece->data && !piece->borrower && size == room && buffer == &s->tail && buffer->size == 0;
    if (copy || is_ready) {
        if (copy) copy_part(s, piece, skip, size, copy);
        s->at += size;
        emit(s, (ckpt_slice){copy ? copy : piece->data + skip, size});
    } else {
        copy_part(s, piece, skip, size, buffer->data + buffer->size);
        advance(s, buffer, size, room);
    }
    return size;
}

uint64_t ckpt__stream_write(ckpt_stream *s, const ckpt_piece *piece) {
    uint64_t address = s->at;
    for (size_t done = 0; done < piece->size;)
        done += write_part(s, piece, done);
    return address;
}

/* The body is all of this rank's bytes in `run`. Only what follows that goes up the tree. */
static ckpt_agreed open_together(ckpt_stream *s, ckpt_range run) {
    uint64_t begin = s->at - s->tail.size, end = ckpt__min(s->limit, s->placed);
    ckpt_status status = ckpt__recall(&s->failure);
    s->kept.size = 0;
    if (begin < end && end - begin > CKPT_LARGEST_COLLECTIVE)
        status = CKPT_FAIL(CKPT_ELIMIT, "a rank's index is too large for io=collective");
    else if (begin < end && !ckpt__buffer_reserve(&s->kept, end - begin))
        status = CKPT_NO_MEMORY();
    CKPT_TRY_ALL(ckpt__agree(s->group, status));
    if (!s->together.joint.file)
        CKPT_TRY_ALL(ckpt__file_join(&s->volume->file, s->group, &s->together.joint));
    s->is_collective = s->together.joint.file != NULL;
    if (!s->is_collective) return CKPT_ALL_OK;
    s->run = run;
    if (begin > s->placed) return CKPT_ALL_OK;
    s->head_end = 0;
    s->body_end = end;
    return CKPT_ALL_OK;
}

static void close_together(ckpt_stream *s) {
    /* Rank 0 may have had nothing to add to its tail. */
    if (s->limit <= s->placed) {
        emit(s, ckpt__slice_of(&s->tail));
        s->tail.size = 0;
    }
    ckpt__store_write_all(&s->store, &s->together, s->run,
                          ckpt__min(s->limit, s->placed) - s->kept.size, ckpt__slice_of(&s->kept));
    s->run.length = 0;
    s->at = ckpt__max(s->at, s->placed);
}

ckpt_agreed ckpt__stream_confirm(ckpt_stream *s, ckpt_agreed status) {
    s->is_collective = false;
    return ckpt__confirm_writes(&s->together, s->group, status);
}

ckpt_agreed ckpt__stream_open(ckpt_stream *s, ckpt_status status, uint64_t size, bool *again) {
    ckpt_group *g = s->group;
    /* A lead-in puts large arrays where a read into memory from malloc() avoids the slow copy that
     * ckpt__file_read() works around. */
    bool leads_in =
        g->rank == 0 && s->extents.size == 0 && s->end == s->placed && size >= DIRECT_BYTES;
    ckpt_piece lead_in = {.size = leads_in ? LEAD_IN_BYTES : 0};
    size += lead_in.size;
    uint64_t sums[] = {size, *again}, before = size, origin = s->placed;
    CKPT_TRY_ALL(
        ckpt__agree_sum(g, status != CKPT_OK ? status : ckpt__recall(&s->failure), sums, 2));
    *again = sums[1] > 0;
    s->at = s->limit = s->end;
    if (sums[0] == 0) return CKPT_ALL_OK;

    ckpt__scan(g, &before, 1, CKPT_SUM);
    s->at = s->end + before;
    s->limit = s->at + size;
    s->end += sums[0];
    /* Rank 0 goes on with the tail that the last append left it. */
    uint64_t begin = s->at - s->tail.size - origin;
    ckpt_stripe_plan plan = ckpt__plan_stripes(begin, s->limit - origin, stripe_of(s));
    s->head_end = origin + ckpt__round_up(begin, stripe_of(s));
    s->body_end = s->limit - plan.tail;
    uint64_t whole = ckpt__round_down(s->end - origin, stripe_of(s));
    if (whole > 0) CKPT_TRY_ALL(place_stripes(s, whole));
    if (whole > 0 && s->is_collective) CKPT_TRY_ALL(open_together(s, (ckpt_range){origin, whole}));
    if (whole > 0 && !s->is_collective) {
        CKPT_TRY_ALL(open_band(s, (ckpt_range){origin, whole}));
        ckpt__outlet_open(&s->outlet);
    }
    s->is_open = true;
    (void)ckpt__stream_write(s, &lead_in);
    return CKPT_ALL_OK;
}

/* ---- Heads and tails ---- */

/* A child sends its subtree's head, followed by the address at which that subtree ends, and then
 * its tail unless that is empty. What lies between them has been written. */
static void take_from_child(ckpt_stream *s, int child) {
    size_t room = 0;
    uint64_t end = 0;
    ckpt_buffer *buffer = next_buffer(s, &room);
    uint8_t *into = buffer->data + buffer->size;
    size_t size = ckpt__outlet_await(&s->outlet, child, into, room + sizeof end);
    if (size < sizeof end) return;
    memcpy(&end, into + size - sizeof end, sizeof end);
    advance(s, buffer, size - sizeof end, room);
    if ((end - s->at) % stripe_of(s) > 0)
        s->tail.size = ckpt__outlet_await(&s->outlet, child, s->tail.data, stripe_of(s));
    s->at = end;
}

static void give_to_parent(ckpt_stream *s) {
    int parent = ckpt__plan_parent(s->group->rank);
    ckpt__buffer_add(&s->head, &s->at, sizeof s->at);
    ckpt__outlet_pass(&s->outlet, parent, ckpt__slice_of(&s->head));
    if (s->tail.size > 0) ckpt__outlet_pass(&s->outlet, parent, ckpt__slice_of(&s->tail));
    s->head.size = s->tail.size = 0;
}

void ckpt__stream_close(ckpt_stream *s) {
    const ckpt_group *g = s->group;
    if (!s->is_open) return;
    (void)ckpt__stream_write(s, &(ckpt_piece){.size = s->limit - s->at});
    if (s->run.length > 0) close_together(s);
    for (int child = g->rank; (child = ckpt__plan_next_child(g->rank, child, g->size)) >= 0;)
        take_from_child(s, child);
    if (g->rank != 0) give_to_parent(s);
    ckpt__outlet_close(&s->outlet);
    s->is_open = false;
}

ckpt_status ckpt__stream_drain(ckpt_stream *s) {
    if (s->store.mode == CKPT_WRITE_BEHIND) {
        ckpt__remember(&s->failure, ckpt__store_drain(&s->store));
        s->store.mode = CKPT_WRITE_NOW;
        s->goes_direct = false;
    }
    return ckpt__recall(&s->failure);
}

static ckpt_status write_tail(ckpt_stream *s) {
    size_t size = s->tail.size;
    uint64_t address = s->placed;
    CKPT_TRY(ckpt__recall(&s->failure));
    if (size == 0) return CKPT_OK;
    if (s->keeps_sum) s->sum += ckpt__sum_sectors(0, address, ckpt__slice_of(&s->tail));
    if (!s->volume) return ckpt__store_write(&s->store, address, ckpt__slice_of(&s->tail));
    uint64_t offset = ckpt__space_allocate(&s->space, size, s->space.zone_end);
    CKPT_TRY(ckpt__buffer_status(&s->space.holes));
    ckpt__put_zeros(&s->tail, ckpt__padded(size) - size);
    /* Padding is written, so that the file reaches its mark (WRT-7), but the extent omits it. */
    CKPT_TRY(add_extent(s, (ckpt_range){offset, s->tail.size}));
    CKPT_TRY(ckpt__store_write(&s->store, address, ckpt__slice_of(&s->tail)));
    ckpt_extent *last =
        &CKPT_ITEMS(ckpt_extent, s->extents)[CKPT_COUNT(ckpt_extent, s->extents) - 1];
    last->used = last->length -= s->tail.size - size;
    return CKPT_OK;
}

ckpt_status ckpt__stream_settle(ckpt_stream *s, uint64_t gap) {
    ckpt__remember(&s->failure, write_tail(s));
    s->tail.size = 0;
    s->placed = s->end += gap;
    return ckpt__recall(&s->failure);
}

void ckpt__stream_free(ckpt_stream *s) {
    ckpt__buffer_free(&s->extents);
    ckpt__space_free(&s->space);
    ckpt__buffer_free(&s->tail);
    ckpt__buffer_free(&s->head);
    ckpt__buffer_free(&s->kept);
    ckpt__hasher_free(s->hasher);
    ckpt__encoder_free(&s->encoder);
}
