#include "tests/api/launch.h"

Test(parity, every_kind_of_step_is_protected) {
    run_cases((run_options){.ranks = 3}, LIST("parity_worker", "writing"));
}

Test(parity, so_is_one_that_nodes_write_to_shared_storage) {
    run_cases((run_options){.ranks = 3,
                            .env = LIST("LD_PRELOAD=" PRETEND_NODES, "PRETEND_NODES=0,0,1",
                                        text("PRETEND_SHARED=%s", scratch_dir()))},
              LIST("parity_worker", "writing"));
}

Test(parity, damage_within_the_promise_is_healed_and_beyond_it_reported) {
    run_cases((run_options){.ranks = 2}, LIST("parity_worker", "damage"));
}

Test(parity, lost_subfiles_come_back) {
    run_cases((run_options){.ranks = 4}, LIST("parity_worker", "subfiles"));
}
