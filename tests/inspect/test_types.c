/* Halves, booleans, strings and shared arrays in each command, from the golden container. */
#include "fixture.h"

static const char golden[] = SOURCE_DIR "/spec/golden/types.ckpt";

Test(types, are_listed_and_dumped_as_their_values) {
    ASSERT_CONTAINS(INSPECT("ls", golden).out, "text 3x6");
    ASSERT_CONTAINS(INSPECT("ls", golden, "--step", "1").out, "u8 3, shared");
    ASSERT_CONTAINS(INSPECT("dump", golden, "f16").out, "[0] 1 -2.5 65504\n");
    ASSERT_CONTAINS(INSPECT("dump", golden, "bf16").out, "[0] 1 -2.5 0.1\n");
    ASSERT_CONTAINS(INSPECT("dump", golden, "bool").out, "[0] true false true\n");
    ASSERT_CONTAINS(INSPECT("dump", golden, "text").out,
                    "  [0,0] \"H\"\n  [1,0] \"Fe\"\n  [2,0] \"helium\"\n");
    ASSERT_CONTAINS(INSPECT("dump", golden).out, "true false true (bool)");
}

static void assert_npy(const char *name, const char *descr, const void *values, size_t size) {
    size_t length = 0;
    const char *npy = read_file(scratch("out/%s.npy", name), &length);
    ASSERT_CONTAINS(npy + 10,
                    text("{'descr': '%s', 'fortran_order': False, 'shape': (3,)}", descr));
    cr_assert_eq(length, 128 + size);
    cr_assert_arr_eq(npy + 128, values, size);
}

Test(types, are_extracted_as_the_types_of_numpy) {
    ASSERT_RAN(INSPECT("extract", golden, "out"));
    assert_npy("f16", "<f2", (uint16_t[]){0x3c00, 0xc100, 0x7bff}, 6);
    assert_npy("bf16", "<f4", (float[]){1, -2.5F, 0x1.9ap-4F}, 12);
    assert_npy("bool", "<b1", "\1\0\1", 3);
    assert_npy("text", "<S6", "H\0\0\0\0\0Fe\0\0\0\0helium", 18);
}

Test(types, survive_a_compressed_copy_and_a_change_to_a_string_is_shown) {
    ASSERT_RAN(RUN("ckpt-edit", "copy", golden, "copy", "--options", "codec=zlib"));
    ASSERT_RAN(INSPECT("diff", golden, "copy"));
    draft step = begin_step("other", NULL, 2, "");
    put_values(step, "text", CKPT_TEXT, (ckpt_box){2, {3, 6}, .count = {3, 6}},
               "H\0\0\0\0\0F\033\0\0\0\0helium", 0);
    commit_step(step);
    ASSERT_CONTAINS(INSPECT("diff", golden, "other").out,
                    "1 of 3 strings, first at [1]: \"Fe\" in A, \"F\\x1b\" in B");
}
