/* What the listing commands say about subfiles. */
#ifndef CKPT_INSPECT_SUBFILES_H
#define CKPT_INSPECT_SUBFILES_H

#include "ckpt_tools.h"
#include "util/error.h"

#include <limits.h>

/* The subfiles of one step. */
typedef struct {
    int64_t number;
    uint64_t count, bytes, inherited, lost;
    char root[PATH_MAX];
    ckpt_failure loss; /* the first */
} inspect_subfiles;

/* A step that cannot be read has none. */
void inspect_count_subfiles(ckpt_container *c, int64_t number, inspect_subfiles *out);
/* The same for the current checkpoint, or else the last step. One step stands for all, so that a
 * long history costs no more than a short one. */
void inspect_sample_subfiles(ckpt_container *c, inspect_subfiles *out);
/* Prints "step 3 has 2 subfiles (1 MiB) in run.ckpt.d", and a newline. */
void inspect_print_subfiles(const inspect_subfiles *files);

#endif
