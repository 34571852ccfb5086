/* Each node writes a file of its own, which other nodes then read, remove and fold. */
#include "tests/cluster/fixture.h"

TestSuite(subfiles, .init = use_default_clients);

/* How many files or directories the roots hold, with themselves. */
static const char *count_of(const char *kind) {
    const char *command = text("find . -path '*.ckpt.d*' -type %s | wc -l", kind);
    return run_with(alone_on("n0"), LIST("sh", "-c", command)).out;
}

static void live_through(const char *path, const char *directories) {
    const char *options = "options=subfiles=node keep=2";
    run_result job = run_with(across("n0,n1,n2"), JOB(path, options, "append", "commit=1",
                                                      "commit=2", "commit=3", "die-writing=4"));
    cr_assert(job.status > 0 && strstr(job.out, "committed 3\n"), "%s", job.report);
    await_all_ranks();
    ASSERT_PRINTED(run_with(across("n0,n2"), JOB(path, options, "label=b", "take-over", "restart",
                                                 "commit=4", "list", "restart")),
                   "restarted from 3a\ncommitted 4\nsteps 3a 4b\nrestarted from 4b\n");
    cr_assert_str_eq(count_of("f"), "5\n");
    cr_assert_str_eq(count_of("d"), directories);
    ASSERT_RAN(run_with(alone_on("n1"), LIST("ckpt-inspect", "verify", path)));

    ASSERT_RAN(
        run_with(across("n0,n1"), LIST("ckpt-edit", "compact", path, "--options", "subfiles=0")));
    cr_assert_str_eq(count_of("d"), "0\n");
    ASSERT_PRINTED(run_with(across("n2,n1"), JOB(path, "read", "restart")), "restarted from 4b\n");
}

Test(subfiles, of_a_container_outlive_a_killed_job_and_stay_bounded) {
    live_through("run.ckpt", "3\n");
}

Test(subfiles, of_a_series_outlive_a_killed_job_and_stay_bounded) {
    live_through("run.%T.ckpt", "4\n");
}

TestSuite(subfiles_and_long_caches, .init = use_caching_clients);

Test(subfiles_and_long_caches, a_root_that_is_made_again_is_found_by_writers_and_readers) {
    for (const char *const *label = LIST("a", "b"); *label; label++) {
        ASSERT_RAN(run_with(across("n0,n1"), JOB("run.ckpt", "options=subfiles=node",
                                                 text("label=%s", *label), "append", "commit=1")));
        ASSERT_PRINTED(run_with(across("n2"), JOB("run.ckpt", "read", "restart")),
                       text("restarted from 1%s\n", *label));
        ASSERT_RAN(run_with(alone_on("n0"), LIST("rm", "-r", "run.ckpt", "run.ckpt.d")));
    }
}
