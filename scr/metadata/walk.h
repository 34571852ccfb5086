/* Walks a directory tree one name at a time, so that a directory of any size costs no memory.
 * Symbolic links are reported, never followed. */
#ifndef CKPT_SCR_WALK_H
#define CKPT_SCR_WALK_H

#include "util/buffer.h"

/* Zeroed is closed. */
typedef struct {
    const char *name;  /* of the latest entry, relative to the root; NULL after the last */
    bool is_directory; /* the latest entry is one */
    const char *root;
    ckpt_buffer path, levels;
} ckpt_walk;

/* `root` is borrowed. Close `walk` whatever the outcome. */
ckpt_status ckpt__walk_open(ckpt_walk *walk, const char *root);
/* Moves to the next entry, in no particular order. */
ckpt_status ckpt__walk_next(ckpt_walk *walk);
/* Takes the contents of the latest entry, a directory, next. After a failure the walk can go on. */
ckpt_status ckpt__walk_enter(ckpt_walk *walk);
void ckpt__walk_close(ckpt_walk *walk);

/* Copies `path` to `shape`, which has as much room, with each run of digits as one "0". The files
 * that a program numbers, by rank for one, have the same shape. */
void ckpt__path_shape(const char *path, char *shape);

#endif
