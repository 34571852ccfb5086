/* What an entry may be called. Writers and readers apply the same rule, so a name from a container
 * is always safe to use below a directory. */
#ifndef CKPT_FORMAT_NAME_H
#define CKPT_FORMAT_NAME_H

#include "bytes.h"

/* NULL for a valid name; else what is wrong with it, as a predicate: "is empty". */
const char *ckpt__name_fault(ckpt_slice name);

#endif
