/* Makes this process one client of a network file system, whose server is a real directory.
 *
 * The client stands in for the system calls, so the library's own ways past the caches are tested.
 * It keeps all that it may, for ever: what a name leads to, that a name is missing, and a file's
 * size and pages, which it reads ahead in full. Writes stay with their descriptor until that is
 * synced or closed. */
#ifndef CKPT_TESTS_CLIENT_H
#define CKPT_TESTS_CLIENT_H

#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    /* Opening a file renews its size and pages, and opening a directory its names. An attempt to
     * create a name renews it, unless it is missing. */
    NFS,
    /* An open reaches the server only with the first sync, and then renews the pages if it was by
     * name. So does posix_fadvise(). From then on a forced statx() renews the size. An attempt to
     * create a name renews it. */
    FUSE,
    /* As with MooseFS, each descriptor has its own pages, which it reads ahead of the start. */
    FUSE_WITH_READ_AHEAD,
    /* As with GlusterFS, what a name leads to is renewed only by time, which a sleep lets pass. */
    FUSE_WITH_TIMED_NAMES,
    CLIENT_KINDS
} client_kind;

/* Serves all below `directory`, with empty caches. No file there may be open at the unmount. */
void mount_client(client_kind kind, const char *directory);
void unmount_client(void);
void let_time_pass(void);
/* `act` stands for another node, so it may make none of the wrapped calls. */
void before_next_write(void (*act)(void));

/* As pread() and pwrite(), for any descriptor. */
ssize_t read_through_client(int fd, void *data, size_t size, off_t offset);
ssize_t write_through_client(int fd, const void *data, size_t size, off_t offset);

#endif
