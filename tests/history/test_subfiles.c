/* When subfiles go, and when they must not. */
#include "ckpt_tools.h"
#include "tests/history/fixture.h"

#include <stdio.h>
#include <unistd.h>

#define SUBFILES "subfiles=1 sync=off "

static void reopen(const char *path) {
    ASSERT_OK(ckpt_close(opened(path, CKPT_APPEND, NULL)));
}

static void move(const char *from, const char *to) {
    cr_assert_eq(rename(scratch("%s", from), scratch("%s", to)), 0);
}

Test(subfiles, go_with_their_step_and_the_root_with_the_last) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, SUBFILES "keep=3");
    add_checkpoints(c, 1, 5);
    cr_assert_str_eq(subfile_serials(path), "3 4 5");
    content again = {4, .version = 1, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
    ASSERT_OK(content_write(c, &again, 0));
    cr_assert_str_eq(subfile_serials(path), "3 5 6");
    ASSERT_OK(ckpt_drop(c, 3));
    cr_assert_str_eq(subfile_serials(path), "5 6");
    ASSERT_OK(ckpt_compact(c, (ckpt_meter){0}));
    cr_assert_str_eq(subfile_serials(path), "5 6");
    cr_assert_str_eq(checked_history(path), "4* 5");
    ASSERT_OK(ckpt_truncate(c, 0));
    cr_assert_str_eq(subfile_serials(path), "none");
    add_checkpoints(c, 1, 1);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1*");
}

static const char *const layouts[] = {"run.ckpt", "run_%T.ckpt"};

Test(subfiles, of_a_failed_commit_go_at_once) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        make_dirs(scratch("%zu", i));
        ckpt_container *c = opened(scratch("%zu/%s", i, layouts[i]), CKPT_CREATE, SUBFILES);
        const char *before = list_dir(scratch("%zu", i));
        ckpt_writer *w = NULL;
        ASSERT_OK(content_put(c, CHECKPOINT(1), 0, &w));
        ASSERT_OK(ckpt_flush(w));
        ASSERT_CONTAINS(list_dir(scratch("%zu", i)), ".ckpt.d");
        ASSERT_STATUS(ckpt_commit(w, false), CKPT_EREJECTED);
        cr_assert_str_eq(list_dir(scratch("%zu", i)), before);
        ASSERT_OK(ckpt_close(c));
    }
}

Test(subfiles, stay_while_an_incremental_step_lists_them) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, SUBFILES "incremental=on chunk=4k keep=1");
    for (int64_t number = 1; number <= 3; number++) {
        ckpt_writer *w = NULL;
        ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
        /* Each flush outgrows the lane's window, so the first step's subfile has two extents. */
        ckpt_put_file(w, "early", random_bytes(100 + number, 4096), 4096, 0);
        ASSERT_OK(ckpt_flush(w));
        ckpt_put_file(w, "late", random_bytes(99, 1 << 20), 1 << 20, 0);
        ASSERT_OK(ckpt_commit(w, true));
    }
    cr_assert_str_eq(subfile_serials(path), "1 3");
    ASSERT_RAN(RUN("ckpt-inspect", "cat", path, "late"));
    add_checkpoints(c, 4, 4);
    cr_assert_str_eq(subfile_serials(path), "4");
    ASSERT_OK(ckpt_close(c));
}

Test(subfiles, stay_while_an_unreadable_record_may_list_them) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, SUBFILES);
    add_checkpoints(c, 1, 3);
    ASSERT_OK(ckpt_close(c));
    uint64_t record = record_of(path, 2).at + 60;
    flip_byte(path, record);
    reopen(path);
    cr_assert_str_eq(subfile_serials(path), "1 2 3");
    c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_drop(c, 3));
    cr_assert_str_eq(subfile_serials(path), "1 2");
    ASSERT_OK(ckpt_drop(c, 2));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(subfile_serials(path), "1");
    cr_assert_str_eq(checked_history(path), "1*");
}

Test(subfiles, wait_for_a_backup) {
    const char *path = scratch("run.ckpt");
    ckpt_container *job = opened(path, CKPT_CREATE, SUBFILES "keep=1");
    add_checkpoints(job, 1, 2);
    ckpt_container *backup = opened(path, CKPT_READ, NULL);
    ASSERT_OK(ckpt_hold_steps(backup));
    add_checkpoints(job, 3, 6);
    cr_assert_str_eq(subfile_serials(path), "2 6");
    ASSERT_OK(content_check(backup, CHECKPOINT(2)));
    ASSERT_OK(ckpt_close(backup));
    add_checkpoints(job, 7, 7);
    cr_assert_str_eq(subfile_serials(path), "7");
    ASSERT_OK(ckpt_close(job));
}

Test(subfiles, of_a_dropped_member_wait_for_a_backup) {
    const char *path = scratch("run_%%T.ckpt");
    ckpt_container *job = opened(path, CKPT_CREATE, SUBFILES);
    add_checkpoints(job, 1, 2);
    ckpt_container *backup = opened(path, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_hold_steps(backup));
    ASSERT_OK(ckpt_select(backup, 1, &r));
    ASSERT_OK(ckpt_drop(job, 1));
    ASSERT_OK(content_finish(r, CHECKPOINT(1)));
    ASSERT_OK(ckpt_close(backup));
    ASSERT_OK(ckpt_close(job));
    cr_assert_str_eq(list_dir(scratch_dir()), "run_2.ckpt run_2.ckpt.d");
}

