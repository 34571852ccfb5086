#include "bounds.h"

#include <inttypes.h>
#include <stdio.h>

ckpt_bounds ckpt__bounds_of_box(const ckpt_box *box) {
    ckpt_bounds bounds = {.ndims = box->ndims};
    for (int d = 0; d < box->ndims; d++) {
        bounds.low[d] = box->start[d];
        bounds.high[d] = box->start[d] + box->count[d];
    }
    return bounds;
}

ckpt_box ckpt__box_of_bounds(const ckpt_bounds *bounds, const uint64_t *shape) {
    ckpt_box box = {.ndims = bounds->ndims};
    for (int d = 0; d < box.ndims; d++) {
        box.shape[d] = shape[d];
        box.start[d] = bounds->low[d];
        box.count[d] = bounds->high[d] - bounds->low[d];
    }
    return box;
}

uint64_t ckpt__bounds_volume(const ckpt_bounds *bounds) {
    uint64_t volume = 1;
    for (int d = 0; d < bounds->ndims; d++)
        volume *= bounds->high[d] - bounds->low[d];
    return volume;
}

bool ckpt__bounds_intersect(const ckpt_bounds *a, const ckpt_bounds *b, ckpt_bounds *out) {
    out->ndims = a->ndims;
    for (int d = 0; d < out->ndims; d++) {
        out->low[d] = ckpt__max(a->low[d], b->low[d]);
        out->high[d] = ckpt__min(a->high[d], b->high[d]);
        if (out->low[d] >= out->high[d]) return false;
    }
    return true;
}

bool ckpt__bounds_contain(const ckpt_bounds *outer, const ckpt_bounds *inner) {
    for (int d = 0; d < inner->ndims; d++)
        if (inner->low[d] < outer->low[d] || inner->high[d] > outer->high[d]) return false;
    return true;
}

void ckpt__bounds_unite(ckpt_bounds *bounds, const ckpt_bounds *other) {
    if (bounds->ndims != other->ndims) bounds->ndims = 0;
    for (int d = 0; d < bounds->ndims; d++) {
        bounds->low[d] = ckpt__min(bounds->low[d], other->low[d]);
        bounds->high[d] = ckpt__max(bounds->high[d], other->high[d]);
    }
}

bool ckpt__array_bytes(int ndims, const uint64_t *extents, size_t element_size, uint64_t *bytes) {
    /* The other extents of an empty array must fit too, as its strides are their products. */
    uint64_t product = element_size;
    bool empty = false;
    for (int d = 0; d < ndims; d++) {
        empty |= extents[d] == 0;
        if (__builtin_mul_overflow(product, ckpt__max(extents[d], 1), &product)) return false;
    }
    *bytes = empty ? 0 : product;
    return product <= CKPT_MAX_SIZE;
}

void ckpt__dense_strides(int ndims, const uint64_t *extents, size_t element_size,
                         int64_t *strides) {
    uint64_t stride = element_size;
    for (int d = ndims; d-- > 0; stride *= extents[d])
        strides[d] = (int64_t)stride;
}

ckpt_shape_text ckpt__describe_shape(ckpt_type type, int ndims, const uint64_t *shape) {
    ckpt_shape_text out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "%s[", ckpt_type_name(type));
    for (int d = 0; d < ndims; d++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRIu64,
                                 d > 0 ? ", " : "", shape[d]);
    (void)snprintf(out.text + used, sizeof out.text - used, "]");
    return out;
}

void ckpt__bounds_encode(ckpt_buffer *out, const ckpt_bounds *bounds) {
    for (int d = 0; d < bounds->ndims; d++) {
        ckpt__put_varint(out, bounds->low[d]);
        ckpt__put_varint(out, bounds->high[d] - bounds->low[d]);
    }
}

bool ckpt__bounds_decode(ckpt_slice bytes, ckpt_bounds *bounds) {
    ckpt_cursor in = ckpt__cursor(bytes);
    int d = 0;
    for (; in.left > 0 && d < CKPT_MAX_DIMS; d++) {
        bounds->low[d] = ckpt__take_size(&in);
        bounds->high[d] = bounds->low[d] + ckpt__take_at_most(&in, CKPT_MAX_SIZE - bounds->low[d]);
    }
    bounds->ndims = d;
    return !in.bad && in.left == 0;
}
