/* What a job's commits and time steps cost, and what follows from that for ckpt_due(). Local. The
 * caller passes each time, as ckpt__clock() gives it. */
#ifndef CKPT_TIMING_H
#define CKPT_TIMING_H

#include "util/schedule.h"

#include <ckpt.h>

typedef struct {
    ckpt_intervals rules;
    ckpt_schedule schedule;
    double began, end; /* the process's start, and its time limit or 0 */
    double asked;      /* when ckpt_due() last returned; 0 before that */
    double spent_then; /* `schedule.spent` at that time */
    double longest_step, longest_checkpoint, longest_drain;
    bool drains; /* the close will have to drain the last checkpoint */

    /* Of the commit in flight. */
    double started, blocked;
    double waiting_since; /* 0 unless the program has gone on and is now waiting for it again */

    bool has_last;
    ckpt_cost last;
} ckpt_timing;

/* Reads the clocks and the environment. A `walltime` of 0 leaves the limit to the batch system. */
ckpt_timing ckpt__timing_start(ckpt_intervals rules, double walltime);

void ckpt__commit_began(ckpt_timing *t, double now);
/* ckpt_commit() or ckpt_commit_async() has succeeded, and the program goes on. */
void ckpt__commit_returned(ckpt_timing *t, const ckpt_step *step, double now);
/* The program waits for a background commit. */
void ckpt__commit_awaited(ckpt_timing *t, double now);
void ckpt__commit_counts(ckpt_timing *t, const ckpt_step *step, double now);
void ckpt__drain_took(ckpt_timing *t, double seconds);

typedef struct {
    bool checkpoint, stop;
} ckpt_due_now;

/* Counts the time since the last call, less that of checkpoints, as a time step. */
ckpt_due_now ckpt__what_is_due(ckpt_timing *t, double now, bool is_draining);

#endif
