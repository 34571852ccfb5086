/* Trials of what ckpt needs from a cluster's file system. Each one uses the library as a job would,
 * on all ranks of MPI_COMM_WORLD. */
#ifndef CKPT_BENCH_PROBE_H
#define CKPT_BENCH_PROBE_H

#include "util/error.h"

typedef struct {
    const char *directory; /* rank 0 has made it, and it is this run's own */
    int rank, ranks, nodes;
    /* This rank plays a job of its own beside rank 0's. The first rank of every other node does,
     * or rank 1 if there is no other node. */
    bool other_job;
    double waited; /* out: the seconds for which this rank had to try again */
} bench_site;

typedef struct {
    const char *name, *claim;
    const char *advice; /* what a failure means, and what to do about it */
    int least_ranks;
    /* Collective. The outcome may differ between ranks. */
    ckpt_status (*run)(bench_site *site);
} bench_probe;

/* Ends with a probe whose name is NULL. If the first fails, the others mean nothing. */
extern const bench_probe bench_probes[];

/* A probe starts this program again, with this variable naming a container, to have a writer that
 * it can kill. main() must then call bench_write_until_killed(), and not start MPI. */
#define BENCH_VICTIM_VARIABLE "CKPT_BENCH_VICTIM"
int bench_write_until_killed(const char *path);

#endif
