/* Checks that several public calls make of their arguments. */
#ifndef CKPT_CHECKS_H
#define CKPT_CHECKS_H

#include "util/name.h"

/* Without a handle there is no group either, so this failure is local. */
#define CKPT_NO_HANDLE(kind)                                                                       \
    CKPT_FAIL(CKPT_EARG,                                                                           \
              "the " kind " is NULL; did the call that opens it fail, or has it been ended?")

static inline ckpt_status ckpt__check_out(const void *out) {
    return out ? CKPT_OK : CKPT_FAIL(CKPT_EARG, "a pointer for a result is NULL");
}

ckpt_status ckpt__check_type(ckpt_type type);
ckpt_status ckpt__check_dimensions(const ckpt_box *box);
/* Checks that the box is empty or lies in an array of `shape` with sound strides, and gives its
 * bytes. */
ckpt_status ckpt__check_box(const ckpt_box *box, const uint64_t *shape, size_t element_size,
                            uint64_t *size);

#endif
