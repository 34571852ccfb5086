/* The thread's last error. A failure is described once, where it arises; callers add where it
 * happened and pass the status up. */
#ifndef CKPT_ERROR_H
#define CKPT_ERROR_H

#include "ckpt.h"

#define CKPT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum { CKPT_MESSAGE_BYTES = 2048 };

/* A failure kept for later, or carried to another rank or thread. */
typedef struct {
    ckpt_status status;
    char message[CKPT_MESSAGE_BYTES];
} ckpt_failure;

/* Sets the message, with control characters escaped. Arguments may point into the old one. */
void ckpt__set_error(const char *format, ...) CKPT_PRINTF(1, 2);
/* Sets the message and gives `status`. A macro, so that analysers see the value. */
#define CKPT_FAIL(status, ...) (ckpt__set_error(__VA_ARGS__), (status))
#define CKPT_NO_MEMORY() CKPT_FAIL(CKPT_ENOMEM, "out of memory")

/* Sets "<text>: <description of errnum>" and errno, and gives the failure that fits. */
ckpt_status ckpt__fail_errno(int errnum, const char *format, ...) CKPT_PRINTF(2, 3);
/* Gives `status`. If that is a failure, first puts "<text>: " before the message. */
ckpt_status ckpt__context(ckpt_status status, const char *format, ...) CKPT_PRINTF(2, 3);

/* Gives `status`, and keeps it with its message if it is the first failure. */
ckpt_status ckpt__remember(ckpt_failure *failure, ckpt_status status);
/* Gives the kept status; if that is a failure, it becomes the thread's last error again. */
ckpt_status ckpt__recall(const ckpt_failure *failure);

/* Returns from the calling function if `call` fails. Only where nothing needs releasing. The
 * library's collective functions use CKPT_TRY_ALL instead. */
#define CKPT_TRY(call)                                                                             \
    do {                                                                                           \
        ckpt_status tried_ = (call);                                                               \
        if (tried_ != CKPT_OK) return tried_;                                                      \
    } while (0)

#endif
