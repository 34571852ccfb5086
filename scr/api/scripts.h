/* The files that SCR's run scripts read, besides the halt file. Rank 0 writes them. A failure is
 * reported, and stops nothing. */
#ifndef CKPT_SCR_SCRIPTS_H
#define CKPT_SCR_SCRIPTS_H

#include "config.h"

/* nodes.scr: scr_should_exit takes it for the number of nodes that a relaunch needs. */
void ckpt__scr_tell_nodes(const ckpt_scr_settings *settings, int nodes);
/* flush.scr: the dataset last written or offered. SCR's watchdog kills a job whose latest dataset
 * stays the same, and scr_postrun learns that nothing needs scavenging. */
void ckpt__scr_tell_latest(const ckpt_scr_settings *settings, const ckpt_step *step);

#endif
