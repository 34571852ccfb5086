/* Stands between the library and storage. The worker is linked with --wrap=ckpt__open, so every
 * handle gets the spy's driver, including those that compaction opens for itself. */
#ifndef CKPT_TESTS_SPY_H
#define CKPT_TESTS_SPY_H

#include "tests/api/job.h"

typedef enum {
    CALL_OPEN,
    CALL_CREATE,
    CALL_READ,
    CALL_WRITE,
    CALL_SYNC,
    CALL_RESIZE,
    CALL_RENAME,
    CALL_REMOVE,
    CALL_SYNC_DIRECTORY,
    CALL_MAKE_DIRECTORY, /* it has succeeded only if there was none */
    CALL_LIST,
} call_kind;

typedef struct {
    call_kind kind;
    int fd;
    uint64_t offset; /* for a resize, the new size */
    size_t size;
    const void *data;
    const char *path, *new_path;
} storage_call;

/* Either may be NULL, and may be called by a background thread. */
typedef struct {
    /* A status other than CKPT_OK fails the call, after a transfer of `*transferred` bytes. */
    ckpt_status (*before)(const storage_call *call, size_t *transferred);
    void (*succeeded)(const storage_call *call);
} spy;

/* From the first call on, handles are opened with the spy's driver, whose syncs do not reach the
 * disk. Zeroed, a spy lets all calls pass. */
void set_spy(spy hooks);

/* ---- Below the seam ---- */

/* Makes pread() and pwrite() move few bytes at a time, or fail with EINTR. */
void set_dribbling(bool on);
/* Makes locks fail with ENOSYS, as on a file system that is mounted without them. */
void set_lockless(bool on);

#endif
