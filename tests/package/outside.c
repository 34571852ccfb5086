/* Builds programs outside the checkout, as a user of ckpt would. */
#include "tests/package/outside.h"

enum { BUILD_TIMEOUT_S = 480 };

void copy_out(const char *source, const char *name) {
    ASSERT_RAN(RUN("cp", "-R", text(SOURCE_DIR "/%s", source), name));
}

run_result configure(const char *project, const char *arguments) {
    return RUN_SHELL("'%s' -S '%s' -B \"$(basename '%s').build\" %s", CMAKE, project, project,
                     arguments);
}

void build_project(const char *project, const char *arguments) {
    ASSERT_RAN(configure(project, arguments));
    ASSERT_RAN(
        run_with((run_options){.timeout_s = BUILD_TIMEOUT_S},
                 LIST(CMAKE, "--build", text("%s.build", basename(project)), "--parallel", "2")));
}

void assert_solver_works(const char *program) {
    ASSERT_RAN(RUN_MPI(2, scratch("%s", program), "run.ckpt", "--size=6", "--steps=2"));
    run_result resumed = RUN_MPI(3, scratch("%s", program), "run.ckpt", "--size=6", "--steps=4");
    ASSERT_RAN(resumed);
    ASSERT_CONTAINS(resumed.out, "resuming at step 2 on 3 ranks");
}

void need_program(const char *program) {
    if (RUN_SHELL("command -v %s", program).status != 0) cr_skip_test("%s is missing", program);
}

const char *need_other_mpi(void) {
    const char *suffix = strcmp(MPI_FAMILY, "openmpi") == 0 ? "mpich" : "openmpi";
    need_program(text("mpicc.%s", suffix));
    return suffix;
}
