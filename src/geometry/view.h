/* Views: a box's bytes as they lie in strided memory, or inside a larger block.
 * A position counts the box's own bytes in C order; an offset is where one of them lies, from the
 * box's first element. */
#ifndef CKPT_VIEW_H
#define CKPT_VIEW_H

#include "format/bounds.h"

/* Runs of contiguous bytes, repeated along each dimension. With no dimensions it is dense. */
typedef struct {
    int ndims;
    uint64_t run;
    uint64_t count[CKPT_MAX_DIMS];
    int64_t stride[CKPT_MAX_DIMS];
} ckpt_view;

/* The view of a box that is not empty. Dimensions that are contiguous are merged. */
ckpt_view ckpt__view_of(const ckpt_bounds *box, const int64_t *stride, size_t element_size);
bool ckpt__same_view(const ckpt_view *a, const ckpt_view *b);
/* The caller's strides, or the dense ones if all are 0. */
void ckpt__box_strides(const ckpt_box *box, size_t element_size, int64_t *stride);
/* The offset of `inner`'s first element from `outer`'s. */
int64_t ckpt__corner_offset(const ckpt_bounds *outer, const ckpt_bounds *inner,
                            const int64_t *stride);

int64_t ckpt__view_offset(const ckpt_view *view, uint64_t position);
/* How many of the view's bytes lie below `offset`. Only for a box inside a dense block. */
uint64_t ckpt__view_bytes_below(const ckpt_view *view, uint64_t offset);

/* Copy `size` bytes from `position` on. The box's first element is at `base + origin`, which need
 * not exist as long as these bytes do. */
void ckpt__view_gather(const ckpt_view *view, const void *base, int64_t origin, uint64_t position,
                       size_t size, void *out);
/* The same into a message, which this core will not read again. */
void ckpt__view_gather_message(const ckpt_view *view, const void *base, int64_t origin,
                               uint64_t position, size_t size, void *out);
void ckpt__view_scatter(const ckpt_view *view, void *base, uint64_t position, size_t size,
                        const void *in);

#endif
