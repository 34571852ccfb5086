/* Who may use a file: what a replacement must have in common with the file that it replaces. */
#ifndef CKPT_PERMISSIONS_H
#define CKPT_PERMISSIONS_H

#include "format/error.h"

/* Gives the open file `to` the owner, group, mode and access control list of `from`, or fails. */
ckpt_status ckpt__copy_permissions(int from, int to);

#endif
