/* How a drain keeps out of a commit's way. */
#include "allocation.h"
#include "src/tier/tier.h"

#include <time.h>

static pthread_t rank_thread;
static ckpt_container *watched;
static atomic_int syncs, syncs_in_commit;
static _Atomic uint64_t unsynced, first_batch;

static bool is_beside(void) {
    return !pthread_equal(pthread_self(), rank_thread);
}

static ckpt_status note_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                              const void *data, size_t size) {
    if (is_beside()) unsynced += size;
    return ckpt__posix_driver.write(d, file, offset, data, size);
}

static ckpt_status note_sync(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d, (void)file;
    if (is_beside() && syncs++ == 0) first_batch = unsynced;
    if (!is_beside() && watched) syncs_in_commit += watched->tier->commit_runs;
    return CKPT_OK;
}

static allocation open_watched(const job *j, const char *options) {
    start_afresh(j);
    rank_thread = pthread_self();
    syncs = syncs_in_commit = 0;
    unsynced = 0;
    allocation a = open_on(j, "aaaa", CKPT_CREATE, text("sync=on direct=off %s", options));
    a.c->setup.driver.write = note_write;
    a.c->setup.driver.sync = note_sync;
    return a;
}

CASE(pace, a_drain_syncs_in_batches_and_knows_when_a_commit_runs) {
    for (int subfiles = 0; subfiles < 2; subfiles++) {
        allocation a = open_watched(j, subfiles ? "subfiles=node" : "");
        const size_t size = CKPT_SLAB_BYTES;
        ckpt_writer *w = begin_checkpoint(a.c, 1);
        CHECK(!a.c->tier->commit_runs);
        CHECK_OK(ckpt_put_file(w, text("%d", j->rank), random_bytes(1, size), size, 0));
        watched = a.c;
        CHECK_OK(ckpt_commit(w, true));
        watched = NULL;
        CHECK(!a.c->tier->commit_runs);
        CHECK_OK(ckpt_wait(a.c));
        if (j->rank == 0) {
            CHECK(syncs_in_commit > 0 && syncs > 1 && unsynced >= 4 * size);
            CHECK_EQ(first_batch, size);
        }
        close_on(j, &a);
    }
}

typedef struct {
    ckpt_task task;
    ckpt_pace pace;
    ckpt_file *file;
} paced_write;

static ckpt_status write_a_byte(ckpt_task *task) {
    paced_write *p = (paced_write *)task;
    p->file->dirty = true;
    return ckpt__pace_keep(&p->pace, p->file, 1);
}

CASE(pace, a_drain_syncs_and_waits_until_the_commit_or_its_credit_ends) {
    enum { COMMIT_ENDS, CANCELLED, CREDIT_ENDS, CASES };
    const ckpt_driver driver = {.sync = note_sync};
    const ckpt_options options = {0};
    ckpt_file file = {&driver, .descriptor.options = &options};
    (void)j;
    rank_thread = pthread_self();
    for (int why = 0; why < CASES; why++) {
        atomic_bool commit_runs = true, cancelled = false;
        paced_write p = {{.run = write_a_byte}, ckpt__pace_start(&commit_runs, &cancelled), &file};
        ckpt_queue queue = {0};
        p.pace.credit = why == CREDIT_ENDS ? 0.01 : 1e9;
        syncs = 0;
        ckpt__queue_add(&queue, &p.task, 1);
        for (int naps = 0; naps < 10 || syncs == 0; naps++)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        CHECK(why == CREDIT_ENDS || !ckpt__queue_done(&queue, &p.task, false));
        commit_runs = why != COMMIT_ENDS;
        cancelled = why == CANCELLED;
        CHECK_OK(ckpt__queue_drain(&queue));
        CHECK_EQ(syncs, 1);
    }
}
