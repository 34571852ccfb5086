/* Replace, truncate, drop and set_current. */
#include "tests/history/fixture.h"

#include <sys/stat.h>

static content replacement(int64_t number) {
    return (content){.number = number, .version = 1, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
}

Test(replace, a_taken_number_is_refused_without_the_flag) {
    ckpt_container *c = opened(container_of("run.ckpt", 3, NULL), CKPT_APPEND, NULL);
    ASSERT_STATUS(content_write(c, CHECKPOINT(2, .version = 1), 0), CKPT_EEXIST);
    ASSERT_CONTAINS(ckpt_last_error(), "CKPT_REPLACE");
    ASSERT_OK(content_check(c, CHECKPOINT(2)));
    ASSERT_OK(ckpt_close(c));
}

Test(replace, swaps_one_step_at_its_commit) {
    const char *path = container_of("run.ckpt", 3, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    content again = replacement(2);
    ckpt_writer *w = NULL;
    ASSERT_OK(content_put(c, &again, 0, &w));
    ASSERT_OK(ckpt_flush(w));
    ckpt_container *other = opened(path, CKPT_READ, NULL);
    ASSERT_OK(content_check(other, CHECKPOINT(2)));
    ASSERT_OK(ckpt_close(other));

    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(content_check(c, &again));
    ckpt_step second, third;
    ASSERT_OK(ckpt_find_step(c, 2, &second));
    ASSERT_OK(ckpt_find_step(c, 3, &third));
    cr_assert_gt(second.serial, third.serial);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2* 3");
}

Test(replace, a_rejected_one_leaves_the_old_step) {
    ckpt_container *c = opened(container_of("run.ckpt", 3, NULL), CKPT_APPEND, NULL);
    content again = replacement(2);
    ckpt_writer *w = NULL;
    ASSERT_OK(content_put(c, &again, 0, &w));
    ASSERT_OK(ckpt_flush(w));
    ASSERT_STATUS(ckpt_commit(w, false), CKPT_EREJECTED);
    ASSERT_OK(content_check(c, CHECKPOINT(2)));
    cr_assert_str_eq(history(c), "1 2 3*");
    ASSERT_OK(ckpt_close(c));
}

Test(truncate, removes_what_follows_and_shrinks_the_file) {
    uint64_t two_steps = file_size(container_of("short.ckpt", 2, NULL));
    uint64_t one_step = file_size(container_of("shorter.ckpt", 1, NULL));
    const char *path = container_of("run.ckpt", 20, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_truncate(c, 2));
    cr_assert_lt(file_size(path), two_steps + (two_steps - one_step) / 2);
    cr_assert_str_eq(checked_history(path), "1 2*");
    add_checkpoints(c, 3, 4);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2 3 4*");
}

Test(truncate, goes_by_number_not_by_order_of_writing) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, NULL);
    static const int64_t numbers[] = {30, INT64_MAX, -10, 40, 20, INT64_MIN};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        ASSERT_OK(content_write(c, CHECKPOINT(numbers[i]), 0));
    ASSERT_OK(ckpt_truncate(c, INT64_MAX));
    ASSERT_OK(ckpt_drop(c, INT64_MIN));
    ASSERT_OK(ckpt_set_current(c, 40));
    ASSERT_OK(ckpt_truncate(c, 25));
    cr_assert_str_eq(checked_history(path), "-10 20*");
    ASSERT_OK(ckpt_truncate(c, INT64_MIN));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "");
    cr_assert_eq(file_size(path), file_size(container_of("empty.ckpt", 0, NULL)));
}

Test(current, passes_to_the_next_lower_checkpoint) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(content_write(c, &(content){.number = 3, .flags = CKPT_OUTPUT}, 0));
    add_checkpoints(c, 4, 5);
    ASSERT_OK(ckpt_set_current(c, 4));
    cr_assert_str_eq(checked_history(path), "1 2 3 4* 5");
    ASSERT_OK(ckpt_drop(c, 1));
    cr_assert_str_eq(history(c), "2 3 4* 5");
    ASSERT_OK(ckpt_drop(c, 4));
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_restart(c, &r));
    ASSERT_OK(content_finish(r, CHECKPOINT(2)));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "2* 3 5");
}

Test(current, must_be_a_checkpoint) {
    ckpt_container *c = opened(container_of("run.ckpt", 1, NULL), CKPT_APPEND, NULL);
    ASSERT_OK(content_write(c, &(content){.number = 2, .flags = CKPT_OUTPUT}, 0));
    ASSERT_STATUS(ckpt_set_current(c, 2), CKPT_EARG);
    cr_assert_str_eq(history(c), "1* 2");
    ASSERT_OK(ckpt_close(c));
}

