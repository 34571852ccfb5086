/* SCR's cache, which is the container's local tier. To flush a checkpoint is to drain it. All
 * collective, unless said otherwise.
 * Invariant: a checkpoint that is only on the nodes never removes one that is in the container. */
#ifndef CKPT_SCR_CACHE_H
#define CKPT_SCR_CACHE_H

#include "job.h"

/* Local. Whether SCR_FLUSH has the checkpoint of this count drained. */
static inline bool ckpt__scr_is_flushed(const ckpt_scr_job *job, int64_t checkpoint) {
    return job->settings.flush > 0 && checkpoint % job->settings.flush == 0;
}

/* Completes the drain under way if it has ended or, with `wait`, once it has. Its failure is only
 * reported, since the checkpoint is still on the nodes. */
void ckpt__scr_tend(ckpt_scr_job *job, bool wait);
/* After the commit of a checkpoint that was meant for the nodes. */
void ckpt__scr_note_cached(ckpt_scr_job *job, int64_t id, bool flushed);
/* Before the checkpoint `id` is offered. Drains it if a job died before it had. */
void ckpt__scr_flush_for_restart(ckpt_scr_job *job, int64_t id);
/* At the end of a run. Drains its last checkpoint, unless SCR_FLUSH is 0. */
ckpt_status ckpt__scr_flush_last(ckpt_scr_job *job);

#endif
