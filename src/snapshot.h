/* A snapshot: writes that are held in memory, and the thread that carries them out. The thread
 * makes no MPI call, and touches nothing but the snapshot. */
#ifndef CKPT_SNAPSHOT_H
#define CKPT_SNAPSHOT_H

#include "volume.h"

#include <pthread.h>
#include <stdatomic.h>

/* Zeroed is empty. Its memory serves one commit after another, since fresh pages are slow. */
typedef struct {
    ckpt_buffer slabs; /* uint8_t *, each of the same size */
    size_t used;       /* bytes, over all slabs */
    ckpt_buffer writes;
    const ckpt_setup *setup;
    ckpt_file file;
    pthread_t thread;
    bool running;
    atomic_bool finished;
    ckpt_failure failure;
} ckpt_snapshot;

/* Copies the bytes. */
ckpt_status ckpt__snapshot_add(ckpt_snapshot *s, uint64_t offset, ckpt_slice bytes);
/* Starts to write and sync them. The volume's file is open, if there are any. */
void ckpt__snapshot_start(ckpt_snapshot *s, const ckpt_volume *v);
bool ckpt__snapshot_finished(ckpt_snapshot *s);
/* Waits for the thread, if there is one, and empties the snapshot. */
ckpt_status ckpt__snapshot_end(ckpt_snapshot *s);
void ckpt__snapshot_free(ckpt_snapshot *s);

#endif