Test(subfiles, that_keep_has_taken_make_a_reader_stale) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = scratch("%s", layouts[i]);
        ckpt_container *job = opened(path, CKPT_CREATE, SUBFILES "keep=1");
        add_checkpoints(job, 1, 1);
        ckpt_container *viewer = opened(path, CKPT_READ, NULL);
        ckpt_reader *r = NULL;
        ASSERT_OK(ckpt_select(viewer, 1, &r));
        add_checkpoints(job, 2, 2);
        ASSERT_STATUS(content_finish(r, CHECKPOINT(1)), CKPT_ESTALE);
        ASSERT_OK(ckpt_close(viewer));
        ASSERT_OK(ckpt_close(job));
    }
}

Test(subfiles, of_a_dead_job_are_swept) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        make_dirs(scratch("%zu", i));
        const char *path = container_of(text("%zu/%s", i, layouts[i]), 1, NULL);
        const char *before = list_dir(scratch("%zu", i));
        crash_with_options(path, CKPT_APPEND, SUBFILES, CHECKPOINT(2), false);
        ASSERT_CONTAINS(list_dir(scratch("%zu", i)), ".ckpt.d");
        reopen(path);
        cr_assert_str_eq(list_dir(scratch("%zu", i)), before);
    }
}

Test(subfiles, decide_whether_a_pending_step_is_whole) {
    for (int i = 0; i < 4; i++) {
        bool is_series = i % 2, is_short = i / 2;
        make_dirs(scratch("%d", i));
        const char *path = container_of(text("%d/%s", i, layouts[is_series]), 1, NULL);
        const char *own = is_series ? scratch("%d/run_2.ckpt", i) : path;
        crash_with_options(path, CKPT_APPEND, SUBFILES, CHECKPOINT(2), true);
        const char *subfile = subfile_of(own, 2, 0);
        cr_assert_eq(truncate(subfile, (off_t)file_size(subfile) - is_short), 0);
        reopen(path);
        cr_assert_str_eq(checked_history(path), is_short ? "1*" : "1 2*");
        cr_assert_str_eq(subfile_serials(own), is_short ? "none" : "2");
    }
}

Test(subfiles, of_a_container_that_was_moved_away_outlive_the_next_one) {
    const char *path = container_of("run.ckpt", 2, SUBFILES);
    move("run.ckpt", "old.ckpt");
    container_of("run.ckpt", 3, SUBFILES "keep=1");
    reopen(path);
    ckpt_container *c = opened(path, CKPT_OVERWRITE, NULL);
    add_checkpoints(c, 1, 1);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(subfile_serials(path), "1 2");
    move("run.ckpt.d", "old.ckpt.d");
    cr_assert_str_eq(checked_history(scratch("old.ckpt")), "1 2*");
}

Test(subfiles, of_an_overwritten_container_stay_until_the_first_commit) {
    const char *path = container_of("run.ckpt", 2, SUBFILES);
    for (int crashes = 0; crashes < 3; crashes++)
        crash_with_options(path, CKPT_OVERWRITE, SUBFILES, CHECKPOINT(7), false);
    cr_assert_str_eq(subfile_serials(path), "1 1 2");
    cr_assert_str_eq(checked_history(path), "1 2*");
    ckpt_container *c = opened(path, CKPT_OVERWRITE, SUBFILES);
    add_checkpoints(c, 8, 8);
    cr_assert_str_eq(subfile_serials(path), "1");
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "8*");
}

Test(subfiles, leave_a_root_that_is_a_link_and_what_users_put_there) {
    make_dirs(scratch("fast"));
    cr_assert_eq(symlink("fast", scratch("run.ckpt.d")), 0);
    const char *path = container_of("run.ckpt", 1, SUBFILES);
    write_text(scratch("fast/1-notes"), "mine");
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_drop(c, 1));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch("run.ckpt.d")), "1-notes");
}

Test(subfiles, of_a_member_go_with_it_unless_it_was_moved_away) {
    const char *path = container_of("run_%T.ckpt", 3, SUBFILES "keep=2");
    cr_assert_str_eq(list_dir(scratch_dir()), "run_2.ckpt run_2.ckpt.d run_3.ckpt run_3.ckpt.d");
    /* The dead draft has the tag of the member that it was to replace. */
    content again = {3, .version = 1, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
    crash_with_options(path, CKPT_APPEND, SUBFILES, &again, false);
    move("run_3.ckpt", "best.ckpt");
    ckpt_container *c = opened(path, CKPT_APPEND, SUBFILES "keep=1");
    cr_assert_str_eq(subfile_serials(scratch("run_3.ckpt")), "3");
    add_checkpoints(c, 3, 4);
    again.number = 4;
    ASSERT_OK(content_write(c, &again, 0));
    cr_assert_str_eq(subfile_serials(scratch("run_4.ckpt")), "5");
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(list_dir(scratch_dir()), "best.ckpt run_3.ckpt.d run_4.ckpt run_4.ckpt.d");
    move("run_3.ckpt.d", "best.ckpt.d");
    cr_assert_str_eq(subfile_serials(scratch("best.ckpt")), "3");
    cr_assert_str_eq(checked_history(scratch("best.ckpt")), "3*");
}

Test(subfiles, of_a_half_removed_member_go_unless_it_has_been_put_back) {
    const char *path = container_of("run_%T.ckpt", 3, SUBFILES);
    move("run_1.ckpt", ".run_1.ckpt.old");
    copy_file(scratch("run_2.ckpt"), scratch(".run_2.ckpt.old"));
    reopen(path);
    cr_assert_str_eq(list_dir(scratch_dir()), "run_2.ckpt run_2.ckpt.d run_3.ckpt run_3.ckpt.d");
    cr_assert_str_eq(checked_history(path), "2 3*");
}
