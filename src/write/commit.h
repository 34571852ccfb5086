/* Ending a background commit, which other calls must do before they change the container. */
#ifndef CKPT_COMMIT_H
#define CKPT_COMMIT_H

#include "src/container/container.h"

/* Comes first in every call that changes the container: ends a
 * background commit, and checks that changes are allowed now. */
ckpt_agreed ckpt__before_change(ckpt_container *c);
/* Local. Whether this rank still has bytes of a background commit to write. */
bool ckpt__background_is_busy(ckpt_container *c);
/* Completes the background commit, if there is one. */
ckpt_agreed ckpt__end_background(ckpt_container *c);
/* Once no rank is busy. With nothing to complete, it does not communicate. */
ckpt_agreed ckpt__complete_background(ckpt_container *c);

#endif
