/* Free space in a container file: holes below a mark, and all above it. Pure arithmetic on whole
 * blocks. An allocation failure shows in `holes`; check it before acting on a result. */
#ifndef CKPT_SPACE_H
#define CKPT_SPACE_H

#include "format/catalog.h"

typedef struct {
    ckpt_buffer holes; /* ckpt_range, by offset; none touches another */
    uint64_t mark;
    uint64_t zone_end; /* the mark never falls below it */
} ckpt_space;

ckpt_space ckpt__space_copy(const ckpt_buffer *holes, uint64_t mark, uint64_t zone_end);
void ckpt__space_free(ckpt_space *space);

/* Marks a range as used, or as free, whatever it was. */
void ckpt__space_take(ckpt_space *space, ckpt_range range);
void ckpt__space_give(ckpt_space *space, ckpt_range range);

/* Takes the lowest `length` free bytes at or after `from`. */
uint64_t ckpt__space_allocate(ckpt_space *space, uint64_t length, uint64_t from);
/* Takes the lowest run of whole stripes after the zone, of at most `length` bytes. */
ckpt_range ckpt__space_allocate_stripes(ckpt_space *space, uint64_t length, uint64_t stripe);
/* Forgets the smallest holes after the zone until at most `most` remain; tells whether it did. */
bool ckpt__space_trim(ckpt_space *space, size_t most);

static inline ckpt_range ckpt__sectors_at(uint64_t offset, uint64_t length) {
    return (ckpt_range){offset, ckpt__padded(length)};
}

/* For ckpt__buffer_sort(). */
int ckpt__range_order(const void *a, const void *b);

#endif
