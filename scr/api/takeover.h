/* Carries on a campaign from SCR. Its checkpoints are imported one at a time, as they are needed.
 * Invariant: a dataset of SCR's is imported at most once, so one that is deleted stays deleted; an
 * import that is killed is repeated. Collective, unless said otherwise. */
#ifndef CKPT_SCR_TAKEOVER_H
#define CKPT_SCR_TAKEOVER_H

#include "job.h"

/* Reads SCR's index, if there is one. Needs no container. */
ckpt_status ckpt__scr_takeover_open(ckpt_scr_job *job);
/* Notes the datasets that the container holds already, such as those from `ckpt-convert`. */
void ckpt__scr_note_imported(ckpt_scr_job *job);

/* A checkpoint that one of these imports becomes current, and the highest on offer. */

/* If SCR has run since the last run here, imports its current checkpoint, unless the container has
 * a newer one. */
ckpt_status ckpt__scr_import_newer(ckpt_scr_job *job);
/* Imports SCR's next checkpoint if it is newer than `fallback`, the container's next, which may be
 * NULL. */
ckpt_status ckpt__scr_import_older(ckpt_scr_job *job, const ckpt_step *fallback);
/* Imports SCR's checkpoint of that name, unless the container has a newer one. */
ckpt_status ckpt__scr_import_named(ckpt_scr_job *job, const char *name);
/* Sees to it that SCR's dataset of that name, or with NULL every one, is never imported. */
ckpt_status ckpt__scr_never_import(ckpt_scr_job *job, const char *name);

/* Local. Whether SCR's index lists the file in a valid dataset, so that SCR may yet read it. */
bool ckpt__scr_is_scr_file(const ckpt_scr_job *job, const char *name);

#endif
