/* Writing a dataset: files are routed to a staging area, and packed when it is complete.
 * Invariant: until the commit no existing real file changes, and no file of the container is
 * lost. */
#ifndef CKPT_SCR_OUTPUT_H
#define CKPT_SCR_OUTPUT_H

#include "area.h"
#include "history.h"
#include "util/privacy.h"

#include <sys/stat.h>

/* Tells whether a file has been written since it was last looked at. Zeroed: there was none. */
typedef struct {
    struct timespec changed;
    off_t size;
} ckpt_scr_stamp;

typedef struct {
    const char *name, *staged;
    ckpt_scr_stamp real; /* as it was when routed */
    uint64_t size;       /* of the staged file, once collected */
    unsigned flags;      /* of its bid */
    bool seeded;         /* the staged file began as a copy of an earlier version */
    bool unrouted;       /* the program wrote it beside a routed file */
    bool in_place;       /* the program wrote it at its real path */
    bool to_place;
} ckpt_scr_route;

/* The dataset being written. Zeroed means that there is none. */
typedef struct {
    int64_t id;
    char name[SCR_MAX_FILENAME];
    unsigned flags; /* step flags */
    const ckpt_scr_level *level;
    bool is_cached;  /* it is committed to the nodes */
    bool is_flushed; /* it is due in the prefix, now or by a drain */
    int64_t created_us;
    ckpt_scr_area area;
    ckpt_buffer routes;      /* ckpt_scr_route */
    ckpt_buffer directories; /* const char *: the real ones that this rank made, parents first */
    ckpt_buffer recent; /* int64_t: the checkpoints whose file names it is likely to use again */
    ckpt_scr_history history;
    ckpt_privacy privacy; /* of the files that this rank collected */
    ckpt_failure failure; /* programs seldom check, so the first one fails the completion */
} ckpt_scr_output;

/* Collective. The output has begun even if this fails. */
ckpt_status ckpt__scr_start_output(ckpt_scr_job *job, ckpt_scr_output *output, const char *name,
                                   int flags);
/* Local. `path` comes in as the real path, and leaves as the one to write. */
ckpt_status ckpt__scr_route_output(ckpt_scr_job *job, ckpt_scr_output *output, ckpt_scr_path *path);
/* Collective. Always ends the output. */
ckpt_status ckpt__scr_complete_output(ckpt_scr_job *job, ckpt_scr_output *output, bool valid);

/* Local. Stages the last version of a routed file or directory, if it has one. `real` describes its
 * real path, and is zeroed if nothing is there. */
ckpt_status ckpt__scr_seed(ckpt_scr_job *job, ckpt_scr_output *output, ckpt_scr_route *route,
                           const struct stat *real);

/* ---- Between routing and completion; collective ---- */

/* Leaves in `routes` the regular files that this rank is to pack: each file of the dataset goes to
 * one rank. A directory stands for the files in it, and whatever else lies in the area is packed as
 * shared. A failure is local. */
ckpt_status ckpt__scr_collect_files(ckpt_scr_job *job, ckpt_scr_output *output);
/* Removes the real directories that routing made, if they are still empty. */
void ckpt__scr_remove_unused_directories(const ckpt_scr_job *job, ckpt_scr_output *output);

#endif
