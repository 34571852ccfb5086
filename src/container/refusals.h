/* The checkpoints that a handle's restarts have refused, and will not offer again. */
#ifndef CKPT_REFUSALS_H
#define CKPT_REFUSALS_H

#include "util/table.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_table serials; /* by step number */
    size_t count;
    ckpt_failure last; /* why the last one was refused */
    bool any_damage;   /* some were damaged, and not just rejected */
} ckpt_refusals;

/* `why` is CKPT_ECORRUPT or CKPT_EREJECTED, with the thread's last error. */
ckpt_status ckpt__refuse(ckpt_refusals *refusals, const ckpt_step *step, ckpt_status why);
/* Tells whether this very step was refused, and not just another of its number. */
bool ckpt__is_refused(const ckpt_refusals *refusals, const ckpt_step *step);
/* Lets whatever step has this number be offered again. */
void ckpt__clear_refusal(ckpt_refusals *refusals, int64_t number);

#endif
