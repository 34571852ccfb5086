/* The caller's thread cuts entries into tiles, and puts each in a slot of a ring. Workers read and
 * examine them, and the caller takes them out in order. A handle belongs to one thread, so each
 * worker opens the containers for itself. */
#include "scan.h"

#include "tools/common/parse.h"
#include "util/bytes.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    SLOTS = 64,
    MOST_WORKERS = 32,
    /* For all the tiles in the ring. One that cuts across blocks may take all of it, since the
     * chunks at its edges are read again for the next. */
    POOL_BYTES = 36 << 20,
    PREFERRED_BYTES = 4 << 20,
    FILE_TILE = 1 << 20,
    WORKERS_MEMORY = 32 << 20,
    READER_MEMORY = 3 << 19, /* a frugal reader's index, wants and window */
    WORTH_A_WORKER = 64 << 10,
    BLOCK_COST = 1 << 10, /* finding a block takes as long as reading this many bytes */
    ALIGNMENT = 64,
    PADDING = 2 * INSPECT_SIDES * ALIGNMENT
};

const cli_option inspect_threads_option = {
    .name = "threads", .value = "N", .help = "read with N threads (default: one for each core)"};

ckpt_status inspect_chosen_threads(const cli_call *call, unsigned *threads) {
    enum { MOST_THREADS = 1024 };
    const char *text = cli_value(call, &inspect_threads_option);
    int64_t number = 0;
    if (text) CKPT_TRY(cli_parse_number("--threads", text, 1, MOST_THREADS, &number));
    *threads = (unsigned)number;
    return CKPT_OK;
}

typedef enum { WAITING, RUNNING, DONE, HANDED_BACK } slot_state;

typedef struct {
    slot_state state;
    bool ends_subject; /* and holds no tile */
    cli_tile plan;
    inspect_tile tile;
    size_t offset, size; /* in the pool */
    _Alignas(max_align_t) uint8_t result[INSPECT_RESULT_BYTES];
    int failed_side;
    ckpt_failure failure;
} slot;

typedef struct inspect_pipeline {
    const inspect_scan *scan;
    uint8_t *pool;
    ckpt_failure failure;
    pthread_t workers[MOST_WORKERS];
    unsigned worker_count, most_workers;
    pthread_mutex_t mutex; /* guards the rest, and each slot's state */
    pthread_cond_t work, progress;
    uint64_t first, end; /* the slots in use, counted from the start of the scan */
    bool closing;
    slot slots[SLOTS];
} pipeline;

static slot *slot_at(pipeline *p, uint64_t index) {
    return &p->slots[index % SLOTS];
}

/* ---- Reading a tile, on any thread ---- */

static void run_slot(const inspect_scan *scan, slot *s, const inspect_view *views) {
    const inspect_subject *subject = s->tile.subject;
    const inspect_request *request = &subject->request;
    for (int side = 0; side < scan->sides; side++) {
        const inspect_stand_in *other = &request->stand_ins[side];
        inspect_piece *piece = &s->tile.pieces[side];
        ckpt_status status = other->read
                                 ? other->read(other->context, s->tile.box, piece->bytes)
                                 : inspect_read_piece(views[side].reader, &request->entries[side],
                                                      &subject->fills[side], &s->plan, side, piece);
        s->failed_side = side;
        if (ckpt__remember(&s->failure, status) != CKPT_OK) return;
    }
    if (request->job.examine) request->job.examine(&s->tile);
}

static bool shows_step(const inspect_view *view, const ckpt_step *step) {
    const ckpt_step *shown = view->reader ? ckpt_reader_step(view->reader) : NULL;
    return shown && shown->number == step->number && shown->serial == step->serial &&
           shown->time_ns == step->time_ns;
}

static bool show_steps(const inspect_scan *scan, const inspect_view *views, const slot *s) {
    for (int side = 0; side < scan->sides; side++)
        if (!shows_step(&views[side], &s->tile.subject->steps[side])) return false;
    return true;
}

/* Has `own` show a step of the container of `model`, if it can. */
static void turn_to_step(inspect_view *own, const inspect_view *model, const ckpt_step *step) {
    if (shows_step(own, step)) return;
    if (!own->container && inspect_open(own, model->call, model->path) != CKPT_OK) return;
    if (inspect_select_number(own, step->number) == CKPT_OK) ckpt_read_frugally(own->reader);
}

static bool run_with_own_handles(const inspect_scan *scan, slot *s, inspect_view *own) {
    for (int side = 0; side < scan->sides; side++)
        turn_to_step(&own[side], &scan->views[side], &s->tile.subject->steps[side]);
    if (!show_steps(scan, own, s)) return false;
    run_slot(scan, s, own);
    return true;
}

