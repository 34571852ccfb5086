/* The cluster is what the other tests take it for, and ckpt-bench check approves of it. */
#include "tests/cluster/fixture.h"

#include <stdlib.h>

TestSuite(nodes, .init = use_default_clients);

Test(nodes, ranks_are_dealt_out_to_all_nodes_unless_a_test_names_some) {
    const char *const *names = LIST("sh", "-c", "echo $PMI_RANK $(hostname)");
    const char *out = run_with((run_options){.ranks = 4}, names).out;
    const char *const lines[] = {"0 n0\n", "1 n1\n", "2 n2\n", "3 n0\n"};
    for (size_t i = 0; i < LENGTH_OF(lines); i++)
        ASSERT_CONTAINS(out, lines[i]);
    ASSERT_CONTAINS(run_with(across("n2,n1"), names).out, "0 n2\n");
    ASSERT_PRINTED(run_with(alone_on("n1"), LIST("hostname")), "n1\n");
}

Test(nodes, each_has_its_own_client_and_storage_and_no_route_out) {
    const char *const *device = LIST("stat", "-c", "%d", ".");
    cr_assert_str_neq(run_with(alone_on("n1"), device).out, run_with(alone_on("n2"), device).out);
    ASSERT_PRINTED(run_with(alone_on("n1"), LIST("ip", "route", "show", "default")), "");

    const char *local = text("%s/local/mine", getenv("CKPT_CLUSTER"));
    ASSERT_RAN(run_with(alone_on("n1"), LIST("touch", "shared", local, "/dev/shm/mine")));
    cr_assert(file_exists(scratch("shared")));
    cr_assert_not(file_exists(local) || file_exists("/dev/shm/mine"));
    ASSERT_RAN(RUN(CLUSTER_SCRIPT, "wipe", "n1"));
    cr_assert_str_eq(run_with(alone_on("n1"), LIST("ls", "shared", local, "/dev/shm/mine")).out,
                     "shared\n");
}

Test(nodes, a_path_on_each_nodes_own_disk_is_refused_at_the_open) {
    const char *local = text("%s/local", getenv("CKPT_CLUSTER"));
    run_result job = run_with(across("n0,n1"), JOB(text("%s/run.ckpt", local), "try-append"));
    ASSERT_RAN(job);
    cr_assert_str_neq(job.out, "CKPT_OK\n", "%s", job.report);
    ASSERT_CONTAINS(job.err, "run.ckpt");
    cr_assert_str_empty(list_dir(local));
}

#define CHECK_IN(directory)                                                                        \
    LIST("ckpt-bench", "check", "--dir", directory, "--size", "1M", "--seconds", "5")

Test(nodes, the_check_passes_on_the_file_system) {
    run_result check = run_with(across("n0,n1,n2"), CHECK_IN("."));
    ASSERT_RAN(check);
    ASSERT_CONTAINS(check.out, "3 ranks on 3 nodes");
}

Test(nodes, the_check_fails_on_each_nodes_own_disk) {
    run_result check = run_with(across("n0,n1"), CHECK_IN("/dev/shm"));
    ASSERT_EXIT(check, 1);
    ASSERT_CONTAINS(check.out, "shared      FAILED");
}
