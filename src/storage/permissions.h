/* Who may use a file: what a replacement must have in common with the file that it replaces. */
#ifndef CKPT_PERMISSIONS_H
#define CKPT_PERMISSIONS_H

#include "util/error.h"

/* Gives the open file `to` the owner, group, mode and access control list of `from`, or fails.
 * With `any_owner`, `to` may stay this user's instead. If it then cannot have the group either, its
 * own group gets no access. */
ckpt_status ckpt__copy_permissions(int from, int to, bool any_owner);

#endif
