/* Turns queued puts into chunks in the stream. Work goes in rounds of bounded memory; bytes that
 * need no change stay where they lie until the stream copies them. On a node's own disk each round
 * is one append. Elsewhere a rank reserves for many rounds at once, so that the number of
 * collectives does not depend on the bytes. */
#include "src/sort/name_set.h"
#include "util/memory.h"
#include "writer.h"

enum {
    ROUND_BYTES = 8 << 20,       /* of bytes that had to be gathered or compressed */
    ROUND_EXAMINED = 32 << 20,   /* keeps ranks in step when few of their bytes are stored */
    COLLECTIVE_ROUND = 16 << 20, /* the stream keeps a copy until its one call */
    ROUND_PIECES = 1 << 16,
    CAUTIOUS_APPENDS = 2 /* these reserve less than a forecast that may be wrong */
};

/* A chunk whose address the round's append will give. */
typedef struct {
    size_t chunk;
    ckpt_hash raw;
} unplaced;

typedef struct {
    ckpt_writer *writer;
    const ckpt_options *options;
    size_t listed, item; /* items before the first are recorded; the second is being read */
    uint64_t offset;
    bool reading;
    ckpt_buffer chunks;   /* ckpt_chunk: those that are not yet recorded */
    ckpt_buffer pieces;   /* ckpt_piece */
    ckpt_buffer unplaced; /* one for each piece */
    size_t written;       /* how many of the pieces have their address */
    ckpt_buffer round;
    ckpt_stream *stream;
    uint64_t examined, taken;
} packer;

static void fold_digest(ckpt_item *item, ckpt_hash chunk, size_t size) {
    ckpt_hash parts[] = {item->digest, chunk, {size, 0}};
    item->digest = ckpt__hash(parts, sizeof parts);
}

/* Pieces point into the round's buffer, so it never moves while it has any. */
static ckpt_status round_room(packer *p, uint8_t **room) {
    if (!p->round.data && !ckpt__buffer_reserve(&p->round, ROUND_BYTES + p->options->chunk_bytes))
        return CKPT_NO_MEMORY();
    *room = p->round.data + p->round.size;
    return CKPT_OK;
}

/* Gives the next chunk's bytes in memory that nothing else changes. */
static ckpt_status read_raw(packer *p, ckpt_input *in, size_t size, const uint8_t **raw) {
    p->examined += size;
    *raw = in->hashes ? NULL : ckpt__input_in_place(in, p->offset);
    if (*raw) return CKPT_OK;
    uint8_t *room = NULL;
    if (p->options->codec == CKPT_CODEC_NONE)
        CKPT_TRY(round_room(p, &room));
    else if (ckpt__buffer_reserve(&p->writer->scratch, size))
        room = p->writer->scratch.data;
    else
        return CKPT_NO_MEMORY();
    *raw = room;
    return ckpt__input_read(in, p->offset, size, room);
}

/* Reads a chunk and checks it against its hash from the put. The stream checks a borrowed one. */
static ckpt_status read_hashed(packer *p, ckpt_item *item, ckpt_piece *piece) {
    if (p->options->codec == CKPT_CODEC_NONE)
        piece->data = ckpt__input_in_place(&item->input, p->offset);
    if (piece->data) {
        piece->borrower = item->name;
        return CKPT_OK;
    }
    CKPT_TRY(read_raw(p, &item->input, piece->size, &piece->data));
    return ckpt__checksum(piece->data, piece->size) == piece->checksum
               ? CKPT_OK
               : ckpt__input_changed(&item->input);
}

/* Turns the raw piece into the stored one: in the round's buffer, unless it can stay in place. */
static ckpt_status encode(packer *p, const ckpt_item *item, ckpt_piece *piece, ckpt_chunk *chunk) {
    const ckpt_options *options = p->options;
    bool in_place = piece->data == ckpt__input_in_place(&item->input, p->offset);
    chunk->pipeline.codec = CKPT_CODEC_NONE;
    if (options->codec != CKPT_CODEC_NONE) {
        uint8_t *room = NULL;
        ckpt_pipeline pipeline;
        size_t size = 0;
        CKPT_TRY(round_room(p, &room));
        CKPT_TRY(ckpt__compress(&p->writer->container->coder, options->codec, options->level,
                                ckpt__width_of(item), piece->data, piece->size, room, &size,
                                &pipeline));
        if (pipeline.codec != CKPT_CODEC_NONE) {
            chunk->pipeline = pipeline;
            *piece = (ckpt_piece){room, size, .checksum = ckpt__checksum(room, size)};
            in_place = false;
        } else if (!in_place) {
            piece->data = memcpy(room, piece->data, piece->size);
        }
    }
    chunk->stored_size = (uint32_t)piece->size;
    if (!in_place) p->round.size += piece->size;
    return CKPT_OK;
}

