/* Boxes in memory, one element at a time: slow, and plainly right. */
#include "tests/api/model.h"

uint64_t box_elements(const ckpt_box *box) {
    uint64_t elements = 1;
    for (int d = 0; d < box->ndims; d++)
        elements *= box->count[d];
    return elements;
}

ckpt_box random_box(rng *r, const ckpt_entry *array) {
    ckpt_box box = {.ndims = array->ndims};
    for (int d = 0; d < box.ndims; d++) {
        box.shape[d] = box.count[d] = array->shape[d];
        if (box.shape[d] == 0 || one_in(r, 3)) continue;
        box.start[d] = rng_below(r, box.shape[d]);
        box.count[d] = one_in(r, 40) ? 0 : 1 + rng_below(r, box.shape[d] - box.start[d]);
    }
    return box;
}

static view c_order(int ndims, const uint64_t *extent, size_t element, uint8_t *data) {
    view v = {.size = element};
    v.memory = v.first = data;
    for (int d = ndims - 1; d >= 0; d--) {
        v.stride[d] = (int64_t)v.size;
        v.size *= extent[d];
    }
    return v;
}

view dense_view(const ckpt_box *box, size_t element, uint8_t *data) {
    return c_order(box->ndims, box->count, element, data);
}

view global_view(const ckpt_box *box, size_t element, uint8_t *data) {
    view v = c_order(box->ndims, box->shape, element, data);
    for (int d = 0; d < box->ndims && box_elements(box) > 0; d++)
        v.first += (int64_t)box->start[d] * v.stride[d];
    return v;
}

/* Sets the strides and size, and gives the offset of the first element. */
static size_t scatter(rng *r, const ckpt_box *box, size_t element, view *v) {
    int order[CKPT_MAX_DIMS] = {0};
    bool transposed = one_in(r, 3);
    for (int d = 0; d < box->ndims; d++) {
        int other = transposed ? (int)rng_below(r, (uint64_t)d + 1) : d;
        order[d] = order[other];
        order[other] = d;
    }
    size_t first = 0;
    v->size = element + (one_in(r, 3) ? rng_below(r, 12) : 0);
    for (int i = box->ndims - 1; i >= 0; i--) {
        int d = order[i];
        bool reversed = one_in(r, 4);
        v->stride[d] = reversed ? -(int64_t)v->size : (int64_t)v->size;
        if (reversed) first += (box->count[d] - 1) * v->size;
        v->size *= box->count[d] + (one_in(r, 3) ? rng_below(r, 3) : 0);
    }
    return first;
}

view random_view(model *m, rng *r, ckpt_box *box, size_t element) {
    view v = dense_view(box, element, NULL);
    size_t first = 0;
    if (box_elements(box) > 0 && !one_in(r, 3)) {
        first = scatter(r, box, element, &v);
        memcpy(box->stride, v.stride, sizeof v.stride);
    }
    size_t margin = rng_below(r, 17);
    v.size += 2 * margin;
    v.memory = memset(model_alloc(m, v.size), 0xA5, v.size);
    v.first = v.memory + margin + first;
    return v;
}

void copy_box(const ckpt_box *box, size_t element, view to, view from, const uint8_t *mask) {
    uint64_t index[CKPT_MAX_DIMS] = {0};
    for (uint64_t left = box_elements(box); left > 0; left--) {
        int64_t target = 0, source = from.first - from.memory;
        for (int d = 0; d < box->ndims; d++) {
            target += (int64_t)index[d] * to.stride[d];
            source += (int64_t)index[d] * from.stride[d];
        }
        if (!mask || mask[source]) memcpy(to.first + target, from.memory + source, element);
        for (int d = box->ndims - 1; d >= 0 && ++index[d] == box->count[d]; d--)
            index[d] = 0;
    }
}
