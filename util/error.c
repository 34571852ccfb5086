#include "error.h"

#include "ckpt_tools.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for a path, a name and a cause before the middle is cut out. */
enum { UNCUT_BYTES = 16384 };

CKPT_PRINTF(1, 0)
static void compose(const char *format, va_list arguments, const char *cause) {
    char text[UNCUT_BYTES];
    (void)vsnprintf(text, sizeof text - CKPT_MESSAGE_BYTES - 2, format, arguments);
    size_t length = strlen(text);
    if (cause) (void)snprintf(text + length, sizeof text - length, ": %s", cause);
    ckpt_set_last_error(text);
}

void ckpt__set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, NULL);
    va_end(arguments);
}

ckpt_status ckpt__fail_errno(int errnum, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, strerror(errnum));
    va_end(arguments);
    errno = errnum;
    switch (errnum) {
    case ENOENT: return CKPT_ENOENT;
    case EEXIST: return CKPT_EEXIST;
    case ENOMEM: return CKPT_ENOMEM;
    case ENAMETOOLONG: return CKPT_ELIMIT;
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return CKPT_ENOSPC;
    default: return CKPT_EIO;
    }
}

ckpt_status ckpt__context(ckpt_status status, const char *format, ...) {
    if (status == CKPT_OK) return status;
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, ckpt_last_error());
    va_end(arguments);
    return status;
}

ckpt_status ckpt__remember(ckpt_failure *failure, ckpt_status status) {
    if (status != CKPT_OK && failure->status == CKPT_OK) {
        failure->status = status;
        (void)snprintf(failure->message, sizeof failure->message, "%s", ckpt_last_error());
    }
    return status;
}

ckpt_status ckpt__recall(const ckpt_failure *failure) {
    if (failure->status != CKPT_OK) ckpt_set_last_error(failure->message);
    return failure->status;
}