Test(edits, an_unknown_step_is_named_and_nothing_is_written) {
    const char *path = container_of("run.ckpt", 3, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    const char *before = snapshot(path);
    ASSERT_STATUS(ckpt_drop(c, 77), CKPT_ENOENT);
    ASSERT_CONTAINS(ckpt_last_error(), "77");
    ASSERT_STATUS(ckpt_set_current(c, 78), CKPT_ENOENT);
    ASSERT_CONTAINS(ckpt_last_error(), "78");
    cr_assert(same_content(path, before));
    ASSERT_OK(ckpt_close(c));
}

static void assert_edits_are_refused(ckpt_container *c) {
    ASSERT_STATUS(ckpt_truncate(c, 1), CKPT_EARG);
    ASSERT_STATUS(ckpt_drop(c, 1), CKPT_EARG);
    ASSERT_STATUS(ckpt_set_current(c, 1), CKPT_EARG);
    ASSERT_STATUS(content_write(c, CHECKPOINT(9), 0), CKPT_EARG);
}

Test(edits, a_handle_for_reading_makes_none) {
    const char *path = container_of("run.ckpt", 3, NULL), *before = snapshot(path);
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    assert_edits_are_refused(c);
    ASSERT_CONTAINS(ckpt_last_error(), "reading");
    ASSERT_OK(ckpt_close(c));
    cr_assert(same_content(path, before));
}

Test(edits, wait_for_an_open_writer) {
    ckpt_container *c = opened(container_of("run.ckpt", 3, NULL), CKPT_APPEND, NULL);
    ckpt_writer *w = NULL;
    ASSERT_OK(content_put(c, CHECKPOINT(4), 0, &w));
    assert_edits_are_refused(c);
    ASSERT_OK(ckpt_commit(w, true));
    cr_assert_str_eq(history(c), "1 2 3 4*");
    ASSERT_OK(ckpt_close(c));
}

Test(keep, a_hundred_steps_fit_in_the_room_of_four) {
    const char *path = scratch("run.ckpt");
    ckpt_step step = {0};
    for (int job = 0; job < 4; job++) {
        ckpt_container *c = opened(path, CKPT_APPEND, "keep=2 sync=off");
        for (int number = 25 * job + 1; number <= 25 * (job + 1); number++) {
            ASSERT_OK(content_write(c, CHECKPOINT(number, .rows = 256), 0));
            ASSERT_OK(ckpt_find_step(c, number, &step));
            cr_assert_lt(file_size(path), 4 * step.stored_bytes, "at step %d", number);
        }
        ASSERT_OK(ckpt_close(c));
    }
    cr_assert_str_eq(checked_history(path), "99 100*");
}

Test(keep, goes_by_order_of_commit_and_spares_output) {
    ckpt_container *c = opened(container_of("run.ckpt", 5, NULL), CKPT_APPEND, "keep=2");
    cr_assert_str_eq(history(c), "1 2 3 4 5*");
    content again = replacement(2);
    ASSERT_OK(content_write(c, &again, 0));
    cr_assert_str_eq(history(c), "2* 5");
    ASSERT_OK(content_write(c, &(content){.number = 3, .flags = CKPT_OUTPUT}, 0));
    add_checkpoints(c, 6, 8);
    cr_assert_str_eq(history(c), "3 7 8*");
    ASSERT_OK(ckpt_close(c));
}

Test(incremental, a_step_outlives_the_one_whose_chunks_it_shares) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, "incremental=on chunk=4096");
    add_checkpoints(c, 1, 4);
    ckpt_step first, last;
    ASSERT_OK(ckpt_find_step(c, 1, &first));
    ASSERT_OK(ckpt_find_step(c, 4, &last));
    cr_assert_lt(last.stored_bytes, first.stored_bytes);
    ASSERT_OK(ckpt_drop(c, 1));
    content again = replacement(2);
    ASSERT_OK(content_write(c, &again, 0));
    ASSERT_OK(ckpt_truncate(c, 3));
    add_checkpoints(c, 4, 6);
    cr_assert_str_eq(checked_history(path), "2 3 4 5 6*");
    ASSERT_OK(ckpt_truncate(c, 0));
    add_checkpoints(c, 1, 2);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2*");
}

static const char *const layouts[] = {"run.ckpt", "run_%T.ckpt"};

/* Rejects checkpoints until this one is offered. */
static void resume_from(ckpt_container *c, int64_t number) {
    for (bool found = false; !found;) {
        ckpt_reader *r = NULL;
        ASSERT_OK(ckpt_restart(c, &r));
        found = ckpt_reader_step(r)->number == number;
        ASSERT_STATUS(ckpt_finish(r, found), found ? CKPT_OK : CKPT_EREJECTED);
    }
}

Test(keep, removes_abandoned_checkpoints_first_however_the_job_went_back) {
    for (int how = 0; how < 3 * 2; how++) {
        const char *path = container_of(text("%d%s", how, layouts[how % 2]), 3, NULL);
        ckpt_container *c = opened(path, CKPT_APPEND, NULL);
        if (how / 2 == 0) ASSERT_OK(ckpt_set_current(c, 2));
        if (how / 2 == 1) resume_from(c, 2);
        if (how / 2 == 2) ASSERT_OK(content_check(c, CHECKPOINT(2)));
        add_checkpoints(c, 4, 4);
        ASSERT_OK(ckpt_close(c));
        /* A later job still knows. */
        c = opened(path, CKPT_APPEND, "keep=4");
        add_checkpoints(c, 5, 5);
        cr_assert_str_eq(history(c), "1 2 4 5*");
        ASSERT_OK(ckpt_close(c));
    }
}

