/* Holds the thread's last error. A process must have one such message, so this file alone of util/
 * belongs to the library, and a client that compiles the others reaches it through public calls. */
#include "ckpt_tools.h"
#include "error.h"

#include <stdio.h>
#include <string.h>

enum { ESCAPE_BYTES = 4 };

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
void ckpt_set_last_error(const char *message) {
    const unsigned char *text = (const unsigned char *)message;
    size_t length = strlen(message), width = 0, used = 0;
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
            last_error[used++] = message[at];
    }
    last_error[used] = '\0';
}
