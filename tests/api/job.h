/* Cases that run inside one MPI launch, since launches are slow. A worker made of them is run as
 *
 *     mpiexec -n 4 WORKER GROUP [CLAIM [ARGUMENT...]]
 *
 * in an empty directory. It names each case on standard output as it starts it. */
#ifndef CKPT_TESTS_JOB_H
#define CKPT_TESTS_JOB_H

#include "tests/support/worker.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    MPI_Comm comm;
    int rank, size;   /* -1 and 0 on a rank that is left out */
    const char *dir;  /* the case's own, absolute, at first empty */
    const char *path; /* a container's, in `dir` */
    char **arguments; /* those after the claim */
} job;

void add_case(const char *group, const char *claim, void (*run)(const job *j));

#define CASE(group, claim)                                                                         \
    static void claim(const job *j);                                                               \
    __attribute__((constructor)) static void add_##claim(void) {                                   \
        add_case(#group, #claim, claim);                                                           \
    }                                                                                              \
    static void claim(const job *j)

/* Collective. The job of the ranks with this colour, or of the first `size`. It ends with the
 * case. */
job split_job(const job *j, int colour);
job first_ranks(const job *j, int size);
/* This rank as a job of its own. */
job alone(const job *j);
/* The same ranks with another container in the same directory. */
job with_file(const job *j, const char *name);

/* Collective. Waits for all ranks, and is true on the first: `if (leads(j)) ...; meet(j);` */
bool leads(const job *j);
void meet(const job *j);
uint64_t sum_over(const job *j, uint64_t value);

/* Collective. Checks that all ranks have this status and, for a failure, this message. */
ckpt_status agreed(const job *j, const char *file, int line, ckpt_status status);
#define AGREED(j, call) agreed(j, __FILE__, __LINE__, call)
#define CHECK_ALL(j, call, expected)                                                               \
    worker_check_status(__FILE__, __LINE__, #call, AGREED(j, call), expected)

#define CHECK_EQ(got, expected)                                                                    \
    do {                                                                                           \
        int64_t got_ = (int64_t)(got), expected_ = (int64_t)(expected);                            \
        CHECK_THAT(got_ == expected_, "%s is %" PRId64 ", not %" PRId64, #got, got_, expected_);   \
    } while (0)
#define CHECK_BELOW(got, bound)                                                                    \
    do {                                                                                           \
        uint64_t got_ = (got), bound_ = (bound);                                                   \
        CHECK_THAT(got_ < bound_, "%s is %" PRIu64 ", not below %" PRIu64, #got, got_, bound_);    \
    } while (0)
#define CHECK_TEXT(got, expected)                                                                  \
    do {                                                                                           \
        const char *got_ = (got), *expected_ = (expected);                                         \
        CHECK_THAT(!strcmp(got_, expected_), "%s is \"%s\", not \"%s\"", #got, got_, expected_);   \
    } while (0)

/* Says which of many attempts is under way; the launching test shows the last if the case fails. */
void note_case(const char *format, ...) CKPT_PRINTF(1, 2);

/* ---- Calls that must succeed ---- */

ckpt_container *open_container(const job *j, ckpt_mode mode, const char *options);
ckpt_writer *begin_checkpoint(ckpt_container *c, int64_t number);
ckpt_reader *select_step(ckpt_container *c, int64_t number);
ckpt_step find_step(ckpt_container *c, int64_t number);
/* Such as "1 2 5". */
char *step_numbers(ckpt_container *c);

/* The offset of the first occurrence of some bytes in a file. */
uint64_t find_bytes(const char *path, const void *bytes, size_t size);
/* Regular files at any depth. */
int count_files(const char *dir);
/* Collective. Ends every rank as a batch system would. */
_Noreturn void die_together(const job *j);

#endif
