/* The step of a background commit whose job died before it learned the outcome.
 * Invariant: such a step counts only once every one of its bytes has been read and checked. */
#ifndef CKPT_PENDING_H
#define CKPT_PENDING_H

#include "contents.h"
#include "src/container/container.h"

/* Local. Tells whether another job has the container open for writing. */
ckpt_status ckpt__writer_active(const ckpt_container *c, bool *active);

/* Opens on all ranks an unlisted step that rank 0 has opened with `status`. They share the reading
 * and checking of every page and chunk. */
ckpt_agreed ckpt__check_together(ckpt_group *g, ckpt_status status, ckpt_volume *v,
                                 ckpt_contents *step);
/* Opens the pending step on all ranks if it is whole, and otherwise leaves `step` closed. */
ckpt_agreed ckpt__open_pending(ckpt_container *c, ckpt_contents *step);
/* Commits the pending step if it is whole. */
ckpt_agreed ckpt__adopt_pending(ckpt_container *c);

#endif
