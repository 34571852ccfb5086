/* Conversion between element types: exact where it can be, else nearest, else refused. */
#include "ckpt_tools.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>

static double as_double(ckpt_type type, const void *value) {
    double out = 0;
    ASSERT_OK(ckpt_convert(CKPT_F64, &out, type, value, 1));
    return out;
}

static uint16_t as_half(ckpt_type type, double value) {
    uint16_t out = 0;
    ASSERT_OK(ckpt_convert(type, &out, CKPT_F64, &value, 1));
    return out;
}

static bool fits(ckpt_type to, ckpt_type from, const void *value) {
    char out[16];
    return ckpt_convert(to, out, from, value, 1) == CKPT_OK;
}

Test(convert, halves_have_their_standard_values) {
    cr_assert_eq(as_double(CKPT_F16, &(uint16_t){0x3c00}), 1);
    cr_assert_eq(as_double(CKPT_F16, &(uint16_t){0xfbff}), -65504);
    cr_assert_eq(as_double(CKPT_F16, &(uint16_t){0x0001}), 0x1p-24);
    cr_assert_eq(as_double(CKPT_F16, &(uint16_t){0x7c00}), INFINITY);
    cr_assert_eq(as_half(CKPT_F16, -0.0), 0x8000);
    cr_assert_eq(as_half(CKPT_F16, -INFINITY), 0xfc00);
    cr_assert(isnan(as_double(CKPT_F16, &(uint16_t){as_half(CKPT_F16, NAN)})));
    cr_assert(isnan(as_double(CKPT_BF16, &(uint16_t){as_half(CKPT_BF16, NAN)})));
    for (uint32_t bits = 0; bits <= 0x7f80; bits++) {
        float single = 0;
        memcpy(&single, &(uint32_t){bits << 16}, sizeof single);
        if (as_double(CKPT_BF16, &(uint16_t){bits}) != single) cr_assert_fail("bf16 %#x", bits);
    }
}

Test(convert, every_gap_between_halves_rounds_to_the_nearer_side_and_ties_to_even) {
    const struct {
        ckpt_type type;
        uint16_t largest;
    } halves[] = {{CKPT_F16, 0x7bff}, {CKPT_BF16, 0x7f7f}};
    for (size_t i = 0; i < LENGTH_OF(halves); i++) {
        ckpt_type type = halves[i].type;
        for (uint16_t low = 0; low < halves[i].largest; low++) {
            uint16_t ends[] = {low, low + 1}, got[4],
                     expected[] = {low, low, low + low % 2, low + 1};
            double value[2];
            bool ok = ckpt_convert(CKPT_F64, value, type, ends, 2) == CKPT_OK;
            double middle = (value[0] + value[1]) / 2;
            double tried[] = {value[0], middle * (1 - 0x1p-40), middle, middle * (1 + 0x1p-40)};
            ok = ok && ckpt_convert(type, got, CKPT_F64, tried, 4) == CKPT_OK;
            if (!ok || memcmp(got, expected, sizeof got) != 0)
                cr_assert_fail("%s %#x", ckpt_type_name(type), low);
        }
    }
}

Test(convert, a_float_fits_until_it_would_round_to_infinity) {
    cr_assert_eq(as_half(CKPT_F16, 65519.99), 0x7bff);
    cr_assert(!fits(CKPT_F16, CKPT_F64, &(double){65520}));
    cr_assert(!fits(CKPT_F16, CKPT_I32, &(int32_t){-70000}));
    cr_assert(!fits(CKPT_BF16, CKPT_F32, &(float){FLT_MAX}));
    cr_assert(!fits(CKPT_BF16, CKPT_F64, &(double){DBL_MAX}));
    cr_assert(fits(CKPT_F32, CKPT_F64, &(double){0x1.fffffefp127}));
    cr_assert(!fits(CKPT_F32, CKPT_F64, &(double){-0x1.ffffffp127}));
    cr_assert(!fits(CKPT_C64, CKPT_C128, (double[]){0, 1e300}));
    cr_assert(fits(CKPT_F32, CKPT_F64, &(double){INFINITY}));
    cr_assert_eq(as_half(CKPT_F16, 1e-300), 0);
}

