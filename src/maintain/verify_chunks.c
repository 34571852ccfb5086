/* Chunks are gathered into a round, sorted by address, and taken in runs by the threads. A thread
 * only marks a chunk as suspect. The caller's thread then reads it again through the step itself,
 * which tells damage from the work of a writer and words the finding. */
#include "verify_chunks.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    ROUND_CHUNKS = 1 << 17, /* names are not in file order, so fewer would scatter the reads */
    ROUND_NAME_BYTES = 4 << 20,
    ROUND_BYTES_PER_THREAD = 128 << 20,
    SHORTEST_RUN = 4 << 20,
    READ_BYTES = 256 << 10, /* small neighbours are read together */
    THREADS_MEMORY = 40 << 20,
    MOST_THREADS = 64,
    MOST_SHARED = 3 << 17
};

typedef struct {
    ckpt_chunk chunk;
    uint32_t raw_size;
    bool suspect;
    uint64_t entry; /* counts from 1 */
    size_t name_at;
} task;

typedef struct {
    ckpt_chunk_checker *checker;
    ckpt_contents step;
    pthread_t thread;
} worker;

struct ckpt_chunk_checker {
    ckpt_contents *step;
    ckpt_report *report;
    ckpt_setup posix; /* other threads make no MPI call */
    worker *workers;  /* the first is the caller's thread */
    size_t worker_count;

    uint64_t entry;
    ckpt_buffer tasks, names;
    size_t name_at;
    uint64_t round_bytes;
    ckpt_buffer runs; /* size_t: where each ends in `tasks` */
    atomic_size_t next_run;

    /* The entry whose damage is being counted; it may go on in the next round. */
    uint64_t damaged_entry, damaged_chunks, damaged_bytes;
    char damaged_name[CKPT_MAX_NAME + 1];
    ckpt_failure first_damage;
};

static size_t choose_threads(const ckpt_contents *step, size_t wanted) {
    cpu_set_t cores;
    if (wanted == 0)
        wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                                 : MOST_THREADS;
    /* A stored chunk, its planes and its raw bytes; and a copy of the step's record. */
    size_t each = 3 * step->record.chunk_bytes + READ_BYTES + 2 * step->frame.size +
                  step->record.extents.size;
    return ckpt__max(ckpt__min(wanted, THREADS_MEMORY / each), 1);
}

ckpt_status ckpt__checker_new(ckpt_contents *step, ckpt_report *report, ckpt_chunk_checker **out) {
    size_t count = choose_threads(step, report->hooks.threads);
    ckpt_chunk_checker *c = *out = calloc(1, sizeof *c + count * sizeof(worker));
    if (!c) return CKPT_NO_MEMORY();
    c->step = step;
    c->report = report;
    c->posix = *step->volume->setup;
    c->posix.driver = ckpt__posix_driver;
    c->workers = (worker *)(c + 1);
    c->worker_count = count;
    atomic_init(&c->next_run, 0);
    return CKPT_OK;
}

static ckpt_status prepare_worker(ckpt_chunk_checker *c, worker *w) {
    if (w->checker) return CKPT_OK;
    ckpt_volume *v = NULL;
    if (w == c->workers)
        v = ckpt__volume_hold(c->step->volume);
    else
        CKPT_TRY(ckpt__volume_new(&c->posix, ckpt__volume_location(c->step->volume),
                                  CKPT_ACCESS_READ, &v));
    /* If the path has come to name another file, its chunks are merely suspect. */
    ckpt_status status = ckpt__volume_need_file(v);
    ckpt__buffer_add(&w->step.frame, c->step->frame.data, c->step->frame.size);
    if (status == CKPT_OK) status = ckpt__buffer_status(&w->step.frame);
    if (status == CKPT_OK) status = ckpt__contents_decode(&w->step, v, NULL);
    ckpt__volume_free(v);
    if (status == CKPT_OK)
        w->checker = c;
    else
        ckpt__contents_close(&w->step);
    return status;
}

static uint64_t end_of(const task *t) {
    return t->chunk.address + t->chunk.stored_size;
}

/* The last of the tasks from `first` on that lie back to back, within `most` bytes. */
static const task *last_adjacent(const task *first, const task *end, uint64_t most) {
    const task *last = first;
    while (last + 1 < end && last[1].chunk.address == end_of(last) &&
           end_of(last + 1) - first->chunk.address <= most)
        last++;
    return last;
}

static ckpt_status load(ckpt_contents *step, const task *t, size_t ahead) {
    return ckpt__contents_load(step, &t->chunk, t->raw_size, ahead, NULL, &(const uint8_t *){NULL});
}

