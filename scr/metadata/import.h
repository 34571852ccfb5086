/* Turns one SCR dataset into a step.
 * Invariant: a step is committed only if the dataset is intact. It is complete; its rank2file
 * reads cleanly; every file is a regular one inside the prefix; counts, sizes and any CRCs agree
 * with the metadata; and no later dataset lists one of its paths. */
#ifndef CKPT_SCR_IMPORT_H
#define CKPT_SCR_IMPORT_H

#include "pack.h"
#include "prefix.h"

/* Zeroed, but for `number`, is the default. */
typedef struct {
    int64_t number; /* of the step */
    bool replace;   /* as CKPT_REPLACE */
    ckpt_pack_options files;
    ckpt_pack_totals *totals; /* unless NULL, is given what the step holds */
} ckpt_scr_import;

/* Collective over the ranks of `c`, which share the files. Each has opened the prefix, and passes
 * the same dataset and options. The step keeps the dataset's name, flags, time, rank count, file
 * owners and descriptor. A dataset that SCR marked failed gets CKPT_FAILED; any other checkpoint
 * becomes current, as at every commit.
 * CKPT_EREJECTED: the dataset is not intact, and the message is the reason alone. `c` is as it
 * was, and another dataset may do. Any other failure is the container's or the machine's. */
ckpt_status ckpt__scr_import(ckpt_container *c, ckpt_scr_prefix *prefix,
                             const ckpt_scr_dataset *dataset, const ckpt_scr_import *options);
/* Local. Judges a dataset as an import does, and writes nothing. */
ckpt_status ckpt__scr_check(ckpt_scr_prefix *prefix, const ckpt_scr_dataset *dataset,
                            const ckpt_scr_import *options);

#endif
