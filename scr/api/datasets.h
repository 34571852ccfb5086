/* Finding, unpacking and removing datasets. Collective, unless said otherwise.
 * Under SCR a dataset's files outlive its entry, but here the container may hold the only copy. So
 * a step goes only once its files are at their real paths, unless the user deletes it or writes
 * its name again. A real file goes only if it holds the dataset's bytes, no newer one has it, and
 * SCR's own index does not list it.
 */
#ifndef CKPT_SCR_DATASETS_H
#define CKPT_SCR_DATASETS_H

#include "real_paths.h"
#include "steps.h"

/* Local. Whether the step has CKPT_SCR_ATTR_PLACED. */
bool ckpt__scr_was_placed(ckpt_reader *r);
/* Local. Who may not read the container now. */
ckpt_privacy ckpt__scr_container_privacy(const ckpt_scr_job *job);
/* Local. Appends the ckpt_entry of each file that this rank deals with: all ranks together have
 * every file once. */
ckpt_status ckpt__scr_files_to_unpack(const ckpt_scr_job *job, ckpt_reader *r,
                                      ckpt_buffer *entries);
/* Puts a step's files at their real paths: all of them or, if it is damaged, none. */
ckpt_status ckpt__scr_unpack_all(ckpt_scr_job *job, ckpt_reader *r, ckpt_scr_conflict conflict);

/* Makes the checkpoint of that name current. CKPT_ENOENT if there is none. */
ckpt_status ckpt__scr_make_current(ckpt_scr_job *job, const char *name);

/* Puts a step's sound files at those real paths that are free, so that the step may go. */
ckpt_status ckpt__scr_preserve(ckpt_scr_job *job, int64_t id);
/* SCR_Drop(), SCR_Delete() and SCR_PREFIX_PURGE. An unknown name is no failure. */
ckpt_status ckpt__scr_drop(ckpt_scr_job *job, const char *name);
ckpt_status ckpt__scr_delete(ckpt_scr_job *job, const char *name);
ckpt_status ckpt__scr_purge(ckpt_scr_job *job);
/* Applies SCR_PREFIX_SIZE, counting the drained checkpoints from `id` down. */
ckpt_status ckpt__scr_trim(ckpt_scr_job *job, int64_t id);

/* A run that is killed between a commit and the last move would leave old and new files mixed at
 * the real paths. A note, written before the commit, has the next run finish the moves. */
ckpt_status ckpt__scr_begin_placing(ckpt_scr_job *job);
/* Local. If some file of the new step did not arrive, the note is kept under the serial of that
 * step, which may then not be dropped as if its files were safe. */
void ckpt__scr_end_placing(const ckpt_scr_job *job, bool arrived);
ckpt_status ckpt__scr_resume_placing(ckpt_scr_job *job);

#endif