/* Call it with the mutex held. NULL once the pipeline closes. */
static slot *await_work(pipeline *p) {
    for (; !p->closing; pthread_cond_wait(&p->work, &p->mutex))
        for (uint64_t i = p->first; i < p->end; i++)
            if (slot_at(p, i)->state == WAITING) return slot_at(p, i);
    return NULL;
}

static void *work(void *context) {
    pipeline *p = context;
    inspect_view own[INSPECT_SIDES] = {{0}};
    pthread_mutex_lock(&p->mutex);
    for (slot *s; (s = await_work(p));) {
        s->state = RUNNING;
        pthread_mutex_unlock(&p->mutex);
        bool done = run_with_own_handles(p->scan, s, own);
        pthread_mutex_lock(&p->mutex);
        s->state = done ? DONE : HANDED_BACK;
        pthread_cond_signal(&p->progress);
    }
    pthread_mutex_unlock(&p->mutex);
    for (int side = 0; side < INSPECT_SIDES; side++)
        inspect_close(&own[side]);
    return NULL;
}

/* ---- Taking tiles out of the ring ---- */

/* A worker could not open the step. The caller's own reader outlives a file's removal. */
static void run_handed_back(const inspect_scan *scan, slot *s) {
    inspect_view own[INSPECT_SIDES] = {{0}};
    if (show_steps(scan, scan->views, s))
        run_slot(scan, s, scan->views);
    else if (!run_with_own_handles(scan, s, own))
        ckpt__remember(&s->failure, CKPT_FAIL(CKPT_ESTALE, "a writer has removed the step"));
    for (int side = 0; side < INSPECT_SIDES; side++)
        inspect_close(&own[side]);
}

static void take_tile(pipeline *p, slot *s) {
    inspect_subject *subject = s->tile.subject;
    const inspect_job *job = &subject->request.job;
    if (p->failure.status != CKPT_OK || subject->failure.status != CKPT_OK) return;
    if (s->state == HANDED_BACK) run_handed_back(p->scan, s);
    ckpt_status status = ckpt__recall(&s->failure);
    if (status != CKPT_OK) subject->failed_side = s->failed_side;
    ckpt__remember(&subject->failure,
                   status == CKPT_OK ? job->take(job->context, &s->tile) : status);
    if (p->scan->progress)
        cli_progress_advance(p->scan->progress,
                             s->tile.count * ckpt_type_size(s->tile.pieces->type));
}

static void end_subject(pipeline *p, inspect_subject *subject) {
    const inspect_job *job = &subject->request.job;
    if (p->failure.status == CKPT_OK) {
        ckpt_status status = ckpt__recall(&subject->failure);
        ckpt__remember(&p->failure, job->end ? job->end(job->context, subject, status) : status);
    }
    free(subject);
}

/* Tells whether it has taken the oldest slot. Unless `wait`, that must be done already. */
static bool take_oldest(pipeline *p, bool wait) {
    if (p->first == p->end) return false;
    slot *s = slot_at(p, p->first);
    pthread_mutex_lock(&p->mutex);
    while (wait && s->state < DONE)
        pthread_cond_wait(&p->progress, &p->mutex);
    bool ready = s->state >= DONE;
    p->first += ready;
    pthread_mutex_unlock(&p->mutex);
    if (ready && s->ends_subject) end_subject(p, s->tile.subject);
    if (ready && !s->ends_subject) take_tile(p, s);
    return ready;
}

/* ---- Putting tiles in ---- */

/* First fit, in no more of the pool than keeps the workers busy, so that it stays in the cache. */
static bool find_room(pipeline *p, size_t size, size_t *offset) {
    size_t limit = (p->most_workers + 1) * ckpt__max(size, PREFERRED_BYTES + PADDING);
    *offset = 0;
    for (uint64_t i = p->first; i < p->end;) {
        const slot *s = slot_at(p, i++);
        if (s->offset >= *offset + size || s->offset + s->size <= *offset) continue;
        *offset = s->offset + s->size;
        i = p->first;
    }
    return p->end - p->first < SLOTS && *offset + size <= ckpt__min(limit, POOL_BYTES);
}

static slot *next_slot(pipeline *p, inspect_subject *subject, size_t size) {
    size_t offset = 0;
    while (!find_room(p, size, &offset))
        (void)take_oldest(p, true);
    slot *s = slot_at(p, p->end);
    s->state = DONE;
    s->ends_subject = size == 0;
    s->offset = offset;
    s->size = size;
    s->tile = (inspect_tile){.subject = subject, .box = &s->plan.box, .result = s->result};
    s->failure.status = CKPT_OK;
    return s;
}

static void publish(pipeline *p, const slot *s) {
    pthread_mutex_lock(&p->mutex);
    p->end++;
    if (s->state == WAITING) pthread_cond_signal(&p->work);
    pthread_mutex_unlock(&p->mutex);
    while (take_oldest(p, false)) {
    }
}

