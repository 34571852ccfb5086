/* Runs the ranks of a job as coroutines of one process, with a group that needs no MPI. It suits
 * code in which all ranks make the same collective calls, and no handler of an exchange sends. */
#ifndef CKPT_TESTS_SIMULATION_H
#define CKPT_TESTS_SIMULATION_H

#include "src/comm/group.h"

typedef struct {
    ckpt_group group, node; /* `node` has only scans */
    uint64_t messages;      /* sent and received */
    uint64_t collectives;
} simulated_rank;

/* Nodes have consecutive ranks. */
void simulate(int ranks, int per_node, void (*run)(simulated_rank *me, void *context),
              void *context);

#endif
