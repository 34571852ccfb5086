#include "intake.h"

#include "background.h"
#include "format/step.h"

#include <stdlib.h>

enum { SMALLEST_READ = 1 << 20, FEWEST_READS = 4 };

typedef struct {
    uint64_t address, offset, size;
} planned_read;

struct ckpt_intake {
    /* Set before the thread starts. Read i goes to slab i % CKPT_SLABS_ON_THE_WAY. */
    const ckpt_driver *driver;
    ckpt_file file;
    ckpt_buffer plan; /* planned_read */
    uint8_t *slabs[CKPT_SLABS_ON_THE_WAY];
    pthread_t thread;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    size_t arrived, passed; /* reads that the thread has made, and that the rank is done with */
    bool ended;
};

static bool make_read(ckpt_intake *in, size_t index) {
    const planned_read *read = &CKPT_ITEMS(planned_read, in->plan)[index];
    size_t needed = read->offset % CKPT_SECTOR_BYTES + read->size, got = 0;
    return in->driver->read(
               in->driver, &in->file, ckpt__round_down(read->offset, CKPT_SECTOR_BYTES),
               in->slabs[index % CKPT_SLABS_ON_THE_WAY], ckpt__padded(needed), &got) == CKPT_OK &&
           got >= needed;
}

static void *run(void *intake) {
    ckpt_intake *in = intake;
    pthread_mutex_lock(&in->mutex);
    while (!in->ended && in->arrived < CKPT_COUNT(planned_read, in->plan)) {
        size_t next = in->arrived;
        if (next >= in->passed + CKPT_SLABS_ON_THE_WAY) {
            pthread_cond_wait(&in->changed, &in->mutex);
            continue;
        }
        pthread_mutex_unlock(&in->mutex);
        bool made = make_read(in, next);
        pthread_mutex_lock(&in->mutex);
        in->arrived += made;
        in->ended |= !made;
        pthread_cond_signal(&in->changed);
    }
    pthread_mutex_unlock(&in->mutex);
    return NULL;
}

/* Cuts a run into reads that each lie in one extent and fit a slab, less those that are cached. */
static void plan_run(const ckpt_file *file, const ckpt_buffer *extents, ckpt_range run,
                     ckpt_buffer *plan) {
    for (uint64_t address = run.offset, end = address + run.length;
         end - address >= SMALLEST_READ;) {
        const ckpt_extent *extent = ckpt__extent_find(extents, address);
        if (!extent) return;
        uint64_t skip = address - extent->address, offset = extent->offset + skip;
        uint64_t size = ckpt__min(ckpt__min(end - address, extent->length - skip),
                                  CKPT_SLAB_BYTES - offset % CKPT_SECTOR_BYTES);
        if (size >= SMALLEST_READ && !ckpt__file_is_cached(file, offset + size / 2))
            ckpt__buffer_add(plan, &(planned_read){address, offset, size}, sizeof(planned_read));
        address += size;
    }
}

static void free_intake(ckpt_intake *in) {
    for (size_t i = 0; i < CKPT_SLABS_ON_THE_WAY; i++)
        ckpt__slab_unmap(in->slabs[i]);
    ckpt__buffer_free(&in->plan);
    free(in);
}

static bool start(ckpt_intake *in, const ckpt_volume *v) {
    if (in->plan.failed || CKPT_COUNT(planned_read, in->plan) < FEWEST_READS) return false;
    for (size_t i = 0; i < CKPT_SLABS_ON_THE_WAY; i++)
        if ((in->slabs[i] = ckpt__slab_map()) == NULL) return false;
    if (!ckpt__open_direct(v, CKPT_ACCESS_READ, &in->file)) return false;
    if (ckpt__start_thread(&in->thread, run, in)) return true;
    in->driver->close(in->driver, &in->file);
    return false;
}

ckpt_intake *ckpt__intake_start(ckpt_volume *v, const ckpt_buffer *extents,
                                const ckpt_buffer *runs) {
    if (runs->size == 0 || ckpt__volume_need_file(v) != CKPT_OK || !ckpt__volume_suits_direct(v))
        return NULL;
    ckpt_intake *in = malloc(sizeof *in);
    if (!in) return NULL;
    *in = (ckpt_intake){.driver = &v->setup->driver,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, *runs); i++)
        plan_run(&v->file, extents, CKPT_ITEMS(ckpt_range, *runs)[i], &in->plan);
    if (start(in, v)) return in;
    free_intake(in);
    return NULL;
}

ckpt_slice ckpt__intake_take(ckpt_intake *in, uint64_t address, uint64_t size) {
    if (!in) return (ckpt_slice){0};
    const planned_read *plan = CKPT_ITEMS(planned_read, in->plan);
    size_t count = CKPT_COUNT(planned_read, in->plan);
    pthread_mutex_lock(&in->mutex);
    size_t i = in->passed;
    while (i < count && plan[i].address + plan[i].size <= address)
        i++;
    if (i > in->passed) pthread_cond_signal(&in->changed);
    in->passed = i;
    bool planned = i < count && plan[i].address <= address;
    while (planned && in->arrived <= i && !in->ended)
        pthread_cond_wait(&in->changed, &in->mutex);
    bool there = planned && in->arrived > i;
    pthread_mutex_unlock(&in->mutex);
    if (!there) return (ckpt_slice){0};
    uint64_t skip = address - plan[i].address;
    return (ckpt_slice){in->slabs[i % CKPT_SLABS_ON_THE_WAY] + plan[i].offset % CKPT_SECTOR_BYTES +
                            skip,
                        ckpt__min(size, plan[i].size - skip)};
}

void ckpt__intake_stop(ckpt_intake *in) {
    if (!in) return;
    pthread_mutex_lock(&in->mutex);
    in->ended = true;
    pthread_cond_signal(&in->changed);
    pthread_mutex_unlock(&in->mutex);
    pthread_join(in->thread, NULL);
    in->driver->close(in->driver, &in->file);
    free_intake(in);
}
