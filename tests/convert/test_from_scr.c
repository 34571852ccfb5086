/* The options of from-scr, and what it does to OUT. */
#include "prefixes.h"

#include <sys/stat.h>

#define FROM_SCR(...) CONVERT("from-scr", "run42", __VA_ARGS__)
#define INDEX "run42/.scr/index.scr"

Test(from_scr, datasets_are_chosen_by_id_name_and_range) {
    unpack_prefix("v3-cached-mixed");
    ASSERT_RAN(FROM_SCR("out", "--datasets", "viz10, 3,5..6"));
    cr_assert_str_eq(steps_text("out"), "2:viz10 3:step20 5:step40* 6:viz40");
    run_result unknown = FROM_SCR("other", "--datasets", "step99");
    ASSERT_EXIT(unknown, 3);
    ASSERT_CONTAINS(unknown.err, "step99");
    cr_assert_not(file_exists(scratch("other")));
}

Test(from_scr, damage_outside_the_choice_is_no_failure) {
    unpack_prefix("v3-deleted-dropped");
    ASSERT_RAN(FROM_SCR("out", "--datasets", "4"));
}

Test(from_scr, a_dataset_that_is_not_chosen_still_counts_as_overwriting) {
    unpack_prefix("v3-old-api");
    ASSERT_EXIT(FROM_SCR("out", "--datasets", "2,3"), 1);
    cr_assert_str_eq(steps_text("out"), "2:scr.dataset.2*");
}

Test(from_scr, numbers_come_from_names_unless_two_would_clash) {
    unpack_prefix("v3-cached-mixed");
    run_result clash = FROM_SCR("out", "--number-from-label");
    ASSERT_EXIT(clash, 2);
    ASSERT_CONTAINS(clash.err, "would be step 40");
    cr_assert_str_eq(list_dir(scratch_dir()), "run42");
    edit_tree(INDEX, LIST("DSET", "2", "DSET", "NAME"), "run3/viz_0010.h5");
    ASSERT_RAN(FROM_SCR("out", "--number-from-label", "--datasets", "2,3,8"));
    cr_assert_str_eq(steps_text("out"), "10:run3/viz_0010.h5 20:step20 60:step60*");
}

Test(from_scr, a_name_without_a_number_cannot_give_one) {
    unpack_prefix("v3-same-name");
    run_result result = FROM_SCR("out", "--number-from-label");
    ASSERT_EXIT(result, 2);
    ASSERT_CONTAINS(result.err, "has no number in its name");
}

Test(from_scr, globs_mark_files_as_shared) {
    unpack_prefix("v2-scavenged");
    ASSERT_RAN(FROM_SCR("out", "--shared", "*.root", "--shared", "rank_2.ckpt"));
    cr_assert_str_eq(files_text("out", 1), "ckpt.1.root@shared ckpt.1/rank_0.ckpt@0 "
                                           "ckpt.1/rank_1.ckpt@1 ckpt.1/rank_2.ckpt@shared "
                                           "ckpt.1/rank_3.ckpt@3");
    ASSERT_CONTAINS(FROM_SCR("other", "--shared", "*.typo").err, "no file matched --shared");
}

Test(from_scr, append_adds_only_what_is_new_even_if_old_files_are_gone) {
    unpack_prefix("v3-bypass");
    ASSERT_RAN(FROM_SCR("out", "--append", "--datasets", "1,2"));
    remove_tree(scratch("run42/ckpt.1"));
    run_result again = RUN_MPI(2, "ckpt-convert", "from-scr", "run42", "out", "--append");
    ASSERT_RAN(again);
    ASSERT_CONTAINS(again.out, "1 dataset converted, 2 already there");
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1 2:ckpt.2 3:ckpt.3*");
    ASSERT_CONTAINS(FROM_SCR("out", "--append").out, "0 datasets converted, 3 already there");
}

Test(from_scr, append_replaces_another_step_of_the_same_number_only_with_force) {
    unpack_prefix("v3-id-reuse");
    add_step("out", 2, "plot.1", CKPT_OUTPUT, LIST("plot"));
    run_result careful = FROM_SCR("out", "--append");
    ASSERT_EXIT(careful, 1);
    ASSERT_CONTAINS(careful.err, "--force replaces it");
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1* 2:plot.1 3:ckpt.2 4:ckpt.3");
    ASSERT_RAN(FROM_SCR("out", "--append", "--force"));
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1 2:ckpt.1b* 3:ckpt.2 4:ckpt.3");
}

Test(from_scr, append_does_not_take_a_restart_back_to_before_the_containers_own_work) {
    unpack_prefix("v2-scavenged");
    edit_tree(INDEX, LIST("DSET", "1", "NAME", "ckpt.1", "DSET", "CREATED"), "1000");
    add_step("out", 50, "own", CKPT_CHECKPOINT, LIST("state"));
    ASSERT_RAN(FROM_SCR("out", "--append"));
    cr_assert_str_eq(steps_text("out"), "1:ckpt.1 50:own*");
}

