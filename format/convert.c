/* Conversion between numeric element types. Values pass in batches through the widest type of their
 * kind, so there is one loop into each type and one out of it. Ranges are checked before a cast, so
 * a program that traps floating-point exceptions meets none. */
#include "ckpt_tools.h"
#include "util/bytes.h"
#include "util/error.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH = 256, F16_FRACTION = 10, BF16_FRACTION = 7, F64_FRACTION = 52, F64_BIAS = 1023 };

typedef enum { SIGNED, UNSIGNED, REAL, COMPLEX } number_kind;

typedef struct {
    number_kind kind;
    size_t count;
    union {
        int64_t i[BATCH];
        uint64_t u[BATCH];
        double real[BATCH];
    };
    double imaginary[BATCH];
} batch;

static number_kind kind_of(ckpt_type type) {
    if (type <= CKPT_I64) return SIGNED;
    if (type <= CKPT_U64 || type == CKPT_BOOL) return UNSIGNED;
    return type == CKPT_C64 || type == CKPT_C128 ? COMPLEX : REAL;
}

/* ---- Floats of 16 bits, which differ only in how many of them are the fraction ---- */

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + F64_BIAS) << F64_FRACTION;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static int bias_of(int fraction_bits) {
    return (1 << (14 - fraction_bits)) - 1;
}

static double from_half(uint16_t bits, int fraction_bits) {
    int bias = bias_of(fraction_bits), exponent = (bits & 0x7fff) >> fraction_bits;
    int one = 1 << fraction_bits, fraction = bits & (one - 1);
    double size = exponent > 2 * bias ? (fraction ? NAN : INFINITY)
                  : exponent > 0 ? (one + fraction) * power_of_two(exponent - bias - fraction_bits)
                                 : fraction * power_of_two(1 - bias - fraction_bits);
    return bits & 0x8000 ? -size : size;
}

/* Rounds a value from 0 to below 2^64 to the nearest integer, and a tie to the even one. */
static uint64_t nearest(double size) {
    uint64_t whole = (uint64_t)size;
    double rest = size - (double)whole;
    return whole + (rest > 0.5 || (rest == 0.5 && whole % 2 == 1));
}

static bool to_half(double value, int fraction_bits, uint16_t *out) {
    int bias = bias_of(fraction_bits);
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction_bits, bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> F64_FRACTION & 0x7ff) - F64_BIAS;
    if (exponent < 1 - bias) exponent = 1 - bias;
    uint64_t size = infinity | (uint64_t)(isnan(value) != 0) << (fraction_bits - 1);
    if (isfinite(value)) {
        /* The significand's leading one, and any carry from rounding, add to the exponent. */
        size = ((uint64_t)(exponent + bias - 1) << fraction_bits) +
               nearest(fabs(value) * power_of_two(fraction_bits - exponent));
        if (size >= infinity) return false;
    }
    *out = (uint16_t)(bits >> 48 & 0x8000) | (uint16_t)size;
    return true;
}

static bool to_single(double value, float *out) {
    /* Halfway from FLT_MAX to the next power of two. */
    if (isgreaterequal(fabs(value), 0x1.ffffffp127) && !isinf(value)) return false;
    *out = (float)value;
    return true;
}

/* ---- Into a batch ---- */

