/* The commands that read payload: cat, dump, extract and diff. */
#include "fixture.h"

#include <sys/resource.h>
#include <unistd.h>

Test(cat, an_array_comes_in_c_order_whatever_its_blocks) {
    make_sample("a");
    run_result result = INSPECT("cat", "a", "grid");
    ASSERT_RAN(result);
    cr_assert_eq(result.out_size, 96);
    for (int32_t i = 0; i < 24; i++)
        cr_assert_arr_eq(result.out + 4 * i, &(int32_t){300 + i}, 4);
}

Test(cat, no_damaged_byte_is_written) {
    make_sample("a");
    damage_text("a", sample_text("config", 3));
    run_result result = INSPECT("cat", "a", "config");
    ASSERT_EXIT(result, 1);
    cr_assert_eq(result.out_size, 0);
    ASSERT_CONTAINS(result.err, "ckpt-inspect verify a");
}

Test(dump, shows_attributes_blocks_and_the_values_of_a_box) {
    make_sample("a");
    cr_assert_str_eq(INSPECT("dump", "a", "grid", "--box", "1:3, 2:5").out,
                     "grid: i32 4x6, 96 bytes\nattributes:\n  units = \"K\"\n"
                     "blocks:\n  writer 0: 0:4,0:3\n  writer 1: 0:4,3:6\n"
                     "values:\n  [1,2] 308 309 310\n  [2,2] 314 315 316\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "grid", "--box", "3,4:").out,
                    "blocks:\n  writer 1: 0:4,3:6\nvalues:\n  [3,4] 322 323\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "config", "--box", "1:4").out, "00000001  63 6f 6e  ");
    ASSERT_CONTAINS(INSPECT("dump", "a", "ranks").out, "count = 3 (i32)");
}

Test(dump, a_box_outside_the_array_is_bad_usage) {
    make_sample("a");
    const char *boxes[] = {"0:5", "4", "2:1", "-1:2", "0,0,0", "a", "0:1:2", ""};
    for (size_t i = 0; i < LENGTH_OF(boxes); i++)
        ASSERT_EXIT(INSPECT("dump", "a", "grid", "--box", boxes[i]), 2);
}

Test(dump, values_keep_every_digit_and_holes_show) {
    draft step = begin_step("a", NULL, 1, NULL);
    put_values(step, "real", CKPT_F64, (ckpt_box){.ndims = 1, .shape = {4}, .count = {3}},
               (double[]){0.1, 0.1 + 0.2, 0}, CKPT_UNTILED);
    put_values(step, "complex", CKPT_C64, (ckpt_box){0}, (float[]){0.1F, 2}, 0);
    put_values(step, "large", CKPT_U64, (ckpt_box){0}, &(uint64_t){UINT64_MAX}, 0);
    commit_step(step);
    ASSERT_CONTAINS(INSPECT("dump", "a", "real").out, "[0] 0.1 0.30000000000000004 0 -\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "complex").out, "[] 0.1+2i\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "large").out, "[] 18446744073709551615\n");
}

Test(extract, gives_files_as_files_and_arrays_as_npy) {
    make_sample("a");
    ASSERT_RAN(INSPECT("extract", "a", "new/out", "--step", "2"));
    cr_assert_str_eq(list_dir(scratch("new/out")), "config grid.npy ranks");
    cr_assert_str_eq(read_file(scratch("new/out/ranks/1"), NULL), sample_text("ranks/1", 2));
    size_t size = 0;
    const char *npy = read_file(scratch("new/out/grid.npy"), &size);
    cr_assert_eq(size, 128 + 96);
    cr_assert_arr_eq(npy, "\x93NUMPY\x01\x00\x76\x00", 10);
    const char *header =
        text("%-117s\n", "{'descr': '<i4', 'fortran_order': False, 'shape': (4,6,)}");
    cr_assert_arr_eq(npy + 10, header, 118);
    cr_assert_arr_eq(npy + 128, INSPECT("cat", "a", "grid", "--step", "2").out, 96);
}

Test(extract, replaces_a_file_only_when_forced) {
    make_sample("a");
    write_text(scratch("out/config"), "mine");
    run_result refused = INSPECT("extract", "a", "out", "config");
    ASSERT_EXIT(refused, 3);
    ASSERT_CONTAINS(refused.err, "--force");
    cr_assert_str_eq(read_file(scratch("out/config"), NULL), "mine");
    ASSERT_RAN(INSPECT("extract", "a", "out", "config", "--force"));
    cr_assert_str_eq(read_file(scratch("out/config"), NULL), sample_text("config", 3));
}

Test(extract, never_replaces_the_container_it_reads) {
    make_sample("config");
    ASSERT_EXIT(INSPECT("extract", "config", ".", "--force"), 3);
    ASSERT_RAN(INSPECT("verify", "config"));
}

Test(extract, follows_no_link_out_of_its_directory) {
    make_sample("a");
    write_text(scratch("outside/file"), "mine");
    make_dirs(scratch("out"));
    cr_assert_eq(symlink("../outside", scratch("out/ranks")), 0);
    cr_assert_eq(symlink("../outside/file", scratch("out/config")), 0);
    ASSERT_EXIT(INSPECT("extract", "a", "out", "--force"), 3);
    cr_assert_str_eq(list_dir(scratch("outside")), "file");
    cr_assert_str_eq(read_file(scratch("outside/file"), NULL), "mine");
}

