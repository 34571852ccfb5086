/* Carries out a fetch: each rank reads its chunks in the order of their addresses, keeps its own
 * parts, and sends the others' while the chunk is still in cache.
 * Invariant: no byte is passed on before its chunk is verified. */
#include "fetch.h"

#include "fetch_plan.h"
#include "src/comm/exchange.h"

#include <stdlib.h>

enum {
    WINDOW_BYTES = 256 << 10, /* small neighbours are read together, up to this */
    DIRECT_BYTES = 32 << 10,  /* a whole chunk of this size goes straight to the caller */
    PART_BYTES = 256 << 10,   /* the most that one item of the exchange carries */
    SHORTEST_RUN = 4 << 20,   /* the least that is worth a thread */
    CHECKED = -2              /* as `read_by`: a thread has found its chunk sound */
};

typedef struct {
    ckpt_loader *loader;
    ckpt_group *group;
    ckpt_want *wants; /* of stored chunks, by address */
    size_t count;
    bool piecemeal;
    ckpt_buffer remote; /* ckpt_remote_want, by address */
    size_t served;
    ckpt_exchange *exchange; /* NULL if no rank needs another's chunks */
} fetcher;

static const ckpt_sink *sink_of(const ckpt_want *want) {
    return want->region ? want->region->sink : NULL;
}

static uint64_t end_of(const ckpt_want *want) {
    return want->chunk.address + want->chunk.stored_size;
}

static ckpt_status in_entry(const ckpt_want *want, ckpt_status status) {
    return want->name ? ckpt__context(status, "entry \"%s\"", want->name) : status;
}

/* ---- Delivering a rank's own parts ---- */

static ckpt_status deliver(const ckpt_want *want, uint64_t skip, ckpt_slice bytes) {
    const ckpt_sink *sink = sink_of(want);
    if (sink) return sink->take ? sink->take(sink, want->position + skip, bytes) : CKPT_OK;
    if (want->into)
        memcpy(want->into + skip, bytes.data, bytes.size);
    else
        ckpt__view_scatter(want->region->memory, want->region->base, want->position + skip,
                           bytes.size, bytes.data);
    return CKPT_OK;
}

static ckpt_status take_part(ckpt_loader *l, const ckpt_want *want, const uint8_t *raw) {
    if (want->size == 0) return CKPT_OK;
    if (!want->region) return deliver(want, 0, (ckpt_slice){raw + want->position, want->size});
    ckpt_subset subset = ckpt__subset_of(want, l->step->record.chunk_bytes);
    if (subset.view.ndims == 0)
        return deliver(want, 0,
                       (ckpt_slice){raw + (subset.origin + (int64_t)subset.position), want->size});
    if (!want->into && !ckpt__buffer_reserve(&l->scratch, want->size)) return CKPT_NO_MEMORY();
    ckpt__view_gather(&subset.view, raw, subset.origin, subset.position, want->size,
                      want->into ? want->into : l->scratch.data);
    return want->into ? CKPT_OK : deliver(want, 0, (ckpt_slice){l->scratch.data, want->size});
}

static ckpt_status fill_zeros(ckpt_loader *l, const ckpt_want *want) {
    if (sink_of(want) && !sink_of(want)->takes_zeros) return CKPT_OK;
    if (!want->into && !ckpt__buffer_reserve(&l->scratch, want->size)) return CKPT_NO_MEMORY();
    memset(want->into ? want->into : l->scratch.data, 0, want->size);
    return want->into ? CKPT_OK : deliver(want, 0, (ckpt_slice){l->scratch.data, want->size});
}

static ckpt_status conflict(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "the index describes one chunk in two ways");
}

/* The wants of one chunk are adjacent. Gives the index after the last of those of `first`. */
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
        CKPT_TRY(take_part(f->loader, &f->wants[i], raw));
    }
    return CKPT_OK;
}

/* ---- Serving other ranks ---- */

/* In a message, this comes before the bytes of a want, or of a part of one. */
typedef struct {
    uint64_t want, skip, size;
} part_header;

static ckpt_status receive_parts(void *context, int from, ckpt_slice message) {
    (void)from;
    const fetcher *f = context;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        part_header head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        const ckpt_want *want = &f->wants[head.want];
        CKPT_TRY(in_entry(want, deliver(want, head.skip, ckpt__take_bytes(&in, head.size))));
    }
    return CKPT_OK;
}

static const ckpt_remote_want *next_remote(const fetcher *f, uint64_t address) {
    if (f->served == CKPT_COUNT(ckpt_remote_want, f->remote)) return NULL;
    const ckpt_remote_want *want = &CKPT_ITEMS(ckpt_remote_want, f->remote)[f->served];
    return want->chunk.address == address ? want : NULL;
}

