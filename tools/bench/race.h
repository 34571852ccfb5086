/* Runs all contestants on one row, in turns, and sums up their times. */
#ifndef CKPT_BENCH_RACE_H
#define CKPT_BENCH_RACE_H

#include "contestant.h"
#include "tools/common/json.h"
#include "tools/common/progress.h"

enum { BENCH_MAX_REPEATS = 99 };

typedef struct {
    bench_sizes sizes;
    int repeats;
    uint32_t contestants; /* bit i: bench_contestants[i] takes part */
    const char *options;
    const char *scratch; /* a directory that every rank sees */
} bench_rules;

/* Collective over `comm`. `*result` is the row's object, as docs/man/ckpt-bench.1 describes it, or
 * NULL if the row could not start. A contestant that fails drops out, with its error in the result;
 * the others go on, and the first such failure is returned. */
ckpt_status bench_race(const cli_call *call, const bench_rules *rules, const bench_row *row,
                       MPI_Comm comm, json_t **result);

#endif
