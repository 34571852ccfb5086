/* The client's caches, and the wrapped system calls. A descriptor is a real one for the server's
 * file, so that locks work, but its bytes move through the caches. */
#include "tests/faults/client.h"

#include "tests/api/job.h"
#include "util/bytes.h"
#include "util/caches.h"
#include "util/fd.h"
#include "util/paths.h"

#include <dirent.h>
#include <errno.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(openat64);
WRAPPED(close);
WRAPPED(dup3);
WRAPPED(pread64);
WRAPPED(pwrite64);
WRAPPED(fsync);
WRAPPED(fdatasync);
WRAPPED(ftruncate64);
WRAPPED(fallocate64);
WRAPPED(posix_fadvise64);
WRAPPED(statx);
WRAPPED(fstat64);
WRAPPED(stat64);
WRAPPED(fstatfs64);
WRAPPED(statfs64);
WRAPPED(link);
WRAPPED(unlink);
WRAPPED(mkdir);
WRAPPED(opendir);
WRAPPED(nanosleep);
WRAPPED(ckpt__rename_at);

enum { MOST_FILES = 256, MOST_DESCRIPTORS = 1024, ANONYMOUS_DEVICE = 99 };

typedef struct {
    int server; /* a descriptor, which also keeps the inode's number from being used again */
    struct stat64 info;
    ckpt_buffer pages; /* as long as the client takes the file to be */
} cached_file;

typedef struct {
    char path[PATH_MAX]; /* "" for a free slot */
    cached_file *file;   /* NULL if the name is missing */
} cached_name;

typedef struct {
    cached_file *file; /* NULL unless the client serves this descriptor */
    ckpt_buffer own_pages;
    ckpt_buffer unsent; /* each write's offset and bytes */
    bool is_by_name, has_reached_server;
} descriptor;

static struct {
    client_kind kind;
    const char *root;
    cached_file files[MOST_FILES];
    cached_name names[MOST_FILES];
    descriptor descriptors[MOST_DESCRIPTORS];
    size_t file_count;
    void (*interloper)(void);
} client;

/* The library's threads make calls too. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

#define LOCK_UNTIL_RETURN                                                                          \
    __attribute__((cleanup(unlock), unused)) const int locked = pthread_mutex_lock(&mutex)

static bool is_served(const char *path) {
    size_t length = client.root ? strlen(client.root) : 0;
    return length > 0 && strncmp(path, client.root, length) == 0 &&
           (path[length] == '/' || path[length] == '\0');
}

static descriptor *served(int fd) {
    return fd >= 0 && fd < MOST_DESCRIPTORS && client.descriptors[fd].file ? &client.descriptors[fd]
                                                                           : NULL;
}

static int fail_with(int cause) {
    errno = cause;
    return -1;
}

/* ---- Sizes and pages ---- */

static ckpt_buffer *pages_of(descriptor *d) {
    return client.kind == FUSE_WITH_READ_AHEAD ? &d->own_pages : &d->file->pages;
}

static bool next_unsent(ckpt_cursor *writes, uint64_t *offset, ckpt_slice *bytes) {
    if (writes->left == 0) return false;
    *offset = ckpt__take_varint(writes);
    *bytes = ckpt__take_blob(writes);
    return true;
}

static void send_writes(descriptor *d) {
    ckpt_cursor writes = ckpt__cursor(ckpt__slice_of(&d->unsent));
    ckpt_slice bytes;
    for (uint64_t at = 0; next_unsent(&writes, &at, &bytes);)
        CHECK(__real_pwrite64(d->file->server, bytes.data, bytes.size, (off_t)at) ==
              (ssize_t)bytes.size);
    ckpt__buffer_clear(&d->unsent);
}

static void grow(ckpt_buffer *bytes, size_t size) {
    if (size > bytes->size) ckpt__put_zeros(bytes, size - bytes->size);
}

/* The server's bytes, under the writes that this client has yet to send. */
static ckpt_buffer fetch(const cached_file *file) {
    ckpt_buffer whole = {0};
    if (!S_ISREG(file->info.st_mode)) return whole;
    grow(&whole, (size_t)lseek(file->server, 0, SEEK_END));
    CHECK(__real_pread64(file->server, whole.data, whole.size, 0) >= 0);
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        if (client.descriptors[fd].file != file) continue;
        ckpt_cursor writes = ckpt__cursor(ckpt__slice_of(&client.descriptors[fd].unsent));
        ckpt_slice bytes;
        for (uint64_t at = 0; next_unsent(&writes, &at, &bytes);) {
            grow(&whole, at + bytes.size);
            if (whole.data) memcpy(whole.data + at, bytes.data, bytes.size);
        }
    }
    return whole;
}

