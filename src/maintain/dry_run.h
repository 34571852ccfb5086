/* What removing steps would do, worked out without a write. */
#ifndef CKPT_DRY_RUN_H
#define CKPT_DRY_RUN_H

#include "format/catalog.h"

/* In bytes; for a series, summed over its files. The catalog is taken to keep its size. */
typedef struct {
    uint64_t length;       /* now */
    uint64_t freed;        /* what only these steps use */
    uint64_t length_after; /* free space inside the file stays, for later steps to use */
    uint64_t compacted;    /* the length if compaction followed */
    ckpt_current current;
} ckpt_dry_run_result;

/* Local. CKPT_ENOENT if a number is not a step. */
ckpt_status ckpt__dry_run(ckpt_container *c, const int64_t *numbers, size_t count,
                          ckpt_dry_run_result *out);

#endif
