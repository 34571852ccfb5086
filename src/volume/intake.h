/* The intake: a thread that reads a step's bytes past the page cache, a few slabs ahead of the
 * rank. It keeps the device busy while the rank verifies, and spares a restart the filling of a
 * cache that it will not read again.
 * It is only an attempt: whatever it does not supply, the rank reads itself. */
#ifndef CKPT_INTAKE_H
#define CKPT_INTAKE_H

#include "volume.h"

typedef struct ckpt_intake ckpt_intake;

/* For runs of the step's addresses (ckpt_range), which ascend and will be read in that order.
 * NULL if too little of them is on a device that suits it. */
ckpt_intake *ckpt__intake_start(ckpt_volume *v, const ckpt_buffer *extents,
                                const ckpt_buffer *runs);

/* These accept NULL. */

/* As many of these bytes as it has together, from the first on. They last until the next call. */
ckpt_slice ckpt__intake_take(ckpt_intake *intake, uint64_t address, uint64_t size);
void ckpt__intake_stop(ckpt_intake *intake);

#endif
