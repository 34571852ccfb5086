#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { WARMING_BYTES = 64 << 10, LINE_BYTES = 256, FUSE_MAGIC = 0x65735546 };

/* ---- Files ---- */

ckpt_status bench_open(const char *path, bool writing, int flags, int *fd) {
    *fd = open(path, (writing ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY) | O_CLOEXEC | flags, 0666);
    if (*fd >= 0) return CKPT_OK;
    if (errno == EINVAL && (flags & O_DIRECT))
        return CKPT_FAIL(CKPT_EVERSION, "this file system has no direct I/O");
    return ckpt__fail_errno(errno, "cannot open %s", path);
}

ckpt_status bench_transfer(int fd, bool writing, void *data, uint64_t size) {
    for (uint8_t *at = data; size > 0;) {
        ssize_t moved = writing ? write(fd, at, size) : read(fd, at, size);
        if (moved < 0 && errno == EINTR) continue;
        if (moved < 0) return ckpt__fail_errno(errno, "cannot %s", writing ? "write" : "read");
        if (moved == 0) return CKPT_FAIL(CKPT_ECORRUPT, "a file is shorter than was written");
        at += moved;
        size -= (uint64_t)moved;
    }
    return CKPT_OK;
}

ckpt_status bench_close(int fd) {
    return fd < 0 || close(fd) == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot close a file");
}

ckpt_status bench_transfer_file(const char *path, bool writing, void *data, uint64_t size) {
    int fd = -1;
    CKPT_TRY(bench_open(path, writing, 0, &fd));
    ckpt_status status = bench_transfer(fd, writing, data, size);
    ckpt_status closed = bench_close(fd);
    return ckpt__context(status == CKPT_OK ? closed : status, "%s", path);
}

/* ---- Directories ---- */

/* Gives 0, or an errno. */
typedef int (*file_action)(int fd, void *context);

static ckpt_status act_on(const char *path, file_action act, void *context) {
    int fd = -1;
    CKPT_TRY(bench_open(path, false, 0, &fd));
    int error = act(fd, context);
    (void)close(fd);
    return error == 0 ? CKPT_OK : ckpt__fail_errno(error, "%s", path);
}

static ckpt_status each_file(const char *directory, file_action act, void *context) {
    FTS *tree = fts_open((char *[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree) return ckpt__fail_errno(errno, "cannot read %s", directory);
    ckpt_status status = CKPT_OK;
    for (const FTSENT *entry = fts_read(tree); entry && status == CKPT_OK; entry = fts_read(tree)) {
        if (entry->fts_info == FTS_F) status = act_on(entry->fts_path, act, context);
        if (status == CKPT_ENOENT) status = CKPT_OK; /* another node has just renamed it */
    }
    (void)fts_close(tree);
    return status;
}

static int sync_file_system(int fd, void *unused) {
    (void)unused;
    return syncfs(fd) == 0 ? 0 : errno;
}

static int sync_file(int fd, void *unused) {
    (void)unused;
    return fsync(fd) == 0 ? 0 : errno;
}

static int evict(int fd, void *unused) {
    (void)unused;
    return posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

static int warm(int fd, void *buffer) {
    ssize_t got = 1;
    while (got > 0)
        got = read(fd, buffer, WARMING_BYTES);
    return got == 0 ? 0 : errno;
}

static int add_length(int fd, void *total) {
    struct stat info;
    if (fstat(fd, &info) != 0) return errno;
    *(uint64_t *)total += (uint64_t)info.st_size;
    return 0;
}

ckpt_status bench_sync(const char *directory) {
    /* FUSE does not pass syncfs() on to the file system. */
    struct statfs system;
    if (statfs(directory, &system) == 0 && system.f_type == FUSE_MAGIC)
        return each_file(directory, sync_file, NULL);
    return act_on(directory, sync_file_system, NULL);
}

ckpt_status bench_evict(const char *directory) {
    return each_file(directory, evict, NULL);
}

ckpt_status bench_warm(const char *directory) {
    uint8_t buffer[WARMING_BYTES];
    return each_file(directory, warm, buffer);
}

ckpt_status bench_stored_bytes(const char *directory, uint64_t *bytes) {
    *bytes = 0;
    return each_file(directory, add_length, bytes);
}

/* ---- The process and the machine ---- */

/* What follows the colon on the first line of a /proc file that starts with `key`, or NULL. */
static const char *proc_value(const char *path, const char *key, char line[LINE_BYTES]) {
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    const char *colon = NULL;
    while (!colon && fgets(line, LINE_BYTES, file)) {
        if (strncmp(line, key, strlen(key)) == 0) colon = strchr(line, ':');
    }
    (void)fclose(file);
    if (!colon) return NULL;
    line[strcspn(line, "\n")] = '\0';
    return colon + strspn(colon, ": \t");
}

bool bench_reset_peak_memory(void) {
#ifdef __GLIBC__
    /* Or memory that one contestant freed would serve the next for nothing. */
    malloc_trim(0);
#endif
    char reset_peak = '5';
    return bench_transfer_file("/proc/self/clear_refs", true, &reset_peak, 1) == CKPT_OK;
}

uint64_t bench_peak_memory(void) {
    char line[LINE_BYTES];
    const char *kibibytes = proc_value("/proc/self/status", "VmHWM", line);
    return kibibytes ? strtoull(kibibytes, NULL, 10) << 10 : 0;
}

void bench_processor(char *name, size_t size) {
    char line[LINE_BYTES];
    const char *model = proc_value("/proc/cpuinfo", "model name", line);
    (void)snprintf(name, size, "%s", model ? model : "unknown");
}
