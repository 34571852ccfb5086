#include "lock.h"

#include "directory.h"
#include "format/checksum.h"
#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_STEM = 200, ATTEMPTS = 100 };

char *ckpt__hidden_sibling(const char *path, const char *suffix) {
    const char *name = ckpt__path_base(path);
    char digest[20] = "";
    if (strlen(name) > LONGEST_STEM)
        (void)snprintf(digest, sizeof digest, "%016" PRIx64, ckpt__checksum(name, strlen(name)));
    size_t capacity = strlen(path) + sizeof digest + strlen(suffix) + 2;
    char *sibling = malloc(capacity);
    if (sibling)
        (void)snprintf(sibling, capacity, "%.*s.%.*s%s.%s", (int)(name - path), path, LONGEST_STEM,
                       name, digest, suffix);
    return sibling;
}

static struct flock whole_file(void) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

static ckpt_status refuse(int fd) {
    char holder[CKPT_HOLDER_BYTES] = "";
    /* A holder writes its name just after it locks. */
    for (int attempt = 0; attempt < ATTEMPTS && pread(fd, holder, sizeof holder - 1, 0) == 0;
         attempt++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return CKPT_FAIL(CKPT_EBUSY, "is being written by %s; until that job ends it can only be read",
                     holder[0] ? holder : "another job");
}

/* Gives -1 in `*out` if no lock can be had here. */
static ckpt_status lock_file_at(const char *path, int *out) {
    *out = -1;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        /* Another user's lock file can still be asked whether it is held. */
        bool ours = fd >= 0;
        if (!ours) fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) return CKPT_OK;
        struct flock range = whole_file();
        int result = fcntl(fd, ours ? F_OFD_SETLK : F_OFD_GETLK, &range);
        bool busy = ours ? result != 0 && (errno == EAGAIN || errno == EACCES)
                         : result == 0 && range.l_type != F_UNLCK;
        /* The last holder may have removed the file between our open and our lock. */
        if (ours && !busy && ckpt__file_is_at(&(ckpt_file){.fd = fd}, path)) {
            *out = fd;
            return CKPT_OK;
        }
        ckpt_status status = busy ? refuse(fd) : CKPT_OK;
        close(fd);
        if (busy || (!ours && unlink(path) != 0)) return status;
    }
    return CKPT_FAIL(CKPT_EBUSY, "other jobs keep opening it for writing");
}

ckpt_status ckpt__lock_take(ckpt_lock *lock, const char *container, const char *holder) {
    char *path = ckpt__hidden_sibling(container, "lock");
    if (!path) return CKPT_NO_MEMORY();
    int fd = -1;
    ckpt_status status = lock_file_at(path, &fd);
    if (fd < 0) {
        free(path);
        return status;
    }
    *lock = (ckpt_lock){path, fd};
    /* On a full disk the lock stands without the name. */
    (void)ckpt__write_fd(fd, 0, holder, strlen(holder) + 1);
    return CKPT_OK;
}

void ckpt__lock_release(ckpt_lock *lock) {
    if (!lock->path) return;
    if (ckpt__file_is_at(&(ckpt_file){.fd = lock->fd}, lock->path)) (void)unlink(lock->path);
    close(lock->fd);
    free(lock->path);
    *lock = (ckpt_lock){0};
}

ckpt_status ckpt__lock_probe(const char *container, bool if_unknown, bool *held) {
    char *path = ckpt__hidden_sibling(container, "lock");
    if (!path) return CKPT_NO_MEMORY();
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
    struct flock range = whole_file();
    if (fd < 0)
        *held = errno != ENOENT && if_unknown;
    else
        *held = fcntl(fd, F_OFD_GETLK, &range) == 0 ? range.l_type != F_UNLCK : if_unknown;
    if (fd >= 0) close(fd);
    free(path);
    return CKPT_OK;
}