static bool has_worker(pipeline *p) {
    if (p->worker_count < p->most_workers) {
        if (pthread_create(&p->workers[p->worker_count], NULL, work, p) == 0)
            p->worker_count++;
        else
            p->most_workers = p->worker_count;
    }
    return p->worker_count > 0;
}

/* A tile of many blocks takes much memory to read, so only one thread reads those. */
static bool suits_a_worker(const cli_tile *tile) {
    uint64_t blocks = tile->blocks[0] + tile->blocks[1];
    return blocks <= CLI_FEW_BLOCKS &&
           tile->touched + (double)blocks * BLOCK_COST >= WORTH_A_WORKER;
}

static bool maps_holes(const inspect_request *request, int side) {
    return request->job.maps_holes && request->entries[side].untiled;
}

static ckpt_type type_of(const inspect_request *request, int side) {
    return request->converted ? request->converted : inspect_element_type(&request->entries[side]);
}

static size_t bytes_per_element(const inspect_scan *scan, const inspect_request *request) {
    size_t bytes = 0;
    for (int side = 0; side < scan->sides; side++)
        bytes += ckpt_type_size(type_of(request, side)) + maps_holes(request, side);
    return ckpt__max(bytes, 1);
}

typedef struct {
    pipeline *pipeline;
    inspect_subject *subject;
} feeder;

static ckpt_status add_tile(void *context, const cli_tile *tile) {
    pipeline *p = ((const feeder *)context)->pipeline;
    inspect_subject *subject = ((const feeder *)context)->subject;
    const inspect_request *request = &subject->request;
    size_t count = cli_box_elements(&tile->box), size = count * bytes_per_element(p->scan, request);
    slot *s = next_slot(p, subject, ckpt__round_up(size, ALIGNMENT) + PADDING);
    CKPT_TRY(ckpt__recall(&p->failure));
    CKPT_TRY(ckpt__recall(&subject->failure));
    s->plan = *tile;
    s->tile.count = count;
    memset(s->result, 0, sizeof s->result);
    uint8_t *next = p->pool + s->offset;
    for (int side = 0; side < p->scan->sides; side++) {
        inspect_piece *piece = &s->tile.pieces[side];
        *piece =
            (inspect_piece){type_of(request, side), next, .filled = subject->fills[side].given};
        next += ckpt__round_up(count * ckpt_type_size(piece->type), ALIGNMENT);
        if (!maps_holes(request, side)) continue;
        piece->holes = next;
        next += ckpt__round_up(count, ALIGNMENT);
    }
    if (suits_a_worker(tile) && has_worker(p))
        s->state = WAITING;
    else
        run_slot(p->scan, s, p->scan->views);
    publish(p, s);
    return CKPT_OK;
}

static ckpt_status plan_file(const inspect_scan *scan, const ckpt_box *box, cli_tile_visitor visit,
                             void *context) {
    cli_tile tile = {.box = *box};
    for (uint64_t left = box->count[0]; left > 0; left -= tile.box.count[0]) {
        tile.box.start[0] = box->start[0] + box->count[0] - left;
        tile.box.count[0] = ckpt__min(left, FILE_TILE);
        tile.touched = (double)tile.box.count[0] * scan->sides;
        CKPT_TRY(visit(context, &tile));
    }
    return CKPT_OK;
}

ckpt_status inspect_plan(const inspect_scan *scan, const inspect_request *request,
                         cli_tile_visitor visit, void *context) {
    if (!request->entries->is_array) return plan_file(scan, &request->box, visit, context);
    size_t each = bytes_per_element(scan, request);
    cli_tiling tiling = {.entries = request->entries,
                         .room = (POOL_BYTES - PADDING) / each,
                         .visit = visit,
                         .context = context,
                         .preferred = request->job.coarse ? 0 : PREFERRED_BYTES / each,
                         .long_rows = request->job.long_rows,
                         .in_order = request->job.in_order,
                         .with_holes = request->job.covers == INSPECT_ALL};
    for (int side = 0; side < scan->sides; side++)
        if (!request->stand_ins[side].read) tiling.readers[side] = scan->views[side].reader;
    return cli_each_tile(&tiling, &request->box);
}

/* ---- The scan ---- */

static unsigned count_workers(const inspect_scan *scan, unsigned wanted) {
    cpu_set_t cores;
    if (wanted == 0)
        wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores)
                                                                 : MOST_WORKERS;
    /* A reader holds a stored chunk, its planes and its raw bytes. */
    uint64_t each = 1;
    for (int side = 0; side < scan->sides; side++)
        each += 3 * ckpt_chunk_bytes(scan->views[side].reader) + READER_MEMORY;
    unsigned count = (unsigned)ckpt__min(ckpt__min(wanted, MOST_WORKERS), WORKERS_MEMORY / each);
    return count > 1 ? count : 0;
}

