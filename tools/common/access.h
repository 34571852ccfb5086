/* Keeps a result from being open to anyone who may not use its source. */
#ifndef CKPT_TOOLS_ACCESS_H
#define CKPT_TOOLS_ACCESS_H

#include "util/error.h"

#include <sys/stat.h>

/* What a source denies. Zeroed denies nothing. */
typedef struct {
    uint64_t audience;    /* a digest of the group and the access control list */
    mode_t alike, unlike; /* bits to clear in a result with that audience, and with another */
} cli_access;

/* Of a file, or of all the files of a series. */
cli_access cli_access_of(const char *source);
/* Clears the bits of an open file or directory that would let in someone whom `limit` keeps out. */
ckpt_status cli_restrict(int fd, const cli_access *limit);

/* Whether `path` is the file `source`, by whatever name, or a file of that series. */
bool cli_is_source(const char *source, const char *path);

#endif
