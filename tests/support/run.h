/* Runs programs for tests, alone or under mpiexec, with a time-out. A program's name is looked up
 * among those of this build, and then on PATH.
 *
 *     run_result listing = RUN("ckpt-inspect", "ls", path);
 *     run_result job = RUN_MPI(3, "my_worker", "write", path);
 *     run_with((run_options){.ranks = 4, .env = LIST("A=b")}, LIST("my_worker", path));
 *
 * On the test cluster (tests/cluster/cluster) the test itself runs on n0. Unless `nodes` says
 * otherwise, so does a lone program, and ranks are dealt out to all nodes in turn.
 */
#ifndef CKPT_TESTS_RUN_H
#define CKPT_TESTS_RUN_H

#include "tests/support/support.h"

#include <sys/types.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define CLUSTER_SCRIPT (SOURCE_DIR "/tests/cluster/cluster")

typedef struct {
    int ranks;              /* 0: no mpiexec */
    const char *nodes;      /* "n1", or "n1,n2" for ranks; ignored off the test cluster */
    const char *const *env; /* LIST("NAME=value"): for the program, not for mpiexec */
    const char *dir;        /* working directory; NULL: scratch_dir() */
    const char *input;      /* standard input; NULL: empty */
    int timeout_s;          /* 0: two minutes, or twenty when soaking */
} run_options;

enum { RUN_TIMED_OUT = -1 };

typedef struct {
    int status;      /* the exit status, 128 + the fatal signal, or RUN_TIMED_OUT */
    char *out, *err; /* each followed by a NUL */
    size_t out_size;
    char *report; /* the command, its status and its output, for a failure message */
} run_result;

run_result run_with(run_options options, const char *const *argv);

#define RUN(...) run_with((run_options){0}, LIST(__VA_ARGS__))
#define RUN_MPI(count, ...) run_with((run_options){.ranks = (count)}, LIST(__VA_ARGS__))
/* Takes a printf format. */
#define RUN_SHELL(...) RUN("sh", "-c", text(__VA_ARGS__))

/* ---- In the background ---- */

typedef struct {
    pid_t pid; /* of the program, or of mpiexec; it leads a process group */
    const char *command;
    int out_fd, err_fd;
    double deadline;
} process;

process run_start(run_options options, const char *const *argv);
/* Waits until standard output holds `expected`, and returns it all. NULL if the program ends or
 * times out first. */
char *run_await_output(const process *p, const char *expected);
run_result run_wait(const process *p);

#endif
