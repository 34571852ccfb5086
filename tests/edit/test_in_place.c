/* ckpt-edit truncate, drop and current. */
#include "ckpt_tools.h"
#include "tests/history/fixture.h"

Test(in_place, truncate_does_what_its_dry_run_says) {
    const char *path = container_of("run.ckpt", 4, NULL), *before = snapshot(path);
    run_result dry = RUN("ckpt-edit", "truncate", path, "--after", "2", "--dry-run");
    ASSERT_RAN(dry);
    ASSERT_CONTAINS(dry.out, "would remove step 3 (s3v0)\nwould remove step 4 (s4v0)\nwould free ");
    ASSERT_CONTAINS(dry.out, "the current checkpoint would be step 2\n");
    cr_assert(same_content(path, before));

    run_result real = RUN_MPI(3, "ckpt-edit", "truncate", path, "--after", "s2v0");
    ASSERT_RAN(real);
    cr_assert_eq(strstr(real.out, "removed step 3 (s3v0)\nremoved step 4 (s4v0)\nfreed "),
                 real.out);
    cr_assert_str_eq(checked_history(path), "1 2*");
    cr_assert_lt(file_size(path), file_size(before));
    cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt snapshots");
}

Test(in_place, the_forecast_of_a_removal_comes_true) {
    static const char *const options[] = {"align=4096", "align=4096 chunk=4096 incremental=on",
                                          NULL};
    for (size_t i = 0; i < LENGTH_OF(options); i++) {
        const char *path = container_of(text("%zu.ckpt", i), 6, options[i]);
        ckpt_container *c = opened(path, CKPT_APPEND, NULL);
        static const int64_t going[] = {6, 1, 3};
        ckpt_dry_run_result before, forecast;
        ASSERT_OK(ckpt_dry_run(c, NULL, 0, &before));
        ASSERT_OK(ckpt_dry_run(c, going, LENGTH_OF(going), &forecast));
        cr_assert_eq(forecast.length, file_size(path));
        cr_assert_eq(forecast.current, 5);
        cr_assert_eq(forecast.freed, before.compacted - forecast.compacted);
        ASSERT_OK(ckpt_drop_steps(c, going, LENGTH_OF(going)));
        ASSERT_OK(ckpt_close(c));
        cr_assert_eq(file_size(path), forecast.length_after);
        ASSERT_RAN(RUN("ckpt-edit", "compact", path));
        cr_assert_eq(file_size(path), forecast.compacted);
    }
}

Test(in_place, truncate_takes_a_number_that_is_no_step_only_by_force) {
    const char *path = container_of("run.ckpt", 2, NULL);
    run_result refused = RUN("ckpt-edit", "truncate", path, "--after", "-1");
    ASSERT_EXIT(refused, 3);
    ASSERT_CONTAINS(refused.err, "--force");
    ASSERT_RAN(RUN("ckpt-edit", "truncate", path, "--after", "-1", "--force"));
    cr_assert_str_eq(checked_history(path), "");
}

Test(in_place, drop_takes_numbers_labels_and_ranges_in_a_file_or_a_series) {
    static const char *const names[] = {"run.ckpt", "run_%T.ckpt"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const char *path = container_of(names[i], 7, "sync=off");
        ASSERT_RAN(RUN("ckpt-edit", "drop", path, "7", "s1v0", "3..5", "4"));
        cr_assert_str_eq(checked_history(path), "2 6*");
    }
}

Test(in_place, a_step_whose_record_is_damaged_can_be_dropped) {
    const char *path = container_of("run.ckpt", 3, NULL);
    flip_byte(path, record_of(path, 2).at);
    const char *before = snapshot(path);
    run_result refused = RUN("ckpt-edit", "compact", path);
    ASSERT_EXIT(refused, 1);
    ASSERT_CONTAINS(refused.err, "step 2");
    cr_assert(same_content(path, before));
    cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt snapshots");
    ASSERT_RAN(RUN("ckpt-edit", "drop", path, "2"));
    ASSERT_RAN(RUN("ckpt-edit", "compact", path));
    cr_assert_str_eq(checked_history(path), "1 3*");
}

Test(in_place, current_keeps_later_steps_and_clears_the_failed_mark) {
    const char *path = container_of("run.ckpt", 3, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_mark_failed(c, 2));
    ASSERT_OK(ckpt_close(c));
    ASSERT_RAN(RUN("ckpt-edit", "current", path, "2", "--dry-run"));
    cr_assert_str_eq(checked_history(path), "1 2! 3*");
    run_result real = RUN("ckpt-edit", "current", path, "2");
    cr_assert_str_eq(real.out, "cleared the failed mark on step 2 (s2v0)\n"
                               "the current checkpoint is step 2\n");
    cr_assert_str_eq(checked_history(path), "1 2* 3");
}

static void assert_refused(const char *path, int status, const char *cause,
                           const char *const *argv) {
    const char *before = snapshot(path), *files = list_dir(scratch_dir());
    run_result result = run_with((run_options){0}, argv);
    ASSERT_EXIT(result, status);
    ASSERT_CONTAINS(result.err, cause);
    cr_assert_str_eq(result.out, "");
    cr_assert(same_content(path, before), "%s", result.report);
    cr_assert_str_eq(list_dir(scratch_dir()), files);
}

#define ASSERT_REFUSED(status, cause, command, ...)                                                \
    assert_refused(path, status, cause, LIST("ckpt-edit", command, __VA_ARGS__))

Test(in_place, a_refused_edit_does_not_even_repair_a_header) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(content_write(c, &(content){.number = 3, .flags = CKPT_OUTPUT}, 0));
    ASSERT_OK(ckpt_close(c));
    flip_byte(path, 100);
    ASSERT_REFUSED(3, "'9'", "drop", path, "1", "9");
    ASSERT_REFUSED(3, "'9'", "current", path, "9");
    ASSERT_REFUSED(3, "'nine'", "truncate", path, "--after", "nine", "--force");
    ASSERT_REFUSED(2, "not a checkpoint", "current", path, "3");
    ASSERT_REFUSED(2, "--after", "truncate", path);
    ASSERT_REFUSED(3, "absent.ckpt", "compact", "absent.ckpt");
}

Test(in_place, a_container_that_is_being_written_is_refused) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_REFUSED(3, "being written by process", "drop", path, "1");
    ASSERT_REFUSED(3, "being written by process", "compact", path);
    ASSERT_OK(ckpt_close(c));
}

Test(in_place, some_other_file_is_refused_by_every_command) {
    const char *path = scratch("notes.txt");
    write_file(path, random_bytes(1, 20000), 20000);
    ASSERT_REFUSED(1, "not a ckpt container", "truncate", path, "--after", "1");
    ASSERT_REFUSED(1, "not a ckpt container", "drop", path, "1");
    ASSERT_REFUSED(1, "not a ckpt container", "current", path, "1");
    ASSERT_REFUSED(1, "not a ckpt container", "compact", path);
    ASSERT_REFUSED(1, "not a ckpt container", "copy", path, "out.ckpt");
    ASSERT_REFUSED(1, "not a ckpt container", "salvage", path, "out.ckpt");
}

Test(in_place, a_label_cannot_drive_the_terminal) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, NULL);
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, -5, "\033[2J\n", CKPT_OUTPUT, &w));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    ASSERT_CONTAINS(RUN("ckpt-edit", "drop", path, "-5").out, "removed step -5 (\\x1b[2J\\x0a)\n");
}
