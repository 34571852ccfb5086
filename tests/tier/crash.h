/* Storage that dies at a chosen call, counted over all ranks and threads of a job. */
#ifndef CKPT_TESTS_CRASH_H
#define CKPT_TESTS_CRASH_H

#include "tests/api/job.h"

typedef enum {
    ONE_FAILURE, /* only that call fails */
    POWER_LOSS   /* no later call changes anything, and what has not been synced turns to zeros */
} mishap;

/* Collective. Applies to the containers that are opened from here on. */
void arm(const job *j, mishap what, int64_t calls_before);
/* Collective, once they are closed. Tells whether the mishap came. */
bool disarm(const job *j);

#endif
