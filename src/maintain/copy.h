/* Copying steps between any two containers, by putting every entry again. */
#ifndef CKPT_COPY_H
#define CKPT_COPY_H

#include "ckpt_tools.h"

/* Collective over both containers, which have the same ranks. Adds these steps of `from` to `to`,
 * in the order in which they were committed, and checks every byte on the way. Blocks, writers,
 * attributes, labels, flags and times stay, as does the current checkpoint.
 * The options of `to` apply; if they name no codec, each step keeps its own.
 * After a failure, `to` holds the steps that were copied before it. */
ckpt_status ckpt__copy_steps(ckpt_container *from, ckpt_container *to, const int64_t *numbers,
                             size_t count, ckpt_meter meter);

#endif
