/* Carries out a fetch: each rank reads its chunks in file order, keeps its own parts, and mails the
 * others' while the chunk is still in cache. No byte is passed on before its chunk is verified. */
#include "fetch_plan.h"
#include "src/comm/exchange.h"

enum {
    WINDOW_BYTES = 256 << 10, /* small neighbours are read together, up to this */
    DIRECT_BYTES = 32 << 10,  /* a whole chunk of this size goes straight to the caller */
    PARCEL_BYTES = 256 << 10
};

typedef struct {
    ckpt_reader *reader;
    ckpt_group *group;
    ckpt_want *wants; /* of stored chunks, by address */
    size_t count;
    ckpt_buffer asks;
    size_t served;
    ckpt_exchange *mail; /* NULL if no rank needs another's chunks */
} fetcher;

ckpt_status ckpt__reader_load(ckpt_reader *r, const ckpt_chunk *chunk, size_t size, size_t ahead,
                              void *into, const uint8_t **bytes) {
    CKPT_TRY(ckpt__contents_load(&r->contents, chunk, size, ahead, into, bytes));
    return r->learning ? ckpt__reuse_note(&r->learned, ckpt__hash(*bytes, size), chunk) : CKPT_OK;
}

static void deliver(const ckpt_want *want, uint64_t skip, ckpt_slice bytes) {
    if (want->into)
        memcpy(want->into + skip, bytes.data, bytes.size);
    else
        ckpt__view_scatter(want->region->memory, want->region->base, want->position + skip,
                           bytes.size, bytes.data);
}

static ckpt_status take_part(ckpt_reader *r, const ckpt_want *want, const uint8_t *raw) {
    if (!want->region) {
        if (want->into != raw) memcpy(want->into, raw + want->position, want->size);
        return CKPT_OK;
    }
    ckpt_cut cut = ckpt__cut_of(want, r->contents.record.chunk_bytes);
    if (cut.view.ndims == 0) {
        deliver(want, 0, (ckpt_slice){raw + (cut.origin + (int64_t)cut.position), want->size});
        return CKPT_OK;
    }
    if (!want->into && !ckpt__buffer_reserve(&r->scratch, want->size)) return CKPT_NO_MEMORY();
    ckpt__view_gather(&cut.view, raw, cut.origin, cut.position, want->size,
                      want->into ? want->into : r->scratch.data);
    if (!want->into) deliver(want, 0, (ckpt_slice){r->scratch.data, want->size});
    return CKPT_OK;
}

static ckpt_status fill_zeros(ckpt_reader *r, const ckpt_want *want) {
    if (!want->into && !ckpt__buffer_reserve(&r->scratch, want->size)) return CKPT_NO_MEMORY();
    memset(want->into ? want->into : r->scratch.data, 0, want->size);
    if (!want->into) deliver(want, 0, (ckpt_slice){r->scratch.data, want->size});
    return CKPT_OK;
}

typedef struct {
    uint64_t want, skip, size;
} parcel;

static ckpt_status open_parcels(void *context, int from, ckpt_slice letter) {
    (void)from;
    const fetcher *f = context;
    for (ckpt_cursor in = ckpt__cursor(letter); in.left > 0;) {
        parcel head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        deliver(&f->wants[head.want], head.skip, ckpt__take_bytes(&in, head.size));
    }
    return CKPT_OK;
}

static ckpt_status conflict(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "the index describes one chunk in two ways");
}

static const ckpt_ask *next_ask(const fetcher *f, uint64_t address) {
    const ckpt_ask *ask = f->served < CKPT_COUNT(ckpt_ask, f->asks)
                              ? &CKPT_ITEMS(ckpt_ask, f->asks)[f->served]
                              : NULL;
    return ask && ask->chunk.address == address ? ask : NULL;
}

