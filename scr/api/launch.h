/* What one run in a prefix tells the next, in .scr/launch.scr. Rank 0 keeps it in `job->launch`.
 * Like SCR's index, the file goes when the user removes .scr to start afresh. All collective. */
#ifndef CKPT_SCR_LAUNCH_H
#define CKPT_SCR_LAUNCH_H

#include "job.h"

/* Opens the container, and reads the file. If the file is gone although the container was written
 * in this very directory, the container is moved aside and a new one begun. */
ckpt_status ckpt__scr_launch_open(ckpt_scr_job *job);
/* SCR_CURRENT, SCR_FETCH=0 and SCR_PREFIX_PURGE=1 say how an allocation begins, and stay exported
 * when its script relaunches the program. Clears the first and last in `job->settings` if an
 * earlier run of the allocation has applied them. */
void ckpt__scr_launch_resume(ckpt_scr_job *job);
/* Call this once those settings are applied. It sets `job->inherited_serial`, and saves the launch
 * file. */
ckpt_status ckpt__scr_launch_record(ckpt_scr_job *job);
ckpt_status ckpt__scr_launch_save(ckpt_scr_job *job);

#endif