static void renew_size(const cached_file *file, ckpt_buffer *pages) {
    ckpt_buffer whole = fetch(file);
    if (whole.size > pages->size)
        ckpt__buffer_add(pages, whole.data + pages->size, whole.size - pages->size);
    pages->size = whole.size;
    ckpt__buffer_free(&whole);
}

static void renew_pages(const cached_file *file, ckpt_buffer *pages, size_t from, size_t to) {
    ckpt_buffer whole = fetch(file);
    grow(&whole, pages->size);
    to = ckpt__min(to, pages->size);
    if (from < to) memcpy(pages->data + from, whole.data + from, to - from);
    ckpt__buffer_free(&whole);
}

static bool has_flag(int fd, int flag) {
    return (fcntl(fd, F_GETFL) & flag) != 0;
}

ssize_t read_through_client(int fd, void *data, size_t size, off_t offset) {
    descriptor *d = served(fd);
    if (!d || has_flag(fd, O_DIRECT))
        return __real_pread64(d ? d->file->server : fd, data, size, offset);
    LOCK_UNTIL_RETURN;
    ckpt_buffer *pages = pages_of(d);
    if (client.kind == FUSE_WITH_READ_AHEAD && offset == 0) renew_pages(d->file, pages, 0, size);
    if ((size_t)offset >= pages->size) return 0;
    size = ckpt__min(size, pages->size - (size_t)offset);
    memcpy(data, pages->data + offset, size);
    return (ssize_t)size;
}

void before_next_write(void (*act)(void)) {
    client.interloper = act;
}

ssize_t write_through_client(int fd, const void *data, size_t size, off_t offset) {
    descriptor *d = served(fd);
    if (!d) return __real_pwrite64(fd, data, size, offset);
    LOCK_UNTIL_RETURN;
    if (client.interloper) client.interloper();
    client.interloper = NULL;
    ckpt_buffer *pages = pages_of(d);
    size_t old_size = pages->size;
    grow(pages, (size_t)offset + size);
    if ((size_t)offset > old_size) renew_pages(d->file, pages, old_size, (size_t)offset);
    memcpy(pages->data + offset, data, size);
    ckpt__put_varint(&d->unsent, (uint64_t)offset);
    ckpt__put_blob(&d->unsent, (ckpt_slice){data, size});
    if (has_flag(fd, O_DIRECT | O_DSYNC)) send_writes(d);
    return (ssize_t)size;
}

static int sync_served(descriptor *d) {
    LOCK_UNTIL_RETURN;
    send_writes(d);
    if (client.kind != NFS && d->is_by_name && !d->has_reached_server)
        renew_pages(d->file, pages_of(d), 0, SIZE_MAX);
    d->has_reached_server = true;
    return 0;
}

int __wrap_fsync(int fd) {
    return served(fd) ? sync_served(served(fd)) : __real_fsync(fd);
}

int __wrap_fdatasync(int fd) {
    return served(fd) ? sync_served(served(fd)) : __real_fdatasync(fd);
}

int __wrap_ftruncate64(int fd, off64_t size) {
    descriptor *d = served(fd);
    if (!d) return __real_ftruncate64(fd, size);
    LOCK_UNTIL_RETURN;
    send_writes(d);
    CHECK(__real_ftruncate64(fd, size) == 0);
    renew_size(d->file, pages_of(d));
    return 0;
}

int __wrap_fallocate64(int fd, int mode, off64_t offset, off64_t size) {
    return served(fd) ? fail_with(EOPNOTSUPP) : __real_fallocate64(fd, mode, offset, size);
}

int __wrap_posix_fadvise64(int fd, off64_t offset, off64_t size, int advice) {
    descriptor *d = served(fd);
    if (!d || advice != POSIX_FADV_DONTNEED)
        return __real_posix_fadvise64(fd, offset, size, advice);
    LOCK_UNTIL_RETURN;
    renew_pages(d->file, pages_of(d), (size_t)offset, size ? (size_t)(offset + size) : SIZE_MAX);
    return 0;
}

