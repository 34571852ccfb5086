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

#endif
