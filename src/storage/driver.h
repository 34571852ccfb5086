/* The storage seam. Every byte of a container, and every change to its name, goes through a
 * driver: POSIX, MPI-IO, or a test's. All calls are local. */
#ifndef CKPT_DRIVER_H
#define CKPT_DRIVER_H

#include "src/arguments/options.h"
#include "util/fd.h"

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
