/* An SCR program whose cache is each node's own memory. */
#include "tests/cluster/fixture.h"

TestSuite(scr_cache, .init = use_default_clients);

static void wipe(const char *node) {
    ASSERT_RAN(RUN(CLUSTER_SCRIPT, "wipe", node));
}

static run_result resume(const char *nodes, const char *more) {
    return run_with(across(nodes), LIST("cluster_scr_worker", "resume", more));
}

static void configure(const char *settings) {
    write_text(scratch(".scrconf"), text("SCR_CACHE_BYPASS=0\n%s\n", settings));
}

Test(scr_cache, a_campaign_outlives_the_nodes_that_its_copy_type_allows) {
    configure("SCR_COPY_TYPE=PARTNER\nSCR_FLUSH=2");
    ASSERT_PRINTED(resume("n0,n1", "2"), "");
    configure("SCR_COPY_TYPE=PARTNER\nSCR_FLUSH=0\nSCR_CACHE_SIZE=2");
    ASSERT_PRINTED(resume("n0,n1", "2"), "restarted from 2\n");
    wipe("n1");
    configure("SCR_COPY_TYPE=SINGLE\nSCR_FLUSH=0\nSCR_CACHE_SIZE=2");
    ASSERT_PRINTED(resume("n2,n0", "1"), "restarted from 4\n");
    wipe("n2");
    ASSERT_PRINTED(resume("n0,n1", "0"), "restarted from 4\n");
    wipe("n0");
    wipe("n1");
    run_result last = resume("n1,n2", "0");
    ASSERT_PRINTED(last, "restarted from 2\n");
    ASSERT_CONTAINS(last.err, "\"4\" is passed over");
}

Test(scr_cache, the_benchmark_restarts_without_a_node) {
    run_result run = run_with(across("n0,n1,n2"), LIST("ckpt-bench", "--rows", "18-scr,18-put",
                                                       "--size", "1M", "--repeats", "1"));
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.out, "as fast as sendrecv");
}

#ifdef CKPT_HAVE_ISAL
Test(scr_cache, xor_outlives_one_node_of_three_and_reed_solomon_two) {
    configure("SCR_FLUSH=0");
    ASSERT_PRINTED(resume("n0,n1,n2", "1"), "");
    wipe("n1");
    configure("SCR_FLUSH=0\nSCR_COPY_TYPE=RS");
    ASSERT_PRINTED(resume("n2,n0,n1", "1"), "restarted from 1\n");
    wipe("n0");
    wipe("n2");
    ASSERT_PRINTED(resume("n0,n1,n2", "0"), "restarted from 2\n");
}
#endif
