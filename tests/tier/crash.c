/* The worker is linked with --wrap=ckpt__open, which puts this driver under every handle. */
#include "crash.h"

#include "src/container/container.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL (&ckpt__posix_driver)

typedef struct {
    int fd; /* a duplicate, which outlasts a close and a rename */
    ino_t inode;
    uint64_t offset, size;
} unsynced;

static _Atomic int64_t *calls_left; /* shared by all ranks; NULL unless armed */
static mishap chosen;
static ckpt_buffer writes;
static pthread_mutex_t writes_lock = PTHREAD_MUTEX_INITIALIZER;

static ckpt_status pass(void) {
    int64_t left = atomic_fetch_sub(calls_left, 1);
    return left > 0 || (left < 0 && chosen == ONE_FAILURE)
               ? CKPT_OK
               : CKPT_FAIL(CKPT_EIO, "storage has died");
}

static ino_t inode_of(int fd) {
    struct stat info;
    CHECK(fstat(fd, &info) == 0);
    return info.st_ino;
}

static ckpt_status open_file(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (file->access == CKPT_ACCESS_CREATE) CKPT_TRY(pass());
    return REAL->open(d, path, file);
}

static ckpt_status write_file_part(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                   const void *data, size_t size) {
    CKPT_TRY(pass());
    pthread_mutex_lock(&writes_lock);
    ckpt__buffer_add(&writes, &(unsynced){dup(file->fd), inode_of(file->fd), offset, size},
                     sizeof(unsynced));
    pthread_mutex_unlock(&writes_lock);
    return REAL->write(d, file, offset, data, size);
}

/* It covers only this rank's writes. */
static ckpt_status sync_file(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d;
    CKPT_TRY(pass());
    ino_t inode = inode_of(file->fd);
    pthread_mutex_lock(&writes_lock);
    unsynced *all = CKPT_ITEMS(unsynced, writes);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(unsynced, writes); i++)
        if (all[i].inode == inode)
            close(all[i].fd);
        else
            all[kept++] = all[i];
    writes.size = kept * sizeof *all;
    pthread_mutex_unlock(&writes_lock);
    return CKPT_OK;
}

static ckpt_status resize_file(const ckpt_driver *d, ckpt_descriptor *file, uint64_t size) {
    CKPT_TRY(pass());
    return REAL->resize(d, file, size);
}

static void advise(const ckpt_driver *d, ckpt_descriptor *file, ckpt_advice advice, uint64_t offset,
                   uint64_t size) {
    if (advice != CKPT_WILL_SYNC && (chosen == ONE_FAILURE || atomic_load(calls_left) >= 0))
        REAL->advise(d, file, advice, offset, size);
}

static ckpt_status rename_file(const ckpt_driver *d, const char *from, const char *to,
                               bool replace) {
    CKPT_TRY(pass());
    return REAL->rename(d, from, to, replace);
}

static ckpt_status remove_file(const ckpt_driver *d, const char *path) {
    CKPT_TRY(pass());
    return REAL->remove(d, path);
}

static ckpt_status sync_directory(const ckpt_driver *d, const char *directory) {
    (void)d, (void)directory;
    return pass();
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(ckpt__open) __real_ckpt__open, __wrap_ckpt__open;

ckpt_status __wrap_ckpt__open(ckpt_group group, const ckpt_driver *driver, const char *path,
                              ckpt_mode mode, const char *options, ckpt_container **out) {
    if (!calls_left) return __real_ckpt__open(group, driver, path, mode, options, out);
    ckpt_driver dying = *REAL;
    dying.open = open_file;
    dying.write = write_file_part;
    dying.sync = sync_file;
    dying.resize = resize_file;
    dying.advise = advise;
    dying.rename = rename_file;
    dying.remove = remove_file;
    dying.sync_directory = sync_directory;
    return __real_ckpt__open(group, &dying, path, mode, text("%s sync=on direct=off", options),
                             out);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void arm(const job *j, mishap what, int64_t calls_before) {
    const char *path = text("%s/calls", j->dir);
    if (leads(j)) write_file(path, &calls_before, sizeof calls_before);
    meet(j);
    int fd = open(path, O_RDWR);
    calls_left = mmap(NULL, sizeof *calls_left, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(calls_left != MAP_FAILED);
    close(fd);
    chosen = what;
}

bool disarm(const job *j) {
    static const uint8_t zeros[CKPT_SLAB_BYTES];
    meet(j);
    bool came = atomic_load(calls_left) < 0;
    for (size_t i = 0; i < CKPT_COUNT(unsynced, writes); i++) {
        unsynced lost = CKPT_ITEMS(unsynced, writes)[i];
        if (came && chosen == POWER_LOSS)
            CHECK(pwrite(lost.fd, zeros, lost.size, (off_t)lost.offset) == (ssize_t)lost.size);
        close(lost.fd);
    }
    writes.size = 0;
    munmap((void *)calls_left, sizeof *calls_left);
    calls_left = NULL;
    meet(j);
    return came;
}
