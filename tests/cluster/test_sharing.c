/* Several jobs and tools meet at one container, from different nodes. */
#include "tests/cluster/fixture.h"

TestSuite(sharing, .init = use_default_clients);

Test(sharing, a_second_writer_on_other_nodes_is_refused_until_the_first_closes) {
    process first =
        run_start(across("n0"), JOB("run.ckpt", "append", "commit=1", "await=go", "commit=2"));
    await_job(&first, "go");
    run_result second = run_with(across("n1,n2"), JOB("run.ckpt", "try-append"));
    ASSERT_PRINTED(second, "CKPT_EBUSY\n");
    ASSERT_CONTAINS(second.err, "n0");
    ASSERT_EXIT(run_with(alone_on("n2"), LIST("ckpt-edit", "drop", "run.ckpt", "1")), 3);
    cue("go");
    ASSERT_RAN(run_wait(&first));
    ASSERT_PRINTED(run_with(across("n1,n2"),
                            JOB("run.ckpt", "label=b", "append", "restart", "commit=3", "list")),
                   "restarted from 2a\ncommitted 3\nsteps 1a 2a 3b\n");
}

Test(sharing, a_live_reader_on_other_nodes_sees_each_acknowledged_step) {
    process writer = run_start(across("n0"), JOB("run.ckpt", "append", "commit=1", "await=second",
                                                 "commit=2", "await=end", "commit=3"));
    await_job(&writer, "second");
    process reader =
        run_start(across("n1,n2"), JOB("run.ckpt", "read", "restart", "await=look", "refresh",
                                       "restart", "await=last", "refresh", "list", "restart"));
    await_job(&reader, "look");
    cue("second");
    await_job(&writer, "end");
    cue("look");
    await_job(&reader, "last");
    cue("end");
    ASSERT_RAN(run_wait(&writer));
    cue("last");
    ASSERT_PRINTED(run_wait(&reader),
                   "restarted from 1a\nawaiting look\na writer is active\nrestarted from 2a\n"
                   "awaiting last\nno writer is active\nsteps 1a 2a 3a\nrestarted from 3a\n");
}

static void kill_a_job_on_n1(void) {
    run_result job = run_with(across("n0,n1"), JOB("run.ckpt", "append", "commit=1", "commit=2",
                                                   "commit=3", "die-writing=4"));
    cr_assert(job.status > 0 && strstr(job.out, "committed 3\n"), "%s", job.report);
    await_all_ranks();
}

Test(sharing, a_killed_job_is_resumed_from_other_nodes) {
    kill_a_job_on_n1();
    ASSERT_PRINTED(run_with(across("n2,n1,n0"), JOB("run.ckpt", "label=b", "take-over", "restart",
                                                    "commit=4", "list", "restart")),
                   "restarted from 3a\ncommitted 4\nsteps 1a 2a 3a 4b\nrestarted from 4b\n");
    ASSERT_RAN(run_with(alone_on("n1"), LIST("ckpt-inspect", "verify", "run.ckpt")));
}

Test(sharing, a_killed_jobs_container_is_edited_from_another_node) {
    kill_a_job_on_n1();
    ASSERT_RAN(run_with(alone_on("n2"), LIST("ckpt-edit", "truncate", "run.ckpt", "--after", "2")));
    ASSERT_RAN(run_with(alone_on("n2"), LIST("ckpt-edit", "drop", "run.ckpt", "1")));
    ASSERT_RAN(run_with(alone_on("n2"), LIST("ckpt-edit", "compact", "run.ckpt")));
    ASSERT_PRINTED(run_with(across("n0,n1"),
                            JOB("run.ckpt", "label=b", "append", "restart", "commit=3", "list")),
                   "restarted from 2a\ncommitted 3\nsteps 2a 3b\n");
}