static ckpt_status pack_chunk(packer *p, ckpt_item *item, size_t size, ckpt_chunk *chunk) {
    ckpt_writer *w = p->writer;
    const ckpt_hash *hashes = item->input.hashes;
    ckpt_piece piece = {.size = size};
    if (!hashes) CKPT_TRY(read_raw(p, &item->input, size, &piece.data));
    unplaced pending = {
        CKPT_COUNT(ckpt_chunk, p->chunks),
        hashes ? hashes[p->offset / p->options->chunk_bytes]
               : ckpt__chunk_hash(&item->input, w->stream.hasher, (ckpt_slice){piece.data, size})};
    if (item->shared) fold_digest(item, pending.raw, size);
    if ((pending.raw.low | pending.raw.high) == 0 || item->duplicate) return CKPT_OK;
    if (w->base &&
        ckpt__reuse_find(w->base, pending.raw, CKPT_ITEMS(uint64_t, w->inherited), chunk))
        return ckpt__reuse_note(&w->next, pending.raw, chunk);
    piece.checksum = pending.raw.low;
    if (hashes) CKPT_TRY(read_hashed(p, item, &piece));
    CKPT_TRY(encode(p, item, &piece, chunk));
    ckpt__buffer_add(&p->pieces, &piece, sizeof piece);
    ckpt__buffer_add(&p->unplaced, &pending, sizeof pending);
    return p->pieces.failed ? CKPT_NO_MEMORY() : ckpt__buffer_status(&p->unplaced);
}

static bool is_round_full(const packer *p) {
    /* Compressing takes time by the raw byte, so ranks that count stored ones would drift apart. */
    uint64_t most_examined = p->options->codec != CKPT_CODEC_NONE ? ROUND_BYTES : ROUND_EXAMINED;
    return p->round.size >= ROUND_BYTES ||
           (p->writer->stream.is_collective && p->taken >= COLLECTIVE_ROUND) ||
           p->examined >= most_examined || CKPT_COUNT(ckpt_piece, p->pieces) >= ROUND_PIECES;
}

static ckpt_status pack_item(packer *p, ckpt_item *item) {
    if (!p->reading) CKPT_TRY(ckpt__input_begin(&item->input));
    p->reading = true;
    while (p->offset < item->input.size) {
        if (is_round_full(p)) return CKPT_OK;
        size_t size = ckpt__min(item->input.size - p->offset, p->options->chunk_bytes);
        ckpt_chunk chunk = {0};
        CKPT_TRY(pack_chunk(p, item, size, &chunk));
        ckpt__buffer_add(&p->chunks, &chunk, sizeof chunk);
        CKPT_TRY(ckpt__buffer_status(&p->chunks));
        p->offset += size;
        p->taken += size;
        p->writer->packed_raw += size;
        p->writer->packed_stored += chunk.stored_size;
        ckpt__outlet_poll(&p->stream->outlet);
    }
    p->reading = false;
    p->offset = 0;
    p->item++;
    return ckpt__input_end(&item->input, CKPT_OK);
}

static ckpt_item *item_at(const ckpt_writer *w, size_t index) {
    return index < CKPT_COUNT(ckpt_item, w->items) ? &CKPT_ITEMS(ckpt_item, w->items)[index] : NULL;
}

static ckpt_status fill_round(packer *p) {
    p->round.size = p->pieces.size = p->unplaced.size = p->written = 0;
    p->examined = p->taken = 0;
    for (ckpt_item *item; !is_round_full(p) && (item = item_at(p->writer, p->item)) != NULL;)
        CKPT_TRY(ckpt__context(pack_item(p, item), "entry \"%s\"", item->name));
    return CKPT_OK;
}

static const ckpt_piece *piece_at(const packer *p, size_t index) {
    return index < CKPT_COUNT(ckpt_piece, p->pieces) ? &CKPT_ITEMS(ckpt_piece, p->pieces)[index]
                                                     : NULL;
}