Test(from_scr, out_is_replaced_only_with_force_and_never_inside_the_prefix) {
    unpack_prefix("v3-bypass");
    write_text(scratch("out"), "precious");
    ASSERT_EXIT(FROM_SCR("out"), 3);
    ASSERT_EXIT(FROM_SCR("out", "--append"), 1);
    cr_assert_str_eq(read_file(scratch("out"), NULL), "precious");
    ASSERT_EXIT(FROM_SCR("run42/ckpt.1/rank_0.ckpt", "--force"), 3);
    ASSERT_RAN(FROM_SCR("out", "--force"));
    ASSERT_RAN(FROM_SCR("run42/scr.ckpt"));
}

Test(from_scr, a_failed_write_leaves_nothing_behind) {
    unpack_prefix("v3-bypass");
    ASSERT_EXIT(FROM_SCR("out", "--options", "codec=nonsense"), 2);
    ASSERT_EXIT(FROM_SCR("absent/out"), 3);
    cr_assert_str_eq(list_dir(scratch_dir()), "run42");
}

Test(from_scr, a_dry_run_gives_the_same_verdicts_and_writes_nothing) {
    unpack_prefix("v2-flushed");
    run_result dry = FROM_SCR("out", "--dry-run");
    ASSERT_EXIT(dry, 1);
    cr_assert_str_eq(list_dir(scratch_dir()), "run42");
    ASSERT_CONTAINS(dry.err, "its CRC is");
    ASSERT_CONTAINS(dry.out, "3 datasets would be converted, 3 skipped");
}

Test(from_scr, a_series_gets_a_file_for_each_dataset) {
    unpack_prefix("v3-moved-current-older");
    run_result result = FROM_SCR("s%T");
    ASSERT_RAN(result);
    ASSERT_CONTAINS(result.out, "a restart reads step 2");
    cr_assert_str_eq(list_dir(scratch_dir()), "run42 s1 s2 s3 s4");
}

Test(from_scr, many_unlisted_files_are_counted_or_named_on_request) {
    unpack_prefix("v3-bypass");
    for (int i = 0; i < 25; i++)
        write_text(scratch("run42/ckpt.3/lost.%d", i), "");
    ASSERT_CONTAINS(FROM_SCR("out").err, "15 more, which --all-unlisted names");
    run_result all = FROM_SCR("out", "--dry-run", "--all-unlisted");
    for (int i = 0; i < 25; i++)
        ASSERT_CONTAINS(all.err, text("ckpt.3/lost.%d\n", i));
}

Test(from_scr, names_cannot_drive_the_terminal) {
    unpack_prefix("v3-bypass");
    edit_tree(INDEX, LIST("DSET", "1", "DSET", "NAME"), "a\033[2Jb");
    write_text(scratch("run42/c\033[2Jd"), "");
    run_result result = FROM_SCR("out");
    ASSERT_CONTAINS(result.out, "a\\x1b[2Jb");
    ASSERT_CONTAINS(result.err, "c\\x1b[2Jd");
}

Test(from_scr, a_dataset_whose_list_scr_cut_short_is_not_intact) {
    make_short_listed_prefix(256);
    ASSERT_RAN(CONVERT("from-scr", "run42", "up-to-1024"));
    make_short_listed_prefix(300);
    run_result run = CONVERT("from-scr", "run42", "out");
    ASSERT_EXIT(run, 1);
    ASSERT_CONTAINS(run.err, "is skipped: SCR's list leaves out 1104 files");
}

static char *mode_text(const char *path) {
    return RUN("stat", "-c", "%a", path).out;
}

Test(privacy, no_result_is_more_open_than_a_file_that_went_into_it) {
    (void)umask(022);
    const char *rows[][2] = {{"true", "644\n"},
                             {"chmod 640 ckpt.2/rank_3.ckpt", "640\n"},
                             {"chmod 600 ckpt.2/rank_3.ckpt", "600\n"},
                             {"chmod 700 ckpt.2", "600\n"}};
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        unpack_prefix("v3-bypass");
        ASSERT_RAN(RUN_SHELL("rm -rf out* back && cd run42 && chmod -R go=rX . && %s", rows[i][0]));
        ASSERT_RAN(RUN_MPI(2, "ckpt-convert", "from-scr", "run42", "out"));
        ASSERT_RAN(CONVERT("to-scr", "out", "back"));
        ASSERT_RAN(CONVERT("from-dir", "run42/ckpt.1", "out-appended"));
        ASSERT_RAN(CONVERT("from-dir", "run42/ckpt.2", "out-appended", "--append"));
        ASSERT_RAN(CONVERT("from-dir", "run42/ckpt.2", "out-%T", "--append"));
        const char *results[] = {"out", "back/ckpt.2/rank_3.ckpt", "out-appended", "out-0"};
        for (size_t k = 0; k < LENGTH_OF(results); k++)
            cr_assert_str_eq(mode_text(results[k]), rows[i][1], "%s after %s", results[k],
                             rows[i][0]);
    }
}
