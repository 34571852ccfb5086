#include "numbers.h"

#include <math.h>
#include <string.h>

double inspect_magnitude(double real, double imaginary) {
    if (imaginary == 0) return fabs(real);
    /* hypot() is slow, and only needed where the square leaves the range of doubles. */
    double square = real * real + imaginary * imaginary;
    if (isnormal(square) || isnan(square)) return sqrt(square);
    return hypot(real, imaginary);
}

const double *inspect_reals(ckpt_type type, const void *values, size_t count,
                            double room[INSPECT_BATCH]) {
    if (type == CKPT_F64) return values;
    /* Every number fits these types, so neither conversion fails. */
    if (!inspect_is_complex(type)) {
        (void)ckpt_convert(CKPT_F64, room, type, values, count);
        return room;
    }
    double parts[INSPECT_BATCH][2];
    (void)ckpt_convert(CKPT_C128, parts, type, values, count);
    for (size_t i = 0; i < count; i++)
        room[i] = inspect_magnitude(parts[i][0], parts[i][1]);
    return room;
}

long double inspect_exact(ckpt_type type, const void *value) {
    if (type == CKPT_I64) return (long double)*(const int64_t *)value;
    if (type == CKPT_U64) return (long double)*(const uint64_t *)value;
    double room[INSPECT_BATCH];
    return *inspect_reals(type, value, 1, room);
}
