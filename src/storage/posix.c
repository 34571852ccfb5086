/* The POSIX driver. */
#include "driver.h"

#include "lustre.h"
#include "permissions.h"
#include "util/bytes.h"
#include "util/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static ckpt_status posix_open(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    (void)d;
    static const int flags[] = {[CKPT_ACCESS_READ] = O_RDONLY,
                                [CKPT_ACCESS_WRITE] = O_RDWR,
                                [CKPT_ACCESS_CREATE] = O_RDWR | O_CREAT | O_EXCL};
    static const char *const verbs[] = {[CKPT_ACCESS_READ] = "open the file",
                                        [CKPT_ACCESS_WRITE] = "open the file for writing",
                                        [CKPT_ACCESS_CREATE] = "create a file in its directory"};
    /* Without O_NONBLOCK, opening a FIFO would wait for ever. */
    int how = flags[file->access] | O_NONBLOCK;
    unsigned mode = file->is_private ? 0600 : 0666;
    file->fd = -1;
    if (file->access == CKPT_ACCESS_CREATE)
        CKPT_TRY(ckpt__lustre_create(path, how, mode, file->options, &file->fd));
    if (file->fd < 0) file->fd = ckpt__open_afresh(path, how, mode);
    if (file->fd < 0 && errno != EISDIR)
        return ckpt__fail_errno(errno, "cannot %s", verbs[file->access]);
    struct stat info = {.st_mode = S_IFDIR}; /* which is what EISDIR said */
    if (file->fd >= 0 && fstat(file->fd, &info) == 0 && S_ISREG(info.st_mode) &&
        fcntl(file->fd, F_SETFL, file->direct ? O_DIRECT : 0) == 0) {
        uint64_t system = ckpt__file_system_of(file->fd);
        file->consistency = ckpt__consistency_of(system);
        file->is_fuse = system == CKPT_FUSE_MAGIC;
        return CKPT_OK;
    }
    if (file->fd >= 0) close(file->fd);
    file->fd = -1;
    if (S_ISDIR(info.st_mode))
        return CKPT_FAIL(CKPT_ECORRUPT,
                         "is a directory, so not a ckpt container; name a file in it");
    return CKPT_FAIL(CKPT_ECORRUPT, "is not a regular file, so not a ckpt container");
}

static void posix_close_file(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d;
    close(file->fd);
}

/* Direct I/O may need more than sector alignment, as with 64 KiB pages, and says so with EINVAL.
 * Tells whether that was the last failure, after which the descriptor uses the page cache. */
static bool falls_back_to_cache(const ckpt_descriptor *file) {
    return file->direct && errno == EINVAL && fcntl(file->fd, F_SETFL, 0) == 0;
}

static ckpt_status posix_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                              void *data, size_t size, size_t *got) {
    (void)d;
    ckpt_status status = ckpt__read_fd(file->fd, offset, data, size, got);
    if (status == CKPT_OK || !falls_back_to_cache(file)) return status;
    return ckpt__read_fd(file->fd, offset, data, size, got);
}

static ckpt_status posix_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                               const void *data, size_t size) {
    (void)d;
    ckpt_status status = ckpt__write_fd(file->fd, offset, data, size);
    if (status == CKPT_OK || !falls_back_to_cache(file)) return status;
    return ckpt__write_fd(file->fd, offset, data, size);
}

static ckpt_status posix_sync(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d;
    return fdatasync(file->fd) == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot sync the file");
}

static ckpt_status posix_resize(const ckpt_driver *d, ckpt_descriptor *file, uint64_t size) {
    (void)d;
    if (ftruncate(file->fd, (off_t)size) == 0) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot resize the file to %" PRIu64 " bytes", size);
}

/* The file's length tells a job that takes over how far this one may still write. Without
 * fallocate, one byte sets it: unlike a truncation, that cannot shorten another job's file. The
 * byte must be on storage before another node writes the same place. */