int __wrap_statx(int fd, const char *path, int flags, unsigned mask, struct statx *info) {
    descriptor *d = path[0] ? NULL : served(fd);
    LOCK_UNTIL_RETURN;
    if (d && flags & AT_STATX_FORCE_SYNC && d->has_reached_server) renew_size(d->file, pages_of(d));
    return __real_statx(fd, path, flags, mask, info);
}

int __wrap_fstat64(int fd, struct stat64 *info) {
    descriptor *d = served(fd);
    if (!d) return __real_fstat64(fd, info);
    LOCK_UNTIL_RETURN;
    if (client.kind == FUSE_WITH_READ_AHEAD) renew_size(d->file, pages_of(d));
    *info = d->file->info;
    info->st_size = (off_t)pages_of(d)->size;
    return 0;
}

/* ---- Names ---- */

static cached_file *file_on_server(const char *path) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    struct stat64 info;
    CHECK(__real_fstat64(fd, &info) == 0);
    for (cached_file *file = client.files; file < client.files + client.file_count; file++) {
        if (file->info.st_ino != info.st_ino) continue;
        __real_close(fd);
        return file;
    }
    CHECK(client.file_count < MOST_FILES);
    cached_file *file = &client.files[client.file_count++];
    info.st_dev = makedev(0, ANONYMOUS_DEVICE);
    *file = (cached_file){fd, .info = info};
    renew_size(file, &file->pages);
    return file;
}

static size_t length_without_slashes(const char *path) {
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length;
}

static cached_name *find_name(const char *path) {
    size_t length = length_without_slashes(path);
    for (cached_name *name = client.names; name < client.names + MOST_FILES; name++)
        if (strncmp(name->path, path, length) == 0 && name->path[length] == '\0') return name;
    return NULL;
}

static cached_file *look_up(const char *path) {
    cached_name *name = find_name(path);
    if (name) return name->file;
    cached_file *file = file_on_server(path);
    if (!file && client.kind == FUSE_WITH_TIMED_NAMES) return NULL;
    CHECK((name = find_name("")));
    *(char *)mempcpy(name->path, path, length_without_slashes(path)) = '\0';
    return name->file = file;
}

/* Follows a change that this client has made to a name, and passes the change's `result` on. */
static int changed(const char *path, int result) {
    cached_name *name = result == 0 ? find_name(path) : NULL;
    if (name) name->path[0] = '\0';
    return result;
}

static void try_to_create(const char *path) {
    cached_name *name = find_name(path);
    if (name && client.kind != FUSE_WITH_TIMED_NAMES && (name->file || client.kind != NFS))
        name->path[0] = '\0';
}

static void open_directory(const char *directory) {
    size_t length = length_without_slashes(directory);
    for (cached_name *name = client.names; client.kind == NFS && name < client.names + MOST_FILES;
         name++)
        if (ckpt__path_base(name->path) == name->path + length + 1 &&
            strncmp(name->path, directory, length) == 0)
            name->path[0] = '\0';
}

void let_time_pass(void) {
    LOCK_UNTIL_RETURN;
    for (size_t i = 0; client.kind == FUSE_WITH_TIMED_NAMES && i < MOST_FILES; i++)
        client.names[i].path[0] = '\0';
}

int __wrap_nanosleep(const struct timespec *time, struct timespec *left) {
    if (!client.root) return __real_nanosleep(time, left);
    let_time_pass();
    return 0;
}

int __wrap_stat64(const char *path, struct stat64 *info) {
    if (!is_served(path)) return __real_stat64(path, info);
    LOCK_UNTIL_RETURN;
    cached_file *file = look_up(path);
    if (!file) return fail_with(ENOENT);
    if (client.kind == FUSE_WITH_READ_AHEAD) renew_size(file, &file->pages);
    *info = file->info;
    info->st_size = (off_t)file->pages.size;
    return 0;
}

int __wrap_link(const char *from, const char *to) {
    if (!is_served(to)) return __real_link(from, to);
    LOCK_UNTIL_RETURN;
    try_to_create(to);
    return changed(to, __real_link(from, to));
}

int __wrap_mkdir(const char *path, mode_t mode) {
    if (!is_served(path)) return __real_mkdir(path, mode);
    LOCK_UNTIL_RETURN;
    try_to_create(path);
    return changed(path, __real_mkdir(path, mode));
}

int __wrap_unlink(const char *path) {
    if (!is_served(path)) return __real_unlink(path);
    LOCK_UNTIL_RETURN;
    return look_up(path) ? changed(path, __real_unlink(path)) : fail_with(ENOENT);
}

