/* The cases of the cache, and what is said about its settings. */
#include "tests/support/test.h"

static run_result on_nodes(const char *name) {
    return run_with((run_options){.ranks = 4, .env = LIST("LD_PRELOAD=" PRETEND_NODES)},
                    LIST("scr_worker", name));
}

#define ON_NODES(name)                                                                             \
    Test(cache, name) {                                                                            \
        ASSERT_RAN(on_nodes(#name));                                                               \
    }

/* clang-format off */
ON_NODES(each_copy_type_survives_what_it_should_and_no_more)
ON_NODES(a_spare_and_shuffled_nodes_get_the_checkpoint_and_its_redundancy)
ON_NODES(another_layout_of_ranks_drains_the_checkpoint_first)
ON_NODES(a_job_on_other_nodes_passes_over_a_checkpoint_that_stays_valid)
ON_NODES(every_checkpoint_is_drained_unless_flush_is_set)
ON_NODES(cache_size_bounds_the_checkpoints_on_the_nodes)
ON_NODES(a_cached_checkpoint_never_pushes_out_a_drained_one)
ON_NODES(descriptors_choose_the_scheme_by_the_count_of_the_checkpoint)
ON_NODES(a_large_file_is_adopted_and_handed_back_in_place)
ON_NODES(another_nodes_file_is_routed_once_it_is_flushed_or_broadcast)
ON_NODES(files_reach_their_real_paths_with_the_flush)
ON_NODES(removing_the_hidden_directory_forgets_the_cache_too)
/* clang-format on */

static void assert_said_once(run_result run, const char *message) {
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, message);
    cr_assert_null(strstr(strstr(run.err, message) + 1, message), "%s", run.err);
}

Test(cache, one_that_fails_is_reported_once) {
    assert_said_once(on_nodes("a_cache_that_fails_sends_checkpoints_to_the_prefix"),
                     "checkpoints go straight to the prefix");
}

Test(cache, a_killed_job_resumes_from_the_newest_that_its_nodes_allow) {
    cr_assert_neq(on_nodes("killed_between_flushes").status, 0);
    assert_said_once(on_nodes("after_the_kill_between_flushes"), "\"3\" is passed over");
}

Test(cache, settings_with_no_effect_are_reported_once) {
    const char *rows[][2] = {
        {"SCR_FLUSH=2;SCR_CRC_ON_FLUSH=0;SCR_RUNS=2;MINE=1",
         "no effect: SCR_CRC_ON_FLUSH, SCR_FLUSH (without SCR_CACHE_BYPASS=0)\n"},
        {"SCR_CACHE_BYPASS=0;SCR_FLUSH=2;CKPT=0 TYPE=SINGLE",
         "no effect: CKPT (without SCR_COPY_TYPE=FILE)\n"},
        {"SCR_CACHE_BYPASS=0;SCR_COPY_TYPE=FILE;CKPT=0 STORE=a GROUP=RACK;CKPT=1 INTERVAL=2 "
         "STORE=b;"
         "STORE=a COUNT=2;STORE=b COUNT=2",
         "no effect: STORE=b COUNT, CKPT=0 GROUP, CKPT=1 STORE\n"}};
    for (size_t i = 0; i < LENGTH_OF(rows); i++)
        assert_said_once(RUN_MPI(2, "scr_worker", "only_begins", rows[i][0]), rows[i][1]);
    run_result quiet =
        RUN("scr_worker", "only_begins", "SCR_CACHE_BYPASS=0;SCR_FLUSH=2;SCR_SET_SIZE=4");
    ASSERT_RAN(quiet);
    cr_assert_str_empty(quiet.err, "%s", quiet.err);
}

Test(cache, a_scheme_that_makes_no_sense_is_refused) {
    const char *rows[][2] = {
        {"SCR_COPY_TYPE=MIRROR", "SCR_COPY_TYPE=MIRROR: give SINGLE"},
        {"SCR_COPY_TYPE=RS\nSCR_SET_FAILURES=0", "SCR_SET_FAILURES must be from 1"},
        {"SCR_COPY_TYPE=FILE\nCKPT=0 TYPE=FILE", "CKPT=0: TYPE=FILE"},
        {"SCR_COPY_TYPE=FILE\nCKPT=0 INTERVAL=2", "must have INTERVAL=1"},
        {"SCR_COPY_TYPE=FILE\nCKPT=0 INTERVAL=often", "INTERVAL=often is not a number"}};
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        write_text(scratch(".scrconf"), text("SCR_CACHE_BYPASS=0\n%s", rows[i][0]));
        assert_said_once(RUN("scr_worker", "fails_to_start"), rows[i][1]);
    }
}