static ckpt_status serve(fetcher *f, const ckpt_want *own, const uint8_t *raw) {
    for (const ckpt_ask *ask; (ask = next_ask(f, own->chunk.address)) != NULL; f->served++) {
        if (!ckpt__same_chunk(own, &ask->chunk, ask->raw_size)) return conflict();
        for (parcel head = {.want = ask->want}; head.skip < ask->size; head.skip += head.size) {
            head.size = ckpt__min(ask->size - head.skip, PARCEL_BYTES);
            uint8_t *room = ckpt__exchange_item(f->mail, ask->rank, sizeof head + head.size);
            memcpy(room, &head, sizeof head);
            ckpt__view_gather(&ask->cut.view, raw, ask->cut.origin, ask->cut.position + head.skip,
                              head.size, room + sizeof head);
        }
    }
    return CKPT_OK;
}

static size_t end_of_chunk(const fetcher *f, size_t first) {
    size_t end = first + 1;
    while (end < f->count && f->wants[end].chunk.address == f->wants[first].chunk.address)
        end++;
    return end;
}

static ckpt_status take_parts(fetcher *f, size_t first, const uint8_t *raw) {
    for (size_t i = first, end = end_of_chunk(f, first); i < end; i++) {
        if (!ckpt__same_chunk(&f->wants[i], &f->wants[first].chunk, f->wants[first].raw_size))
            return conflict();
        CKPT_TRY(take_part(f->reader, &f->wants[i], raw));
    }
    return CKPT_OK;
}

/* Where the run of small chunks that this rank reads, from `first` on, ends. */
static uint64_t end_of_run(const fetcher *f, size_t first) {
    uint64_t start = f->wants[first].chunk.address, end = start + f->wants[first].chunk.stored_size;
    for (size_t i = first + 1; i < f->count && f->wants[i].chunk.address <= end; i++) {
        const ckpt_want *next = &f->wants[i];
        uint64_t next_end = next->chunk.address + next->chunk.stored_size;
        if (next->source != f->group->rank || next->chunk.stored_size >= DIRECT_BYTES ||
            next_end - start > WINDOW_BYTES)
            break;
        end = ckpt__max(end, next_end);
    }
    return end;
}

static ckpt_status read_in_order(fetcher *f) {
    uint64_t run_end = 0;
    for (size_t i = 0; i < f->count; i = end_of_chunk(f, i)) {
        const ckpt_want *want = &f->wants[i];
        if (want->source != f->group->rank) continue;
        uint64_t end = want->chunk.address + want->chunk.stored_size;
        bool starts_run = end > run_end && want->chunk.stored_size < DIRECT_BYTES;
        if (starts_run) run_end = end_of_run(f, i);
        bool direct = want->size == want->raw_size && want->size >= DIRECT_BYTES &&
                      end_of_chunk(f, i) == i + 1;
        const uint8_t *raw = NULL;
        ckpt_status status =
            ckpt__reader_load(f->reader, &want->chunk, want->raw_size,
                              starts_run ? run_end - end : 0, direct ? want->into : NULL, &raw);
        if (status == CKPT_OK && f->mail) status = serve(f, want, raw);
        if (f->mail) ckpt__exchange_poll(f->mail);
        if (status == CKPT_OK && raw != want->into) status = take_parts(f, i, raw);
        if (status != CKPT_OK) return ckpt__context(status, "entry \"%s\"", want->name);
    }
    return CKPT_OK;
}

/* A restart reads its bytes once. Any other step may be read again, and is left to the cache. */
static void announce_runs(const fetcher *f) {
    ckpt_buffer runs = {0};
    ckpt_range *run = NULL;
    for (size_t i = 0; i < f->count; i++) {
        const ckpt_chunk *chunk = &f->wants[i].chunk;
        if (f->wants[i].source != f->group->rank) continue;
        if (!run || chunk->address > run->offset + run->length) {
            run = (ckpt_range *)ckpt__buffer_extend(&runs, sizeof *run);
            if (!run) break;
            run->offset = chunk->address;
        }
        run->length = chunk->address + chunk->stored_size - run->offset;
    }
    ckpt__contents_expect(&f->reader->contents, &runs);
    ckpt__buffer_free(&runs);
}

