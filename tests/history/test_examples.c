/* The examples in docs/history.md: a crash at 1500 with a restart from 1000, and a follower.
 */
#include "tests/history/fixture.h"

#define UP_TO_1200 "100 200 300 400 500 600 700 800 900 1000* 1100 1200"

/* Checks every value, and that the job of 3 ranks wrote the steps after 1000 up to `rewritten`. */
static const char *resumed_history(const char *path, int64_t rewritten) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        int64_t number = steps[i].number, sum = 0;
        ckpt_reader *r = NULL;
        ASSERT_OK(ckpt_select(c, number, &r));
        ASSERT_OK(ckpt_get_file(r, "sum", 0, sizeof sum, &sum));
        ASSERT_OK(ckpt_finish(r, true));
        cr_assert_eq(sum, number * (number + 1) / 2);
        cr_assert_eq(steps[i].writers, number > 1000 && number <= rewritten ? 3 : 2);
    }
    const char *all = history(c);
    ASSERT_OK(ckpt_close(c));
    return all;
}

static const char *crash_and_resume(const char *name, const char *how) {
    const char *path = scratch("%s", name);
    run_result crashed = RUN_MPI(2, "resume", path, how, "2000", "1500");
    cr_assert_gt(crashed.status, 0, "%s", crashed.report);
    cr_assert_str_eq(resumed_history(path, 0), UP_TO_1200 " 1300 1400 1500");
    ASSERT_RAN(RUN_MPI(3, "resume", path, how, "1200"));
    return resumed_history(path, 1200);
}

Test(resume, by_replacing_keeps_later_steps_until_they_are_written_again) {
    cr_assert_str_eq(crash_and_resume("run.ckpt", "replace"), UP_TO_1200 " 1300 1400 1500");
    cr_assert_str_eq(crash_and_resume("run_%T.ckpt", "replace"), UP_TO_1200 " 1300 1400 1500");
}

Test(resume, by_truncating_removes_them_at_once) {
    cr_assert_str_eq(crash_and_resume("run.ckpt", "truncate"), UP_TO_1200);
    cr_assert_str_eq(crash_and_resume("run_%T.ckpt", "truncate"), UP_TO_1200);
}

static void write_sum(ckpt_container *c, int64_t number, int64_t sum) {
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_OUTPUT | CKPT_REPLACE, &w));
    ASSERT_OK(ckpt_put_file(w, "sum", &sum, sizeof sum, 0));
    ASSERT_OK(ckpt_commit(w, true));
}

Test(follow, shows_each_commit_and_ends_with_the_writer) {
    ckpt_container *c = opened(scratch("run.ckpt"), CKPT_CREATE, NULL);
    write_sum(c, 200, 2);
    process follower = run_start((run_options){0}, LIST("follow", "run.ckpt"));
    cr_assert_not_null(run_await_output(&follower, "step 200"));
    write_sum(c, 100, 1);
    write_sum(c, 200, 3);
    ASSERT_OK(ckpt_close(c));
    run_result result = run_wait(&follower);
    ASSERT_RAN(result);
    cr_assert_str_eq(result.out, "step 200: 2\nstep 100: 1\nstep 200: 3\n");
}
