/* Memory of a fixed size. From 4 MiB on it is aligned to a page, and asks for huge pages, which
 * save most of its page faults and TLB misses. */
#ifndef CKPT_MAPPING_H
#define CKPT_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

enum { CKPT_SMALLEST_MAPPING = 4 << 20 };

/* Zeroed is empty. */
typedef struct {
    void *data;
    size_t size;
} ckpt_mapping;

/* Replaces the memory by `size` uninitialised bytes. False, and empty, if memory runs out. */
bool ckpt__mapping_allocate(ckpt_mapping *mapping, size_t size);
void ckpt__mapping_free(ckpt_mapping *mapping);

#endif
