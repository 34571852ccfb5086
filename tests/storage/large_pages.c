/* Preloaded into a job, this makes direct I/O need 64 KiB alignment. It prints each refusal. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { PAGE = 64 << 10 };

static bool refuses(const char *call, int fd, size_t size, off_t offset) {
    if (!(fcntl(fd, F_GETFL) & O_DIRECT) || (size % PAGE == 0 && offset % PAGE == 0)) return false;
    dprintf(STDOUT_FILENO, "refused a %s\n", call);
    errno = EINVAL;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
EXPORTED ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    return refuses("read", fd, size, offset) ? -1 : syscall(SYS_pread64, fd, data, size, offset);
}

EXPORTED ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return refuses("write", fd, size, offset) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
