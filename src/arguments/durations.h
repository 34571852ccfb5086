/* Lengths of time, as users write them. */
#ifndef CKPT_DURATIONS_H
#define CKPT_DURATIONS_H

#include "util/error.h"

/* Takes numbers with the units ms, s, m, h and d, as in "90s", "1.5h" or "1h30m"; or Slurm's
 * M:S, H:M:S or D-H:M:S; or "0". The locale plays no part. */
ckpt_status ckpt__parse_duration(const char *text, double *seconds);

#endif
