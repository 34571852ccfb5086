/* The files under one directory, as the source of a step.
 * Invariant: only regular files are read, and unless `follow_links` is set, only those that lie
 * inside the directory once every symbolic link is resolved.
 * A fault of a file gives CKPT_EREJECTED, which tells it from a fault of the container. */
#ifndef CKPT_SCR_ORIGIN_H
#define CKPT_SCR_ORIGIN_H

#include "util/buffer.h"
#include "util/privacy.h"

#include <sys/stat.h>

/* Zeroed is closed. */
typedef struct {
    char *path; /* absolute, with no symbolic link */
    bool follow_links;
    ckpt_buffer directory_name; /* of the last file, with its slash and a NUL */
    int directory;              /* that directory, which has been checked; or -1 */
    int fd;                     /* of `reading`; or -1 */
    const struct ckpt_origin_file *reading;
    ckpt_privacy privacy; /* of the files that have been checked */
} ckpt_origin;

typedef struct ckpt_origin_file {
    const char *name;
    uint64_t size;
    int64_t crc; /* the CRC-32 that it must have, or -1 */
    uint32_t crc_so_far;
} ckpt_origin_file;

/* Close `origin` whatever the outcome. */
ckpt_status ckpt__origin_open(ckpt_origin *origin, const char *path, bool follow_links);
void ckpt__origin_close(ckpt_origin *origin);

/* Checks that `name`, which may be any text, is a file that the invariant allows. */
ckpt_status ckpt__origin_stat(ckpt_origin *origin, const char *name, struct stat *out);
/* Reads the next piece of a file that has passed that check. The last piece
 * fails unless the file ends there and has its CRC. */
ckpt_status ckpt__origin_read(ckpt_origin *origin, ckpt_origin_file *file, uint64_t offset,
                              size_t size, void *data);

/* Whether `path` is `root` or below it. Both come from realpath(). */
bool ckpt__is_inside(const char *root, const char *path);

#endif
