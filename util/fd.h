/* File descriptors: opening them safely, and whole transfers. */
#ifndef CKPT_FD_H
#define CKPT_FD_H

#include "error.h"

#include <fcntl.h>

/* Opens /dev/null as any of descriptors 0 to 2 that is closed. Otherwise the next file to be opened
 * would take its place, and whatever the program prints would land in that file. */
void ckpt__plug_standard_fds(void);
/* As openat(), but never gives a descriptor below 3, nor one that survives exec(). */
int ckpt__open_at(int directory, const char *path, int flags, unsigned mode);
#define ckpt__open_fd(...) ckpt__open_at(AT_FDCWD, __VA_ARGS__)
/* Whole transfers on any descriptor. */
ckpt_status ckpt__read_fd(int fd, uint64_t offset, void *data, size_t size, size_t *got);
ckpt_status ckpt__write_fd(int fd, uint64_t offset, const void *data, size_t size);
/* As renameat(). Without `replace`: EEXIST if `to` exists, EINVAL where that cannot be promised. */
int ckpt__rename_at(int directory, const char *from, const char *to, bool replace);
/* Makes a file's bytes, or the names in a directory, durable. */
ckpt_status ckpt__sync_path(const char *path);

#endif
