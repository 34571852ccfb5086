/* What the rest of the library needs to know of commits: that one may be under way. */
#ifndef CKPT_COMMIT_H
#define CKPT_COMMIT_H

#include "src/container/container.h"

/* Collective, with an agreed status. Comes first in every call that changes the container: ends a
 * background commit, and checks that changes are allowed now. */
ckpt_status ckpt__before_change(ckpt_container *c);
/* Collective, with an agreed status. Completes the background commit, if there is one. */
ckpt_status ckpt__end_background(ckpt_container *c);

#endif
