/* The one header of a Criterion test: the helpers, and assertions that say what went wrong.
 * Never launch a Criterion program with mpiexec; have it launch a worker (worker.h). */
#ifndef CKPT_TESTS_TEST_H
#define CKPT_TESTS_TEST_H

#include "tests/support/run.h"

#include <criterion/criterion.h>
#include <string.h>

/* A program ended with this exit status. */
#define ASSERT_EXIT(result, expected)                                                              \
    do {                                                                                           \
        run_result ran_ = (result);                                                                \
        cr_assert_eq(ran_.status, (expected), "expected status %d: %s", (expected), ran_.report);  \
    } while (0)
#define ASSERT_RAN(result) ASSERT_EXIT(result, 0)

/* A call into the library gave this status. */
#define ASSERT_STATUS(call, expected)                                                              \
    do {                                                                                           \
        ckpt_status got_ = (call);                                                                 \
        cr_assert_eq(got_, (expected), "%s gave %s, not %s: %s", #call, ckpt_status_name(got_),    \
                     ckpt_status_name(expected), ckpt_last_error());                               \
    } while (0)
#define ASSERT_OK(call) ASSERT_STATUS(call, CKPT_OK)

#define ASSERT_CONTAINS(whole, part)                                                               \
    do {                                                                                           \
        const char *whole_ = (whole), *part_ = (part);                                             \
        cr_assert(strstr(whole_, part_), "\"%s\" is not in: %s", part_, whole_);                   \
    } while (0)

#endif
