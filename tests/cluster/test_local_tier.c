/* Checkpoints on the nodes' own storage, when jobs are killed and nodes are replaced. */
#include "tests/cluster/fixture.h"

TestSuite(local_tier, .init = use_default_clients, .fini = mend_all_nodes);

#define LOCAL "local_dir=/run/cluster/local"

static void wipe(const char *node) {
    ASSERT_RAN(RUN(CLUSTER_SCRIPT, "wipe", node));
}

/* Leaves step 1 in the container, step 2 only on the nodes, and there also a part of step 3. */
static void die_on(const char *nodes, const char *redundancy) {
    ASSERT_RAN(run_with(across("n0"), JOB("run.ckpt", "append", "commit=1")));
    const char *options = text("options=" LOCAL " drain=9 redundancy=%s", redundancy);
    run_result job =
        run_with(across(nodes), JOB("run.ckpt", options, "append", "commit=2", "die-writing=3"));
    cr_assert(job.status > 0 && strstr(job.out, "committed 2\n"), "%s", job.report);
    await_all_ranks();
}

static void expect_restart(const char *nodes, const char *printed) {
    ASSERT_PRINTED(run_with(across(nodes), JOB("run.ckpt", text("options=%s", LOCAL), "take-over",
                                               "list", "restart")),
                   printed);
}

static void expect_in_container(const char *printed) {
    ASSERT_PRINTED(run_with(across("n1"), JOB("run.ckpt", "read", "restart")), printed);
    ASSERT_RAN(run_with(alone_on("n2"), LIST("ckpt-inspect", "verify", "run.ckpt")));
}

Test(local_tier, a_spare_takes_the_place_of_a_lost_partner) {
    die_on("n0,n0,n1", "partner");
    wipe("n0");
    expect_restart("n1,n2,n2,n2", "steps 1a 2a*\nrestarted from 2a\n");
    expect_in_container("restarted from 2a\n");
}

#ifdef CKPT_HAVE_ISAL
Test(local_tier, two_lost_nodes_are_too_many_for_xor) {
    die_on("n0,n1,n2", "xor");
    wipe("n0");
    wipe("n2");
    expect_restart("n0,n1,n2", "steps 1a 2a*\nrestarted from 1a\n");
    expect_in_container("restarted from 1a\n");
}

Test(local_tier, the_last_node_drains_what_reed_solomon_has_kept) {
    die_on("n0,n1,n2", "rs:2");
    wipe("n0");
    wipe("n2");
    run_result job =
        run_with(across("n1,n1"), LIST("ckpt-edit", "drain", "run.ckpt", "--options", LOCAL));
    ASSERT_PRINTED(job, "drained step 2 (a)\nthe current checkpoint is step 2\n");
    expect_in_container("restarted from 2a\n");
}
#endif

Test(local_tier, a_drain_goes_on_beside_later_commits) {
    ASSERT_RAN(
        run_with(across("n0,n1"), JOB("run.ckpt", text("options=keep=2 %s", LOCAL), "append",
                                      "commit=1", "commit=2", "commit=3", "commit=4", "close")));
    wipe("n0");
    wipe("n1");
    expect_in_container("restarted from 4a\n");
}
