#include "caches.h"

#include "fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

uint64_t ckpt__file_system_of(int fd) {
    struct statfs system;
    return fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;
}

ckpt_consistency ckpt__consistency_of(uint64_t file_system) {
    switch (file_system) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case CKPT_ZFS_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC: return CKPT_ON_NODE;
    case CKPT_LUSTRE_MAGIC:
    case CKPT_GPFS_MAGIC:
    case CKPT_CEPH_MAGIC: return CKPT_COHERENT;
    default: return CKPT_CLOSE_TO_OPEN;
    }
}

/* Before the kernel creates a name, NFS and FUSE drop what they have cached of it. A directory
 * cannot be linked, so nothing is created. */
static void forget_name(const char *path) {
    int always_fails = link("/", path);
    (void)always_fails;
}

/* NFS takes a missing name on trust even for a creation, until it sees that the directory has
 * changed. Opening the directory, the first `length` bytes of `path`, makes NFS look. */
static bool look_into(const char *path, size_t length) {
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", (int)length, path);
    int fd = ckpt__open_fd(length > 0 ? directory : ".", O_RDONLY | O_DIRECTORY, 0);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

/* Another node may have made a directory above `path`, or removed it and made it again. */
static void forget_directories(const char *path, size_t length) {
    char directory[PATH_MAX];
    for (size_t start = 0, end = 0; start < length; start = end + 1) {
        end = start + strcspn(path + start, "/");
        if (end == start) continue;
        (void)look_into(path, start);
        (void)snprintf(directory, sizeof directory, "%.*s", (int)end, path);
        forget_name(directory);
    }
    (void)look_into(path, length);
}

static void forget_missing_name(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    if (!look_into(path, length)) forget_directories(path, length);
    forget_name(path);
}

/* A client may have caches of its own beside the kernel's, as GlusterFS has, and only time clears
 * those. Gives false once they have had their time. */
static bool pause_for_caches(int *pauses) {
    enum { MOST_PAUSES = 60, PAUSE_NS = 50000000 };
    if ((*pauses)++ >= MOST_PAUSES) return false;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    return true;
}

/* Under FUSE, an open may neither reach the server nor renew the file's size. A sync does the
 * first, and a forced statx the second. Gives false if the server lacks the file. */
static bool renew_attributes(int fd) {
    errno = 0;
    uint64_t system = ckpt__file_system_of(fd);
    if (system == 0) return errno != ESTALE && errno != ENOENT;
    if (system != CKPT_FUSE_MAGIC) return true;
    (void)fsync(fd);
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
                 &(struct statx){0}) == 0 ||
           (errno != ESTALE && errno != ENOENT);
}

static int open_on_server(const char *path, int flags, unsigned mode) {
    int fd = ckpt__open_fd(path, flags, mode);
    if (fd < 0 || renew_attributes(fd)) return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

int ckpt__open_afresh(const char *path, int flags, unsigned mode) {
    int fd = ckpt__open_fd(path, flags, mode);
    if (fd >= 0 &&
        (flags & O_EXCL || ckpt__consistency_of(ckpt__file_system_of(fd)) != CKPT_CLOSE_TO_OPEN))
        return fd;
    /* MooseFS gives EEXIST to the loser of a race to create, even without O_EXCL. */
    if (fd < 0 && errno != ENOENT && errno != ESTALE && (errno != EEXIST || flags & O_EXCL))
        return fd;
    bool is_missing = fd < 0 && errno == ENOENT;
    if (fd >= 0) close(fd);
    int pauses = 0;
    do {
        (is_missing ? forget_missing_name : forget_name)(path);
        fd = open_on_server(path, flags, mode);
    } while (fd < 0 && errno == ESTALE && pause_for_caches(&pauses));
    return fd;
}

/* A file system on a block device is this node's own, or coherent. */
static bool is_cached_here(const char *path, const struct stat *info) {
    struct statfs system;
    return major(info->st_dev) == 0 &&
           (statfs(path, &system) != 0 ||
            ckpt__consistency_of((uint32_t)system.f_type) == CKPT_CLOSE_TO_OPEN);
}

int ckpt__stat_afresh(const char *path, struct stat *info) {
    if (stat(path, info) != 0) {
        if (errno != ENOENT) return -1;
        forget_missing_name(path);
        if (stat(path, info) != 0) return -1;
    }
    if (!(S_ISREG(info->st_mode) || S_ISDIR(info->st_mode)) || !is_cached_here(path, info))
        return 0;
    if (S_ISDIR(info->st_mode)) {
        forget_name(path);
        return stat(path, info);
    }
    int fd = ckpt__open_afresh(path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0) return -1;
    int result = fstat(fd, info);
    close(fd);
    return result;
}

/* When nodes race, GlusterFS can refuse a directory that it then does not show, and can show one a
 * moment before files can be made in it. */
int ckpt__mkdir_afresh(const char *path) {
    struct stat info;
    for (int pauses = 0; mkdir(path, ACCESSPERMS) != 0;) {
        if (errno != EEXIST && errno != ESTALE) return -1;
        bool is_sure = lstat(path, &info) == 0 && !is_cached_here(path, &info);
        if (is_sure || !pause_for_caches(&pauses) || ckpt__stat_afresh(path, &info) == 0) {
            errno = EEXIST;
            return -1;
        }
    }
    return 0;
}

ckpt_alias ckpt__alias_of(int fd) {
    ckpt_alias alias;
    (void)snprintf(alias.text, sizeof alias.text, "/proc/self/fd/%d", fd);
    return alias;
}

void ckpt__revalidate(int fd, uint64_t offset, uint64_t size) {
    int fresh = ckpt__open_fd(ckpt__alias_of(fd).text, fcntl(fd, F_GETFL) & O_ACCMODE, 0);
    if (fresh < 0) return;
    (void)renew_attributes(fresh);
    (void)posix_fadvise(fresh, (off_t)offset, (off_t)size, POSIX_FADV_DONTNEED);
    /* A descriptor may have a cache too. It keeps its number, of which a thread may hold a copy. */
    if (size == 0) (void)dup3(fresh, fd, O_CLOEXEC);
    close(fresh);
}
