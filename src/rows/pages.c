#include "pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { SMALLEST_MAPPING = 4 << 20 };

/* A mapping of its own, so that the advice does not stick to the application's heap. */
static void *map_huge(size_t size) {
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return NULL;
    (void)madvise(data, size, MADV_HUGEPAGE);
    return data;
}

ckpt_status ckpt__pages_allocate(ckpt_pages *pages, size_t size) {
    ckpt__pages_free(pages);
    pages->data = size < SMALLEST_MAPPING ? malloc(size + 1) : map_huge(size);
    if (!pages->data) return CKPT_NO_MEMORY();
    pages->size = size;
    return CKPT_OK;
}

void ckpt__pages_free(ckpt_pages *pages) {
    if (pages->size < SMALLEST_MAPPING)
        free(pages->data);
    else
        (void)munmap(pages->data, pages->size);
    *pages = (ckpt_pages){0};
}
