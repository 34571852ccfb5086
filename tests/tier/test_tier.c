/* Launches the groups of cases in cases_*.c, on pretended nodes. */
#include "tests/api/launch.h"

static void run_group(const char *group) {
    run_cases((run_options){.ranks = 6, .timeout_s = 600}, LIST("tier_worker", group));
}

Test(tier, a_restart_survives_exactly_the_losses_that_its_redundancy_covers) {
    run_group("losses");
}

Test(tier, steps_are_drained_and_both_tiers_stay_bounded) {
    run_group("drains");
}
