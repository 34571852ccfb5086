#include "slab.h"

#include <stdlib.h>
#include <sys/mman.h>

void ckpt__slabs_push(ckpt_slabs *slabs, ckpt_slab *slab) {
    slab->next = NULL;
    *(slabs->count++ > 0 ? &slabs->last->next : &slabs->first) = slab;
    slabs->last = slab;
}

ckpt_slab *ckpt__slabs_take(ckpt_slabs *slabs) {
    ckpt_slab *slab = slabs->first;
    if (slab) {
        slabs->first = slab->next;
        slabs->count--;
        return slab;
    }
    /* A mapping of its own, so that the advice does not stick to the application's heap. */
    slab = calloc(1, sizeof *slab);
    if (!slab) return NULL;
    slab->data =
        mmap(NULL, CKPT_SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab->data == MAP_FAILED) {
        free(slab);
        return NULL;
    }
    (void)madvise(slab->data, CKPT_SLAB_BYTES, MADV_HUGEPAGE);
    return slab;
}

void ckpt__slabs_free(ckpt_slabs *slabs) {
    while (slabs->first) {
        ckpt_slab *slab = ckpt__slabs_take(slabs);
        munmap(slab->data, CKPT_SLAB_BYTES);
        free(slab);
    }
}
