/* Protects a tool's source: no result is more open than it, or replaces it. */
#ifndef CKPT_TOOLS_ACCESS_H
#define CKPT_TOOLS_ACCESS_H

#include "util/error.h"
#include "util/privacy.h"

/* What a source denies: a file, a directory, or all the files of a series. */
ckpt_privacy cli_access_of(const char *source);
/* Clears the bits of an open file or directory that would let in someone whom `limit` keeps out. */
ckpt_status cli_restrict(int fd, const ckpt_privacy *limit);

/* Whether `path` is the file `source`, by whatever name, or a file of that series. */
bool cli_is_source(const char *source, const char *path);

#endif
