/* Every other test trusts the harness to notice a failure. */
#include "tests/support/test.h"

Test(harness, ranks_share_one_world) {
    run_result job = RUN_MPI(7, "harness_worker");
    ASSERT_RAN(job);
    cr_assert_str_eq(job.out, "21\n");
}

Test(harness, a_failed_check_on_one_rank_fails_the_job) {
    run_result job =
        run_with((run_options){.ranks = 3, .env = LIST("FAIL=1")}, LIST("harness_worker"));
    cr_assert_gt(job.status, 0, "%s", job.report);
    ASSERT_CONTAINS(job.err, "rank 2: me.rank < me.size - 1 is false");
}

Test(harness, a_world_of_the_wrong_size_fails) {
    run_result job =
        run_with((run_options){.env = LIST("CKPT_TEST_RANKS=2")}, LIST("harness_worker"));
    ASSERT_EXIT(job, 1);
    ASSERT_CONTAINS(job.err, "the world has 1");
}

Test(harness, a_hang_times_out) {
    ASSERT_EXIT(run_with((run_options){.timeout_s = 1}, LIST("sleep", "100")), RUN_TIMED_OUT);
}

Test(harness, streams_and_signals_are_told_apart) {
    run_result shell =
        run_with((run_options){.input = "in"}, LIST("sh", "-c", "cat; printf e >&2; kill -9 $$"));
    ASSERT_EXIT(shell, 128 + 9);
    cr_assert_str_eq(shell.out, "in");
    cr_assert_str_eq(shell.err, "e");
}

Test(harness, a_run_of_no_tests_fails) {
    /* BXFI_MAP would tell the new program that it is one of Criterion's own children. */
    run_result none = RUN("env", "-u", "BXFI_MAP", "test_harness", "--filter", "no/such");
    ASSERT_EXIT(none, 1);
    ASSERT_CONTAINS(none.err, "no test ran");
}