static void check_run(worker *w, task *t, const task *end) {
    while (t < end) {
        const task *last = last_adjacent(t, end, READ_BYTES);
        for (; t <= last; t++)
            t->suspect = load(&w->step, t, end_of(last) - end_of(t)) != CKPT_OK;
    }
}

static void *work(void *context) {
    worker *w = context;
    ckpt_chunk_checker *c = w->checker;
    task *tasks = CKPT_ITEMS(task, c->tasks);
    const size_t *ends = CKPT_ITEMS(size_t, c->runs);
    for (size_t run; (run = atomic_fetch_add(&c->next_run, 1)) < CKPT_COUNT(size_t, c->runs);)
        check_run(w, tasks + (run > 0 ? ends[run - 1] : 0), tasks + ends[run]);
    return NULL;
}

static int by_address(const void *a, const void *b) {
    return ckpt__order(((const task *)a)->chunk.address, ((const task *)b)->chunk.address);
}

static int by_entry(const void *a, const void *b) {
    int order = ckpt__order(((const task *)a)->entry, ((const task *)b)->entry);
    return order != 0 ? order : by_address(a, b);
}

static ckpt_status plan_runs(ckpt_chunk_checker *c) {
    ckpt__buffer_sort(&c->tasks, sizeof(task), by_address);
    ckpt__buffer_clear(&c->runs);
    size_t count = CKPT_COUNT(task, c->tasks), bytes = 0;
    /* One long run for each thread, so that the kernel reads ahead of it. */
    uint64_t run_bytes = ckpt__max(c->round_bytes / c->worker_count, SHORTEST_RUN);
    for (size_t end = 1; end <= count; end++) {
        bytes += CKPT_ITEMS(task, c->tasks)[end - 1].raw_size;
        if (bytes < run_bytes && end < count) continue;
        ckpt__buffer_add(&c->runs, &end, sizeof end);
        bytes = 0;
    }
    atomic_store(&c->next_run, 0);
    return ckpt__buffer_status(&c->runs);
}

static ckpt_status run_threads(ckpt_chunk_checker *c) {
    CKPT_TRY(plan_runs(c));
    CKPT_TRY(prepare_worker(c, c->workers));
    /* A thread that cannot be had leaves its share to the others. */
    size_t started = 1, wanted = ckpt__min(c->worker_count, CKPT_COUNT(size_t, c->runs));
    while (started < wanted && prepare_worker(c, &c->workers[started]) == CKPT_OK &&
           pthread_create(&c->workers[started].thread, NULL, work, &c->workers[started]) == 0)
        started++;
    work(c->workers);
    while (--started > 0)
        pthread_join(c->workers[started].thread, NULL);
    return CKPT_OK;
}

static ckpt_status report_damaged_entry(ckpt_chunk_checker *c) {
    ckpt_status status = ckpt__recall(&c->first_damage);
    if (status != CKPT_OK && c->damaged_chunks > 1)
        ckpt__context(status, "%" PRIu64 " chunks (%" PRIu64 " bytes) are lost; the first",
                      c->damaged_chunks, c->damaged_bytes);
    c->first_damage.status = CKPT_OK;
    c->damaged_entry = c->damaged_chunks = c->damaged_bytes = 0;
    return ckpt__report(c->report, c->damaged_name, status);
}

static ckpt_status examine_suspect(ckpt_chunk_checker *c, const task *t) {
    if (t->entry != c->damaged_entry) CKPT_TRY(report_damaged_entry(c));
    ckpt_status status = load(c->step, t, 0);
    if (!ckpt__is_lost(status)) return status;
    ckpt__remember(&c->first_damage, status);
    const char *name = (const char *)c->names.data + t->name_at;
    memcpy(c->damaged_name, name, strlen(name) + 1);
    c->damaged_entry = t->entry;
    c->damaged_chunks++;
    c->damaged_bytes += t->raw_size;
    return CKPT_OK;
}

/* Equal only for the same bytes of the file, taken the same way. NULL if no extent holds them. */
static const ckpt_extent *identify(const ckpt_chunk_checker *c, const ckpt_chunk *chunk,
                                   size_t raw_size, ckpt_hash *identity) {
    const ckpt_buffer *extents = &c->step->record.extents;
    const ckpt_extent *first = ckpt__extent_find(extents, chunk->address);
    const ckpt_extent *last = ckpt__extent_find(extents, chunk->address + chunk->stored_size - 1);
    if (!first || !last || last - first > 1) return NULL;
    const uint64_t facts[] = {
        first->offset, first->address,        first->length,         last->offset,
        last->address, chunk->address,        chunk->checksum,       chunk->stored_size,
        raw_size,      chunk->pipeline.codec, chunk->pipeline.width, chunk->pipeline.plain_planes};
    *identity = ckpt__hash(facts, sizeof facts);
    return first;
}

