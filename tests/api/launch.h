/* For the Criterion tests that launch a worker made of cases (job.h). */
#ifndef CKPT_TESTS_LAUNCH_H
#define CKPT_TESTS_LAUNCH_H

#include "tests/support/test.h"

/* Fails the test unless every case passes. Their output is logged under --verbose. */
static inline void run_cases(run_options options, const char *const *argv) {
    const char *note = scratch("last-case");
    write_text(note, "");
    run_result result = run_with(options, argv);
    cr_assert_eq(result.status, 0, "%s\n%s", read_file(note, NULL), result.report);
    cr_log_info("%s", result.out);
}

#endif
