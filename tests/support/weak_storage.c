/* Preloaded into a job, this makes its file system one that cannot preallocate, and on which it
 * never meets another job's lock, as where locks do not span nodes. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
EXPORTED int fallocate(int fd, int mode, off_t offset, off_t size) {
    (void)fd, (void)mode, (void)offset, (void)size;
    errno = EOPNOTSUPP;
    return -1;
}

EXPORTED int fcntl(int fd, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_OFD_GETLK) ((struct flock *)argument)->l_type = F_UNLCK;
    if (command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW) return 0;
    return (int)syscall(SYS_fcntl, fd, command, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
