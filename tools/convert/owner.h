/* Finds the rank that wrote a file in the file's name. */
#ifndef CKPT_CONVERT_OWNER_H
#define CKPT_CONVERT_OWNER_H

#include "util/buffer.h"

/* Globs for what stands before and after the rank. Zeroed is the default: the word "rank" in any
 * case, then perhaps "_", "-" or ".", then the rank. */
typedef struct {
    const char *before, *after;
} owner_pattern;

/* `text` is a glob with one %d (or %04d) for the rank. It may match anywhere in a path. */
ckpt_status owner_parse(const char *text, ckpt_arena *arena, owner_pattern *out);
/* The last whole run of digits in `name` that fits the pattern, at most INT64_MAX; or -1. */
int64_t owner_of(const owner_pattern *pattern, const char *name);

#endif
