/* Puts a step's files at their paths under an SCR prefix that is being built. */
#ifndef CKPT_CONVERT_UNPACKING_H
#define CKPT_CONVERT_UNPACKING_H

#include "tools/common/access.h"
#include "tools/common/progress.h"
#include "util/table.h"

typedef struct {
    const cli_call *call;
    int root; /* the prefix */
    /* Rank 0's: those that steps have taken. Its node's caches could call any of them free. */
    ckpt_table paths;
    cli_progress progress;
    ckpt_privacy limit; /* of the container */
} unpacking;

/* Collective. The ranks share the files. CKPT_EREJECTED if the step has no place in this prefix,
 * and CKPT_ECORRUPT if it is damaged; none of its files is left then. */
ckpt_status unpack_step(unpacking *target, ckpt_reader *r, bool is_last);

#endif