Test(extract, names_a_damaged_entry_and_delivers_the_rest) {
    make_sample("a");
    damage_text("a", sample_text("ranks/1", 3));
    run_result result = INSPECT("extract", "a", "out");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "skipped ranks/1");
    cr_assert_str_eq(list_dir(scratch("out/ranks")), "0 2");
}

Test(extract, an_array_and_a_file_of_its_npy_name_do_not_replace_each_other) {
    draft step = begin_step("a", NULL, 1, NULL);
    put_values(step, "x", CKPT_U8, (ckpt_box){0}, "v", 0);
    put_text(step, "x.npy", "file");
    commit_step(step);
    ASSERT_EXIT(INSPECT("extract", "a", "out", "--force"), 3);
    cr_assert_str_eq(read_file(scratch("out/x.npy"), NULL), "file");
    ASSERT_RAN(INSPECT("extract", "a", "alone", "x"));
}

static void write_field(const char *path, const char *options, uint64_t blocks,
                        const int32_t *values) {
    draft step = begin_step(path, options, 1, NULL);
    for (uint64_t i = 0, width = 120 / blocks; i < blocks; i++) {
        ckpt_act_as(step.w, (int)i);
        ckpt_box box = {2, {100, 120}, {0, i * width}, {100, width}, {480, 4}};
        put_values(step, "field", CKPT_I32, box, values + i * width, 0);
    }
    commit_step(step);
}

Test(diff, ignores_decomposition_and_codec_and_finds_each_changed_element) {
    int32_t *values = test_alloc(sizeof(int32_t[100][120]));
    for (int i = 0; i < 100 * 120; i++)
        values[i] = i;
    write_field("a", NULL, 1, values);
    write_field("b", "codec=zlib chunk=4096", 5, values);
    run_result equal = INSPECT("diff", "a", "b");
    ASSERT_RAN(equal);
    cr_assert_str_empty(equal.out);
    values[50 * 120 + 7] = values[100 * 120 - 1] = -1;
    write_field("c", NULL, 3, values);
    run_result unequal = INSPECT("diff", "b", "c");
    ASSERT_EXIT(unequal, 1);
    ASSERT_CONTAINS(unequal.out, "field: differs in 2 of 12000 elements, first at [50,7]: "
                                 "6007 in A, -1 in B\n");
}

Test(diff, names_every_kind_of_difference) {
    for (int side = 0; side < 2; side++) {
        draft step = begin_step("a", NULL, side, NULL);
        put_text(step, side ? "new" : "old", "");
        put_text(step, "length", side ? "ab" : "a");
        put_values(step, "type", side ? CKPT_U8 : CKPT_I8, (ckpt_box){0}, "x", 0);
        put_values(step, "hole", CKPT_U8,
                   (ckpt_box){.ndims = 1, .shape = {2}, .count = {side ? 2 : 1}}, "\0",
                   CKPT_UNTILED);
        ASSERT_OK(ckpt_put_attr(step.w, NULL, "cycle", CKPT_I32, &side, 1));
        ASSERT_OK(ckpt_put_attr(step.w, "type", side ? "y" : "x", CKPT_TEXT, "", 0));
        commit_step(step);
    }
    run_result result = INSPECT("diff", "a", "a", "--step", "0", "--step-b", "1");
    ASSERT_EXIT(result, 1);
    cr_assert_str_eq(result.out,
                     "hole: differs in 1 of 2 elements, first at [1]: a hole in A, 0 in B\n"
                     "length: a file of 1 byte in A, a file of 2 bytes in B\n"
                     "old: only in A\n"
                     "type: i8 scalar in A, u8 scalar in B\n"
                     "(step): attribute 'cycle' differs: 0 (i32) in A, 1 (i32) in B\n"
                     "type: attribute 'x' only in A\n"
                     "new: only in B\n"
                     "type: attribute 'y' only in B\n"
                     "8 differences between step 0 of a (A) and step 1 of a (B)\n");
}

Test(diff, damage_is_never_taken_for_equality) {
    make_sample("a");
    damage_text("a", sample_text("config", 3));
    make_sample("b");
    run_result result = INSPECT("diff", "b", "a");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "a: step 3: entry \"config\": checksum mismatch");
    ASSERT_RAN(INSPECT("diff", "a", "a", "--step", "2"));
}

static ckpt_status fill_with_ones(void *context, uint64_t offset, size_t size, void *data) {
    (void)context, (void)offset;
    memset(data, 1, size);
    return CKPT_OK;
}

Test(memory, no_command_holds_an_entry_larger_than_its_limit) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer's own memory hides the program's");
#endif
    draft step = begin_step("a", NULL, 1, NULL);
    ckpt_source ones = {.read = fill_with_ones};
    ckpt_box box = {.ndims = 2, .shape = {2, 9 << 20}, .count = {2, 9 << 20}};
    ASSERT_OK(ckpt_put_block_source(step.w, "array", CKPT_F64, &box, ones, 0));
    commit_step(step);
    ASSERT_RAN(INSPECT("verify", "a"));
    ASSERT_RAN(INSPECT("diff", "a", "a", "--threads", "256"));
    ASSERT_RAN(INSPECT("stats", "a", "--threads", "256"));
    ASSERT_RAN(INSPECT("plot", "a", "array", "--threads", "256"));
    ASSERT_RAN(INSPECT("extract", "a", "out"));
    cr_assert_eq(file_size(scratch("out/array.npy")), 128 + (144 << 20));
    struct rusage usage;
    cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
    cr_assert_leq(usage.ru_maxrss, 100 * 1024);
}
