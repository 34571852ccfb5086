/* Reading a step from the nodes that hold it. */
#ifndef CKPT_NEARBY_H
#define CKPT_NEARBY_H

#include "contents.h"
#include "src/container/container.h"

/* For a step that is open on all ranks. Finds its copies, and has reads use them. A step that is
 * not drained is first made whole; CKPT_ECORRUPT if it cannot be. */
ckpt_agreed ckpt__find_copies(ckpt_container *c, ckpt_contents *step);
/* Local. Has reads of a step that is not drained use the copies that this node has. */
ckpt_status ckpt__find_own_copies(ckpt_container *c, ckpt_contents *step);

#endif
