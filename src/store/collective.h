/* Transfers that all ranks make in one call, for io=collective. All calls here are collective. */
#ifndef CKPT_COLLECTIVE_H
#define CKPT_COLLECTIVE_H

#include "store.h"

enum { CKPT_LARGEST_COLLECTIVE = 1 << 30 };

/* A file that all ranks have opened together. */
typedef struct {
    ckpt_file *file; /* NULL on all ranks if the driver has no collective calls for it */
    uint64_t size;   /* when it was opened */
} ckpt_joint;

ckpt_agreed ckpt__file_join(ckpt_file *f, ckpt_group *g, ckpt_joint *out);
void ckpt__file_leave(ckpt_joint *joint);

/* Tries to read each rank's own addresses, which may be none. What lies in another file, or after
 * the first extent, is read independently. Only checksums can tell whether the bytes are right.
 * A rank whose `data` is NULL only takes part. */
bool ckpt__store_read_all(ckpt_store *s, const ckpt_joint *joint, ckpt_range addresses, void *data);

/* What a rank has written in collective calls, and has yet to read back. Zeroed is nothing. */
typedef struct {
    ckpt_joint joint;
    ckpt_buffer writes; /* ckpt_pointer, to offsets */
    ckpt_failure failure;
} ckpt_joint_writes;

/* Writes a run of addresses of which each rank has one part, `bytes` from `address` on. Their disk
 * space has been allocated, since ROMIO can hang on a full disk. A failure is kept in `w`. */
void ckpt__store_write_all(ckpt_store *s, ckpt_joint_writes *w, ckpt_range run, uint64_t address,
                           ckpt_slice bytes);
/* Leaves the file, and then syncs and reads back each write, since Open MPI reports success for
 * bytes that it has lost. With a failure as `status`, only leaves. Empties `w`. */
ckpt_agreed ckpt__confirm_writes(ckpt_joint_writes *w, ckpt_group *g, ckpt_agreed status);

#endif
