/* Seeded random histories against a model; history_worker.c tells how. */
#include "tests/support/test.h"

static void run_histories(const char *name, int seeds) {
    for (int seed = 1; seed <= (soaking() ? 20 * seeds : seeds); seed++) {
        const char *directory = scratch("%d", seed);
        make_dirs(directory);
        ASSERT_RAN(RUN_MPI(4, "history_worker", text("%s/%s", directory, name), text("%d", seed),
                           in_brief() ? "2" : "15"));
        remove_tree(directory);
    }
}

Test(random_history, of_a_container_matches_the_model) {
    run_histories("run.ckpt", 2);
}

Test(random_history, of_a_series_matches_the_model) {
    run_histories("run_%03T.ckpt", 1);
}