static ckpt_status serve(fetcher *f, const ckpt_want *own, const uint8_t *raw) {
    for (const ckpt_remote_want *want; (want = next_remote(f, own->chunk.address)); f->served++) {
        if (!ckpt__same_chunk(own, &want->chunk, want->raw_size)) return conflict();
        for (part_header head = {.want = want->want}; head.skip < want->size;
             head.skip += head.size) {
            head.size = ckpt__min(want->size - head.skip, PART_BYTES);
            uint8_t *room = ckpt__exchange_item(f->exchange, want->rank, sizeof head + head.size);
            memcpy(room, &head, sizeof head);
            ckpt__view_gather(&want->subset.view, raw, want->subset.origin,
                              want->subset.position + head.skip, head.size, room + sizeof head);
        }
    }
    return CKPT_OK;
}

/* ---- Reading ---- */

/* Where the read of the small chunk `first` ends: after the small ones that this rank wants next.
 * A caller that has been reading piecemeal in order is expected to go on as far again. */
static uint64_t end_of_window(const fetcher *f, size_t first) {
    uint64_t start = f->wants[first].chunk.address, end = end_of(&f->wants[first]);
    for (size_t i = first + 1; i < f->count && f->wants[i].chunk.address <= end; i++) {
        const ckpt_want *next = &f->wants[i];
        if (next->read_by != f->group->rank || next->chunk.stored_size >= DIRECT_BYTES ||
            end_of(next) - start > WINDOW_BYTES)
            return end;
        end = ckpt__max(end, end_of(next));
    }
    ckpt_range sequential = f->loader->sequential;
    if (!f->piecemeal || start != sequential.offset + sequential.length) return end;
    uint64_t guess = ckpt__min(sequential.length, WINDOW_BYTES);
    return ckpt__max(end, start + ckpt__store_locate(&f->loader->step->store, start, guess).size);
}

/* Gives a failure that ends the fetch, or tells the sinks that go on after one. */
static ckpt_status report_failure(const fetcher *f, size_t first, ckpt_status cause) {
    for (size_t i = first, end = end_of_chunk(f, first); i < end; i++) {
        const ckpt_want *want = &f->wants[i];
        const ckpt_sink *sink = sink_of(want);
        if (!sink || !sink->lost || !ckpt__is_lost(cause)) return in_entry(want, cause);
        CKPT_TRY(sink->lost(sink, want, cause));
    }
    return CKPT_OK;
}

static ckpt_status read_in_order(fetcher *f) {
    uint64_t window_end = 0;
    for (size_t i = 0, end = 0; i < f->count; i = end) {
        const ckpt_want *want = &f->wants[i];
        end = end_of_chunk(f, i);
        if (want->read_by != f->group->rank) continue;
        bool starts_window = end_of(want) > window_end && want->chunk.stored_size < DIRECT_BYTES;
        if (starts_window) window_end = end_of_window(f, i);
        bool direct = want->size == want->raw_size && want->size >= DIRECT_BYTES && end == i + 1;
        const uint8_t *raw = NULL;
        ckpt_status status = ckpt__load(f->loader, &want->chunk, want->raw_size,
                                        starts_window ? window_end - end_of(want) : 0,
                                        direct ? want->into : NULL, &raw);
        if (status == CKPT_OK && f->exchange) status = serve(f, want, raw);
        if (f->exchange) ckpt__exchange_poll(f->exchange);
        if (status == CKPT_OK && raw != want->into) status = take_parts(f, i, raw);
        /* A thread leaves failures to the rank, which can tell damage from a removed step. */
        if (f->loader->store && status == CKPT_OK) f->wants[i].read_by = CHECKED;
        if (!f->loader->store && status != CKPT_OK) CKPT_TRY(report_failure(f, i, status));
    }
    return CKPT_OK;
}

static void read_ahead(const fetcher *f, bool once) {
    ckpt_buffer runs = {0};
    ckpt_range *run = NULL;
    for (size_t i = 0; i < f->count; i = end_of_chunk(f, i)) {
        const ckpt_want *want = &f->wants[i];
        if (want->read_by != f->group->rank) continue;
        if (!run || want->chunk.address > run->offset + run->length) {
            run = (ckpt_range *)ckpt__buffer_extend(&runs, sizeof *run);
            if (!run) break;
            run->offset = want->chunk.address;
        }
        run->length = end_of(want) - run->offset;
    }
    ckpt__store_read_ahead(&f->loader->step->store, &runs, once);
    ckpt__buffer_free(&runs);
}

static ckpt_status read_chunks(fetcher *f, bool once) {
    if (f->count > 1) read_ahead(f, once);
    ckpt_failure failure;
    failure.status = CKPT_OK;
    ckpt__remember(&failure, read_in_order(f));
    (void)ckpt__store_drain(&f->loader->step->store);
    return ckpt__recall(&failure);
}

/* One thread's share of the wants that are only checked. */
typedef struct {
    ckpt_task task;
    fetcher share;
    ckpt_file file;
} checker;

static ckpt_status check_share(ckpt_task *task) {
    checker *c = (checker *)task;
    ckpt_contents *step = c->share.loader->step;
    ckpt_store store = {&c->file, .extents = step->store.extents};
    ckpt_loader loader = {step, .store = &store};
    c->share.loader = &loader;
    ckpt_status status = read_in_order(&c->share);
    c->share.loader = NULL;
    ckpt__loader_free(&loader);
    return status;
}