static ckpt_status read_chunks(fetcher *f) {
    if (f->reader->restarting) announce_runs(f);
    ckpt_status status = read_in_order(f);
    ckpt__contents_expect(&f->reader->contents, NULL);
    return status;
}

/* The ranks find the same chunks here, in the same order. */
static ckpt_status broadcast_chunks(fetcher *f) {
    ckpt_buffer raw = {0};
    ckpt_status agreed = CKPT_OK, local = CKPT_OK;
    for (size_t i = 0; i < f->count && agreed == CKPT_OK; i = end_of_chunk(f, i)) {
        const ckpt_want *want = &f->wants[i];
        const uint8_t *bytes = NULL;
        if (want->source != CKPT_BY_BROADCAST) continue;
        if (local == CKPT_OK && !ckpt__buffer_reserve(&raw, want->raw_size))
            local = CKPT_NO_MEMORY();
        if (local == CKPT_OK && f->group->rank == 0)
            local = ckpt__context(
                ckpt__reader_load(f->reader, &want->chunk, want->raw_size, 0, raw.data, &bytes),
                "entry \"%s\"", want->name);
        agreed = ckpt__share(f->group, local, raw.data, want->raw_size);
        if (agreed == CKPT_OK) local = take_parts(f, i, raw.data);
    }
    ckpt__buffer_free(&raw);
    return agreed == CKPT_OK ? local : agreed;
}

/* Chunks of zeros come first. */
static int by_address(const void *a, const void *b) {
    const ckpt_chunk *x = &((const ckpt_want *)a)->chunk, *y = &((const ckpt_want *)b)->chunk;
    return ckpt__order(x->address + (x->stored_size > 0), y->address + (y->stored_size > 0));
}

static ckpt_status prepare(fetcher *f, ckpt_wants *wants) {
    ckpt__buffer_sort(&wants->all, sizeof(ckpt_want), by_address);
    f->wants = CKPT_ITEMS(ckpt_want, wants->all);
    f->count = CKPT_COUNT(ckpt_want, wants->all);
    for (; f->count > 0 && f->wants->chunk.stored_size == 0; f->wants++, f->count--)
        CKPT_TRY(fill_zeros(f->reader, f->wants));
    for (size_t i = 0; i < f->count; i++)
        f->wants[i].source = f->group->rank;
    return CKPT_OK;
}

static ckpt_status fetch_together(fetcher *f) {
    bool exchange = false;
    CKPT_TRY(ckpt__plan_fetch(f->group, f->wants, f->count, f->reader->contents.record.chunk_bytes,
                              &f->asks, &exchange));
    ckpt_status status = broadcast_chunks(f);
    ckpt_exchange mail;
    if (exchange) ckpt__exchange_begin(f->mail = &mail, f->group, open_parcels, f);
    if (status == CKPT_OK) status = read_chunks(f);
    if (exchange) (void)ckpt__exchange_end(&mail);
    f->mail = NULL;
    return ckpt__agree(f->group, status);
}

ckpt_status ckpt__fetch(ckpt_reader *r, ckpt_group *g, ckpt_wants *wants, ckpt_status status) {
    fetcher f = {.reader = r, .group = g};
    if (status == CKPT_OK) status = prepare(&f, wants);
    uint64_t wanted = f.count;
    status = ckpt__agree_sum(g, status, &wanted, 1);
    if (status == CKPT_OK && wanted > 0)
        status = g->size > 1 ? fetch_together(&f) : read_chunks(&f);
    ckpt__buffer_free(&f.asks);
    ckpt__buffer_free(&wants->all);
    ckpt__arena_free(&wants->arena);
    wants->last_region = NULL;
    return status;
}
