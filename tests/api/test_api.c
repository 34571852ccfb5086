/* Launches the groups of cases in cases_*.c. A case's name is its claim, and a failure shows which
 * case was running. */
#include "tests/api/launch.h"

static void run_group(int ranks, const char *group) {
    run_cases((run_options){.ranks = ranks}, LIST("api_worker", group));
}

Test(api, random_steps_match_their_model_between_1_2_3_4_and_7_ranks) {
    run_group(7, "model");
}

static void run_on_shared_storage(int ranks, const char *nodes, const char *group) {
    run_cases(
        (run_options){.ranks = ranks,
                      .env = LIST("LD_PRELOAD=" PRETEND_NODES, text("PRETEND_NODES=%s", nodes),
                                  text("PRETEND_SHARED=%s", scratch_dir()))},
        LIST("api_worker", group));
}

Test(api, random_steps_match_their_model_when_few_ranks_of_a_node_write_and_read) {
    run_on_shared_storage(7, "0,1,0,0,1,0,0", "model");
}

Test(api, chunks_that_many_ranks_want_are_relayed) {
    run_group(soaking() ? 70 : 19, "crowds");
    run_on_shared_storage(19, "5", "crowds");
}

Test(api, large_steps_go_through_lanes) {
    run_on_shared_storage(3, "0,0,1", "lanes");
}

Test(api, any_subset_of_ranks_may_be_empty) {
    run_group(4, "empty_ranks");
}

Test(api, modes_paths_and_options_work_as_documented) {
    run_group(3, "open");
}

Test(api, a_bad_put_or_read_on_one_rank_is_reported_alike_on_all) {
    run_group(3, "mistakes");
}

Test(api, a_step_holds_the_bytes_as_they_were_at_the_put) {
    run_group(3, "borrowed");
}

Test(api, a_bad_collective_call_on_one_rank_is_reported_alike_on_all) {
    run_group(3, "calls");
}

Test(api, closing_after_mpi_has_ended_is_an_error_and_no_abort) {
    ASSERT_CONTAINS(RUN_MPI(2, "api_worker", "finalized").out, "before MPI_Finalize");
}

Test(api, a_restart_falls_back_on_all_ranks_together) {
    run_group(3, "restart");
}

Test(api, routed_and_broadcast_files_work_across_two_nodes) {
    ASSERT_RAN(run_with((run_options){.ranks = 4, .env = LIST("MPIR_CVAR_NUM_CLIQUES=2")},
                        LIST("api_worker", "routed")));
}

Test(api, huge_files_many_entries_and_the_limits_themselves_work) {
    run_group(3, "sizes");
}

Test(api, an_index_may_pass_through_scratch_files) {
    run_group(4, "spilled");
}

Test(api, codecs_zeros_and_incremental_steps_save_space) {
    run_group(3, "stored");
}

Test(api, a_checkpoint_outlives_a_version_of_the_program) {
    run_group(5, "versions");
}

Test(api, background_commits_complete_in_order) {
    run_group(3, "background");
}

Test(api, a_background_commit_outlives_its_job_only_if_it_is_whole) {
    ASSERT_CONTAINS(RUN_MPI(4, "api_worker", "dying").report, "unpolled\ndying\n");
    run_group(3, "survivor");
}
