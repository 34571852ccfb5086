/* For tests that run on n0 of the three-node test cluster, one at a time. */
#ifndef CKPT_TESTS_CLUSTER_FIXTURE_H
#define CKPT_TESTS_CLUSTER_FIXTURE_H

#include "tests/support/test.h"

/* A suite's .init and .fini. The first gives the test a directory on the file system, reached
 * through the clients with default settings, or through those with long caches. */
void use_default_clients(void);
void use_caching_clients(void);
void mend_all_nodes(void);

/* Runs a program in that directory, with one rank on each of `nodes`, such as "n0,n2". */
run_options across(const char *nodes);
/* Runs it there without mpiexec. */
run_options alone_on(const char *node);
/* Gives the program one "NAME=value" in its environment. */
run_options with_env(run_options options, const char *setting);

#define JOB(...) LIST("cluster_worker", __VA_ARGS__)

/* The program succeeded, and printed exactly this. */
#define ASSERT_PRINTED(result, expected)                                                           \
    do {                                                                                           \
        run_result printed_ = (result);                                                            \
        cr_assert(printed_.status == 0 && strcmp(printed_.out, expected) == 0,                     \
                  "expected success and:\n%sfrom %s", expected, printed_.report);                  \
    } while (0)

/* Waits until a job has reached its action await=NAME. */
void await_job(const process *job, const char *name);
/* Lets it go on from there. */
void cue(const char *name);
/* Waits until no rank of this test's jobs is left, and so none has a file open. */
void await_all_ranks(void);

/* Breaks and restores a node's path to the file system's server. MPI's traffic goes on. */
void cut_off(const char *node);
void mend(const char *node);

#endif
