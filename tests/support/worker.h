/* For the plain MPI programs that tests launch with RUN_MPI. A failed check prints its place and
 * rank, and ends the whole job.
 *
 *     int main(int argc, char **argv) {
 *         worker me = worker_start(&argc, &argv);
 *         CHECK_OK(ckpt_open(MPI_COMM_WORLD, argv[1], CKPT_READ, NULL, &c));
 *         ...
 *         return worker_finish();
 *     }
 */
#ifndef CKPT_TESTS_WORKER_H
#define CKPT_TESTS_WORKER_H

#include "tests/support/support.h"

typedef struct {
    int rank, size;
} worker;

/* Starts MPI, checks that the world has as many ranks as were launched (under another MPI's
 * mpiexec it has one), and sets an alarm so that no rank outlives its test. */
worker worker_start(int *argc, char ***argv);
/* Ends MPI, and gives main()'s result. */
int worker_finish(void);

_Noreturn void worker_fail(const char *file, int line, const char *format, ...) CKPT_PRINTF(3, 4);
void worker_check_status(const char *file, int line, const char *call, ckpt_status got,
                         ckpt_status expected);
void worker_check_error(const char *file, int line, const char *part);

/* Takes a printf format after the condition. */
#define CHECK_THAT(condition, ...)                                                                 \
    ((condition) ? (void)0 : worker_fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s is false", #condition)
#define CHECK_STATUS(call, expected) worker_check_status(__FILE__, __LINE__, #call, call, expected)
#define CHECK_OK(call) CHECK_STATUS(call, CKPT_OK)
/* ckpt_last_error() holds `part`. */
#define CHECK_ERROR_HAS(part) worker_check_error(__FILE__, __LINE__, part)

#endif
