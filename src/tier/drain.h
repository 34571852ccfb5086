/* Draining: a node's leader copies the lanes that the node holds to the places that the step's
 * record gave them at its commit. It needs no MPI, and changes no catalog. Local.
 * Invariant: a drain succeeds only if what it copied has the recorded sums. */
#ifndef CKPT_DRAIN_H
#define CKPT_DRAIN_H

#include "holdings.h"
#include "pace.h"

#include <stdatomic.h>

typedef struct {
    ckpt_task task;
    const ckpt_holdings *holdings;
    ckpt_header header;
    ckpt_file container; /* its own, since the job goes on with the volume's */
    atomic_bool cancelled;
    ckpt_pace pace;
    bool has_copied; /* so what is left is the parity */
    double seconds;  /* that the task has run */
} ckpt_drain_task;

/* Gives a task that any thread can run once all ranks have theirs, since rank 0 makes the directory
 * of the step's subfiles here. Once it has ended on every node, a second run computes this
 * node's share of the container's parity. Free it whatever the outcome. */
ckpt_status ckpt__drain_init(ckpt_drain_task *d, const ckpt_holdings *h);
void ckpt__drain_free(ckpt_drain_task *d);
/* CKPT_ECORRUPT unless the lane's bytes are in their final place. */
ckpt_status ckpt__check_drained(const ckpt_holdings *h, size_t lane);

#endif