static void reserve(const ckpt_descriptor *file, uint64_t offset, uint64_t size) {
    /* On tmpfs, one rank would fault in every page. */
    if (ckpt__file_system_of(file->fd) != TMPFS_MAGIC &&
        (fallocate(file->fd, 0, (off_t)offset, (off_t)size) == 0 || errno != EOPNOTSUPP))
        return;
    struct stat info;
    if (fstat(file->fd, &info) != 0 || (uint64_t)info.st_size >= offset + size) return;
    /* A descriptor of its own neither waits for our other writes nor takes their errors. */
    int flags = file->consistency == CKPT_CLOSE_TO_OPEN ? O_WRONLY | O_DSYNC : O_WRONLY;
    int fd = ckpt__open_fd(ckpt__alias_of(file->fd).text, flags, 0);
    if (fd < 0) return;
    (void)ckpt__write_fd(fd, offset + size - 1, "", 1);
    close(fd);
}

/* Whatever makes advice fail will fail the transfer too. */
static void posix_advise(const ckpt_driver *d, ckpt_descriptor *file, ckpt_advice advice,
                         uint64_t offset, uint64_t size) {
    (void)d;
    if (advice == CKPT_WILL_SYNC)
        (void)sync_file_range(file->fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    else if (advice == CKPT_WONT_NEED)
        (void)fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                        (off_t)size);
    else if (advice == CKPT_WILL_READ)
        ckpt__revalidate(file->fd, offset, size);
    else
        reserve(file, offset, size);
}

static ckpt_status posix_rename(const ckpt_driver *d, const char *from, const char *to,
                                bool replace) {
    (void)d;
    int result = ckpt__rename_at(AT_FDCWD, from, to, replace);
    /* NFS, Lustre and GPFS refuse the flag. A hard link is as exclusive. */
    if (result != 0 && !replace && errno == EINVAL) {
        result = link(from, to);
        if (result == 0) (void)unlink(from);
        if (result != 0 && errno != EEXIST && access(to, F_OK) != 0) result = rename(from, to);
    }
    return result == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot rename %s into place", from);
}

static ckpt_status posix_remove(const ckpt_driver *d, const char *path) {
    (void)d;
    if (remove(path) == 0 || errno == ENOENT) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot remove %s", path);
}

static ckpt_status posix_sync_directory(const ckpt_driver *d, const char *directory) {
    (void)d;
    return ckpt__sync_path(directory);
}

static ckpt_status posix_make_directory(const ckpt_driver *d, const char *path, bool is_private) {
    (void)d;
    struct stat info;
    if ((is_private ? mkdir(path, 0700) : ckpt__mkdir_afresh(path)) != 0 && errno != EEXIST)
        return ckpt__fail_errno(errno, "cannot make the directory %s", path);
    if (!is_private || (lstat(path, &info) == 0 && S_ISDIR(info.st_mode) &&
                        info.st_uid == geteuid() && (info.st_mode & 077) == 0))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EIO, "%s is not a directory of this user alone", path);
}

/* Where the file system cannot allocate, the C library writes a byte in each block. */
static ckpt_status posix_allocate(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                  uint64_t size) {
    (void)d;
    int cause = EINTR;
    while (cause == EINTR)
        cause = posix_fallocate(file->fd, (off_t)offset, (off_t)size);
    return cause == 0 ? CKPT_OK : ckpt__fail_errno(cause, "cannot take %" PRIu64 " bytes", size);
}

static ckpt_status posix_list(const ckpt_driver *d, const char *directory,
                              void (*visit)(void *context, const char *name), void *context) {
    (void)d;
    DIR *listing = opendir(directory);
    if (!listing) return ckpt__fail_errno(errno, "cannot list %s", directory);
    for (const struct dirent *file; (errno = 0, file = readdir(listing)) != NULL;)
        visit(context, file->d_name);
    ckpt_status status = errno ? ckpt__fail_errno(errno, "cannot list %s", directory) : CKPT_OK;
    closedir(listing);
    return status;
}

