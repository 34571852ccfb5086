/* A path with %T: one container per step. */
#include "tests/history/fixture.h"

#include <stdio.h>
#include <sys/stat.h>

Test(series, each_step_is_a_container_of_its_own) {
    const char *path = container_of("run_%04T.ckpt", 3, NULL);
    cr_assert_str_eq(list_dir(scratch_dir()), "run_0001.ckpt run_0002.ckpt run_0003.ckpt");
    cr_assert_str_eq(checked_history(path), "1 2 3*");
    cr_assert_str_eq(checked_history(scratch("run_0002.ckpt")), "2*");
}

Test(series, a_pattern_of_the_wrong_width_does_not_start_afresh) {
    container_of("run_%04T.ckpt", 2, NULL);
    ckpt_container *c = NULL;
    ASSERT_STATUS(ckpt_open_serial(scratch("run_%%T.ckpt"), CKPT_APPEND, NULL, &c), CKPT_EARG);
    ASSERT_CONTAINS(ckpt_last_error(), "some would with %04T");
}

Test(series, old_steps_are_read_while_a_new_one_is_written) {
    const char *path = container_of("run_%T.ckpt", 2, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ckpt_writer *w = NULL;
    ASSERT_OK(content_put(c, CHECKPOINT(3), 0, &w));
    ASSERT_OK(ckpt_flush(w));
    ASSERT_OK(content_check(c, CHECKPOINT(1)));
    cr_assert_str_eq(checked_history(path), "1 2*");
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2 3*");
}

Test(series, files_may_be_deleted_and_copied_by_hand) {
    const char *path = container_of("run_%T.ckpt", 4, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    copy_file(scratch("run_2.ckpt"), scratch("elsewhere/run_2.ckpt"));
    cr_assert_str_eq(checked_history(scratch("elsewhere/run_%%T.ckpt")), "2*");
    remove_tree(scratch("run_2.ckpt"));
    remove_tree(scratch("run_4.ckpt"));
    cr_assert_str_eq(checked_history(path), "1 3*");
    add_checkpoints(c, 4, 5);
    copy_file(scratch("elsewhere/run_2.ckpt"), scratch("run_2.ckpt"));
    ASSERT_OK(ckpt_refresh(c, NULL));
    cr_assert_str_eq(history(c), "1 2 3 4 5*");
    ASSERT_OK(ckpt_close(c));
}

Test(series, other_files_in_the_directory_are_left_alone) {
    const char *path = container_of("run_%T.ckpt", 2, NULL);
    static const char *const others[] = {"run_.ckpt", "run_7.ckpt.bak", "run_x.ckpt",
                                         "run_07.ckpt"};
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        write_text(scratch("%s", others[i]), "mine");
    cr_assert_str_eq(checked_history(path), "1 2*");
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_truncate(c, INT64_MIN));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch_dir()), "run_.ckpt run_07.ckpt run_7.ckpt.bak run_x.ckpt");
}

Test(series, a_foreign_file_with_a_steps_name_is_never_removed) {
    const char *path = container_of("run_%T.ckpt", 2, NULL);
    write_text(scratch("run_3.ckpt"), "mine");
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    content again = {.number = 3, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
    ASSERT_STATUS(content_write(c, &again, 0), CKPT_ECORRUPT);
    ASSERT_STATUS(ckpt_drop(c, 3), CKPT_ECORRUPT);
    ASSERT_STATUS(ckpt_truncate(c, 1), CKPT_ECORRUPT);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(read_file(scratch("run_3.ckpt"), NULL), "mine");
}

Test(series, edits_and_keep_remove_files) {
    const char *path = container_of("%T", 5, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, "keep=2");
    ASSERT_OK(ckpt_truncate(c, 4));
    ASSERT_OK(ckpt_drop(c, 2));
    cr_assert_str_eq(checked_history(path), "1 3 4*");
    ASSERT_STATUS(content_write(c, CHECKPOINT(4), 0), CKPT_EEXIST);
    add_checkpoints(c, 5, 5);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch_dir()), "4 5");
}

Test(series, refuses_what_needs_one_file) {
    const char *path = container_of("run_%T.ckpt", 2, NULL);
    ckpt_container *c = NULL;
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_CREATE, NULL, &c), CKPT_EEXIST);
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_OVERWRITE, NULL, &c), CKPT_EARG);
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_APPEND, "incremental=on", &c), CKPT_EARG);
    cr_assert_str_eq(list_dir(scratch_dir()), "run_1.ckpt run_2.ckpt");
}

