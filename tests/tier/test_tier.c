/* Launches the groups of cases in cases_*.c, on pretended nodes. */
#include "tests/api/launch.h"

static void run_group(int ranks, const char *group) {
    run_cases((run_options){.ranks = ranks, .timeout_s = soaking() ? 0 : 600},
              LIST("tier_worker", group));
}

Test(tier, a_restart_survives_exactly_the_losses_that_its_redundancy_covers) {
    run_group(6, "losses");
}

Test(tier, parity_is_summed_where_there_is_room_and_reaches_a_new_node_once) {
    run_group(5, "sums");
}

Test(tier, a_drain_keeps_out_of_the_way_of_commits) {
    run_group(4, "pace");
}

Test(tier, steps_are_drained_and_both_tiers_stay_bounded) {
    run_group(6, "drains");
}

Test(tier, a_crash_at_any_storage_call_loses_no_acknowledged_step) {
    run_group(4, "crashes");
}

Test(tier, local_steps_do_no_harm_to_the_rest_of_a_history) {
    run_group(4, "histories");
}

Test(tier, every_way_of_reading_finds_a_local_step) {
    run_group(4, "readers");
}

Test(tier, any_mixture_of_options_gives_the_bytes_back) {
    run_group(4, "mixtures");
}

Test(tier, so_it_does_on_shared_storage) {
    run_cases((run_options){.ranks = 4,
                            .timeout_s = soaking() ? 0 : 600,
                            .env = LIST("LD_PRELOAD=" PRETEND_NODES, "PRETEND_SYSTEM=nfs",
                                        text("PRETEND_SHARED=%s", scratch_dir()))},
              LIST("tier_worker", "mixtures"));
}
