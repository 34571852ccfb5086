/* Launches the groups of cases in cases_*.c. */
#include "tests/api/launch.h"

static void run_group(int ranks, const char *group) {
    run_cases((run_options){.ranks = ranks}, LIST("mesh_worker", group));
}

Test(mesh, random_rows_match_their_model_between_1_to_5_ranks) {
    run_cases((run_options){.ranks = 5, .env = LIST("MPIR_CVAR_NUM_CLIQUES=2")},
              LIST("mesh_worker", "model"));
}

Test(mesh, rows_name_their_mistakes_and_work_with_the_other_features) {
    run_group(3, "rows");
}

Test(mesh, patches_are_found_by_place_in_levels_of_any_size) {
    run_group(3, "levels");
}

Test(mesh, movers_get_and_give_the_right_bytes) {
    run_group(3, "movers");
}

Test(mesh, memory_stays_within_64_mib_and_32_bytes_an_id) {
    run_group(2, "memory");
}

Test(mesh, plans_reads_and_messages_are_not_repeated) {
    run_group(3, "traffic");
}
