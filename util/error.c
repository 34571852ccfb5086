#include "error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for a path, a name and a cause before the middle is cut out. */
enum { DRAFT_BYTES = 16384, ESCAPE_BYTES = 4 };

static _Thread_local char last_error[CKPT_MESSAGE_BYTES];

const char *ckpt_last_error(void) {
    return last_error;
}

const char *ckpt_status_name(ckpt_status status) {
    static const char *const names[] = {
        "CKPT_OK",        "CKPT_ENOENT",   "CKPT_EEXIST",   "CKPT_EARG",   "CKPT_EMISMATCH",
        "CKPT_ETILING",   "CKPT_ECORRUPT", "CKPT_EVERSION", "CKPT_ESTALE", "CKPT_EBUSY",
        "CKPT_EREJECTED", "CKPT_ELIMIT",   "CKPT_ENOSPC",   "CKPT_EIO",    "CKPT_ENOMEM"};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "?";
}

/* C0 controls, DEL, and either byte of a C1 control in UTF-8. */
static bool is_control(const unsigned char *text, size_t at) {
    if (text[at] == 0xc2) return text[at + 1] >= 0x80 && text[at + 1] < 0xa0;
    if (text[at] >= 0x80) return text[at] < 0xa0 && at > 0 && text[at - 1] == 0xc2;
    return text[at] < 0x20 || text[at] == 0x7f;
}

/* The cause stands last, so a message that is too long loses its middle. */
static void publish(const char *draft) {
    const unsigned char *text = (const unsigned char *)draft;
    size_t length = strlen(draft), width = 0, used = 0;
    for (size_t at = 0; at < length; at++)
        width += is_control(text, at) ? ESCAPE_BYTES : 1;
    size_t half = CKPT_MESSAGE_BYTES / 2 - 2 * ESCAPE_BYTES;
    bool cut = width >= CKPT_MESSAGE_BYTES, in_gap = false;
    for (size_t at = 0, column = 0; at < length; at++) {
        bool control = is_control(text, at), skip = cut && column >= half && width - column > half;
        column += control ? ESCAPE_BYTES : 1;
        if (skip && !in_gap) used += (size_t)snprintf(last_error + used, sizeof "...", "...");
        in_gap = skip;
        if (skip) continue;
        if (control)
            used += (size_t)snprintf(last_error + used, ESCAPE_BYTES + 1, "\\x%02x", text[at]);
        else
            last_error[used++] = draft[at];
    }
    last_error[used] = '\0';
}

CKPT_PRINTF(1, 0)
static void compose(const char *format, va_list arguments, const char *cause) {
    char draft[DRAFT_BYTES];
    (void)vsnprintf(draft, sizeof draft - CKPT_MESSAGE_BYTES - 2, format, arguments);
    size_t length = strlen(draft);
    if (cause) (void)snprintf(draft + length, sizeof draft - length, ": %s", cause);
    publish(draft);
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
    compose(format, arguments, last_error);
    va_end(arguments);
    return status;
}

ckpt_status ckpt__remember(ckpt_failure *failure, ckpt_status status) {
    if (status != CKPT_OK && failure->status == CKPT_OK) {
        failure->status = status;
        memcpy(failure->message, last_error, sizeof last_error);
    }
    return status;
}

ckpt_status ckpt__recall(const ckpt_failure *failure) {
    if (failure->status != CKPT_OK) memcpy(last_error, failure->message, sizeof last_error);
    return failure->status;
}
