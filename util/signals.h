/* Signals that ask a job to stop. A process has one handler for each, so those who listen share
 * it: the first installs it, and the last puts the old one back. */
#ifndef CKPT_SIGNALS_H
#define CKPT_SIGNALS_H

#include "error.h"

#include <stdint.h>

/* Zeroed listens for nothing. */
typedef struct {
    uint64_t set;    /* bit n stands for signal n */
    unsigned before; /* how many had come when it began */
} ckpt_listener;

/* Takes names or numbers that are parted by commas, such as "USR1,SIGTERM", or "none". */
ckpt_status ckpt__parse_signals(const char *text, uint64_t *set);

ckpt_listener ckpt__listen(uint64_t set);
/* Whether any of the signals has come since the listener began. */
bool ckpt__has_heard(const ckpt_listener *listener);
void ckpt__stop_listening(ckpt_listener *listener);

#endif