/* Each thread takes one long run, for the kernel's read-ahead. The rank checks what they leave. */
static void check_on_threads(const fetcher *f, unsigned threads) {
    ckpt_store *store = &f->loader->step->store;
    uint64_t total = 0, taken = 0;
    for (size_t i = 0; i < f->count; i++)
        total += f->wants[i].raw_size;
    threads = (unsigned)ckpt__min(threads, total / SHORTEST_RUN);
    checker *all = threads > 1 && ckpt__file_open(store->file) == CKPT_OK
                       ? calloc(threads, sizeof *all)
                       : NULL;
    for (size_t t = 0, end = 0; all && t < threads; t++) {
        size_t first = end;
        while (end < f->count && (t + 1 == threads || taken < total / threads * (t + 1)))
            for (size_t last = end_of_chunk(f, end); end < last; end++)
                taken += f->wants[end].raw_size;
        all[t] = (checker){.task.run = check_share,
                           .share = {f->loader, f->group, f->wants + first, .count = end - first},
                           ckpt__file_view(store->file, false)};
        ckpt__queue_add(&store->queue, &all[t].task, threads);
    }
    (void)ckpt__store_drain(store);
    free(all);
}

/* ---- The whole fetch ---- */

/* Collective, with a local status. All ranks have the same chunks to broadcast, in one order. */
static ckpt_status broadcast_chunks(fetcher *f) {
    ckpt_buffer raw = {0};
    ckpt_agreed all = CKPT_ALL_OK;
    ckpt_status local = CKPT_OK;
    for (size_t i = 0; i < f->count && all.status == CKPT_OK; i = end_of_chunk(f, i)) {
        const ckpt_want *want = &f->wants[i];
        const uint8_t *bytes = NULL;
        if (want->read_by != CKPT_BY_BROADCAST) continue;
        if (local == CKPT_OK && !ckpt__buffer_reserve(&raw, want->raw_size))
            local = CKPT_NO_MEMORY();
        if (local == CKPT_OK && f->group->rank == 0) {
            local = ckpt__load(f->loader, &want->chunk, want->raw_size, 0, raw.data, &bytes);
            if (local != CKPT_OK) local = report_failure(f, i, local);
        }
        all = ckpt__share(f->group, local, raw.data, want->raw_size);
        if (all.status == CKPT_OK) local = in_entry(want, take_parts(f, i, raw.data));
    }
    ckpt__buffer_free(&raw);
    return all.status == CKPT_OK ? local : all.status;
}

/* Orders wants by address, with chunks of zeros first. */
static int by_address(const void *a, const void *b) {
    const ckpt_chunk *x = &((const ckpt_want *)a)->chunk, *y = &((const ckpt_want *)b)->chunk;
    return ckpt__order(x->address + (x->stored_size > 0), y->address + (y->stored_size > 0));
}

static ckpt_status prepare(fetcher *f, ckpt_wants *wants) {
    CKPT_TRY(ckpt__buffer_status(&wants->all));
    ckpt__buffer_sort(&wants->all, sizeof(ckpt_want), by_address);
    f->wants = CKPT_ITEMS(ckpt_want, wants->all);
    f->count = CKPT_COUNT(ckpt_want, wants->all);
    for (; f->count > 0 && f->wants->chunk.stored_size == 0; f->wants++, f->count--)
        CKPT_TRY(fill_zeros(f->loader, f->wants));
    for (size_t i = 0; i < f->count; i++)
        f->wants[i].read_by = f->group->rank;
    return CKPT_OK;
}

static ckpt_agreed fetch_together(fetcher *f, bool once) {
    bool any_remote = false;
    CKPT_TRY_ALL(ckpt__plan_fetch(f->group, f->wants, f->count, f->loader->step->record.chunk_bytes,
                                  &f->remote, &any_remote));
    ckpt_failure failure = {0};
    ckpt__remember(&failure, broadcast_chunks(f));
    ckpt_exchange exchange;
    if (any_remote) ckpt__exchange_begin(f->exchange = &exchange, f->group, receive_parts, f);
    if (failure.status == CKPT_OK) ckpt__remember(&failure, read_chunks(f, once));
    if (any_remote) ckpt__remember(&failure, ckpt__exchange_end(&exchange));
    f->exchange = NULL;
    return ckpt__agree(f->group, ckpt__recall(&failure));
}

ckpt_agreed ckpt__fetch(ckpt_loader *l, ckpt_group *g, ckpt_wants *wants, ckpt_status status) {
    fetcher f = {.loader = l, .group = g, .piecemeal = wants->piecemeal};
    if (status == CKPT_OK) status = prepare(&f, wants);
    uint64_t wanted = f.count;
    CKPT_TRY_ALL(ckpt__agree_sum(g, status, &wanted, 1));
    if (wanted == 0) return CKPT_ALL_OK;
    if (wants->threads > 1) check_on_threads(&f, wants->threads);
    if (g->size == 1) return ckpt__agree(g, read_chunks(&f, wants->once));
    ckpt_agreed all = fetch_together(&f, wants->once);
    ckpt__buffer_free(&f.remote);
    return all;
}
