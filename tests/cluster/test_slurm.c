/* The example's job script, under a real Slurm. */
#include "tests/cluster/fixture.h"

#include <stdlib.h>
#include <sys/stat.h>

TestSuite(slurm, .init = use_default_clients);

/* The solver, with a last step that the test can change between two allocations. */
static const char solver[] = "#!/bin/sh\n"
                             "echo \"$((SLURM_JOB_END_TIME - $(date +%s))) seconds left\"\n"
                             "export LD_PRELOAD=" BUILD_DIR "/lib/libyield_shim.so\n"
                             "exec " BUILD_DIR "/bin/heat \"$@\" --steps $(cat last-step)\n";

/* Once the solver runs, its limit is cut to what makes Slurm send the script's signal. */
static const char user[] =
    "await() { until \"$@\" 2>/dev/null; do sleep 0.2; done; }\n"
    "is() { test \"$(squeue -h -t all -j $job -o %T)\" = $1; }\n"
    "echo 2000000000 >last-step\n"
    "job=$(sbatch --parsable -o log " SOURCE_DIR "/examples/heat/heat.sbatch --size 4)\n"
    "await grep -q ^starting log\n"
    "echo 0 >last-step\n"
    "scontrol update job $job TimeLimit=2\n"
    "await is COMPLETED\n"
    "scontrol -o show job $job\n"
    "cat log\n";

static long number_after(const char *output, const char *words) {
    ASSERT_CONTAINS(output, words);
    return strtol(strstr(output, words) + strlen(words), NULL, 10);
}

Test(slurm, a_job_saves_at_the_signal_requeues_itself_and_resumes) {
    write_text(scratch("heat"), solver);
    cr_assert_eq(chmod(scratch("heat"), 0700), 0);
    const char *beside_slurm = SOURCE_DIR "/tests/cluster/slurm";
    run_result session = RUN(beside_slurm, "sh", "-ec", user);
    ASSERT_RAN(session);
    long stopped_at = number_after(session.out, "stopped at step ");
    cr_assert_gt(stopped_at, 0);
    cr_assert_eq(number_after(session.out, "resuming at step "), stopped_at);
    cr_assert_eq(number_after(session.out, "result at step "), stopped_at);
    cr_assert_eq(number_after(session.out, "Restarts="), 1);
    /* The log follows the job's one line, and opens with the time that was left of four hours. */
    long left = number_after(session.out, "\n");
    cr_assert(left > 3L * 3600 && left <= 4L * 3600, "%s", session.report);
}
