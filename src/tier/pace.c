#include "pace.h"

#include "src/store/slab.h"
#include "util/schedule.h"

#include <math.h>
#include <time.h>

/* How long a batch should take: the longer of these seconds, and so many times a sync. */
#define BATCH_SECONDS 0.1
#define BATCH_IN_SYNCS 4
/* A drain earns the rest of its credit by working, so endless commits cannot stop it. */
#define FIRST_CREDIT_SECONDS 1.0

enum { NAP_NS = 1000000 };

ckpt_pace ckpt__pace_start(const atomic_bool *commit_runs, const atomic_bool *cancelled) {
    return (ckpt_pace){commit_runs,          cancelled,
                       CKPT_SLAB_BYTES,      .since = ckpt__clock(),
                       .quickest = INFINITY, .credit = FIRST_CREDIT_SECONDS};
}

static void resize_batch(ckpt_pace *p, double took) {
    /* The smallest batch measures a sync anew, since storage may have become slower. */
    if (took < p->quickest || p->batch == CKPT_SLAB_BYTES) p->quickest = took;
    double wanted =
        BATCH_IN_SYNCS * p->quickest > BATCH_SECONDS ? BATCH_IN_SYNCS * p->quickest : BATCH_SECONDS;
    if (2 * took <= wanted)
        p->batch *= 2;
    else if (took > 2 * wanted)
        p->batch /= 2;
}

static bool gives_way(const ckpt_pace *p, double paused) {
    return paused < p->credit && atomic_load(p->commit_runs) && !atomic_load(p->cancelled);
}

ckpt_status ckpt__pace_keep(ckpt_pace *p, ckpt_file *file, size_t size) {
    if (!p->commit_runs) return CKPT_OK;
    p->unsynced += size;
    if (p->unsynced < p->batch && !gives_way(p, 0)) return CKPT_OK;
    CKPT_TRY(ckpt__file_sync(file));
    double synced = ckpt__clock();
    if (p->unsynced >= p->batch) resize_batch(p, synced - p->since);
    p->credit += synced - p->since;
    p->unsynced = 0;
    while (gives_way(p, ckpt__clock() - synced))
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    p->since = ckpt__clock();
    p->credit -= p->since - synced;
    return CKPT_OK;
}