Test(convert, a_large_integer_is_rounded_only_once) {
    int64_t just_above_a_tie = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    float single = 0;
    ASSERT_OK(ckpt_convert(CKPT_F32, &single, CKPT_I64, &just_above_a_tie, 1));
    cr_assert_eq(single, 0x1p60F + 0x1p37F);
    cr_assert_eq(as_double(CKPT_U64, &(uint64_t){UINT64_MAX}), 0x1p64);
    cr_assert_eq(as_double(CKPT_I64, &(int64_t){INT64_MIN}), -0x1p63);
}

Test(convert, integers_fit_to_the_ends_of_their_range) {
    for (ckpt_type type = CKPT_I8; type <= CKPT_U64; type++) {
        bool is_signed = type <= CKPT_I64;
        uint64_t most = UINT64_MAX >> (64 - 8 * ckpt_type_size(type) + is_signed);
        int64_t least = is_signed ? -(int64_t)most - 1 : 0;
        cr_assert(fits(type, CKPT_U64, &most) && fits(type, CKPT_I64, &least));
        cr_assert(type == CKPT_U64 || !fits(type, CKPT_U64, &(uint64_t){most + 1}));
        cr_assert(type == CKPT_I64 || !fits(type, CKPT_I64, &(int64_t){least - 1}));
        cr_assert(!fits(type, CKPT_F64, &(double){NAN}) &&
                  !fits(type, CKPT_F32, &(float){INFINITY}));
    }
    cr_assert(fits(CKPT_I64, CKPT_F64, &(double){-0x1p63}));
    cr_assert(!fits(CKPT_I64, CKPT_F64, &(double){0x1p63}));
    cr_assert(!fits(CKPT_U64, CKPT_F64, &(double){0x1p64}));
}

Test(convert, floats_round_to_the_nearest_integer) {
    int8_t got[6];
    ASSERT_OK(
        ckpt_convert(CKPT_I8, got, CKPT_F64, (double[]){2.5, 3.5, -2.7, -0.4, 127.4, -128.5}, 6));
    cr_assert_arr_eq(got, ((int8_t[]){2, 4, -3, 0, 127, -128}), sizeof got);
    cr_assert(!fits(CKPT_I8, CKPT_F64, &(double){127.5}));
}

Test(convert, booleans_complex_numbers_and_text_lose_nothing) {
    cr_assert_eq(as_double(CKPT_BOOL, &(uint8_t){0xff}), 1);
    cr_assert(!fits(CKPT_BOOL, CKPT_I32, &(int32_t){2}));
    cr_assert(!fits(CKPT_BOOL, CKPT_F64, &(double){0.9}));
    cr_assert_eq(as_double(CKPT_C64, (float[]){1.5F, 0}), 1.5);
    cr_assert(!fits(CKPT_F64, CKPT_C64, (float[]){1.5F, 1e-9F}));
    cr_assert(!fits(CKPT_U8, CKPT_TEXT, "a") && !fits(CKPT_TEXT, CKPT_U8, "a"));
}

Test(convert, every_pair_of_types_carries_values_at_odd_addresses) {
    enum { COUNT = 700 };
    uint8_t given[COUNT], back[COUNT], one[16 * COUNT + 1], other[16 * COUNT + 1];
    for (ckpt_type a = CKPT_I8; ckpt_type_size(a) > 0; a++)
        for (ckpt_type b = CKPT_I8; ckpt_type_size(b) > 0; b++) {
            if (!ckpt_is_numeric(a) || !ckpt_is_numeric(b)) continue;
            for (size_t i = 0; i < COUNT; i++)
                given[i] = i % 127 % (a == CKPT_BOOL || b == CKPT_BOOL ? 2 : 127);
            ASSERT_OK(ckpt_convert(a, one + 1, CKPT_U8, given, COUNT));
            ASSERT_OK(ckpt_convert(b, other + 1, a, one + 1, COUNT));
            ASSERT_OK(ckpt_convert(CKPT_U8, back, b, other + 1, COUNT));
            cr_assert_arr_eq(back, given, COUNT, "%s to %s", ckpt_type_name(a), ckpt_type_name(b));
        }
}

Test(convert, the_first_value_that_does_not_fit_is_named) {
    int32_t values[600] = {[400] = 300, [500] = 301};
    uint8_t out[600];
    ASSERT_STATUS(ckpt_convert(CKPT_U8, out, CKPT_I32, values, 600), CKPT_EMISMATCH);
    cr_assert_str_eq(ckpt_last_error(), "the i32 value 300 does not fit in u8");
}
