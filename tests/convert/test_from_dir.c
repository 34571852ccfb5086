#include "prefixes.h"

#include <sys/stat.h>
#include <unistd.h>

#define FROM_DIR(...) CONVERT("from-dir", "d", __VA_ARGS__)

static void make_files(const char *const *names) {
    for (; *names; names++)
        write_text(scratch("d/%s", *names), *names);
}

static ckpt_step only_step(const char *container) {
    ckpt_container *c = open_scratch(container, CKPT_READ);
    ckpt_step step;
    ASSERT_OK(ckpt_find_step(c, 0, &step));
    ASSERT_OK(ckpt_close(c));
    return step;
}

Test(from_dir, the_number_after_the_word_rank_is_the_owner_and_other_files_are_shared) {
    make_files(LIST("Rank-010.h5", "rank3/t200.dat", "rank_0.ckpt", "step100.root"));
    ASSERT_RAN(FROM_DIR("out"));
    cr_assert_str_eq(steps_text("out"), "0:d*");
    cr_assert_str_eq(files_text("out", 0),
                     "Rank-010.h5@10 rank3/t200.dat@3 rank_0.ckpt@0 step100.root@shared");
    cr_assert_eq(only_step("out").writers, 11);
}

Test(from_dir, a_pattern_picks_one_of_several_numbers) {
    make_files(LIST("t7.dom0012.h5", "t7.dom2.h5", "t7.dom3.log"));
    ASSERT_RAN(FROM_DIR("out", "--pattern", "t*.dom%04d.h5", "--writers", "16"));
    cr_assert_str_eq(files_text("out", 0), "t7.dom0012.h5@12 t7.dom2.h5@2 t7.dom3.log@shared");
    cr_assert_eq(only_step("out").writers, 16);
}

Test(from_dir, owners_that_make_no_sense_are_bad_usage) {
    make_files(LIST("dom5", "at99999999999999999999"));
    ASSERT_CONTAINS(FROM_DIR("out").err, "--pattern");
    const char *patterns[] = {"rank%d", "dom", "%s", "dom%d.%d", "at%d"};
    for (size_t i = 0; i < LENGTH_OF(patterns); i++)
        ASSERT_EXIT(FROM_DIR("out", "--pattern", patterns[i]), 2);
    ASSERT_EXIT(FROM_DIR("out", "--pattern", "dom%d", "--writers", "5"), 2);
    cr_assert_str_eq(list_dir(scratch_dir()), "d");
}

Test(from_dir, append_adds_the_next_step_and_replaces_one_only_with_force) {
    make_files(LIST("rank0"));
    ASSERT_RAN(FROM_DIR("out", "--number", "100", "--label", "first"));
    ASSERT_EXIT(FROM_DIR("out"), 3);
    ASSERT_RAN(FROM_DIR("out", "--append"));
    ASSERT_EXIT(FROM_DIR("out", "--append", "--number", "100"), 3);
    cr_assert_str_eq(steps_text("out"), "100:first 101:d*");
    ASSERT_RAN(FROM_DIR("out", "--append", "--number", "100", "--force"));
    cr_assert_str_eq(steps_text("out"), "100:d* 101:d");
}

Test(from_dir, what_is_not_a_file_inside_is_named_and_left_out) {
    make_files(LIST("rank0"));
    write_text(scratch("secret"), "");
    cr_assert_eq(symlink("rank0", scratch("d/rank1")), 0);
    cr_assert_eq(symlink("../secret", scratch("d/outside")), 0);
    cr_assert_eq(symlink(".", scratch("d/loop")), 0);
    cr_assert_eq(mkfifo(scratch("d/rank9"), 0600), 0);
    run_result result = RUN_MPI(3, "ckpt-convert", "from-dir", "d", "out");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "outside leaves");
    ASSERT_CONTAINS(result.err, "loop is not a regular file");
    ASSERT_CONTAINS(result.err, "rank9 is not a regular file");
    cr_assert_str_eq(files_text("out", 0), "rank0@0 rank1@1");
}

Test(from_dir, an_empty_directory_and_an_output_inside_are_refused) {
    make_dirs(scratch("d/sub"));
    ASSERT_EXIT(FROM_DIR("out"), 3);
    make_files(LIST("rank0"));
    ASSERT_EXIT(FROM_DIR("d/sub/out"), 2);
}

/* Long names make a few files fill several rounds. */
Test(from_dir, many_files_of_any_size_come_back_through_scr_on_any_rank_count) {
    const char *deep = "d";
    for (int i = 0; i < 12; i++)
        deep = text("%s/%0250d", deep, 0);
    rng r = {1};
    for (int i = 0; i < 1600; i++) {
        size_t size = rng_below(&r, i % 500 == 0 ? 3 << 20 : 50);
        write_file(scratch("%s/rank%d.%d", deep, i % 10 == 0, i), random_bytes(r.state, size),
                   size);
    }
    ASSERT_RAN(RUN_MPI(3, "ckpt-convert", "from-dir", "d", "packed"));
    ASSERT_RAN(CONVERT("to-scr", "packed", "p"));
    ASSERT_RAN(RUN_MPI(2, "ckpt-convert", "from-scr", "p", "again", "--options", "codec=zlib"));
    ASSERT_RAN(RUN_MPI(2, "ckpt-convert", "to-scr", "again", "q"));
    ASSERT_RAN(RUN("diff", "-r", "-x", ".scr", "d", "q"));
}
