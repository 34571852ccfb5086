/* The end of a subfile's life (WRT-16 to WRT-18). Local, on the rank that leads the volume.
 * Invariant: a subfile goes only when no step under a durable header can list it. Removing is only
 * an attempt: what stays is an *orphan*, which a sweep finds by the tag in its directory's name. */
#ifndef CKPT_LIFETIME_H
#define CKPT_LIFETIME_H

#include "query.h"
#include "src/store/subfile.h"

/* ---- Any root, on a node too ---- */

/* Appends a ckpt_subfile for each step's directory. A root that does not exist has none. */
ckpt_status ckpt__list_step_directories(const ckpt_driver *driver, const char *root,
                                        ckpt_buffer *ids);
/* Removes the directory with all the files in it. One that does not exist is no failure. */
ckpt_status ckpt__remove_step_directory(const ckpt_driver *driver, const char *root,
                                        ckpt_subfile id);
/* Leaves a root that is not empty, or that is a symbolic link. */
void ckpt__remove_empty_root(const ckpt_driver *driver, const char *root);
/* Durably removes each step's directory whose nonce equals `nonce` in the bits of `mask`. */
ckpt_status ckpt__remove_by_nonce(const ckpt_setup *setup, const char *root, uint64_t nonce,
                                  uint64_t mask);
/* Gives ckpt__own_nonce() of the container at `path`. */
ckpt_status ckpt__read_own_nonce(const ckpt_setup *setup, const char *path, uint64_t *nonce);

/* ---- A volume's own root ---- */

/* Before a change that removes these steps, or gives them new records: notes what they list. */
void ckpt__note_leaving(ckpt_volume *v, const ckpt_rows *rows);
/* The same for the directory of a step that has failed. */
void ckpt__note_failed(ckpt_volume *v, ckpt_subfile id);
/* Once the header is durable: removes what has been noted, unless a step lists it. What a backup
 * holds waits for a later call. Reads only the records of steps that can share with those. */
void ckpt__release_subfiles(ckpt_volume *v);
/* Removes every orphan, while no step is being written. With `claims`, it first claims the volume
 * if there is any, and fails only if that does. Sets `lease.has_orphans` if some may be left. */
ckpt_status ckpt__sweep_subfiles(ckpt_volume *v, bool claims);

#endif
