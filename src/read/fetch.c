/* Carries out a fetch: each rank reads its chunks in the order of their addresses, keeps its own
 * parts, and sends the others' while the chunk is still in cache.
 * Invariant: no byte is passed on before its chunk is verified. */
#include "fetch.h"

#include "fetch_plan.h"
#include "src/comm/exchange.h"
#include "threads.h"
#include "util/memory.h"
#include "window.h"

#include <stdlib.h>

enum {
    PIECEMEAL_BYTES = 256 << 10, /* the most that is read on a guess, on a node's own disk */
    PART_BYTES = 256 << 10,      /* the most that one item of the exchange carries */
    NETWORK_BYTES = 192 << 10,   /* a message that is worth its handshake between nodes */
    CHECKED = -1                 /* as `read_by`: a thread has found its chunk sound */
};

typedef struct {
    ckpt_loader *loader;
    ckpt_group *group;
    ckpt_want *wants; /* those whose chunks this rank reads, by address */
    size_t count;
    bool piecemeal;
    const ckpt_want *own; /* all of this rank's wants of stored chunks */
    ckpt_fetch_plan plan;
    size_t served;
    ckpt_exchange *channels; /* NULL if no rank needs another's chunks */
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
    else if (want->region)
        ckpt__view_scatter(want->region->memory, want->region->base, want->position + skip,
                           bytes.size, bytes.data);
    return CKPT_OK;
}

