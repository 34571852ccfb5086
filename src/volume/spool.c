#include "spool.h"

#include "background.h"

#include <stdlib.h>

/* One write. */
typedef struct slab {
    struct slab *next;
    uint8_t *data;
    uint64_t offset;
    size_t size;
} slab;

struct ckpt_spool {
    /* The rank's alone. */
    slab *filling;
    pthread_t thread;
    bool running;

    /* Set before the thread starts. */
    ckpt_volume *volume; /* NULL while the spool is drained */
    const ckpt_setup *setup;
    ckpt_spooling how;
    ckpt_file file;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    slab *first, *last, *spare; /* the first stays in the queue while it is written */
    size_t queued;
    bool closed, finished;
    ckpt_failure failure;
};

static ckpt_status write_slab(ckpt_spool *s, const slab *next) {
    const ckpt_driver *driver = &s->setup->driver;
    CKPT_TRY(driver->write(driver, &s->file, next->offset, next->data, next->size));
    if (!s->file.direct && !s->setup->options.skip_sync)
        driver->advise(driver, &s->file, CKPT_WILL_SYNC, next->offset, next->size);
    return CKPT_OK;
}

static void retire_first(ckpt_spool *s) {
    slab *done = s->first;
    s->first = done->next;
    s->queued--;
    done->next = s->spare;
    s->spare = done;
}

/* Called, and returns, with the mutex held. */
static void write_queued(ckpt_spool *s) {
    while (s->first) {
        const slab *next = s->first;
        bool failed = s->failure.status != CKPT_OK;
        pthread_mutex_unlock(&s->mutex);
        ckpt_status status = failed ? CKPT_OK : write_slab(s, next);
        pthread_mutex_lock(&s->mutex);
        ckpt__remember(&s->failure, status);
        retire_first(s);
        pthread_cond_signal(&s->changed);
    }
}

static void *run(void *spool) {
    ckpt_spool *s = spool;
    pthread_mutex_lock(&s->mutex);
    for (write_queued(s); !s->closed; write_queued(s))
        pthread_cond_wait(&s->changed, &s->mutex);
    bool sync = s->how.held && s->failure.status == CKPT_OK && !s->setup->options.skip_sync;
    pthread_mutex_unlock(&s->mutex);
    ckpt_status status = sync ? s->setup->driver.sync(&s->setup->driver, &s->file) : CKPT_OK;
    pthread_mutex_lock(&s->mutex);
    ckpt__remember(&s->failure, status);
    s->finished = true;
    pthread_mutex_unlock(&s->mutex);
    return NULL;
}

static void start_writing(ckpt_spool *s) {
    if (!s->how.direct || !ckpt__open_direct(s->volume, CKPT_ACCESS_WRITE, &s->file)) {
        s->file = s->volume->file;
        s->file.in_background = true;
    }
    s->running = ckpt__start_thread(&s->thread, run, s);
}

static void queue_filling(ckpt_spool *s, bool close) {
    pthread_mutex_lock(&s->mutex);
    if (s->filling) {
        *(s->first ? &s->last->next : &s->first) = s->filling;
        s->last = s->filling;
        s->filling = NULL;
        s->queued++;
    }
    s->closed = close;
    pthread_cond_signal(&s->changed);
    /* If no thread could be had, the rank does the work. */
    if (!s->running && !s->how.held) write_queued(s);
    pthread_mutex_unlock(&s->mutex);
}

static ckpt_status start_slab(ckpt_spool *s, uint64_t offset) {
    pthread_mutex_lock(&s->mutex);
    while (!s->how.held && s->queued >= CKPT_SLABS_ON_THE_WAY)
        pthread_cond_wait(&s->changed, &s->mutex);
    ckpt_status status = ckpt__recall(&s->failure);
    slab *fresh = status == CKPT_OK ? s->spare : NULL;
    if (fresh) s->spare = fresh->next;
    pthread_mutex_unlock(&s->mutex);
    CKPT_TRY(status);
    if (!fresh) {
        fresh = malloc(sizeof *fresh);
        if (!fresh || (fresh->data = ckpt__slab_map()) == NULL) {
            free(fresh);
            return CKPT_NO_MEMORY();
        }
    }
    *fresh = (slab){.data = fresh->data, .offset = offset};
    s->filling = fresh;
    return CKPT_OK;
}

static ckpt_status begin(ckpt_spool **spool, ckpt_volume *v, ckpt_spooling how) {
    if (!*spool) {
        *spool = malloc(sizeof **spool);
        if (!*spool) return CKPT_NO_MEMORY();
        **spool =
            (ckpt_spool){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    }
    ckpt_spool *s = *spool;
    if (s->volume) return CKPT_OK;
    CKPT_TRY(ckpt__volume_need_file(v));
    s->volume = v;
    s->setup = v->setup;
    s->how = how;
    if (how.held) return CKPT_OK;
    start_writing(s);
    return CKPT_OK;
}

ckpt_status ckpt__spool_add(ckpt_spool **spool, ckpt_volume *v, ckpt_spooling how, uint64_t offset,
                            ckpt_slice bytes) {
    CKPT_TRY(begin(spool, v, how));
    ckpt_spool *s = *spool;
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        if (s->filling && s->filling->offset + s->filling->size != offset) queue_filling(s, false);
        if (!s->filling) CKPT_TRY(start_slab(s, offset));
        ckpt_slice part =
            ckpt__take_bytes(&in, ckpt__min(in.left, CKPT_SLAB_BYTES - s->filling->size));
        ckpt__slab_fill(s->filling->data + s->filling->size, part);
        s->filling->size += part.size;
        offset += part.size;
        if (s->filling->size == CKPT_SLAB_BYTES) queue_filling(s, false);
    }
    return CKPT_OK;
}

void ckpt__spool_release(ckpt_spool *s, bool direct) {
    if (!s || !s->volume) return;
    s->how.direct = direct;
    queue_filling(s, true);
    start_writing(s);
    if (!s->running) run(s);
}

bool ckpt__spool_finished(ckpt_spool *s) {
    if (!s || !s->volume) return true;
    pthread_mutex_lock(&s->mutex);
    bool finished = s->finished;
    pthread_mutex_unlock(&s->mutex);
    return finished;
}

ckpt_status ckpt__spool_drain(ckpt_spool *s) {
    if (!s || !s->volume) return CKPT_OK;
    queue_filling(s, true);
    if (s->running) pthread_join(s->thread, NULL);
    while (s->first)
        retire_first(s);
    if (s->file.direct) s->setup->driver.close(&s->setup->driver, &s->file);
    s->volume->dirty |= !s->how.held;
    ckpt_status status = ckpt__recall(&s->failure);
    s->failure.status = CKPT_OK;
    s->running = s->closed = s->finished = s->file.direct = false;
    s->volume = NULL;
    return status;
}

void ckpt__spool_free(ckpt_spool *s) {
    while (s && s->spare) {
        slab *next = s->spare->next;
        ckpt__slab_unmap(s->spare->data);
        free(s->spare);
        s->spare = next;
    }
    free(s);
}
