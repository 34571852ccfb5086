#include "slab.h"

#include "util/mapping.h"

#include <stdlib.h>

_Static_assert((int)CKPT_SLAB_BYTES >= (int)CKPT_SMALLEST_MAPPING, "direct I/O needs alignment");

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
    ckpt_mapping memory = {0};
    slab = calloc(1, sizeof *slab);
    if (!slab || !ckpt__mapping_allocate(&memory, CKPT_SLAB_BYTES)) {
        free(slab);
        return NULL;
    }
    slab->data = memory.data;
    return slab;
}

void ckpt__slabs_free(ckpt_slabs *slabs) {
    while (slabs->first) {
        ckpt_slab *slab = ckpt__slabs_take(slabs);
        ckpt__mapping_free(&(ckpt_mapping){slab->data, CKPT_SLAB_BYTES});
        free(slab);
    }
}