static ckpt_status remember_if_shared(ckpt_chunk_checker *c, const task *t) {
    ckpt_table *shared = c->report->shared;
    if (!shared || shared->count >= MOST_SHARED) return CKPT_OK;
    ckpt_hash identity;
    const ckpt_extent *extent = identify(c, &t->chunk, t->raw_size, &identity);
    return extent && extent->age > 0 ? ckpt__table_set(shared, identity, "", 0) : CKPT_OK;
}

static bool is_known_sound(const ckpt_chunk_checker *c, const ckpt_chunk *chunk, size_t raw_size) {
    const ckpt_table *shared = c->report->shared;
    ckpt_hash identity;
    return chunk->pipeline.codec == CKPT_CODEC_ZERO ||
           (shared && shared->count > 0 && identify(c, chunk, raw_size, &identity) &&
            ckpt__table_find(shared, identity, 0));
}

static void advance(const ckpt_chunk_checker *c, uint64_t bytes) {
    const ckpt_verify_hooks *hooks = &c->report->hooks;
    if (hooks->advance) hooks->advance(hooks->context, bytes);
}

static ckpt_status finish_round(ckpt_chunk_checker *c) {
    if (c->tasks.size > 0) CKPT_TRY(run_threads(c));
    task *tasks = CKPT_ITEMS(task, c->tasks);
    size_t suspects = 0;
    for (size_t i = 0; i < CKPT_COUNT(task, c->tasks); i++) {
        if (tasks[i].suspect)
            tasks[suspects++] = tasks[i];
        else
            CKPT_TRY(remember_if_shared(c, &tasks[i]));
    }
    c->tasks.size = suspects * sizeof *tasks;
    ckpt__buffer_sort(&c->tasks, sizeof *tasks, by_entry);
    ckpt__buffer_clear(&c->tasks);
    for (size_t i = 0; i < suspects; i++)
        CKPT_TRY(examine_suspect(c, &tasks[i]));
    advance(c, c->round_bytes);
    c->round_bytes = 0;
    /* Only the name of the entry in hand is still needed. */
    c->names.size -= c->name_at;
    if (c->name_at > 0) memmove(c->names.data, c->names.data + c->name_at, c->names.size);
    c->name_at = 0;
    return c->damaged_entry == c->entry ? CKPT_OK : report_damaged_entry(c);
}

ckpt_status ckpt__checker_begin_entry(ckpt_chunk_checker *c, ckpt_slice name) {
    c->entry++;
    c->name_at = c->names.size;
    ckpt__buffer_add(&c->names, name.data, name.size);
    ckpt__put_zeros(&c->names, 1);
    CKPT_TRY(ckpt__buffer_status(&c->names));
    return c->names.size < ROUND_NAME_BYTES ? CKPT_OK : finish_round(c);
}

ckpt_status ckpt__checker_add(ckpt_chunk_checker *c, const ckpt_chunk *chunk, size_t raw_size) {
    if (is_known_sound(c, chunk, raw_size)) {
        advance(c, raw_size);
        return CKPT_OK;
    }
    task t = {*chunk, (uint32_t)raw_size, .entry = c->entry, .name_at = c->name_at};
    ckpt__buffer_add(&c->tasks, &t, sizeof t);
    CKPT_TRY(ckpt__buffer_status(&c->tasks));
    c->round_bytes += raw_size;
    bool full = CKPT_COUNT(task, c->tasks) == ROUND_CHUNKS ||
                c->round_bytes >= (uint64_t)c->worker_count * ROUND_BYTES_PER_THREAD;
    return full ? finish_round(c) : CKPT_OK;
}

ckpt_status ckpt__checker_end(ckpt_chunk_checker *c, ckpt_status status) {
    c->entry++;
    if (status == CKPT_OK) status = finish_round(c);
    for (size_t i = 0; i < c->worker_count; i++)
        ckpt__contents_close(&c->workers[i].step);
    ckpt__buffer_free(&c->tasks);
    ckpt__buffer_free(&c->names);
    ckpt__buffer_free(&c->runs);
    free(c);
    return status;
}
