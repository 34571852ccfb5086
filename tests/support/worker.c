/* Start, end and failure of a test's MPI worker. */
#include "tests/support/worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned long launch_setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtoul(value, NULL, 10) : 0;
}

worker worker_start(int *argc, char ***argv) {
    alarm((unsigned)launch_setting("CKPT_TEST_ALARM"));
    worker me = {0};
    int provided = 0;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &me.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &me.size);
    int launched = (int)launch_setting("CKPT_TEST_RANKS");
    CHECK_THAT(launched == 0 || me.size == launched,
               "launched on %d ranks, but the world has %d: is %s from another MPI?", launched,
               me.size, MPIEXEC);
    return me;
}

int worker_finish(void) {
    return MPI_Finalize() == MPI_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}

void worker_fail(const char *file, int line, const char *format, ...) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, rank, vtext(format, arguments));
    va_end(arguments);
    /* Unlike MPI_Abort, a plain exit lets mpiexec pass the message on before it ends the job. */
    fflush(stdout);
    /* MPICH's mpiexec is only sure to end the ranks on other nodes if this one dies of a signal. */
    if (getenv("CKPT_CLUSTER")) raise(SIGKILL);
    _exit(EXIT_FAILURE);
}

void worker_check_status(const char *file, int line, const char *call, ckpt_status got,
                         ckpt_status expected) {
    if (got != expected)
        worker_fail(file, line, "%s gave %s, not %s: %s", call, ckpt_status_name(got),
                    ckpt_status_name(expected), ckpt_last_error());
}

void worker_check_error(const char *file, int line, const char *part) {
    if (!strstr(ckpt_last_error(), part))
        worker_fail(file, line, "\"%s\" is not in: %s", part, ckpt_last_error());
}
