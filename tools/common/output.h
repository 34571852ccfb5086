/* A result appears under its final name whole and durable, or not at all. It is built under the
 * same name in a private directory beside it, so it may be a file, a directory or a series (%T). */
#ifndef CKPT_TOOLS_OUTPUT_H
#define CKPT_TOOLS_OUTPUT_H

#include "access.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];          /* create the result here */
    char temporary_dir[PATH_MAX]; /* the private directory */
    char parent[PATH_MAX];        /* where the result goes */
    bool force;
    ckpt_privacy limit; /* set it after the begin, for a result that has a source */
} cli_output;

/* CKPT_EEXIST if `final_path` exists, unless it is an empty directory, or a file and `force` is
 * set. A directory that holds anything is never replaced. */
ckpt_status cli_output_begin(cli_output *output, const char *final_path, bool force);
/* If `status` is CKPT_OK, syncs the result and renames it into place; otherwise removes it, and
 * gives `status`. Call it once after a successful begin, with the result closed. */
ckpt_status cli_output_end(cli_output *output, ckpt_status status);

/* CKPT_EARG if the output is the input or one of its files, which --force would replace. */
ckpt_status cli_check_distinct(const char *input_path, const char *output_path);

#endif