/* Runs `statement` with each element as `x`, an array of its parts. `from` need not be aligned. */
#define EACH_FROM(T, parts, statement)                                                             \
    for (size_t k = 0; k < count; k++) {                                                           \
        T x[parts];                                                                                \
        memcpy(x, from + k * sizeof x, sizeof x);                                                  \
        statement;                                                                                 \
    }                                                                                              \
    break

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one line for each type
static void widen(batch *restrict b, ckpt_type type, const uint8_t *restrict from, size_t count) {
    b->kind = kind_of(type);
    b->count = count;
    switch (type) {
    case CKPT_I8: EACH_FROM(int8_t, 1, b->i[k] = (int64_t)x[0]);
    case CKPT_I16: EACH_FROM(int16_t, 1, b->i[k] = x[0]);
    case CKPT_I32: EACH_FROM(int32_t, 1, b->i[k] = x[0]);
    case CKPT_BOOL: EACH_FROM(uint8_t, 1, b->u[k] = x[0] != 0);
    case CKPT_U8: EACH_FROM(uint8_t, 1, b->u[k] = x[0]);
    case CKPT_U16: EACH_FROM(uint16_t, 1, b->u[k] = x[0]);
    case CKPT_U32: EACH_FROM(uint32_t, 1, b->u[k] = x[0]);
    case CKPT_F16: EACH_FROM(uint16_t, 1, b->real[k] = from_half(x[0], F16_FRACTION));
    case CKPT_BF16: EACH_FROM(uint16_t, 1, b->real[k] = from_half(x[0], BF16_FRACTION));
    case CKPT_F32: EACH_FROM(float, 1, b->real[k] = x[0]);
    case CKPT_C64: EACH_FROM(float, 2, (b->real[k] = x[0], b->imaginary[k] = x[1]));
    case CKPT_C128: EACH_FROM(double, 2, (b->real[k] = x[0], b->imaginary[k] = x[1]));
    default: memcpy(b->u, from, count * sizeof *b->u);
    }
}

/* ---- From one kind to another. Each function gives how many values fitted. ---- */

static size_t drop_imaginary(batch *b) {
    size_t k = 0;
    while (k < b->count && b->imaginary[k] == 0)
        k++;
    b->kind = REAL;
    return k;
}

/* An integer that is bound for a narrower float keeps only a trace of the bits that a double would
 * round away, since rounding twice can miss the nearest value. */
static void make_real(batch *b, bool rounded_again) {
    const uint64_t low_bits = (1 << (64 - F64_FRACTION - 1)) - 1;
    for (size_t k = 0; k < b->count; k++) {
        bool negative = b->kind == SIGNED && b->i[k] < 0;
        uint64_t size = negative ? -b->u[k] : b->u[k];
        if (rounded_again && size >> (F64_FRACTION + 1) && size & low_bits)
            size = (size & ~low_bits) | (low_bits + 1);
        b->real[k] = negative ? -(double)size : (double)size;
    }
    b->kind = REAL;
}

/* Leaves each value in two's complement, if it lies in the range of `type`. */
static size_t make_integer(batch *b, ckpt_type type) {
    uint64_t most = type == CKPT_BOOL ? 1 : UINT64_MAX >> (64 - 8 * ckpt_type_size(type));
    uint64_t most_negative = 0;
    if (kind_of(type) == SIGNED) most_negative = (most >>= 1) + 1;
    for (size_t k = 0; k < b->count; k++) {
        bool negative = b->kind == SIGNED && b->i[k] < 0;
        uint64_t size = negative ? -b->u[k] : b->u[k];
        if (b->kind == REAL) {
            double value = b->real[k];
            if (!isless(fabs(value), 0x1p64)) return k;
            negative = value < 0;
            size = nearest(fabs(value));
            if (type == CKPT_BOOL && value != (double)size) return k;
        }
        if (size > (negative ? most_negative : most)) return k;
        b->u[k] = negative ? -size : size;
    }
    return b->count;
}

/* ---- Out of a batch ---- */

