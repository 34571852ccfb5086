/* The pace of a drain that runs beside the job. A commit syncs the container, and so waits for all
 * that its node's drain has written there and not synced; it also shares the link to storage. So a
 * drain syncs in batches that take a fraction of a second, and gives way while a commit runs. */
#ifndef CKPT_PACE_H
#define CKPT_PACE_H

#include "src/store/file.h"

#include <stdatomic.h>

/* Zeroed is a drain that nothing runs beside. */
typedef struct {
    const atomic_bool *commit_runs, *cancelled;
    uint64_t batch, unsynced; /* bytes */
    double since;             /* when this batch began */
    double quickest;          /* seconds that any batch took, which bounds the cost of a sync */
    double credit;            /* seconds for which it may still give way */
} ckpt_pace;

ckpt_pace ckpt__pace_start(const atomic_bool *commit_runs, const atomic_bool *cancelled);
/* After `size` bytes have been written to `file`. */
ckpt_status ckpt__pace_keep(ckpt_pace *p, ckpt_file *file, size_t size);

#endif
