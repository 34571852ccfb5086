/* What an entry may be called. Writers and readers apply the same rule, so a name from a container
 * is always safe to use below a directory. */
#ifndef CKPT_NAME_H
#define CKPT_NAME_H

#include "bytes.h"

/* NULL for a valid name; else what is wrong with it, as a predicate: "is empty". */
const char *ckpt__name_fault(ckpt_slice name);
/* Checks a caller's name by that rule: CKPT_EARG or CKPT_ELIMIT, with the cause. */
ckpt_status ckpt__check_name(const char *name);

#endif