static int posix_stat(const ckpt_driver *d, const ckpt_descriptor *file, const char *path,
                      ckpt_file_info *info) {
    (void)d;
    struct stat found;
    int cause = (file ? fstat(file->fd, &found) : stat(path, &found)) == 0 ? 0 : errno;
    if (cause == 0)
        *info = (ckpt_file_info){(uint64_t)found.st_size, found.st_dev, found.st_ino,
                                 .is_sealed = (found.st_mode & 0222) == 0};
    else
        *info = (ckpt_file_info){.is_dangling = !file && cause == ENOENT &&
                                                lstat(path, &found) == 0 && S_ISLNK(found.st_mode)};
    return cause;
}

static ckpt_status posix_copy_permissions(const ckpt_driver *d, const ckpt_descriptor *from,
                                          const ckpt_descriptor *to, bool any_owner) {
    (void)d;
    return ckpt__copy_permissions(from->fd, to->fd, any_owner);
}

static ckpt_status posix_deny(const ckpt_driver *d, const ckpt_descriptor *file, unsigned bits) {
    (void)d;
    struct stat info;
    if (fstat(file->fd, &info) == 0 && fchmod(file->fd, info.st_mode & 07777 & ~bits) == 0)
        return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot change the file's permissions");
}

static bool posix_is_cached(const ckpt_driver *d, const ckpt_descriptor *file, uint64_t offset) {
    (void)d;
    uint64_t page = ckpt__round_down(offset, (uint64_t)sysconf(_SC_PAGESIZE));
    void *mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, file->fd, (off_t)page);
    if (mapped == MAP_FAILED) return true;
    unsigned char resident = 1;
    (void)mincore(mapped, 1, &resident);
    munmap(mapped, 1);
    return resident & 1;
}

enum { SMALLEST_LOCAL_STRIPE = 256 << 10, SMALLEST_SHARED_STRIPE = 1 << 20 };

/* Small stripes are taken several at a time. One that is too large for a rank's memory is cut into
 * equal parts, so that no part lies on two storage targets. */
static uint64_t unit_for(uint64_t stripe, uint64_t least) {
    stripe = ckpt__padded(ckpt__max(stripe, 1));
    if (stripe <= CKPT_MAX_ALIGN) return ckpt__round_up(least, stripe);
    for (uint64_t part = CKPT_MAX_ALIGN; part >= least; part -= CKPT_SECTOR_BYTES)
        if (stripe % part == 0) return part;
    return CKPT_MAX_ALIGN;
}

static ckpt_geometry posix_geometry(const ckpt_driver *d, const ckpt_descriptor *file) {
    (void)d;
    struct stat info;
    uint64_t system = ckpt__file_system_of(file->fd);
    ckpt_stripes stripes = {0};
    if (system == CKPT_LUSTRE_MAGIC)
        stripes = ckpt__lustre_stripes(file->fd);
    else if (fstat(file->fd, &info) == 0)
        stripes.size = (uint32_t)info.st_blksize;
    bool is_local = file->consistency == CKPT_ON_NODE;
    uint64_t unit =
        unit_for(stripes.size, is_local ? SMALLEST_LOCAL_STRIPE : SMALLEST_SHARED_STRIPE);
    bool has_targets = stripes.size >= unit && stripes.count < CKPT_ALL_TARGETS;
    return (ckpt_geometry){unit, system == EXT4_SUPER_MAGIC || system == XFS_SUPER_MAGIC,
                           has_targets ? stripes.count : 0, stripes.size};
}

const ckpt_driver ckpt__posix_driver = {.open = posix_open,
                                        .close = posix_close_file,
                                        .read = posix_read,
                                        .write = posix_write,
                                        .sync = posix_sync,
                                        .resize = posix_resize,
                                        .advise = posix_advise,
                                        .geometry = posix_geometry,
                                        .is_cached = posix_is_cached,
                                        .copy_permissions = posix_copy_permissions,
                                        .deny = posix_deny,
                                        .stat = posix_stat,
                                        .rename = posix_rename,
                                        .remove = posix_remove,
                                        .list = posix_list,
                                        .sync_directory = posix_sync_directory,
                                        .make_directory = posix_make_directory,
                                        .allocate = posix_allocate};
