/* Builds programs outside the checkout, as a user of ckpt would. */
#ifndef CKPT_TESTS_PACKAGE_OUTSIDE_H
#define CKPT_TESTS_PACKAGE_OUTSIDE_H

#include "tests/support/test.h"

/* Copies a file or folder of the checkout into the scratch directory. */
void copy_out(const char *source, const char *name);
/* Configures the folder `project` into "PROJECT.build"; `arguments` are shell words. */
run_result configure(const char *project, const char *arguments);
/* Configures and builds. */
void build_project(const char *project, const char *arguments);
/* Has a build of the heat solver start on 2 ranks and resume on 3. */
void assert_solver_works(const char *program);
/* Skips the test unless the program is on PATH. */
void need_program(const char *program);
/* Debian's suffix for the MPI that this build does not use. Skips the test if it is absent. */
const char *need_other_mpi(void);

#endif
