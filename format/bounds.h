/* Box arithmetic. */
#ifndef CKPT_FORMAT_BOUNDS_H
#define CKPT_FORMAT_BOUNDS_H

#include "util/bytes.h"

/* The points p with low[d] <= p[d] < high[d]. With no dimensions it is one point, and in an index
 * page it stands for "anywhere". */
typedef struct {
    int ndims;
    uint64_t low[CKPT_MAX_DIMS], high[CKPT_MAX_DIMS];
} ckpt_bounds;

ckpt_bounds ckpt__bounds_of_box(const ckpt_box *box);
/* A dense box in an array of `shape`. */
ckpt_box ckpt__box_of_bounds(const ckpt_bounds *bounds, const uint64_t *shape);
/* The caller knows that the product fits. */
uint64_t ckpt__bounds_volume(const ckpt_bounds *bounds);
/* For boxes of equal dimensions. Tells whether they share a point; `out` may be one of them. */
bool ckpt__bounds_intersect(const ckpt_bounds *a, const ckpt_bounds *b, ckpt_bounds *out);
bool ckpt__bounds_contain(const ckpt_bounds *outer, const ckpt_bounds *inner);
/* Grows `bounds` to hold `other`. If their dimensions differ, the result is "anywhere". */
void ckpt__bounds_unite(ckpt_bounds *bounds, const ckpt_bounds *other);

/* The bytes in an array of these extents; false if that is past CKPT_MAX_SIZE. */
bool ckpt__array_bytes(int ndims, const uint64_t *extents, size_t element_size, uint64_t *bytes);
/* The strides of a dense block, in bytes. */
void ckpt__dense_strides(int ndims, const uint64_t *extents, size_t element_size, int64_t *strides);

/* "f64[4, 8]", for messages. */
typedef struct {
    char text[CKPT_MAX_DIMS * 22 + 8];
} ckpt_shape_text;
ckpt_shape_text ckpt__describe_shape(ckpt_type type, int ndims, const uint64_t *shape);

void ckpt__bounds_encode(ckpt_buffer *out, const ckpt_bounds *bounds);
bool ckpt__bounds_decode(ckpt_slice bytes, ckpt_bounds *bounds);

#endif
