/* Staging: private directories for routed files.
 * Invariant: a process holds a lock on its directory for as long as it lives, so a directory of
 * this user and host whose lock is free was left by a crash, and the next job removes it. */
#ifndef CKPT_STAGE_H
#define CKPT_STAGE_H

#include "buffer.h"

/* Zeroed is a stage whose directory has not been made yet. */
typedef struct {
    char *directory; /* absolute */
    int lock;
} ckpt_stage;

/* The directory that a `base` stands for, here and below: NULL means $TMPDIR, else /dev/shm. */
const char *ckpt__stage_choose_base(const char *base);
/* Removes what crashed jobs left under `base`. */
void ckpt__stage_sweep(const char *base);
/* Gives the absolute path for the entry `name`, allocated in `arena`, and makes its parent
 * directories. The first call makes the stage's directory under `base`. */
ckpt_status ckpt__stage_path(ckpt_stage *stage, const char *base, const char *name,
                             ckpt_arena *arena, const char **path);
/* Removes the directory with all that is in it, and leaves the stage zeroed. */
void ckpt__stage_remove(ckpt_stage *stage);

#endif
