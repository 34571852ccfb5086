#include "mapping.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A mapping of its own, so that the advice does not stick to the application's heap. */
static void *map_huge(size_t size) {
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return NULL;
    (void)madvise(data, size, MADV_HUGEPAGE);
    return data;
}

bool ckpt__mapping_allocate(ckpt_mapping *mapping, size_t size) {
    ckpt__mapping_free(mapping);
    mapping->data = size < CKPT_SMALLEST_MAPPING ? malloc(size > 0 ? size : 1) : map_huge(size);
    mapping->size = mapping->data ? size : 0;
    return mapping->data != NULL;
}

void ckpt__mapping_free(ckpt_mapping *mapping) {
    if (mapping->size < CKPT_SMALLEST_MAPPING)
        free(mapping->data);
    else
        (void)munmap(mapping->data, mapping->size);
    *mapping = (ckpt_mapping){0};
}
