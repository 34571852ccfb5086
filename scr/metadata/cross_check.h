/* Compares the paths that all of a prefix's datasets list, with each other and with the disk. */
#ifndef CKPT_SCR_CROSS_CHECK_H
#define CKPT_SCR_CROSS_CHECK_H

#include "prefix.h"

/* Zeroed is the default, which reports nothing. */
typedef struct {
    /* A file that no dataset of the index lists, or a directory that holds no listed file. */
    void (*unlisted)(void *context, const char *path, bool is_directory);
    /* A dataset with metadata but no index entry: dropped, replaced, or never indexed. */
    void (*unindexed)(void *context, int64_t id);
    void *context;
    size_t paths_per_pass; /* bounds memory; 0 is a million */
} ckpt_scr_cross_check_options;

/* Local. Fills in each dataset's `overwritten_by` and `unlisted`. What cannot be read counts as
 * listing nothing more, so the only failure is CKPT_ENOMEM. */
ckpt_status ckpt__scr_cross_check(ckpt_scr_prefix *prefix,
                                  const ckpt_scr_cross_check_options *options);

#endif
