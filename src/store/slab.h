/* Slabs: the memory of transfers that the queue makes. It is aligned for direct I/O, and is used
 * again, since fresh pages are slow. */
#ifndef CKPT_SLAB_H
#define CKPT_SLAB_H

#include "file.h"
#include "queue.h"

enum { CKPT_SLAB_BYTES = 4 << 20 };

/* One read or write. */
typedef struct ckpt_slab {
    ckpt_task task;
    struct ckpt_slab *next;
    uint8_t *data;
    ckpt_file *file;
    uint64_t address, offset; /* of its first byte */
    size_t size;
} ckpt_slab;

/* First in, first out. Zeroed is empty. */
typedef struct {
    ckpt_slab *first, *last;
    size_t count;
} ckpt_slabs;

void ckpt__slabs_push(ckpt_slabs *slabs, ckpt_slab *slab);
/* Takes the first, or makes a new one if there is none. NULL if there is no memory. */
ckpt_slab *ckpt__slabs_take(ckpt_slabs *slabs);
void ckpt__slabs_free(ckpt_slabs *slabs);

#endif