static ckpt_status take_part(ckpt_loader *l, const ckpt_want *want, const uint8_t *raw) {
    if (want->size == 0) return CKPT_OK;
    if (!want->region) return deliver(want, 0, (ckpt_slice){raw + want->position, want->size});
    ckpt_subset subset = ckpt__subset_of(want, l->step->record.chunk_bytes);
    if (subset.view->ndims == 0)
        return deliver(want, 0,
                       (ckpt_slice){raw + (subset.origin + (int64_t)subset.position), want->size});
    if (!want->into && !ckpt__buffer_reserve(&l->scratch, want->size)) return CKPT_NO_MEMORY();
    ckpt__view_gather(subset.view, raw, subset.origin, subset.position, want->size,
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

/* In a message, this comes before the bytes of a request, or of a part of one. If the chunk is
 * lost, a message that says why takes their place. */
typedef struct {
    uint32_t id, skip, size;
    ckpt_status status;
} part_header;

/* Room for a part of what another rank has requested. */
static uint8_t *part_for(fetcher *f, const ckpt_request *request, part_header head) {
    head.id = request->id;
    uint8_t *room =
        ckpt__exchange_item(&f->channels[request->level], request->rank, sizeof head + head.size);
    return (uint8_t *)memcpy(room, &head, sizeof head) + sizeof head;
}

/* Hands on a part as it is. A loss is reported by a rank that wants the chunk, since only that one
 * knows the entry. */
static ckpt_status pass_part(fetcher *f, const ckpt_request *request, part_header head,
                             const void *bytes) {
    if (request->rank != f->group->rank) {
        memcpy(part_for(f, request, head), bytes, head.size);
        return CKPT_OK;
    }
    const ckpt_want *want = &f->own[request->id];
    return in_entry(want, head.status == CKPT_OK
                              ? deliver(want, head.skip, (ckpt_slice){bytes, head.size})
                              : CKPT_FAIL(head.status, "%s", (const char *)bytes));
}

/* How many of the request's bytes lie below `offset` in its chunk. */
static uint64_t bytes_below(const ckpt_request *request, uint64_t offset) {
    const ckpt_subset *s = &request->subset;
    int64_t in_view = (int64_t)offset - s->origin;
    uint64_t position = in_view > 0 ? ckpt__view_bytes_below(s->view, (uint64_t)in_view) : 0;
    return ckpt__min(position - ckpt__min(position, s->position), request->size);
}

/* Hands on what the request takes of `bytes`, which lie at `offset` in its chunk. */
static ckpt_status serve(fetcher *f, const ckpt_request *request, uint64_t offset,
                         ckpt_slice bytes) {
    const ckpt_subset *s = &request->subset;
    ckpt_buffer *scratch = &f->loader->scratch;
    bool is_own = request->rank == f->group->rank;
    part_header head = {.skip = (uint32_t)bytes_below(request, offset)};
    for (uint64_t end = bytes_below(request, offset + bytes.size); head.skip < end;
         head.skip += head.size) {
        head.size = (uint32_t)ckpt__min(end - head.skip, PART_BYTES);
        if (is_own && !ckpt__buffer_reserve(scratch, head.size)) return CKPT_NO_MEMORY();
        uint8_t *room = is_own ? scratch->data : part_for(f, request, head);
        (is_own ? ckpt__view_gather
                : ckpt__view_gather_message)(s->view, bytes.data, s->origin - (int64_t)offset,
                                             s->position + head.skip, head.size, room);
        if (is_own) CKPT_TRY(pass_part(f, request, head, room));
    }
    return CKPT_OK;
}

static ckpt_status receive_parts(void *context, int from, ckpt_slice message) {
    (void)from;
    fetcher *f = context;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        part_header head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        ckpt_slice bytes = ckpt__take_bytes(&in, head.size);
        const ckpt_request *first = &CKPT_ITEMS(ckpt_request, f->plan.passed)[head.id];
        size_t combined = head.status == CKPT_OK ? first->combined : 0;
        if (combined == 0) CKPT_TRY(pass_part(f, first, head, bytes.data));
        for (size_t i = 0; i < combined; i++)
            CKPT_TRY(serve(f, &first[i], first->covered_from + head.skip, bytes));
    }
    return CKPT_OK;
}

static const ckpt_request *next_request(const fetcher *f, uint64_t address) {
    if (f->served == CKPT_COUNT(ckpt_request, f->plan.served)) return NULL;
    const ckpt_request *request = &CKPT_ITEMS(ckpt_request, f->plan.served)[f->served];
    return request->chunk.address == address ? request : NULL;
}

static ckpt_status serve_chunk(fetcher *f, const ckpt_want *read, const uint8_t *raw) {
    for (const ckpt_request *next; (next = next_request(f, read->chunk.address)); f->served++) {
        if (!ckpt__same_chunk(read, &next->chunk, next->raw_size)) return conflict();
        CKPT_TRY(serve(f, next, 0, (ckpt_slice){raw, read->raw_size}));
    }
    return CKPT_OK;
}

/* Has the first rank that is still waiting for a chunk fail in this one's place. */
static ckpt_status pass_failure(fetcher *f, const ckpt_request *request, ckpt_status cause) {
    ckpt_failure failure = {0};
    ckpt__remember(&failure, cause);
    part_header head = {.size = (uint32_t)strlen(failure.message) + 1, .status = cause};
    CKPT_TRY(pass_part(f, request, head, failure.message));
    return CKPT_STOP;
}

/* ---- Reading ---- */

/* Shared storage is read ahead by each node's client, so all sources should keep reading. */
static bool is_shared(const fetcher *f) {
    return f->loader->step->sources.unit > 0;
}

/* Reads the chunk `first` with those that follow it, and gives the index after their wants. A
 * caller that has been reading piecemeal in order is expected to go on as far again. */
static size_t open_window(const fetcher *f, size_t first) {
    const ckpt_chunk *chunk = &f->wants[first].chunk;
    if (ckpt__is_loaded(f->loader, chunk)) return first + 1;
    ckpt_store *store = ckpt__loader_store(f->loader);
    const ckpt_sources *sources = &f->loader->step->sources;
    uint64_t unit = sources->group ? sources->unit : ckpt__file_read_unit(store->file);
    if (f->loader->step->frugal) unit = ckpt__min(unit, CKPT_LEAST_BULK_READ);
    ckpt_window window =
        ckpt__plan_window(f->wants + first, f->count - first, store->extents, unit);
    ckpt_range sequential = f->loader->sequential;
    if (f->piecemeal && chunk->address == sequential.offset + sequential.length &&
        (unit > 0 || chunk->stored_size < CKPT_LARGE_CHUNK)) {
        uint64_t guess = ckpt__min(sequential.length, ckpt__max(unit, PIECEMEAL_BYTES));
        guess = ckpt__store_locate(store, chunk->address, guess).size;
        if (guess > window.addresses.length)
            window = (ckpt_window){{chunk->address, guess}, .count = window.count};
    }
    if (window.addresses.length > chunk->stored_size)
        ckpt__load_window(f->loader, window.addresses, window.into, NULL);
    return first + window.count;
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

/* Loads and delivers the chunk of the want `first`. */
static ckpt_status read_chunk(fetcher *f, size_t first) {
    const ckpt_want *want = &f->wants[first];
    bool direct = want->size == want->raw_size && want->size >= CKPT_LARGE_CHUNK &&
                  end_of_chunk(f, first) == first + 1;
    const uint8_t *raw = NULL;
    ckpt_status status =
        ckpt__load(f->loader, &want->chunk, want->raw_size, direct ? want->into : NULL, &raw);
    if (status == CKPT_OK) status = serve_chunk(f, want, raw);
    if (f->channels)
        (is_shared(f) ? ckpt__exchange_keep_pace
                      : ckpt__exchange_poll)(&f->channels[f->plan.channels - 1]);
    bool is_in_place = raw == want->into && end_of_chunk(f, first) == first + 1;
    if (status == CKPT_OK && !is_in_place) status = take_parts(f, first, raw);
    /* A thread leaves failures to the rank, which can tell damage from a removed step. */
    if (f->loader->store && status == CKPT_OK) f->wants[first].read_by = CHECKED;
    if (f->loader->store || status == CKPT_OK) return CKPT_OK;
    const ckpt_request *waiting = next_request(f, want->chunk.address);
    return waiting ? pass_failure(f, waiting, status) : report_failure(f, first, status);
}

static ckpt_status read_in_order(fetcher *f) {
    ckpt_status status = CKPT_OK;
    for (size_t i = 0, window_end = 0; i < f->count && status == CKPT_OK; i = end_of_chunk(f, i)) {
        if (f->wants[i].read_by == CHECKED) continue;
        if (i >= window_end) window_end = open_window(f, i);
        if (i + 1 < f->count) ckpt__prefetch_start(f->wants[i + 1].into, f->wants[i + 1].size);
        status = read_chunk(f, i);
    }
    ckpt__return_window(f->loader);
    return status;
}

static void read_ahead(const fetcher *f, bool once) {
    ckpt_buffer runs = {0};
    ckpt_range *run = NULL;
    for (size_t i = 0; i < f->count; i = end_of_chunk(f, i)) {
        const ckpt_want *want = &f->wants[i];
        if (want->read_by == CHECKED) continue;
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

/* One thread's share of the wants, which are only checked or go to memory. */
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
    ckpt__store_close(&store);
    return status;
}

/* Each thread takes one long run, for the kernel's read-ahead. The rank checks what they leave. */
static void check_on_threads(const fetcher *f, unsigned threads) {
    ckpt_store *store = &f->loader->step->store;
    uint64_t total = 0, taken = 0;
    for (size_t i = 0; i < f->count; i++)
        total += f->wants[i].raw_size;
    threads = (unsigned)ckpt__min(threads, total / CKPT_SHORTEST_RUN);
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

/* Collective, with a local status. Reads this rank's chunks, and gets its parts of the others'. */
static ckpt_status move_chunks(fetcher *f) {
    ckpt_exchange channels[CKPT_MOST_CHANNELS];
    int count = f->plan.channels;
    if (count > 0)
        ckpt__exchange_begin_channels(f->channels = channels, count, f->group, receive_parts, f);
    for (int i = 0; i < count && is_shared(f); i++)
        channels[i].worth_sending = NETWORK_BYTES;
    ckpt_failure failure;
    failure.status = CKPT_OK;
    ckpt_status status = read_in_order(f);
    ckpt__remember(&failure, status == CKPT_STOP ? CKPT_OK : status);
    (void)ckpt__store_drain(&f->loader->step->store);
    if (count > 0) ckpt__remember(&failure, ckpt__exchange_end(&channels[count - 1]));
    f->channels = NULL;
    return ckpt__recall(&failure);
}

/* A rank in a collective read receives nothing, so each round ends its exchange before the next. */
static ckpt_agreed move_in_rounds(fetcher *f, const ckpt_joint *joint) {
    ckpt_status status = CKPT_OK;
    for (size_t left = f->count;; left -= f->count, f->wants += f->count) {
        uint64_t all_left = f->count = left;
        CKPT_TRY_ALL(ckpt__agree_sum(f->group, status, &all_left, 1));
        if (all_left == 0) return CKPT_ALL_OK;
        ckpt_window window = {0};
        if (left > 0) {
            window = ckpt__plan_joint_window(f->wants, left, f->loader->step->store.extents,
                                             CKPT_LARGEST_COLLECTIVE);
            f->count = end_of_chunk(f, window.count - 1);
        }
        ckpt__load_window(f->loader, window.addresses, window.into, joint);
        status = move_chunks(f);
    }
}

static ckpt_agreed carry_out(fetcher *f, bool once) {
    if (f->plan.channels > 0) {
        f->wants = CKPT_ITEMS(ckpt_want, f->plan.reads);
        f->count = CKPT_COUNT(ckpt_want, f->plan.reads);
    }
    ckpt_contents *step = f->loader->step;
    ckpt_joint joint = {0};
    if (step->sources.collective && step->sources.group == f->group)
        CKPT_TRY_ALL(ckpt__file_join(&step->volume->file, f->group, &joint));
    if (!joint.file) {
        if (f->count > 1) read_ahead(f, once);
        return ckpt__agree(f->group, move_chunks(f));
    }
    /* A rank may follow the step to a new file while the old one is still joined. */
    ckpt_volume *joined = ckpt__volume_hold(step->volume);
    ckpt_agreed all = move_in_rounds(f, &joint);
    ckpt__file_leave(&joint);
    ckpt__volume_free(joined);
    return all;
}

ckpt_agreed ckpt__fetch(ckpt_loader *l, ckpt_group *g, ckpt_wants *wants, ckpt_status status) {
    fetcher f = {.loader = l, .group = g, .piecemeal = wants->piecemeal};
    if (status == CKPT_OK) status = prepare(&f, wants);
    f.own = f.wants;
    uint64_t wanted[] = {f.count, 0, 0};
    for (size_t i = 0; i < f.count; i++) {
        const ckpt_want *want = &f.wants[i];
        uint64_t stored = want->chunk.stored_size;
        wanted[1] += want->size < want->raw_size ? stored * want->size / want->raw_size : stored;
        wanted[2] += stored;
    }
    CKPT_TRY_ALL(ckpt__agree_sum(g, status, wanted, 3));
    if (wanted[0] == 0) return CKPT_ALL_OK;
    if (wants->threads > 1 && g->size == 1) check_on_threads(&f, wants->threads);
    ckpt_demand demand = {&l->step->sources,
                          f.wants,
                          f.count,
                          l->step->record.chunk_bytes,
                          wanted[1] / (uint64_t)g->size,
                          wanted[1] < wanted[2] / 4 * 3};
    ckpt_agreed all = g->size > 1 ? ckpt__plan_fetch(g, &demand, &f.plan) : CKPT_ALL_OK;
    if (all.status == CKPT_OK) all = carry_out(&f, wants->once);
    ckpt__fetch_plan_free(&f.plan);
    return all;
}