Test(keep, knows_what_a_checkpoint_that_was_written_as_failed_descends_from) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        ckpt_container *c = opened(container_of(layouts[i], 3, NULL), CKPT_APPEND, "keep=3");
        ASSERT_OK(ckpt_set_current(c, 1));
        content failed = {.number = 4, .flags = CKPT_CHECKPOINT | CKPT_FAILED};
        ASSERT_OK(content_write(c, &failed, 0));
        ASSERT_OK(ckpt_set_current(c, 4));
        add_checkpoints(c, 5, 5);
        cr_assert_str_eq(history(c), "1 4 5*");
        ASSERT_OK(ckpt_close(c));
    }
}

Test(keep, neither_counts_nor_removes_a_pinned_step) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = container_of(layouts[i], 2, NULL);
        ASSERT_RAN(RUN("ckpt-edit", "pin", path, "1"));
        ckpt_container *c = opened(path, CKPT_APPEND, "keep=2");
        add_checkpoints(c, 3, 6);
        cr_assert_str_eq(history(c), "1 5 6*");
        ASSERT_OK(ckpt_close(c));
        ASSERT_RAN(RUN("ckpt-edit", "unpin", path, "1"));
        c = opened(path, CKPT_APPEND, "keep=2");
        add_checkpoints(c, 7, 7);
        ASSERT_OK(ckpt_close(c));
        cr_assert_str_eq(checked_history(path), "6 7*");
    }
}

Test(replace, takes_no_role_from_a_step_unless_that_is_abandoned) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        ckpt_container *c = opened(container_of(layouts[i], 2, NULL), CKPT_APPEND, NULL);
        content output = {.number = 2, .flags = CKPT_OUTPUT | CKPT_REPLACE}, again = replacement(2);
        ASSERT_STATUS(content_write(c, &output, 0), CKPT_EEXIST);
        ASSERT_CONTAINS(ckpt_last_error(), "CKPT_CHECKPOINT | CKPT_OUTPUT");
        resume_from(c, 1);
        ASSERT_OK(content_write(c, &output, 0));
        ASSERT_STATUS(content_write(c, &again, 0), CKPT_EEXIST);
        again.flags |= CKPT_OUTPUT;
        ASSERT_OK(content_write(c, &again, 0));
        ASSERT_OK(ckpt_close(c));
    }
}

static uint64_t disk_used(const char *path) {
    struct stat info;
    cr_assert_eq(stat(path, &info), 0);
    return (uint64_t)info.st_blocks * 512;
}

Test(drop, gives_disk_space_back_from_the_middle_of_the_file) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, NULL);
    for (int number = 1; number <= 2; number++)
        ASSERT_OK(content_write(c, CHECKPOINT(number, .rows = 2048), 0));
    uint64_t before = disk_used(path);
    ASSERT_OK(ckpt_drop(c, 1));
    cr_assert_lt(disk_used(path), before * 6 / 10);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "2*");
}

/* Ends as "1 2 3 5*", where 2 and 3 are abandoned. */
static const char *branched(const char *name) {
    const char *path = container_of(name, 3, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    resume_from(c, 1);
    add_checkpoints(c, 5, 5);
    content again = replacement(5);
    ASSERT_OK(content_write(c, &again, 0));
    ASSERT_OK(ckpt_close(c));
    return path;
}

static const char *offers(const char *path) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    const char *numbers = "";
    for (ckpt_reader *r = NULL; ckpt_restart(c, &r) == CKPT_OK; (void)ckpt_finish(r, false))
        numbers = text("%s %d", numbers, (int)ckpt_reader_step(r)->number);
    ASSERT_OK(ckpt_close(c));
    return numbers;
}

Test(restart, passes_over_abandoned_checkpoints_also_in_a_copy) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = branched(layouts[i]), *copy = scratch("copy_%s", layouts[1 - i]);
        cr_assert_str_eq(offers(path), " 5 1");
        ASSERT_RAN(RUN("ckpt-edit", "copy", path, copy));
        cr_assert_str_eq(offers(copy), " 5 1");
        ASSERT_RAN(RUN("ckpt-edit", "current", path, "3"));
        cr_assert_str_eq(offers(path), " 3 2 1");
    }
}

Test(replace, takes_over_a_pin) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        ckpt_container *c = opened(container_of(layouts[i], 1, NULL), CKPT_APPEND, "keep=1");
        content again = replacement(1);
        ASSERT_OK(ckpt_pin(c, 1, true));
        ASSERT_OK(content_write(c, &again, 0));
        add_checkpoints(c, 2, 3);
        cr_assert_str_eq(history(c), "1 3*");
        ASSERT_OK(ckpt_close(c));
    }
}
