/* Making a container file. It is written as a *draft* under a hidden name, and renamed once it is
 * whole and durable (WRT-8). Local, on rank 0. */
#ifndef CKPT_DRAFT_H
#define CKPT_DRAFT_H

#include "lease.h"

/* Gives the setup a new job id, and describes this process as the holder. */
ckpt_status ckpt__setup_job(ckpt_setup *setup);

/* Makes an empty container at `draft_path`, replacing what is there, to be renamed to `path`. It
 * takes the UUID and generation of `model` unless that is NULL. Unless `replaced` is NULL, it
 * has that file's tag, and is private until it is given that one's permissions. Free `*out`
 * whatever the outcome. */
ckpt_status ckpt__volume_create(const ckpt_setup *setup, const char *path, const char *draft_path,
                                uint64_t zone_end, const ckpt_header *model, ckpt_volume *replaced,
                                ckpt_volume **out);
/* Only a container, even a damaged one, or an empty file may be replaced or removed. */
ckpt_status ckpt__check_replaceable(ckpt_volume *v);
/* Durably renames a draft to its path. */
ckpt_status ckpt__volume_install(ckpt_volume *v, bool replace);
/* Removes the file of a draft that will not be installed, and the subfiles of a series' draft. */
void ckpt__volume_discard(ckpt_volume *v);

#endif