/* Writes as many of the round's pieces as the reservation takes. */
static ckpt_status write_round(packer *p) {
    ckpt_writer *w = p->writer;
    uint64_t shift = p->stream == &w->stream ? 0 : w->lane.shift;
    for (const ckpt_piece *piece;
         (piece = piece_at(p, p->written)) != NULL && ckpt__stream_fits(p->stream, piece->size);) {
        const unplaced *pending = &CKPT_ITEMS(unplaced, p->unplaced)[p->written++];
        ckpt_chunk *chunk = &CKPT_ITEMS(ckpt_chunk, p->chunks)[pending->chunk];
        const ckpt_piece *next = piece_at(p, p->written);
        if (next) ckpt__prefetch_start(next->data, next->size);
        chunk->address = shift + ckpt__stream_write(p->stream, piece);
        chunk->checksum = piece->checksum;
        w->record.step.stored_bytes += chunk->stored_size;
        if (w->base) CKPT_TRY(ckpt__reuse_note(&w->next, pending->raw, chunk));
    }
    return ckpt__recall(&p->stream->failure);
}

static ckpt_status list_round(packer *p) {
    ckpt_writer *w = p->writer;
    ckpt_chunk *chunks = CKPT_ITEMS(ckpt_chunk, p->chunks);
    size_t done = 0;
    for (; p->listed < p->item; p->listed++) {
        const ckpt_item *item = item_at(w, p->listed);
        size_t rest =
            ckpt__chunk_count(item->input.size, p->options->chunk_bytes) - w->listed_chunks;
        CKPT_TRY(ckpt__list_item(w, item, chunks ? chunks + done : NULL, rest));
        done += rest;
    }
    size_t unfinished = CKPT_COUNT(ckpt_chunk, p->chunks) - done;
    if (unfinished > 0)
        done += ckpt__list_some_chunks(w, item_at(w, p->item), chunks + done, unfinished);
    p->chunks.size -= done * sizeof *chunks;
    if (done > 0) memmove(chunks, chunks + done, p->chunks.size);
    if (w->advance) w->advance(w->advance_context, p->taken);
    return ckpt__record_list_spill(&w->records);
}

/* A shared file is stored by its first put: in the earliest flush, on the lowest rank. */
static ckpt_status mark_duplicates(ckpt_writer *w, const ckpt_name_set *names) {
    const uint64_t nothing = 0;
    ckpt_item *item = NULL;
    for (size_t i = 0; (item = item_at(w, i)) != NULL; i++) {
        if (!item->shared) continue;
        ckpt_hash name = ckpt__hash(item->name, strlen(item->name));
        int lowest = ckpt__name_set_lowest_rank(names, ckpt__name_set_index(names, item->name));
        item->duplicate =
            lowest != w->container->group.rank || ckpt__table_find(&w->shared_names, name, 0);
        CKPT_TRY(ckpt__table_set(&w->shared_names, name, &nothing, 0));
    }
    for (size_t i = 0; i < ckpt__name_set_count(names); i++) {
        ckpt_slice name = CKPT_ITEMS(ckpt_record, names->names)[i].key;
        CKPT_TRY(ckpt__table_set(&w->shared_names, ckpt__hash(name.data, name.size), &nothing, 0));
    }
    return CKPT_OK;
}

static ckpt_agreed assign_shared(ckpt_writer *w) {
    ckpt_group *g = &w->container->group;
    ckpt_name_set names = {0};
    for (size_t i = 0; item_at(w, i); i++)
        if (item_at(w, i)->shared) ckpt__name_set_add(&names, g, item_at(w, i)->name);
    ckpt_agreed all = ckpt__name_set_allgather(&names, g);
    if (all.status == CKPT_OK) all = ckpt__agree(g, mark_duplicates(w, &names));
    ckpt__name_set_free(&names);
    return all;
}

/* Fills a reservation. Leaves the next round packed, or the rest of one that did not fit. */
static ckpt_status write_rounds(packer *p, bool goes_on) {
    for (;;) {
        CKPT_TRY(write_round(p));
        if (piece_at(p, p->written)) return CKPT_OK;
        CKPT_TRY(list_round(p));
        if (!goes_on) return CKPT_OK;
        CKPT_TRY(fill_round(p));
        goes_on = item_at(p->writer, p->item) != NULL;
    }
}

