/* Memory that is accessed at random: plans, spans and windows. Where it is large, huge pages save
 * most of its page faults and TLB misses. */
#ifndef CKPT_PAGES_H
#define CKPT_PAGES_H

#include "util/error.h"

/* Zeroed is empty. */
typedef struct {
    void *data;
    size_t size;
} ckpt_pages;

/* Replaces the memory by `size` uninitialised bytes. */
ckpt_status ckpt__pages_allocate(ckpt_pages *pages, size_t size);
void ckpt__pages_free(ckpt_pages *pages);

#endif
