/* Preloaded into a job, this fails every read of over 64 KiB that covers the byte at the offset
 * BAD_BYTE, in any file. */
#undef _FILE_OFFSET_BITS /* MPI libraries call the plain names, and ckpt those that end in 64 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static bool fails(off_t offset, size_t size) {
    const char *text = getenv("BAD_BYTE");
    off_t bad = text ? strtoll(text, NULL, 10) : -1;
    if (size <= 64 << 10 || bad < offset || bad >= offset + (off_t)size) return false;
    errno = EIO;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
EXPORTED ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    return fails(offset, size) ? -1 : syscall(SYS_pread64, fd, data, size, offset);
}

EXPORTED ssize_t pread64(int fd, void *data, size_t size, off64_t offset) {
    return pread(fd, data, size, offset);
}

EXPORTED ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    return fails(offset, size) ? -1 : syscall(SYS_preadv, fd, parts, count, offset, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
