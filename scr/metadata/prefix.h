/* The index of a prefix directory that SCR 2 or 3 wrote. Nothing here changes the prefix. */
#ifndef CKPT_SCR_PREFIX_H
#define CKPT_SCR_PREFIX_H

#include "descriptor.h"

#define CKPT_SCR_METADATA ".scr"
#define CKPT_SCR_INDEX CKPT_SCR_METADATA "/index.scr"
#define CKPT_SCR_DATASET "scr.dataset." /* with the id: a directory there, and the default name */
#define CKPT_SCR_SUMMARY "summary.scr"

typedef struct {
    ckpt_scr_descriptor descriptor; /* its id and name are always known */
    bool complete;                  /* the index says that its files reached the prefix */
    bool failed;                    /* a restart from it failed, for whatever reason */
    int64_t overwritten_by; /* the id of a later dataset that lists one of its paths, or 0 */
    int64_t unlisted;       /* if SCR left most of its files out of its list, how many; else 0 */
} ckpt_scr_dataset;

/* Zeroed is closed. */
typedef struct {
    const char *path;           /* absolute, with no symbolic link */
    int layout;                 /* SCR's major version: 2 or 3 */
    ckpt_scr_dataset *datasets; /* by ascending id */
    size_t count;
    const ckpt_scr_dataset *current; /* the one that the index names, valid or not; or NULL */
    bool overwrites_known; /* `overwritten_by` and `unlisted` are filled in by a cross-check, or the
                              first import */
    ckpt_kvtree index;     /* owns all of the above */
} ckpt_scr_prefix;

/* Local. Reads .scr/index.scr and nothing else. `*prefix` is zeroed on failure.
 * Errors: CKPT_ENOENT (SCR has left no index there), CKPT_ECORRUPT, CKPT_EVERSION. */
ckpt_status ckpt__scr_prefix_open(ckpt_scr_prefix *prefix, const char *path);
void ckpt__scr_prefix_close(ckpt_scr_prefix *prefix);

/* "<prefix>/.scr/scr.dataset.<id>/<file>", in `arena`; NULL if memory runs out. */
char *ckpt__scr_metadata_path(ckpt_arena *arena, const char *prefix, int64_t id, const char *file);
/* Orders descriptors by time, then id. Ids alone do not: SCR reuses them after a restart. */
int ckpt__scr_compare_age(const ckpt_scr_descriptor *a, const ckpt_scr_descriptor *b);

/* The dataset with that id, or NULL. */
const ckpt_scr_dataset *ckpt__scr_find_id(const ckpt_scr_prefix *prefix, int64_t id);
/* The newest dataset of that name, or NULL. */
const ckpt_scr_dataset *ckpt__scr_find(const ckpt_scr_prefix *prefix, const char *name);
/* The checkpoint that SCR would offer once `refused` has failed, or first if that is NULL: the
 * current one, then the valid ones below it. NULL when none is left. */
const ckpt_scr_dataset *ckpt__scr_next_restart(const ckpt_scr_prefix *prefix,
                                               const ckpt_scr_dataset *refused);

#endif