/* What is reserved and not filled is dead space. So a doubtful forecast is used in part, and made
 * again for the rest, whose error is smaller. */
static uint64_t bytes_to_reserve(packer *p, bool looks_ahead, int append) {
    uint64_t packed = 0;
    for (size_t i = p->written; piece_at(p, i); i++)
        packed += piece_at(p, i)->size;
    if (!looks_ahead) return packed;
    bool exact = false;
    uint64_t expected = ckpt__forecast(p->writer, p->item, p->offset, &exact);
    return packed + (exact || append >= CAUTIOUS_APPENDS ? expected : expected - expected / 4);
}

static ckpt_agreed pack_rounds(packer *p, bool may_use_lane) {
    ckpt_writer *w = p->writer;
    bool looks_ahead = w->container->group.size > 1 && !w->stream.is_collective &&
                       (w->lane.group || w->stream.terrain.is_shared);
    ckpt_status local = ckpt__recall(&w->failure);
    bool again = true;
    for (int append = 0; again; append++) {
        if (local == CKPT_OK && !piece_at(p, p->written)) local = fill_round(p);
        bool has_more = again = item_at(w, p->item) != NULL;
        uint64_t size = local == CKPT_OK ? bytes_to_reserve(p, looks_ahead && has_more, append) : 0;
        CKPT_TRY_ALL(may_use_lane ? ckpt__lane_open(&w->lane, local, size, &again, &p->stream)
                                  : ckpt__stream_open(p->stream, local, size, &again));
        local = write_rounds(p, looks_ahead && has_more);
        /* Closing may overwrite the thread's last error. */
        ckpt__remember(&p->stream->failure, local);
        ckpt__stream_close(p->stream);
        local = ckpt__recall(&p->stream->failure);
    }
    ckpt__remember(&w->failure, local);
    return CKPT_ALL_OK;
}

static ckpt_agreed pack_queue(ckpt_writer *w, bool may_use_lane) {
    packer p = {.writer = w, .options = &w->container->setup.options, .stream = &w->stream};
    ckpt_agreed all = pack_rounds(&p, may_use_lane);
    if (p.reading) (void)ckpt__input_end(&item_at(w, p.item)->input, all.status);
    ckpt__buffer_free(&p.chunks);
    ckpt__buffer_free(&p.pieces);
    ckpt__buffer_free(&p.unplaced);
    ckpt__buffer_free(&p.round);
    return all;
}

/* Every rank can read a shared file by itself, so those never wait on a node for a drain. */
static ckpt_agreed pack_shared_files(ckpt_writer *w) {
    ckpt_buffer others = w->items;
    ckpt_item *items = CKPT_ITEMS(ckpt_item, others);
    size_t kept = 0;
    w->items = (ckpt_buffer){0};
    for (size_t i = 0; i < CKPT_COUNT(ckpt_item, others); i++)
        if (items[i].shared && !items[i].block)
            ckpt__buffer_add(&w->items, &items[i], sizeof *items);
        else
            items[kept++] = items[i];
    others.size = kept * sizeof *items;
    ckpt__remember(&w->failure, ckpt__buffer_status(&w->items));
    ckpt_agreed all = pack_queue(w, false);
    ckpt__buffer_free(&w->items);
    w->items = others;
    return all;
}

ckpt_agreed ckpt__pack(ckpt_writer *w, ckpt_status status) {
    uint64_t shared = 0, adoptable = 0;
    for (size_t i = 0; item_at(w, i); i++) {
        shared += item_at(w, i)->shared;
        adoptable += ckpt__is_adoptable(w, item_at(w, i));
    }
    uint64_t sums[] = {shared, w->rows.puts.size, adoptable};
    ckpt_agreed all = ckpt__agree_sum(&w->container->group, status, sums, 3);
    w->rows.on_any_rank = sums[1] > 0;
    if (all.status == CKPT_OK && sums[0] > 0) all = assign_shared(w);
    if (all.status == CKPT_OK && sums[0] > 0 && w->lane.is_local) all = pack_shared_files(w);
    if (all.status == CKPT_OK && sums[2] > 0) all = ckpt__adopt_files(w, sums[2]);
    if (all.status == CKPT_OK) all = pack_queue(w, true);
    ckpt__buffer_clear(&w->items);
    ckpt__arena_free(&w->flush_arena);
    return all;
}
