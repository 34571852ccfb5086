/* One job spans nodes whose clients cache names, attributes and data. Each test runs on clients
 * with their default settings, and on clients with long caches. */
#include "tests/cluster/fixture.h"

TestSuite(default_caches, .init = use_default_clients);
TestSuite(long_caches, .init = use_caching_clients);

#define ALL_NODES across("n0,n1,n2")

#define ON_BOTH_CLIENTS(claim)                                                                     \
    static void claim(void);                                                                       \
    Test(default_caches, claim) {                                                                  \
        claim();                                                                                   \
    }                                                                                              \
    Test(long_caches, claim) {                                                                     \
        claim();                                                                                   \
    }                                                                                              \
    static void claim(void)

ON_BOTH_CLIENTS(a_series_is_written_and_read) {
    ASSERT_RAN(run_with(ALL_NODES, JOB("run_%T.ckpt", "options=keep=2", "append", "commit=1",
                                       "commit=2", "commit=3", "restart", "commit=3", "restart")));
    ASSERT_PRINTED(run_with(across("n2,n1"), JOB("run_%T.ckpt", "read", "list", "restart")),
                   "steps 2a 3a\nrestarted from 3a\n");
}

ON_BOTH_CLIENTS(two_parallel_compactions_in_a_row_lose_nothing) {
    ASSERT_RAN(
        run_with(across("n0"), JOB("run.ckpt", "append", "commit=1", "commit=2", "commit=3")));
    for (int step = 1; step <= 2; step++) {
        ASSERT_RAN(RUN("ckpt-edit", "drop", "run.ckpt", text("%d", step)));
        ASSERT_RAN(run_with(ALL_NODES, LIST("ckpt-edit", "compact", "run.ckpt")));
    }
    ASSERT_RAN(RUN("ckpt-inspect", "verify", "run.ckpt"));
    ASSERT_PRINTED(run_with(ALL_NODES, JOB("run.ckpt", "read", "list", "restart")),
                   "steps 3a\nrestarted from 3a\n");
}

/* With keep=1 the third step takes the first one's place, which every node has read. */
ON_BOTH_CLIENTS(all_ranks_list_and_read_what_was_just_committed) {
    ASSERT_PRINTED(run_with(ALL_NODES, JOB("run.ckpt", "options=keep=1", "append", "commit=1",
                                           "list", "restart", "commit=2", "list", "restart",
                                           "commit=3", "list", "restart")),
                   "committed 1\nsteps 1a\nrestarted from 1a\n"
                   "committed 2\nsteps 2a\nrestarted from 2a\n"
                   "committed 3\nsteps 3a\nrestarted from 3a\n");
}

ON_BOTH_CLIENTS(an_scr_program_keeps_one_checkpoint_and_restarts_from_it) {
    run_options options = with_env(ALL_NODES, "SCR_PREFIX_SIZE=1");
    ASSERT_RAN(run_with(options, LIST("cluster_scr_worker", "rotate", "4")));
    ASSERT_PRINTED(run_with(options, LIST("cluster_scr_worker", "rotate", "2")),
                   "restarted from 4\n");
    ASSERT_PRINTED(run_with(options, LIST("cluster_scr_worker", "rotate", "0")),
                   "restarted from 6\n");
}

/* The dataset's directory is removed by one node, and then needed again by all. */
ON_BOTH_CLIENTS(a_dropped_scr_checkpoint_reaches_its_real_paths) {
    ASSERT_RAN(run_with(ALL_NODES, LIST("cluster_scr_worker", "drop")));
}

#define SCR_ON(node, ...) run_with(across(node), LIST("cluster_scr_worker", __VA_ARGS__))
#define SHELL_ON(node, command) ASSERT_RAN(run_with(alone_on(node), LIST("/bin/sh", "-c", command)))

ON_BOTH_CLIENTS(an_scr_output_goes_on_from_what_another_node_has_appended) {
    ASSERT_PRINTED(SCR_ON("n1", "append", "a"), "a");
    ASSERT_PRINTED(SCR_ON("n2", "append", "b"), "ab");
    ASSERT_PRINTED(SCR_ON("n1", "append", "c"), "abc");
    SHELL_ON("n0", "printf d >>log");
    ASSERT_PRINTED(SCR_ON("n1", "append", "e"), "abcde");
}

ON_BOTH_CLIENTS(scr_reads_the_settings_as_another_node_has_left_them) {
    ASSERT_PRINTED(SCR_ON("n1", "query", "MINE"), "unset");
    SHELL_ON("n2", "echo MINE=1 >.scrconf");
    ASSERT_PRINTED(SCR_ON("n1", "query", "MINE"), "1");
    SHELL_ON("n2", "echo MINE=longer >new && mv new .scrconf");
    ASSERT_PRINTED(SCR_ON("n1", "query", "MINE"), "longer");
}

ON_BOTH_CLIENTS(scr_does_not_delete_a_file_that_another_node_has_changed) {
    ASSERT_PRINTED(SCR_ON("n1", "append", "a"), "a");
    SHELL_ON("n2", "printf mine >new && mv new log");
    ASSERT_RAN(SCR_ON("n1", "delete", "a"));
    SHELL_ON("n0", "test \"$(cat log)\" = mine");
}

ON_BOTH_CLIENTS(a_small_scr_file_that_two_nodes_write_is_stored_whole) {
    ASSERT_RAN(run_with(across("n0,n1"), LIST("cluster_scr_worker", "share")));
    ASSERT_RAN(run_with(across("n2,n1"), LIST("cluster_scr_worker", "read-shared")));
}

/* Both ranks make the directory. Rank 1 creates the file that both steps have. */
ON_BOTH_CLIENTS(to_scr_skips_a_step_whose_path_another_node_has_taken) {
    ASSERT_RAN(
        RUN_SHELL("for i in 0 1; do mkdir -p $i/d && printf $i | tee $i/d/rank_0.$i > $i/d/rank_1 "
                  "&& ckpt-convert from-dir $i run.ckpt --append || exit; done"));
    run_result result =
        run_with(across("n0,n1"), LIST("ckpt-convert", "to-scr", "run.ckpt", "prefix"));
    cr_assert_eq(result.status, 1, "%s", result.report);
    ASSERT_CONTAINS(result.err, "step 0 is skipped: another step has taken the path d/rank_1");
    ASSERT_PRINTED(run_with(alone_on("n2"), LIST("sh", "-c", "cat prefix/d/*")), "11");
}
