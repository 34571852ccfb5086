/* When to checkpoint and when to stop. Local: rank 0 decides, and its caller tells the others. The
 * halt file is SCR's own, so SCR's scr_halt and relaunch scripts keep their meaning. */
#ifndef CKPT_SCR_HALT_H
#define CKPT_SCR_HALT_H

#include "config.h"

/* Times are seconds on the monotonic clock. */
typedef struct {
    int64_t calls, checkpoints;
    double started, ended; /* the latest checkpoint; at first, the run's start */
    double spent;          /* in all checkpoints */
} ckpt_scr_schedule;

double ckpt__scr_clock(void);
/* Counts a call of SCR_Need_checkpoint(), and applies the interval rules. */
bool ckpt__scr_checkpoint_is_due(ckpt_scr_schedule *schedule, const ckpt_scr_settings *settings,
                                 double now);
void ckpt__scr_checkpoint_ended(ckpt_scr_schedule *schedule, double now);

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
