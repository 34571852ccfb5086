/* When to checkpoint and when to stop: the rules that ckpt_due() and libscr share. They read no
 * clock, and all times are in seconds. */
#ifndef CKPT_SCHEDULE_H
#define CKPT_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/* A checkpoint is due if any rule that is not 0 says so. */
typedef struct {
    int64_t calls;   /* at every nth question */
    double seconds;  /* this long after the last one ended */
    double overhead; /* as often as checkpoints take under this percentage of the time */
    double mtbf;     /* at the best interval for this mean time between failures */
} ckpt_intervals;

typedef struct {
    int64_t calls, checkpoints;
    double started, ended; /* the latest checkpoint; at first, the run's start */
    double spent;          /* in all checkpoints */
} ckpt_schedule;

/* Counts one question. The rules that need a checkpoint's cost ask for the first one at once. */
bool ckpt__checkpoint_is_due(ckpt_schedule *schedule, const ckpt_intervals *rules, double now);
void ckpt__checkpoint_ended(ckpt_schedule *schedule, double now);
/* Whether no more than `margin` is left before `end`, which is 0 if there is no limit. */
bool ckpt__time_is_up(double end, double margin, double now);

/* The monotonic clock. */
double ckpt__clock(void);
/* When the batch system will end this job, since the Unix epoch; 0 if it does not say. */
int64_t ckpt__allocation_end(void);

#endif
