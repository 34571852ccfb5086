/* The subfiles of a series (WRT-19). A root without its member proves nothing, since the user may
 * have moved that away. So subfiles go only on the evidence of a file that has their nonce or tag:
 * the member, a dead draft, or a *tombstone*, which is a removed member under a hidden name.
 * Local, on rank 0. */
#ifndef CKPT_MEMBER_SUBFILES_H
#define CKPT_MEMBER_SUBFILES_H

#include "members.h"

/* Durably removes the member at `path`, and then its subfiles unless they are `held`. */
ckpt_status ckpt__member_remove(ckpt_members *m, const char *path, bool held);
/* Removes the draft at `path` with its subfiles, whatever its step was to be. */
ckpt_status ckpt__remove_dead_draft(ckpt_members *m, const char *path);
/* Removes the orphans in every root, and sets `has_orphans` if some may be left. */
void ckpt__members_sweep(ckpt_members *m);

#endif
