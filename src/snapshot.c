#include "snapshot.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SLAB_BYTES = 8 << 20, HUGE_PAGE = 2 << 20 };

typedef struct {
    uint64_t offset;
    ckpt_slice bytes;
} held_write;

static ckpt_status add_slab(ckpt_snapshot *s) {
    uint8_t *slab = NULL;
    if (ckpt__buffer_reserve(&s->slabs, sizeof slab)) slab = aligned_alloc(HUGE_PAGE, SLAB_BYTES);
    if (!slab) return CKPT_NO_MEMORY();
    (void)madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
    ckpt__buffer_add(&s->slabs, &slab, sizeof slab);
    return CKPT_OK;
}

ckpt_status ckpt__snapshot_add(ckpt_snapshot *s, uint64_t offset, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        size_t slab = s->used / SLAB_BYTES, skip = s->used % SLAB_BYTES;
        if (slab == CKPT_COUNT(uint8_t *, s->slabs)) CKPT_TRY(add_slab(s));
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, SLAB_BYTES - skip));
        part.data = memcpy(CKPT_ITEMS(uint8_t *, s->slabs)[slab] + skip, part.data, part.size);
        held_write *last =
            skip > 0 ? CKPT_ITEMS(held_write, s->writes) + CKPT_COUNT(held_write, s->writes) - 1
                     : NULL;
        if (last && last->offset + last->bytes.size == offset)
            last->bytes.size += part.size;
        else
            ckpt__buffer_add(&s->writes, &(held_write){offset, part}, sizeof(held_write));
        CKPT_TRY(ckpt__buffer_status(&s->writes));
        s->used += part.size;
        offset += part.size;
    }
    return CKPT_OK;
}

static ckpt_status write_all(ckpt_snapshot *s) {
    const ckpt_driver *driver = &s->setup->driver;
    bool sync = !s->setup->options.skip_sync;
    for (size_t i = 0; i < CKPT_COUNT(held_write, s->writes); i++) {
        held_write next = CKPT_ITEMS(held_write, s->writes)[i];
        CKPT_TRY(driver->write(driver, &s->file, next.offset, next.bytes.data, next.bytes.size));
        if (sync) driver->advise(driver, &s->file, CKPT_WILL_SYNC, next.offset, next.bytes.size);
    }
    return sync && s->used > 0 ? driver->sync(driver, &s->file) : CKPT_OK;
}

static void *run(void *snapshot) {
    ckpt_snapshot *s = snapshot;
    ckpt__remember(&s->failure, write_all(s));
    atomic_store(&s->finished, true);
    return NULL;
}

/* The application's signals must go to the application's threads. */
static bool start_thread(ckpt_snapshot *s) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&s->thread, NULL, run, s) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void ckpt__snapshot_start(ckpt_snapshot *s, const ckpt_volume *v) {
    s->setup = v->setup;
    s->file = v->file;
    s->file.in_background = true;
    atomic_store(&s->finished, false);
    s->running = s->used > 0 && start_thread(s);
    if (!s->running) run(s);
}

bool ckpt__snapshot_finished(ckpt_snapshot *s) {
    return atomic_load(&s->finished);
}

ckpt_status ckpt__snapshot_end(ckpt_snapshot *s) {
    if (s->running) pthread_join(s->thread, NULL);
    ckpt_status status = ckpt__recall(&s->failure);
    s->failure.status = CKPT_OK;
    s->running = false;
    s->used = 0;
    ckpt__buffer_clear(&s->writes);
    return status;
}

void ckpt__snapshot_free(ckpt_snapshot *s) {
    for (size_t i = 0; i < CKPT_COUNT(uint8_t *, s->slabs); i++)
        free(CKPT_ITEMS(uint8_t *, s->slabs)[i]);
    ckpt__buffer_free(&s->slabs);
    ckpt__buffer_free(&s->writes);
}
