/* The spool: copies of bytes on their way to the file, and the thread that writes them. It keeps
 * the device busy while the rank hashes or compresses, gives direct I/O its aligned memory, and
 * holds the whole of a background commit.
 * The thread makes no MPI call, and touches nothing but the spool. */
#ifndef CKPT_SPOOL_H
#define CKPT_SPOOL_H

#include "volume.h"

/* Its memory serves one commit after another, since fresh pages are slow. */
typedef struct ckpt_spool ckpt_spool;

typedef struct {
    bool direct; /* past the page cache, if the file system allows; every write is whole blocks */
    bool held;   /* nothing is written, and memory is not bounded, until the spool is released */
} ckpt_spooling;

/* Copies the bytes, and may report that earlier ones could not be written. Makes `*spool` if that
 * is NULL. `v` and `how.held` stay the same until the spool is drained. */
ckpt_status ckpt__spool_add(ckpt_spool **spool, ckpt_volume *v, ckpt_spooling how, uint64_t offset,
                            ckpt_slice bytes);

/* These accept NULL. */

/* Starts to write what is held, and then to sync it. */
void ckpt__spool_release(ckpt_spool *spool, bool direct);
bool ckpt__spool_finished(ckpt_spool *spool);
/* Waits until nothing is on its way. What is still held is dropped. */
ckpt_status ckpt__spool_drain(ckpt_spool *spool);
void ckpt__spool_free(ckpt_spool *spool);

#endif
