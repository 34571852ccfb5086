/* Opens and closes the job, for SCR_Init() and SCR_Finalize(). */
#ifndef CKPT_SCR_LIFECYCLE_H
#define CKPT_SCR_LIFECYCLE_H

#include "job.h"

/* Collective. With SCR_ENABLE=0 it succeeds, and opens no container. Close the job whatever the
 * outcome. */
ckpt_status ckpt__scr_job_open(ckpt_scr_job *job, ckpt_scr_config *config);
ckpt_status ckpt__scr_job_close(ckpt_scr_job *job);

#endif