int __wrap_ckpt__rename_at(int directory, const char *from, const char *to, bool replace) {
    if (!is_served(to)) return __real_ckpt__rename_at(directory, from, to, replace);
    if (!replace) return fail_with(EINVAL);
    LOCK_UNTIL_RETURN;
    return changed(from, changed(to, __real_ckpt__rename_at(directory, from, to, replace)));
}

DIR *__wrap_opendir(const char *path) {
    LOCK_UNTIL_RETURN;
    if (is_served(path)) open_directory(path);
    return __real_opendir(path);
}

/* ---- Descriptors ---- */

static int open_file(cached_file *file, int flags, bool is_by_name) {
    int fd = open(ckpt__alias_of(file->server).text, flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW));
    if (fd < 0) return fd;
    CHECK(fd < MOST_DESCRIPTORS);
    descriptor *d = &client.descriptors[fd];
    d->file = file;
    d->is_by_name = is_by_name;
    /* A new file has nothing to renew. */
    d->has_reached_server = flags & O_EXCL;
    if (client.kind == NFS || client.kind == FUSE_WITH_READ_AHEAD) {
        pages_of(d)->size = 0;
        renew_size(file, pages_of(d));
    }
    return fd;
}

static int open_name(const char *path, int flags, unsigned mode) {
    if (flags & O_EXCL || (flags & O_CREAT && !look_up(path))) {
        int fd = open(path, flags, mode);
        if (fd < 0) return fd;
        changed(path, __real_close(fd));
    }
    cached_file *file = look_up(path);
    if (!file) return fail_with(ENOENT);
    if (S_ISDIR(file->info.st_mode)) open_directory(path);
    return open_file(file, flags, true);
}

int __wrap_openat64(int directory, const char *path, int flags, ...) {
    static const char aliases[] = "/proc/self/fd/";
    va_list arguments;
    va_start(arguments, flags);
    unsigned mode = va_arg(arguments, unsigned);
    va_end(arguments);
    const descriptor *aliased = strncmp(path, aliases, strlen(aliases)) == 0
                                    ? served((int)strtol(path + strlen(aliases), NULL, 10))
                                    : NULL;
    if (!aliased && !is_served(path)) return __real_openat64(directory, path, flags, mode);
    LOCK_UNTIL_RETURN;
    return aliased ? open_file(aliased->file, flags, false) : open_name(path, flags, mode);
}

static void release(descriptor *d) {
    send_writes(d);
    ckpt__buffer_free(&d->own_pages);
    ckpt__buffer_free(&d->unsent);
    *d = (descriptor){0};
}

int __wrap_close(int fd) {
    if (!served(fd)) return __real_close(fd);
    LOCK_UNTIL_RETURN;
    release(served(fd));
    return __real_close(fd);
}

int __wrap_dup3(int from, int to, int flags) {
    const descriptor *source = served(from);
    if (!source) return __real_dup3(from, to, flags);
    LOCK_UNTIL_RETURN;
    descriptor *copy = &client.descriptors[to];
    release(copy);
    copy->file = source->file;
    ckpt__buffer_add(&copy->own_pages, source->own_pages.data, source->own_pages.size);
    return __real_dup3(from, to, flags);
}

static int disguise(bool is_ours, struct statfs64 *system, int result) {
    if (is_ours && result == 0)
        system->f_type = client.kind == NFS ? NFS_SUPER_MAGIC : CKPT_FUSE_MAGIC;
    return result;
}

int __wrap_fstatfs64(int fd, struct statfs64 *system) {
    return disguise(served(fd), system, __real_fstatfs64(fd, system));
}

int __wrap_statfs64(const char *path, struct statfs64 *system) {
    return disguise(is_served(path), system, __real_statfs64(path, system));
}

void mount_client(client_kind kind, const char *directory) {
    /* MPI-IO makes its system calls from a shared library, which the linker does not wrap. */
    setenv("CKPT_OPTIONS", "io=posix", true);
    client.kind = kind;
    client.root = directory;
}

void unmount_client(void) {
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        CHECK_THAT(!served(fd), "descriptor %d is still open", fd);
    while (client.file_count > 0) {
        cached_file *file = &client.files[--client.file_count];
        __real_close(file->server);
        ckpt__buffer_free(&file->pages);
    }
    for (size_t i = 0; i < MOST_FILES; i++)
        client.names[i].path[0] = '\0';
    client.root = NULL;
    unsetenv("CKPT_OPTIONS");
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
