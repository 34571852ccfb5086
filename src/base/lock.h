/* The writer's lock: an open-file-description lock on a hidden file beside the container, which
 * names its holder. It dies with its process. It is not on the container, because MPI-IO takes
 * locks there that would deadlock with it.
 * Where locks are missing or per node it proves nothing, so it only gives the early, clear refusal;
 * safety rests on the job id in the header. */
#ifndef CKPT_LOCK_H
#define CKPT_LOCK_H

#include "format/header.h"

/* Zeroed is not held. */
typedef struct {
    char *path;
    int fd;
} ckpt_lock;

/* ".NAME.suffix" beside `path`, shortened if need be. Free it. NULL if memory runs out. */
char *ckpt__hidden_sibling(const char *path, const char *suffix);

/* CKPT_EBUSY if another holds it. Succeeds without a lock where none can be had. */
ckpt_status ckpt__lock_take(ckpt_lock *lock, const char *container, const char *holder);
void ckpt__lock_release(ckpt_lock *lock);
/* Tells whether a writer holds the lock, without taking it. `if_unknown` is the answer where the
 * file system has no locks. */
ckpt_status ckpt__lock_probe(const char *container, bool if_unknown, bool *held);

#endif
