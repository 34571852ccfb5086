/* The nodes' own storage, for the rows that use it. */
#ifndef CKPT_BENCH_CACHE_H
#define CKPT_BENCH_CACHE_H

#include "contestant.h"

/* $SCR_CACHE_BASE, or else /dev/shm. */
const char *bench_cache_base(void);
/* The directory on each node that goes with a contestant's own. */
bench_path bench_cache_of(const char *directory);
/* Collective. Removes it on every node. */
void bench_empty_caches(MPI_Comm comm, const char *directory);
/* Collective, with a local status. Removes it on the last node. CKPT_EVERSION unless there are
 * several nodes, with one rank on each. */
ckpt_status bench_lose_node(MPI_Comm comm, const char *directory);

#endif
