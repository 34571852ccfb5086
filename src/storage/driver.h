/* The storage driver. Every system call on a container's files and their names goes through one:
 * POSIX, MPI-IO, or a test's. Calls are local unless they say otherwise. Only the writer's lock
 * (lock.h) has its own. */
#ifndef CKPT_DRIVER_H
#define CKPT_DRIVER_H

#include "src/arguments/options.h"
#include "src/comm/group.h"
#include "util/caches.h"

typedef enum { CKPT_ACCESS_READ, CKPT_ACCESS_WRITE, CKPT_ACCESS_CREATE } ckpt_access;

/* An open file. Only drivers look at `fd`, `extra` and `joint`. */
typedef struct {
    int fd;
    ckpt_access access;
    const ckpt_options *options;
    bool in_background; /* a copy in the hands of a thread that may not call MPI */
    bool direct;        /* opened past the page cache; it takes only aligned, whole sectors */
    bool is_private;    /* created for its owner alone */
    /* Known once it is open. */
    ckpt_consistency consistency;
    bool is_fuse;
    void *extra;
    void *joint; /* not NULL between `join` and `leave` */
} ckpt_descriptor;

typedef enum {
    CKPT_WILL_WRITE, /* allocate the range now, and make the file that long (WRT-11) */
    CKPT_WILL_READ,  /* other nodes have written the range: see ckpt__revalidate() */
    CKPT_WILL_SYNC,  /* start writing the range out */
    CKPT_WONT_NEED   /* give the range's disk space back, so that it may come to read as zeros */
} ckpt_advice;

typedef struct {
    uint64_t size, device, inode;
    bool is_sealed;   /* nobody has the right to write it */
    bool is_dangling; /* the name is a symbolic link that leads nowhere */
} ckpt_file_info;

typedef struct {
    uint64_t stripe;   /* the unit in which the file system shares a file between clients */
    bool suits_direct; /* a disk of this machine that is known to take direct I/O well */
    /* Unless 0, the file is dealt out to this many storage targets, `target_bytes` at a time. */
    uint64_t targets, target_bytes;
} ckpt_geometry;

typedef struct ckpt_driver ckpt_driver;

/* Handles keep a copy. A test's driver wraps another, and keeps its state in `context`. */
struct ckpt_driver {
    /* `file` comes with its access and options. Creating fails if the path exists. */
    ckpt_status (*open)(const ckpt_driver *d, const char *path, ckpt_descriptor *file);
    void (*close)(const ckpt_driver *d, ckpt_descriptor *file);
    /* `*got` is short only at the end of the file. */
    ckpt_status (*read)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset, void *data,
                        size_t size, size_t *got);
    ckpt_status (*write)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                         const void *data, size_t size);
    ckpt_status (*sync)(const ckpt_driver *d, ckpt_descriptor *file);
    ckpt_status (*resize)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t size);
    void (*advise)(const ckpt_driver *d, ckpt_descriptor *file, ckpt_advice advice, uint64_t offset,
                   uint64_t size);
    ckpt_geometry (*geometry)(const ckpt_driver *d, const ckpt_descriptor *file);
    /* Tells whether this byte is in the page cache. True also where the system will not say. */
    bool (*is_cached)(const ckpt_driver *d, const ckpt_descriptor *file, uint64_t offset);
    /* See permissions.h. */
    ckpt_status (*copy_permissions)(const ckpt_driver *d, const ckpt_descriptor *from,
                                    const ckpt_descriptor *to, bool any_owner);
    /* Clears these bits of the file's mode. */
    ckpt_status (*deny)(const ckpt_driver *d, const ckpt_descriptor *file, unsigned bits);
    /* Of `file` or, if that is NULL, of `path`. Gives 0 or an errno, and sets no message. */
    int (*stat)(const ckpt_driver *d, const ckpt_descriptor *file, const char *path,
                ckpt_file_info *info);

    /* Without `replace`, CKPT_EEXIST if `to` exists. */
    ckpt_status (*rename)(const ckpt_driver *d, const char *from, const char *to, bool replace);
    /* Of a file or an empty directory. A path that does not exist is no failure. */
    ckpt_status (*remove)(const ckpt_driver *d, const char *path);
    ckpt_status (*list)(const ckpt_driver *d, const char *directory,
                        void (*visit)(void *context, const char *name), void *context);
    ckpt_status (*sync_directory)(const ckpt_driver *d, const char *directory);
    /* One that exists is no failure, unless it is to be private and is not this user's alone. */
    ckpt_status (*make_directory)(const ckpt_driver *d, const char *path, bool is_private);
    /* Makes the file at least this long, and takes the range's disk space, or fails. */
    ckpt_status (*allocate)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                            uint64_t size);
    void *context;

    /* Collective, and NULL in a driver without such calls. `join` takes a file that every rank has
     * open. If it succeeds and sets no `joint`, there are no collective calls for this file. */
    ckpt_agreed (*join)(const ckpt_driver *d, ckpt_descriptor *file, ckpt_group *g);
    void (*leave)(const ckpt_driver *d, ckpt_descriptor *file);
    /* Of at most 1 GiB, within the file. False if it failed; true proves nothing. */
    bool (*read_all)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset, void *data,
                     size_t size);
    /* The same. The ranks' parts leave no gap, since MPI-IO would read and write that too. */
    bool (*write_all)(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                      const void *data, size_t size);
};

extern const ckpt_driver ckpt__posix_driver;

#endif
