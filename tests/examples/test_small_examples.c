/* The examples that take ten more steps at each run. */
#include "tests/support/test.h"

static const char *output_of(run_result job) {
    ASSERT_RAN(job);
    return job.out;
}

Test(minimal, each_run_resumes_on_its_own_rank_count) {
    cr_assert_str_eq(output_of(RUN_MPI(4, "minimal")), "step 10: u[999] = 9990\n");
    cr_assert_str_eq(output_of(RUN_MPI(3, "minimal")), "step 20: u[999] = 19980\n");
    cr_assert_str_eq(output_of(RUN_MPI(7, "minimal")), "step 30: u[999] = 29970\n");
    cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt");
}

Test(minimal, another_programs_checkpoint_is_not_taken_for_a_first_start) {
    ASSERT_RAN(RUN_MPI(1, "rank_files", "run.ckpt"));
    run_result job = RUN_MPI(1, "minimal");
    ASSERT_EXIT(job, 1);
    cr_assert_null(strstr(job.out, "step"));
}

Test(adaptive, the_time_and_the_time_step_carry_over) {
    const char *whole = output_of(RUN_MPI(1, "adaptive", "2"));
    remove_tree(scratch("run.ckpt"));
    cr_assert_str_neq(output_of(RUN_MPI(3, "adaptive", "0.1")), whole);
    cr_assert_str_eq(output_of(RUN_MPI(2, "adaptive", "2")), whole);
}

Test(rank_files, walkers_survive_fewer_and_more_ranks) {
    const int ranks[] = {4, 3, 7, 1};
    for (size_t i = 0; i < LENGTH_OF(ranks); i++) {
        const char *moved = output_of(RUN_MPI(ranks[i], "rank_files", "moved.ckpt"));
        ASSERT_CONTAINS(moved, text("step %zu: ", 10 * (i + 1)));
        cr_assert_str_eq(moved, output_of(RUN_MPI(1, "rank_files", "steady.ckpt")));
    }
}

Test(rank_files, no_routed_copy_is_left_behind) {
    make_dirs(scratch("stage"));
    run_options two_nodes = {
        .ranks = 4, .env = LIST("MPIR_CVAR_NUM_CLIQUES=2", "CKPT_OPTIONS=stage_dir=stage")};
    ASSERT_RAN(run_with(two_nodes, LIST("rank_files")));
    ASSERT_CONTAINS(output_of(run_with(two_nodes, LIST("rank_files"))), "step 20: ");
    cr_assert_str_empty(output_of(RUN("find", "stage", "-type", "f")));
}

Test(upgrade, a_new_version_restarts_from_the_old_ones_checkpoint_and_then_from_its_own) {
    ASSERT_RAN(RUN_MPI(2, "upgrade", "run.ckpt", "1"));
    cr_assert_str_eq(output_of(RUN_MPI(3, "upgrade", "run.ckpt", "2")),
                     "time 8, dt 0.5, pressure 1.5, dry\n");
    cr_assert_str_eq(output_of(RUN_MPI(1, "upgrade", "run.ckpt", "2")),
                     "time 8.5, dt 0.25, pressure 1.5, wet\n");
}
