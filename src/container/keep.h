/* Which checkpoints keep=N removes. */
#ifndef CKPT_KEEP_H
#define CKPT_KEEP_H

#include "src/volume/query.h"

/* Tells whether `rows` hold this very step, and not just its number. */
bool ckpt__rows_have_step(const ckpt_rows *rows, const ckpt_step *step);

/* Appends to `removed` what is older than the `keep` last committed of the `checkpoints`, which it
 * reorders. Refused ones do not count. Output steps and the `current` one stay. */
ckpt_status ckpt__plan_keep(ckpt_rows *checkpoints, const ckpt_rows *refused, uint64_t keep,
                            int64_t current, ckpt_rows *removed);

#endif
