/* The shelf: this container's directory on a node, LOCAL_DIR/ckpt-UID/KEY, which only its user may
 * enter. It has a directory for each step, and one of *spares*: files of a step that has gone, to
 * be written again, since the first touch of a fresh page costs more than the copy into it.
 * The calls are local unless they say otherwise. */
#ifndef CKPT_SHELF_H
#define CKPT_SHELF_H

#include "src/comm/group.h"
#include "src/store/queue.h"
#include "src/store/subfile.h"
#include "src/volume/volume.h"

enum { CKPT_MOST_IN_TRASH = 16 };

/* Swept files that this rank has open. Their space is freed by the last close, and so by a thread
 * of each rank, where the node's leader would have to free all of it within the commit. */
typedef struct {
    ckpt_task closing;
    ckpt_queue queue;
    ckpt_file files[CKPT_MOST_IN_TRASH];
    size_t count;
} ckpt_trash;

typedef struct {
    const ckpt_setup *setup;
    ckpt_path root;
    ckpt_trash trash;
} ckpt_shelf;

/* The directory of the writer's spares. */
#define CKPT_SPARES ((ckpt_subfile){0})

/* Touches no storage. `container` is a path with its links resolved. */
ckpt_status ckpt__shelf_name(ckpt_shelf *shelf, const char *container);
/* Durably makes the directory for `id`, and the shelf, but never `local_dir` itself: that would
 * fill the system's disk where a node's own is not mounted. */
ckpt_status ckpt__shelf_make(const ckpt_shelf *shelf, ckpt_subfile id);
/* Tells whether the shelf exists, and is this user's alone. Anyone may take its name in a directory
 * such as /dev/shm, so any other is neither read nor swept. */
bool ckpt__shelf_is_there(const ckpt_shelf *shelf);
/* Renames a spare to be the file `id`, and tells whether there was one. */
bool ckpt__shelf_take_spare(const ckpt_shelf *shelf, ckpt_subfile id);
/* Collective over `node`. Removes every step's directory but those in `kept` (ckpt_subfile). The
 * files of `lane` become spares or trash; if that is negative, the spares go too, and all at
 * once. */
void ckpt__shelf_sweep(ckpt_shelf *shelf, ckpt_group *node, const ckpt_buffer *kept, int lane);
/* Waits until this rank's trash is freed. */
void ckpt__shelf_await_room(ckpt_shelf *shelf);

#endif
