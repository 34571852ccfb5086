/* Elements of any numeric type as real numbers. */
#ifndef CKPT_INSPECT_NUMBERS_H
#define CKPT_INSPECT_NUMBERS_H

#include "ckpt_tools.h"

/* How many elements are converted at a time. */
enum { INSPECT_BATCH = 1024 };

static inline bool inspect_is_complex(ckpt_type type) {
    return type == CKPT_C64 || type == CKPT_C128;
}
/* A double cannot hold every value of these. */
static inline bool inspect_is_long(ckpt_type type) {
    return type == CKPT_I64 || type == CKPT_U64;
}
static inline bool inspect_is_whole(ckpt_type type) {
    return type <= CKPT_U64 || type == CKPT_BOOL;
}

/* NaN if either part is. */
double inspect_magnitude(double real, double imaginary);
/* Gives up to a batch of aligned elements as doubles: in `room`, or where they are. A complex one
 * gives its magnitude. */
const double *inspect_reals(ckpt_type type, const void *values, size_t count,
                            double room[INSPECT_BATCH]);
/* The same for one element, without rounding a 64-bit integer. */
long double inspect_exact(ckpt_type type, const void *value);

#endif
