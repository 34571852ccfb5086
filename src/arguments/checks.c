#include "checks.h"

#include "src/geometry/view.h"

#include <inttypes.h>

ckpt_status ckpt__check_type(ckpt_type type) {
    if (ckpt_type_size(type) > 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "%d is not a type for an array; use CKPT_F64 or its like",
                     (int)type);
}

ckpt_status ckpt__check_dimensions(const ckpt_box *box) {
    if (!box) return CKPT_FAIL(CKPT_EARG, "the box is NULL");
    if (box->ndims >= 0 && box->ndims <= CKPT_MAX_DIMS) return CKPT_OK;
    return CKPT_FAIL(box->ndims < 0 ? CKPT_EARG : CKPT_ELIMIT,
                     "the box has %d dimensions; an array has 0 to %d", box->ndims, CKPT_MAX_DIMS);
}

/* Elements that overlap in memory mean strides that were counted in elements, or left out. */
static ckpt_status check_strides(const ckpt_box *box, size_t element_size) {
    int64_t stride[CKPT_MAX_DIMS], least = (int64_t)element_size;
    ckpt__box_strides(box, element_size, stride);
    for (int d = 0; d < box->ndims; d++)
        if (box->count[d] > 1 && stride[d] > -least && stride[d] < least)
            return CKPT_FAIL(
                CKPT_EARG,
                "stride[%d] is %" PRId64
                ", but an element has %zu bytes; give every stride in bytes, or leave all 0",
                d, stride[d], element_size);
    return CKPT_OK;
}

ckpt_status ckpt__check_box(const ckpt_box *box, const uint64_t *shape, size_t element_size,
                            uint64_t *size) {
    *size = 0;
    for (int d = 0; d < box->ndims; d++)
        if (box->count[d] == 0) return CKPT_OK;
    for (int d = 0; d < box->ndims; d++)
        if (box->start[d] > shape[d] || box->count[d] > shape[d] - box->start[d])
            return CKPT_FAIL(CKPT_EARG,
                             "the box leaves the array in dimension %d: start %" PRId64
                             " and count %" PRId64 ", but shape %" PRIu64
                             " (dimensions count from 0, in C order)",
                             d, (int64_t)box->start[d], (int64_t)box->count[d], shape[d]);
    if (!ckpt__array_bytes(box->ndims, box->count, element_size, size))
        return CKPT_FAIL(CKPT_ELIMIT, "the box has over 2^62 bytes");
    return check_strides(box, element_size);
}
