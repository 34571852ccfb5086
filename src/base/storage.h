/* The storage seam. Every byte of a container, and every change to its name, goes through a
 * driver: POSIX, MPI-IO, or a test's. All calls are local. */
#ifndef CKPT_STORAGE_H
#define CKPT_STORAGE_H

#include "options.h"

#include <fcntl.h>

typedef enum { CKPT_ACCESS_READ, CKPT_ACCESS_WRITE, CKPT_ACCESS_CREATE } ckpt_access;

typedef struct {
    int fd;
    ckpt_access access;
    const ckpt_options *options;
    bool in_background; /* a copy in the hands of a thread that may not call MPI */
    bool direct;        /* opened past the page cache; it takes only aligned, whole blocks */
    void *extra;        /* the driver's own */
} ckpt_file;

typedef enum {
    CKPT_WILL_WRITE, /* allocate the range now, in one piece */
    CKPT_WILL_SYNC,  /* start writing the range out */
    CKPT_WONT_NEED   /* give the range's blocks back, so that it may come to read as zeros */
} ckpt_advice;

typedef struct ckpt_driver ckpt_driver;

/* Handles keep a copy. A test's driver wraps another, and keeps its state in `context`. */
struct ckpt_driver {
    /* `file` comes with its access and options. Creating fails if the path exists. */
    ckpt_status (*open)(const ckpt_driver *d, const char *path, ckpt_file *file);
    void (*close)(const ckpt_driver *d, ckpt_file *file);
    /* `*got` is short only at the end of the file. */
    ckpt_status (*read)(const ckpt_driver *d, ckpt_file *file, uint64_t offset, void *data,
                        size_t size, size_t *got);
    ckpt_status (*write)(const ckpt_driver *d, ckpt_file *file, uint64_t offset, const void *data,
                         size_t size);
    ckpt_status (*sync)(const ckpt_driver *d, ckpt_file *file);
    ckpt_status (*resize)(const ckpt_driver *d, ckpt_file *file, uint64_t size);
    void (*advise)(const ckpt_driver *d, ckpt_file *file, ckpt_advice advice, uint64_t offset,
                   uint64_t size);
    /* Without `replace`, CKPT_EEXIST if `to` exists. */
    ckpt_status (*rename)(const ckpt_driver *d, const char *from, const char *to, bool replace);
    /* A path that does not exist is no failure. */
    ckpt_status (*remove)(const ckpt_driver *d, const char *path);
    ckpt_status (*sync_directory)(const ckpt_driver *d, const char *directory);
    void *context;
};

extern const ckpt_driver ckpt__posix_driver;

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

ckpt_status ckpt__file_size(const ckpt_file *file, uint64_t *size);
/* Tells whether `path` still names this file. */
bool ckpt__file_is_at(const ckpt_file *file, const char *path);
/* Tells whether it lies on a disk of this machine that is known to take direct I/O well. */
bool ckpt__file_suits_direct(const ckpt_file *file);
/* Tells whether this byte is in the page cache. True also where the system will not say. */
bool ckpt__file_is_cached(const ckpt_file *file, uint64_t offset);
/* The unit in which the file system shares this file between clients. */
uint64_t ckpt__file_stripe(const ckpt_file *file);

#endif
