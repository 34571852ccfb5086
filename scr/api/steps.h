/* The job's list of the container's steps. Whoever changes a step brings the list up to date, and
 * that ends the life of any pointer into it. */
#ifndef CKPT_SCR_STEPS_H
#define CKPT_SCR_STEPS_H

#include "job.h"

/* Local. Lists the container, once it is open. */
ckpt_status ckpt__scr_steps_load(ckpt_scr_job *job);
/* Collective. Reads again whether the step `id` exists, and what it is. Keeps the last error. */
void ckpt__scr_steps_update(ckpt_scr_job *job, int64_t id);
/* Collective. Does so for the steps that were on the nodes, which the library drains and removes by
 * itself. */
void ckpt__scr_steps_follow(ckpt_scr_job *job);

/* ---- Local ---- */

/* All steps, by ascending number. */
const ckpt_step *ckpt__scr_steps(const ckpt_scr_job *job, size_t *count);
/* The step `id`, or NULL. */
const ckpt_step *ckpt__scr_step(const ckpt_scr_job *job, int64_t id);
/* Whether there is such a step, and it is only on the nodes. */
bool ckpt__scr_is_local(const ckpt_scr_job *job, int64_t id);
/* An unused id: one past the highest step number, and at least 1. */
int64_t ckpt__scr_fresh_id(const ckpt_scr_job *job);
/* The address that every step of this name has as its label; NULL if none ever had the name. */
const char *ckpt__scr_label(const ckpt_scr_job *job, const char *name);
/* The step committed last among those with all of `flags` and, unless it is NULL, that name. */
const ckpt_step *ckpt__scr_newest(const ckpt_scr_job *job, const char *name, unsigned flags);

#endif
