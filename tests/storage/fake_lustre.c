/* Preloaded into a job, this makes its file system answer as a Lustre client does (llite/file.c,
 * llite/xattr.c and lod/lod_lov.c). The layout of a file or directory is kept in the directory
 * $LAYOUTS, under its inode number; an empty one marks a file that has none yet. "root" there is
 * the file system's default. With $REFUSAL set, setting a layout fails with that errno. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { SET_STRIPE = 0x4008669A, V1_BYTES = 32, SIZE_AT = 24, COUNT_AT = 28, TARGETS = 48 };

typedef struct {
    ssize_t size; /* -1 if none is kept */
    uint8_t bytes[4096];
} layout;

static int fail(int cause) {
    errno = cause;
    return -1;
}

/* Inode 0 stands for the root. */
static int open_kept(ino_t inode, int flags) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, inode ? "%s/%ju" : "%s/root", getenv("LAYOUTS"),
                   (uintmax_t)inode);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
}

static layout load(ino_t inode) {
    layout found = {.size = -1};
    int fd = open_kept(inode, O_RDONLY);
    if (fd < 0) return found;
    found.size = read(fd, found.bytes, sizeof found.bytes);
    close(fd);
    return found;
}

static void keep(ino_t inode, const void *bytes, size_t size) {
    int fd = open_kept(inode, O_WRONLY | O_CREAT | O_TRUNC);
    if (write(fd, bytes, size) != (ssize_t)size) abort();
    close(fd);
}

static ino_t inode_of(int fd) {
    struct stat info;
    if (fstat(fd, &info) != 0) abort();
    return info.st_ino;
}

static layout default_of(ino_t directory) {
    layout own = load(directory);
    return own.size > 0 ? own : load(0);
}

static ssize_t answer(layout found, void *value, size_t room) {
    if (found.size <= 0) return fail(ENODATA);
    if (room > 0 && room < (size_t)found.size) return fail(ERANGE);
    if (room > 0) memcpy(value, found.bytes, (size_t)found.size);
    return found.size;
}

static int set_stripe(int fd, uint8_t *asked) {
    uint32_t magic = 0, size = 0;
    uint16_t count = 0;
    memcpy(&magic, asked, sizeof magic);
    memcpy(&size, asked + SIZE_AT, sizeof size);
    memcpy(&count, asked + COUNT_AT, sizeof count);
    const char *refusal = getenv("REFUSAL");
    if (refusal) return fail((int)strtol(refusal, NULL, 10));
    if (magic != 0x0BD10BD0 || size % 65536 != 0) return fail(EINVAL);
    if (load(inode_of(fd)).size != 0) return fail(EEXIST);
    if (size == 0) size = 1 << 20;
    if (count == 0) count = 1;
    if (count > TARGETS) count = TARGETS;
    memcpy(asked + SIZE_AT, &size, sizeof size);
    memcpy(asked + COUNT_AT, &count, sizeof count);
    keep(inode_of(fd), asked, V1_BYTES);
    return 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
EXPORTED int fstatfs(int fd, struct statfs *info) {
    int result = (int)syscall(SYS_fstatfs, fd, info);
    if (result == 0) info->f_type = 0x0BD00BD0;
    return result;
}

/* Containers are created in the working directory. */
EXPORTED int openat(int directory, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    unsigned mode = flags & O_CREAT ? va_arg(arguments, unsigned) : 0;
    va_end(arguments);
    int fd = (int)syscall(SYS_openat, directory, path, flags, mode);
    struct stat here;
    if (fd < 0 || !(flags & O_EXCL) || stat(".", &here) != 0) return fd;
    layout given = default_of(here.st_ino);
    if (given.size < 0) given = (layout){V1_BYTES, {0xD0, 0x0B, 0xD1, 0x0B, [26] = 16, [28] = 1}};
    int delay = O_NOCTTY | O_ASYNC;
    keep(inode_of(fd), given.bytes, (flags & delay) == delay ? 0 : (size_t)given.size);
    return fd;
}

EXPORTED int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request == SET_STRIPE) return set_stripe(fd, argument);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

EXPORTED ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    if (load(inode_of(fd)).size == 0) return fail(EBADF);
    return syscall(SYS_pwrite64, fd, data, size, offset);
}

EXPORTED ssize_t fgetxattr(int fd, const char *name, void *value, size_t room) {
    if (strcmp(name, "lustre.lov") != 0) return syscall(SYS_fgetxattr, fd, name, value, room);
    return answer(load(inode_of(fd)), value, room);
}

EXPORTED ssize_t getxattr(const char *path, const char *name, void *value, size_t room) {
    if (strcmp(name, "lustre.lov") != 0) return syscall(SYS_getxattr, path, name, value, room);
    struct stat info;
    if (stat(path, &info) != 0) return -1;
    return answer(S_ISDIR(info.st_mode) ? default_of(info.st_ino) : load(info.st_ino), value, room);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
