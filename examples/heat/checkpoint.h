/* Saves and restores the heat solver. Both calls are collective. */
#ifndef HEAT_CHECKPOINT_H
#define HEAT_CHECKPOINT_H

#include "solver.h"

#include <ckpt.h>

ckpt_status save_checkpoint(ckpt_container *c, const solver *s);
/* Loads the newest sound checkpoint, whatever rank count wrote it. CKPT_ENOENT if there is none. */
ckpt_status load_checkpoint(ckpt_container *c, solver *s);

#endif
