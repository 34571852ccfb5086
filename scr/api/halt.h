/* When to stop. Local: rank 0 decides, and its caller tells the others. The
 * halt file is SCR's own, so SCR's scr_halt and relaunch scripts keep their meaning. */
#ifndef CKPT_SCR_HALT_H
#define CKPT_SCR_HALT_H

#include "config.h"

/* Why the job should stop, in SCR's words, or NULL. Rereads the halt file. */
const char *ckpt__scr_halt_reason(const ckpt_scr_settings *settings);

typedef enum {
    CKPT_SCR_RUN_BEGAN,
    CKPT_SCR_CHECKPOINTED,
    CKPT_SCR_RUN_ENDED,
    CKPT_SCR_RUN_HALTED
} ckpt_scr_event;
/* Updates the halt file. A failure is reported, and stops nothing. */
void ckpt__scr_halt_record(const ckpt_scr_settings *settings, ckpt_scr_event event);

#endif
