/* One timed run of one contestant on one row. Every call is collective over the session's ranks,
 * and gives them all the same outcome. */
#ifndef CKPT_BENCH_TRIAL_H
#define CKPT_BENCH_TRIAL_H

#include "contestant.h"

typedef struct {
    double seconds; /* of the slowest rank */
    double memory;  /* the most bytes that any rank's resident memory grew; negative if unknown */
} bench_cost;

/* Replaces `*data`, which may be zeroed, with this rank's part, filled. Free it even after a
 * failure. */
ckpt_status bench_lay_out(MPI_Comm comm, bench_kind kind, bench_layout layout,
                          const bench_sizes *sizes, bench_data *data);
/* Empties the session's directory, and writes its steps there durably. The data is as
 * bench_fill() leaves it, before and afterwards. */
ckpt_status bench_time_write(const bench_contestant *who, bench_session session, bench_cost *cost);
/* Reads the last step into the session's data, and checks it. Afterwards the data is
 * unspecified. */
ckpt_status bench_time_read(const bench_contestant *who, bench_session session, bench_cost *cost);

#endif
