/* The index of a prefix directory that SCR 2 or 3 wrote. Nothing here changes the prefix. */
#ifndef CKPT_SCR_PREFIX_H
#define CKPT_SCR_PREFIX_H

#include "src/scr/metadata/descriptor.h"

typedef struct {
    ckpt_scr_descriptor descriptor; /* its id and name are always known */
    bool complete;                  /* the index says that its files reached the prefix */
    bool failed;                    /* a restart from it failed, for whatever reason */
    int64_t overwritten_by;         /* a later dataset that lists one of its paths, or 0 */
} ckpt_scr_dataset;

/* Zeroed is closed. */
typedef struct {
    const char *path;           /* absolute, with no symbolic link */
    int layout;                 /* SCR's major version: 2 or 3 */
    ckpt_scr_dataset *datasets; /* by ascending id */
    size_t count;
    const ckpt_scr_dataset *current; /* the one that the index names, valid or not; or NULL */
    bool overwrites_known;           /* `overwritten_by` is filled in by the first import */
    ckpt_kvtree index;               /* owns all of the above */
} ckpt_scr_prefix;

/* Local. Reads .scr/index.scr and nothing else. `*prefix` is zeroed on failure.
 * Errors: CKPT_ENOENT (SCR has left no index there), CKPT_ECORRUPT, CKPT_EVERSION. */
ckpt_status ckpt__scr_prefix_open(ckpt_scr_prefix *prefix, const char *path);
void ckpt__scr_prefix_close(ckpt_scr_prefix *prefix);

/* The newest dataset of that name, or NULL. */
const ckpt_scr_dataset *ckpt__scr_find(const ckpt_scr_prefix *prefix, const char *name);
/* The checkpoint that SCR would offer once `refused` has failed, or first if that is NULL: the
 * current one, then the valid ones below it. NULL when none is left. */
const ckpt_scr_dataset *ckpt__scr_next_restart(const ckpt_scr_prefix *prefix,
                                               const ckpt_scr_dataset *refused);

#endif
