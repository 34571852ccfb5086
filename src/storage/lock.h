/* The writer's lock (WRT-9), and a backup's hold (WRT-14).
 * A writer locks a hidden file beside the container, which names the holder, and one far byte of
 * the container itself, which is found by any of its names. Both die with the process, and no child
 * inherits them. Where locks are missing or per node they prove nothing, and safety rests on the
 * job id in the header. */
#ifndef CKPT_LOCK_H
#define CKPT_LOCK_H

#include "format/header.h"
#include "mount.h"

/* Keeps a locked file open. Zeroed keeps none. */
typedef struct {
    void *mapping; /* which fork() does not copy */
    int fd;        /* in its place, where the file cannot be mapped */
} ckpt_anchor;

/* Zeroed is not held. */
typedef struct {
    char *path; /* of the lock file; NULL if none could be made */
    int fd;     /* of the lock file, for questions: it carries no lock */
    int hold;   /* a reader's descriptor of the lock file, if above 0 */
    ckpt_anchor name;
    ckpt_anchor files[2]; /* the container, and a draft that will replace it */
    ckpt_lock_traits traits;
    char predecessor[CKPT_HOLDER_BYTES]; /* the holder that a leftover lock file named */
} ckpt_lock;

/* Describes this process for people, and for ckpt__lock_judge(). */
void ckpt__describe_holder(char holder[CKPT_HOLDER_BYTES], bool has_peers);
/* Tells whether that holder's job may have had a rank on another host than this. */
bool ckpt__may_span_nodes(const char *holder);

/* For a path with links resolved. CKPT_EBUSY if another job holds the lock; one on another host,
 * which may have died, is given some time first. Succeeds without a lock where none can be had. */
ckpt_status ckpt__lock_take(ckpt_lock *lock, const char *container, const char *holder);
/* Also locks a file that is about to get the container's name. */
ckpt_status ckpt__lock_extend(ckpt_lock *lock, const char *draft);
/* For a container that `holder` did not close: tells whether our lock proves that it has ended. */
ckpt_status ckpt__lock_judge(const ckpt_lock *lock, const char *container, const char *holder,
                             bool *ended);
/* For another rank of the job of `holder`: CKPT_EARG if this host does not see its lock file. */
ckpt_status ckpt__lock_check_shared(const char *container, const char *holder);
void ckpt__lock_release(ckpt_lock *lock);

/* Takes no lock. CKPT_EBUSY if a job is writing the file or series at `path`, or may be: where
 * locks cannot tell, a lock file counts as a writer. */
ckpt_status ckpt__check_idle(const char *path);

/* A reader's request that the writer leave all below `limit` in place: offsets in one file, or
 * serials in a series. It is only an attempt. A later call may lower the limit, and releasing
 * `lock` ends the hold. */
void ckpt__hold(ckpt_lock *lock, const char *container, uint64_t limit);
/* The highest limit of any hold; 0 if there is none. */
uint64_t ckpt__held_below(const ckpt_lock *lock);

#endif
