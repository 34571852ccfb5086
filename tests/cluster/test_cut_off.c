/* A node loses its path to storage during a commit. Its client keeps what it was given, and
 * delivers that once the path is back. */
#include "tests/cluster/fixture.h"

#include <signal.h>
#include <unistd.h>

TestSuite(cut_off, .init = use_default_clients, .fini = mend_all_nodes);

/* A stalled commit shows no sign of it, so this is how long it gets to go wrong. */
enum { STALL_US = 1500000 };

/* Starts a job on n0 and n1, which commits step 1, and then step 2 with n1 cut off. */
static process stall_a_commit(run_options where, const char *options) {
    process job = run_start(where, JOB("run.ckpt", text("options=%s", options), "append",
                                       "commit=1", "await=cut", "try-commit=2"));
    await_job(&job, "cut");
    cut_off("n1");
    cue("cut");
    usleep(STALL_US);
    return job;
}

static void check_that_the_commit_waits(const char *options) {
    process job = stall_a_commit(across("n0,n1"), options);
    cr_assert_null(strstr(run_await_output(&job, ""), "CKPT_OK"),
                   "step 2 was acknowledged, though n1's bytes cannot be on storage");
    ASSERT_PRINTED(run_with(across("n2"), JOB("run.ckpt", "read", "list", "restart")),
                   "steps 1a\nrestarted from 1a\n");
    mend("n1");
    ASSERT_PRINTED(run_wait(&job), "committed 1\nawaiting cut\nCKPT_OK\n");
    ASSERT_PRINTED(run_with(across("n0"), JOB("run.ckpt", "read", "restart")),
                   "restarted from 2a\n");
}

Test(cut_off, a_step_is_not_acknowledged_until_every_nodes_bytes_are_on_storage) {
    check_that_the_commit_waits("");
}

Test(cut_off, nor_is_it_with_posix_calls) {
    check_that_the_commit_waits("io=posix");
}

static void take_over_on_n2(run_options where) {
    ASSERT_PRINTED(
        run_with(where, JOB("run.ckpt", "label=b", "take-over", "restart", "commit=2", "commit=3")),
        "restarted from 1a\ncommitted 2\ncommitted 3\n");
}

/* The first job is gone, and its late writes have arrived. */
static void check_the_second_jobs_steps(void) {
    await_all_ranks();
    ASSERT_RAN(run_with(alone_on("n1"), LIST("sync", "run.ckpt")));
    ASSERT_RAN(run_with(alone_on("n2"), LIST("ckpt-inspect", "verify", "run.ckpt")));
    ASSERT_PRINTED(run_with(across("n2"), JOB("run.ckpt", "read", "list", "restart")),
                   "steps 1a 2b 3b\nrestarted from 3b\n");
}

Test(cut_off, the_late_writes_of_a_killed_job_do_not_harm_its_successor) {
    process job = stall_a_commit(across("n0,n1"), "io=posix");
    kill(job.pid, SIGTERM);
    take_over_on_n2(across("n2"));
    mend("n1");
    cr_assert_null(strstr(run_wait(&job).out, "CKPT_OK"));
    check_the_second_jobs_steps();
}

Test(cut_off, an_old_job_is_fenced_off_without_locks_or_preallocation) {
    const char *weak = "LD_PRELOAD=" WEAK_STORAGE;
    process job = stall_a_commit(with_env(across("n0,n1"), weak), "io=posix");
    take_over_on_n2(with_env(across("n2"), weak));
    mend("n1");
    ASSERT_PRINTED(run_wait(&job), "committed 1\nawaiting cut\nCKPT_EBUSY\n");
    check_the_second_jobs_steps();
}
