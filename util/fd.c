#include "fd.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void ckpt__plug_standard_fds(void) {
    struct pollfd standard[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    if (poll(standard, 3, 0) <= 0) return;
    for (int i = 0; i < 3; i++) {
        if (!(standard[i].revents & POLLNVAL)) continue;
        /* /dev/null is opened for the wrong direction, so that using the descriptor fails as it did
         * while it was closed. */
        int fd = open("/dev/null", i == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        if (fd > STDERR_FILENO) close(fd);
    }
}

int ckpt__open_at(int directory, const char *path, int flags, unsigned mode) {
    ckpt__plug_standard_fds();
    return openat(directory, path, flags | O_CLOEXEC, mode);
}

ckpt_status ckpt__read_fd(int fd, uint64_t offset, void *data, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        ssize_t count = pread(fd, (uint8_t *)data + *got, size - *got, (off_t)(offset + *got));
        if (count == 0) break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return ckpt__fail_errno(errno, "cannot read at byte %" PRIu64, offset + *got);
    }
    return CKPT_OK;
}

ckpt_status ckpt__write_fd(int fd, uint64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(fd, (const uint8_t *)data + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return ckpt__fail_errno(count == 0 ? EIO : errno, "cannot write at byte %" PRIu64,
                                    offset + done);
    }
    return CKPT_OK;
}

/* Neither musl nor glibc before 2.28 has renameat2() or its flag. */
int ckpt__rename_at(int directory, const char *from, const char *to, bool replace) {
    enum { NO_REPLACE = 1 };
    if (replace) return renameat(directory, from, directory, to);
    if (syscall(SYS_renameat2, directory, from, directory, to, NO_REPLACE) == 0) return 0;
    if (errno == ENOSYS) errno = EINVAL;
    return -1;
}

ckpt_status ckpt__sync_path(const char *path) {
    int fd = ckpt__open_fd(path, O_RDONLY, 0);
    /* Some file systems cannot sync a directory, and say EINVAL. */
    bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    ckpt_status status = synced ? CKPT_OK : ckpt__fail_errno(errno, "cannot sync %s", path);
    if (fd >= 0) (void)close(fd);
    return status;
}