static ckpt_status start_pipeline(inspect_scan *scan) {
    unsigned threads = 0;
    CKPT_TRY(inspect_chosen_threads(scan->views->call, &threads));
    pipeline *p = calloc(1, sizeof *p);
    uint8_t *pool = aligned_alloc(ALIGNMENT, POOL_BYTES);
    if (!p || !pool) {
        free(p);
        free(pool);
        return CKPT_NO_MEMORY();
    }
    p->scan = scan;
    p->pool = pool;
    p->most_workers = count_workers(scan, threads);
    pthread_mutex_init(&p->mutex, NULL);
    pthread_cond_init(&p->work, NULL);
    pthread_cond_init(&p->progress, NULL);
    scan->pipeline = p;
    return CKPT_OK;
}

/* One allocation holds the subject, its state and its name. */
static inspect_subject *new_subject(const inspect_scan *scan, const inspect_request *request) {
    size_t name_size = strlen(request->entries->name) + 1;
    size_t head = ckpt__round_up(sizeof(inspect_subject), sizeof(max_align_t));
    inspect_subject *subject = malloc(head + request->state_size + name_size);
    if (!subject) return NULL;
    subject->request = *request;
    subject->state = (char *)subject + head;
    subject->failed_side = scan->sides == 1 ? 0 : -1;
    subject->failure.status = CKPT_OK;
    if (request->state) memcpy(subject->state, request->state, request->state_size);
    char *name = (char *)subject->state + request->state_size;
    memcpy(name, request->entries->name, name_size);
    for (int side = 0; side < scan->sides; side++) {
        subject->request.entries[side].name = name;
        subject->steps[side] = *ckpt_reader_step(scan->views[side].reader);
        subject->steps[side].label = "";
    }
    return subject;
}

static bool needs_holes(inspect_cover covers, const inspect_fill *fill) {
    static const uint8_t zeros[INSPECT_WIDEST];
    if (covers == INSPECT_NONZERO) return memcmp(fill->value, zeros, sizeof zeros) != 0;
    return covers == INSPECT_VALUES && fill->given;
}

ckpt_status inspect_scan_add(inspect_scan *scan, const inspect_request *request) {
    if (!scan->pipeline) CKPT_TRY(start_pipeline(scan));
    pipeline *p = scan->pipeline;
    inspect_subject *subject = new_subject(scan, request);
    if (!subject) return CKPT_NO_MEMORY();
    ckpt_status status = CKPT_OK;
    for (int side = 0; side < scan->sides && status == CKPT_OK; side++)
        status =
            inspect_find_fill(scan->views->call, scan->views[side].reader, &request->entries[side],
                              type_of(request, side), &subject->fills[side]);
    if (needs_holes(request->job.covers, subject->fills)) subject->request.job.covers = INSPECT_ALL;
    if (status == CKPT_OK)
        status = inspect_plan(scan, &subject->request, add_tile, &(feeder){p, subject});
    ckpt__remember(&subject->failure, status);
    publish(p, next_slot(p, subject, 0));
    return ckpt__recall(&p->failure);
}

ckpt_status inspect_scan_wait(inspect_scan *scan) {
    if (!scan->pipeline) return CKPT_OK;
    while (take_oldest(scan->pipeline, true)) {
    }
    return ckpt__recall(&scan->pipeline->failure);
}

ckpt_status inspect_scan_end(inspect_scan *scan, ckpt_status status) {
    pipeline *p = scan->pipeline;
    if (!p) return status;
    ckpt_failure later = {0};
    ckpt__remember(&later, status);
    (void)inspect_scan_wait(scan);
    pthread_mutex_lock(&p->mutex);
    p->closing = true;
    pthread_cond_broadcast(&p->work);
    pthread_mutex_unlock(&p->mutex);
    for (unsigned i = 0; i < p->worker_count; i++)
        pthread_join(p->workers[i], NULL);
    pthread_cond_destroy(&p->progress);
    pthread_cond_destroy(&p->work);
    pthread_mutex_destroy(&p->mutex);
    if (scan->progress) cli_progress_clear(scan->progress);
    status = ckpt__recall(p->failure.status != CKPT_OK ? &p->failure : &later);
    free(p->pool);
    free(p);
    scan->pipeline = NULL;
    return status;
}

ckpt_status inspect_locate_failure(const inspect_scan *scan, const inspect_subject *subject,
                                   ckpt_status status) {
    int side = subject->failed_side;
    if (side < 0) return status;
    return ckpt__context(status, "%s: step %" PRId64, scan->views[side].path,
                         subject->steps[side].number);
}
