/* Looks for the options under which ckpt writes and restarts fastest in a directory. */
#ifndef CKPT_BENCH_TUNE_H
#define CKPT_BENCH_TUNE_H

#include "probe.h"
#include "tools/common/json.h"

typedef struct {
    const char *options; /* where the search starts */
    uint64_t bytes;      /* of one checkpoint, over all ranks */
    double deadline;     /* by rank 0's MPI_Wtime(); no further setting is tried after it */
    /* Told of each setting's object as soon as it is known. May be NULL. */
    void (*report)(const json_t *setting);
} bench_search;

/* Collective. Fills the array "settings" of `results` and sets "best": see docs/man/ckpt-bench.1.
 */
ckpt_status bench_tune(const bench_site *site, const bench_search *search, json_t *results);

#endif