Test(series, a_container_with_a_steps_name_is_never_removed_or_replaced) {
    const char *own = container_of("t2.ckpt", 3, NULL), *before = snapshot(own);
    ckpt_container *c = opened(scratch("t%%T.ckpt"), CKPT_APPEND, "keep=1");
    content again = {.number = 2, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
    ASSERT_STATUS(content_write(c, &again, 0), CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "t2.ckpt: holds other steps");
    add_checkpoints(c, 5, 7);
    ASSERT_STATUS(ckpt_truncate(c, 1), CKPT_ECORRUPT);
    ASSERT_STATUS(ckpt_drop(c, 2), CKPT_ECORRUPT);
    ASSERT_STATUS(ckpt_set_current(c, 2), CKPT_ECORRUPT);
    cr_assert_str_eq(history(c), "2 7*");
    ASSERT_OK(ckpt_close(c));
    const char *other = container_of("other.ckpt", 7, NULL);
    ASSERT_EXIT(RUN("ckpt-edit", "copy", other, "t%T.ckpt", "--force"), 3);
    cr_assert(same_content(own, before));
}

Test(series, a_copy_does_not_merge_with_the_steps_of_another_run) {
    const char *path = container_of("old_%T.ckpt", 3, NULL);
    const char *other = container_of("new.ckpt", 2, NULL);
    run_result refused = RUN("ckpt-edit", "copy", other, path, "--force");
    ASSERT_EXIT(refused, 3);
    ASSERT_CONTAINS(refused.err, "step 3");
    cr_assert_str_eq(checked_history(path), "1 2 3*");
}

Test(series, is_empty_once_its_files_are_removed_whatever_a_dead_job_left) {
    const char *path = container_of("r_%T.ckpt", 1, NULL);
    crash_while_writing(path, CHECKPOINT(2), true);
    remove_tree(scratch("r_1.ckpt"));
    ckpt_container *c = NULL;
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_READ, NULL, &c), CKPT_ENOENT);
    c = opened(path, CKPT_APPEND, NULL);
    ASSERT_STATUS(ckpt_restart(c, &(ckpt_reader *){0}), CKPT_ENOENT);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch_dir()), "");
}

Test(series, a_dangling_link_is_a_damaged_checkpoint) {
    const char *path = container_of("r_%T.ckpt", 1, NULL);
    ASSERT_RAN(RUN("ln", "-s", "purged", "r_2.ckpt"));
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ckpt_reader *r = NULL;
    const char *why = NULL;
    ASSERT_OK(ckpt_restart(c, &r));
    ASSERT_OK(content_finish(r, CHECKPOINT(1)));
    cr_assert_eq(ckpt_refused(c, &why), 1);
    ASSERT_CONTAINS(why, "symbolic link");
    ASSERT_OK(ckpt_close(c));
    remove_tree(scratch("r_1.ckpt"));
    c = opened(path, CKPT_READ, NULL);
    ASSERT_STATUS(ckpt_restart(c, &r), CKPT_ECORRUPT);
    ASSERT_OK(ckpt_close(c));
}

Test(series, keep_does_not_count_a_file_that_was_deleted_meanwhile) {
    ckpt_container *c = opened(scratch("%%T"), CKPT_CREATE, "keep=2");
    add_checkpoints(c, 1, 3);
    remove_tree(scratch("3"));
    add_checkpoints(c, 4, 4);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch_dir()), "2 4");
}

static void recompress(const char *name) {
    ASSERT_RAN(
        RUN("ckpt-edit", "copy", scratch("%s", name), scratch("new"), "--options=codec=lz4"));
    cr_assert_eq(rename(scratch("new"), scratch("%s", name)), 0);
}

Test(series, the_copy_of_a_file_takes_its_place) {
    const char *path = container_of("r_%T.ckpt", 3, NULL);
    recompress("r_3.ckpt");
    recompress("r_2.ckpt");
    cr_assert_str_eq(checked_history(path), "1 2 3*");
    ASSERT_RAN(RUN("ckpt-edit", "current", path, "2"));
    recompress("r_2.ckpt");
    cr_assert_str_eq(checked_history(path), "1 2* 3");
    ckpt_container *c = opened(path, CKPT_APPEND, "keep=3");
    add_checkpoints(c, 4, 4);
    cr_assert_str_eq(history(c), "1 2 4*");
    ASSERT_OK(ckpt_close(c));
}

/* As `ckpt-edit copy` of version 1.0 leaves it. */
Test(series, a_newest_file_that_starts_its_serials_again_is_current) {
    const char *path = container_of("r_%T.ckpt", 2, NULL);
    ckpt_container *c = opened(scratch("r_3.ckpt"), CKPT_CREATE, NULL);
    add_checkpoints(c, 3, 3);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2 3*");
    c = opened(path, CKPT_APPEND, "keep=2");
    add_checkpoints(c, 4, 4);
    cr_assert_str_eq(history(c), "3 4*");
    ASSERT_OK(ckpt_close(c));
}

Test(series, a_file_can_be_pinned_while_its_job_runs) {
    ckpt_container *c = opened(scratch("r_%%T.ckpt"), CKPT_CREATE, "keep=3");
    add_checkpoints(c, 1, 3);
    ASSERT_RAN(RUN("ckpt-edit", "pin", scratch("r_1.ckpt"), "1"));
    add_checkpoints(c, 4, 6);
    cr_assert_str_eq(history(c), "1 4 5 6*");
    ASSERT_OK(ckpt_close(c));
}

Test(series, a_dead_jobs_step_goes_with_the_one_before_it) {
    const char *path = container_of("r_%T.ckpt", 2, NULL);
    crash_while_writing(path, CHECKPOINT(3), true);
    remove_tree(scratch("r_2.ckpt"));
    ASSERT_OK(ckpt_close(opened(path, CKPT_APPEND, NULL)));
    cr_assert_str_eq(checked_history(path), "1*");
}

Test(series, a_file_keeps_its_mode_when_replaced_and_its_length_when_compacted) {
    const char *path = container_of("r_%T.ckpt", 1, NULL), *file = scratch("r_1.ckpt");
    cr_assert_eq(chmod(file, 0600), 0);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(content_write(c, &(content){1, 1, .flags = CKPT_CHECKPOINT | CKPT_REPLACE}, 0));
    ASSERT_OK(ckpt_close(c));
    struct stat info;
    cr_assert_eq(stat(file, &info), 0);
    cr_assert_eq(info.st_mode & 0777, 0600);
    ASSERT_RAN(RUN("ckpt-edit", "compact", file));
    cr_assert_leq(file_size(file), (uint64_t)info.st_size);
}
