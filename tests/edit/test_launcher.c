/* ckpt-edit under launchers: the processes share one edit, or none of them edits. */
#include "tests/history/fixture.h"

static run_result drop_with(const char *variable, const char *path) {
    return run_with((run_options){.env = LIST(variable)}, LIST("ckpt-edit", "drop", path, "1"));
}

Test(launcher, ranks_under_mpiexec_make_one_edit) {
    const char *path = container_of("run.ckpt", 3, NULL);
    run_result result = RUN_MPI(3, "ckpt-edit", "drop", path, "1");
    ASSERT_RAN(result);
    cr_assert_str_empty(result.err);
    ASSERT_CONTAINS(result.out, "removed step 1");
    cr_assert_null(strstr(result.out + 1, "removed step"), "%s", result.report);
}

Test(launcher, processes_that_mpi_does_not_join_edit_nothing) {
    const char *path = container_of("run.ckpt", 3, NULL);
    const char *signs[] = {"SLURM_STEP_NUM_TASKS=4", "MV2_COMM_WORLD_SIZE=2", "PALS_RANKID=1"};
    for (size_t i = 0; i < LENGTH_OF(signs); i++) {
        run_result result = drop_with(signs[i], path);
        ASSERT_EXIT(result, 3);
        ASSERT_CONTAINS(result.err, "several processes were started, but MPI sees one");
    }
    ASSERT_CONTAINS(RUN("ckpt-edit", "drop", path, "1").out, "removed step 1");
}

Test(launcher, one_task_or_a_batch_script_needs_no_mpi) {
    ASSERT_RAN(RUN("cp", BUILD_DIR "/bin/ckpt-edit", "lone-edit"));
    const char *signs[] = {"SLURM_STEP_NUM_TASKS=1", "SLURM_NTASKS=64", "PMI_SIZE=1"};
    for (size_t i = 0; i < LENGTH_OF(signs); i++) {
        const char *path = container_of(text("run%zu.ckpt", i), 3, NULL);
        ASSERT_RAN(run_with((run_options){.env = LIST(signs[i])},
                            LIST(scratch("lone-edit"), "drop", path, "1")));
    }
}
