/* What the spool and the intake need in order to move bytes beside the rank: a thread, memory that
 * suits direct I/O, and a descriptor for it. */
#ifndef CKPT_BACKGROUND_H
#define CKPT_BACKGROUND_H

#include "volume.h"

#include <pthread.h>

/* A slab holds one transfer. */
enum { CKPT_SLAB_BYTES = 4 << 20, CKPT_SLABS_ON_THE_WAY = 3 };

/* NULL if there is no memory. */
uint8_t *ckpt__slab_map(void);
/* Accepts NULL. */
void ckpt__slab_unmap(uint8_t *slab);
/* Copies past the processor's cache where it can, since the rank never reads the copy. */
void ckpt__slab_fill(uint8_t *to, ckpt_slice bytes);

/* Tells whether the thread runs. It takes no signals, which are the application's. */
bool ckpt__start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Opens the volume's file again, past the page cache. The file system may refuse. */
bool ckpt__open_direct(const ckpt_volume *v, ckpt_access access, ckpt_file *file);

#endif
