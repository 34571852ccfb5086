/* Element types. */
#include "ckpt.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Arrays are stored as they lie in memory, and the format is little-endian."
#endif

static const struct {
    const char *name;
    size_t size;
} types[] = {
    {"?", 0},
    [CKPT_I8] = {"i8", 1},
    [CKPT_I16] = {"i16", 2},
    [CKPT_I32] = {"i32", 4},
    [CKPT_I64] = {"i64", 8},
    [CKPT_U8] = {"u8", 1},
    [CKPT_U16] = {"u16", 2},
    [CKPT_U32] = {"u32", 4},
    [CKPT_U64] = {"u64", 8},
    [CKPT_F32] = {"f32", 4},
    [CKPT_F64] = {"f64", 8},
    [CKPT_C64] = {"c64", 8},
    [CKPT_C128] = {"c128", 16},
    [CKPT_TEXT] = {"text", 1},
    [CKPT_F16] = {"f16", 2},
    [CKPT_BF16] = {"bf16", 2},
    [CKPT_BOOL] = {"bool", 1},
};

static size_t row_of(ckpt_type type) {
    return (size_t)type < sizeof types / sizeof *types ? (size_t)type : 0;
}

size_t ckpt_type_size(ckpt_type type) {
    return types[row_of(type)].size;
}

const char *ckpt_type_name(ckpt_type type) {
    return types[row_of(type)].name;
}
