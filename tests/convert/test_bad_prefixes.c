/* Prefixes spoiled one way each. The damage costs its dataset, and no other. */
#include "prefixes.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX "run42/.scr/index.scr"
#define ROOT "run42/.scr/scr.dataset.3/rank2file"
#define LEAF ROOT ".0.0"
#define FILE_OF_3 "run42/ckpt.3/rank_3.ckpt"

static void set_up(void) {
    unpack_prefix("v3-bypass");
}

TestSuite(bad, .init = set_up);

static void check_skipped_on(int ranks, const char *reason) {
    run_result result = run_with((run_options){.ranks = ranks},
                                 LIST("ckpt-convert", "from-scr", "run42", "out", "--force"));
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "dataset 3 (ckpt.3) is skipped");
    ASSERT_CONTAINS(result.err, reason);
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1 2:ckpt.2*");
}

static void check_skipped(const char *reason) {
    check_skipped_on(0, reason);
}

static void check_refused(int status, const char *reason) {
    run_result result = CONVERT("from-scr", "run42", "out");
    ASSERT_EXIT(result, status);
    ASSERT_CONTAINS(result.err, reason);
    cr_assert_str_eq(list_dir(scratch_dir()), "run42");
}

Test(bad, a_path_that_leaves_the_prefix_is_refused) {
    copy_file(scratch(FILE_OF_3), scratch("secret"));
    const char *paths[] = {"../secret", "ckpt.3/../../secret", scratch("secret"), ""};
    for (size_t i = 0; i < LENGTH_OF(paths); i++) {
        edit_tree(LEAF, LIST("RANK", "3", "FILE"), paths[i]);
        check_skipped("refused a path that could leave");
    }
    check_skipped_on(2, "refused a path that could leave");
}

Test(bad, links_lead_out_of_the_prefix_only_on_request) {
    const char *moved[] = {FILE_OF_3, "run42/ckpt.3"};
    for (size_t i = 0; i < LENGTH_OF(moved); i++) {
        set_up();
        const char *outside = scratch("run42-%zu", i);
        cr_assert_eq(rename(scratch("%s", moved[i]), outside), 0);
        cr_assert_eq(symlink(outside, scratch("%s", moved[i])), 0);
        check_skipped("by a symbolic link");
        ASSERT_RAN(CONVERT("from-scr", "run42", "out", "--force", "--follow-links"));
    }
}

Test(bad, links_within_the_prefix_and_to_it_are_fine) {
    cr_assert_eq(rename(scratch("run42/ckpt.3"), scratch("run42/moved")), 0);
    cr_assert_eq(symlink("moved", scratch("run42/ckpt.3")), 0);
    cr_assert_eq(symlink("run42", scratch("link")), 0);
    ASSERT_RAN(CONVERT("from-scr", "link/", "out"));
}

Test(bad, a_fifo_in_place_of_a_file_does_not_stall) {
    cr_assert_eq(unlink(scratch(FILE_OF_3)), 0);
    cr_assert_eq(mkfifo(scratch(FILE_OF_3), 0600), 0);
    check_skipped("rank_3.ckpt is not a regular file");
}

Test(bad, an_unreadable_file_costs_only_its_dataset) {
    if (geteuid() == 0) cr_skip_test("root can read every file");
    cr_assert_eq(chmod(scratch(FILE_OF_3), 0), 0);
    check_skipped_on(2, "Permission denied");
}

Test(bad, a_rank_left_out_of_the_list_is_noticed) {
    edit_tree(LEAF, LIST("RANK", "3"), NULL);
    check_skipped_on(2, "should have 4 files, but has 3");
}

Test(bad, a_file_listed_by_two_ranks_is_noticed) {
    edit_tree(LEAF, LIST("RANK", "3", "FILE"), "ckpt.3/rank_0.ckpt");
    edit_tree(INDEX, LIST("DSET", "3", "DSET", "SIZE"), NULL);
    check_skipped_on(2, "listed twice");
}

Test(bad, cyclic_parts_are_refused) {
    edit_tree(ROOT, LIST("RANK", "0", "FILE"), "");
    check_skipped("the parts loop");
}

Test(bad, an_absurd_depth_is_refused) {
    edit_tree(ROOT, LIST("LEVEL"), "1000000000");
    check_skipped("levels deep");
}

Test(bad, two_pointers_to_one_leaf_are_refused) {
    edit_tree(ROOT, LIST("RANK", "2", "FILE"), ".0.0");
    check_skipped_on(2, "is out of place");
}

Test(bad, a_pointer_out_of_the_metadata_is_refused) {
    edit_tree(ROOT, LIST("RANK", "0", "FILE"), "/../../scr.dataset.2/rank2file.0.0");
    check_skipped("outside the metadata");
}

Test(bad, an_impossible_rank_count_is_refused) {
    edit_tree(ROOT, LIST("RANKS"), "4294967300");
    check_skipped("no valid rank count");
    edit_tree(ROOT, LIST("RANKS"), "3");
    check_skipped("rank \"3\" is out of place");
}

Test(bad, a_cut_empty_or_missing_leaf_is_refused) {
    cr_assert_eq(truncate(scratch(LEAF), 60), 0);
    check_skipped("cut short");
    cr_assert_eq(truncate(scratch(LEAF), 0), 0);
    check_skipped("it is empty");
    cr_assert_eq(unlink(scratch(LEAF)), 0);
    check_skipped("rank2file.0.0: No such file");
}

Test(bad, a_dropped_dataset_still_counts_as_overwriting) {
    edit_tree(LEAF, LIST("RANK", "3", "FILE"), "ckpt.2/rank_3.ckpt");
    edit_tree(INDEX, LIST("DSET", "3"), NULL);
    run_result result = CONVERT("from-scr", "run42", "out");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "the later dataset 3 wrote over its files");
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1*");
}

Test(bad, an_index_that_cannot_be_read_ends_the_run_with_the_cause) {
    edit_tree(INDEX, LIST("VERSION"), "3");
    check_refused(3, "its VERSION is 3");
    flip_byte(scratch(INDEX), 100);
    check_refused(1, "its CRC does not match");
    cr_assert_eq(truncate(scratch(INDEX), 100), 0);
    check_refused(1, "cut short");
    cr_assert_eq(truncate(scratch(INDEX), 0), 0);
    check_refused(1, "it is empty");
    remove_tree(scratch("run42/.scr"));
    check_refused(3, "PREFIX is the directory that holds .scr");
}

Test(bad, version_2_parity_files_are_skipped_and_segments_refused) {
    const char *leaf = "run42/.scr/scr.dataset.1/rank2file.0.0.scr";
    unpack_prefix("v2-scavenged");
    edit_tree(leaf, LIST("RANK", "1", "FILE", ".scr/scr.dataset.1/xor.1", "NOFETCH"), "");
    ASSERT_RAN(CONVERT("from-scr", "run42", "out", "--dry-run"));
    edit_tree(leaf, LIST("RANK", "1", "FILE", "ckpt.1/rank_1.ckpt", "SIZE"), "938");
    check_refused(1, "has 937 bytes, not the 938 written");
    edit_tree(leaf, LIST("RANK", "0", "FILE", "ckpt.1.root", "SEG", "0", "OFFSET"), "0");
    check_refused(1, "SCR_USE_CONTAINERS");
}