/* Stores each element's parts `x`, as long as `fits` sets them and is true. */
#define EACH_TO(T, parts, fits)                                                                    \
    for (size_t k = 0; k < count; k++) {                                                           \
        T x[parts];                                                                                \
        if (!(fits)) return k;                                                                     \
        memcpy(to + k * sizeof x, x, sizeof x);                                                    \
    }                                                                                              \
    return count

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one line for each type
static size_t store(const batch *restrict b, ckpt_type type, uint8_t *restrict to) {
    size_t count = b->count;
    switch (type) {
    case CKPT_BOOL:
    case CKPT_I8:
    case CKPT_U8: EACH_TO(uint8_t, 1, (x[0] = (uint8_t)b->u[k], true));
    case CKPT_I16:
    case CKPT_U16: EACH_TO(uint16_t, 1, (x[0] = (uint16_t)b->u[k], true));
    case CKPT_I32:
    case CKPT_U32: EACH_TO(uint32_t, 1, (x[0] = (uint32_t)b->u[k], true));
    case CKPT_F16: EACH_TO(uint16_t, 1, to_half(b->real[k], F16_FRACTION, x));
    case CKPT_BF16: EACH_TO(uint16_t, 1, to_half(b->real[k], BF16_FRACTION, x));
    case CKPT_F32: EACH_TO(float, 1, to_single(b->real[k], x));
    case CKPT_C64: EACH_TO(float, 2, to_single(b->real[k], x) && to_single(b->imaginary[k], x + 1));
    case CKPT_C128: EACH_TO(double, 2, (x[0] = b->real[k], x[1] = b->imaginary[k], true));
    default: memcpy(to, b->u, count * sizeof *b->u); return count;
    }
}

/* Gives how many values were stored before one did not fit. */
static size_t narrow(batch *b, ckpt_type type, uint8_t *to) {
    number_kind kind = kind_of(type);
    if (kind == COMPLEX && b->kind != COMPLEX)
        memset(b->imaginary, 0, b->count * sizeof *b->imaginary);
    if (kind != COMPLEX && b->kind == COMPLEX) b->count = drop_imaginary(b);
    if (kind < REAL)
        b->count = make_integer(b, type);
    else if (b->kind < REAL)
        make_real(b, type != CKPT_F64 && type != CKPT_C128);
    return store(b, type, to);
}

static ckpt_status misfit(ckpt_type from_type, const uint8_t *value, ckpt_type to_type) {
    batch b = {0};
    widen(&b, from_type, value, 1);
    if (b.kind == SIGNED) ckpt__set_error("%" PRId64, b.i[0]);
    if (b.kind == UNSIGNED) ckpt__set_error("%" PRIu64, b.u[0]);
    if (b.kind == REAL) ckpt__set_error("%.17g", b.real[0]);
    if (b.kind == COMPLEX) ckpt__set_error("%.17g%+.17gi", b.real[0], b.imaginary[0]);
    return CKPT_FAIL(CKPT_EMISMATCH, "the %s value %s does not fit in %s",
                     ckpt_type_name(from_type), ckpt_last_error(), ckpt_type_name(to_type));
}

bool ckpt_is_numeric(ckpt_type type) {
    return ckpt_type_size(type) > 0 && type != CKPT_TEXT;
}

ckpt_status ckpt_convert(ckpt_type to_type, void *to, ckpt_type from_type, const void *from,
                         size_t count) {
    size_t to_size = ckpt_type_size(to_type), from_size = ckpt_type_size(from_type);
    if (to_type == from_type && to_size > 0) {
        if (count > 0) memcpy(to, from, count * to_size);
        return CKPT_OK;
    }
    if (!ckpt_is_numeric(to_type) || !ckpt_is_numeric(from_type))
        return CKPT_FAIL(CKPT_EMISMATCH, "%s cannot be converted to %s", ckpt_type_name(from_type),
                         ckpt_type_name(to_type));
    batch b;
    for (size_t done = 0; done < count; done += BATCH) {
        const uint8_t *next = (const uint8_t *)from + done * from_size;
        size_t taken = ckpt__min(count - done, BATCH);
        widen(&b, from_type, next, taken);
        size_t stored = narrow(&b, to_type, (uint8_t *)to + done * to_size);
        if (stored < taken) return misfit(from_type, next + stored * from_size, to_type);
    }
    return CKPT_OK;
}
