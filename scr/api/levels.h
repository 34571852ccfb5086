/* SCR's cache settings: how each dataset is kept, and which settings have no effect here. */
#ifndef CKPT_SCR_LEVELS_H
#define CKPT_SCR_LEVELS_H

#include "config.h"

/* Rank 0, after the other settings. Fills in the levels, and all that follows from them. */
ckpt_status ckpt__scr_read_levels(ckpt_scr_config *config, ckpt_scr_settings *settings);
/* Rank 0. Names, in one line, the settings that were made and do nothing. */
void ckpt__scr_report_idle(ckpt_scr_config *config, const ckpt_scr_settings *settings);
/* The level of a dataset with these step flags. `checkpoint` is its count, if it is one. */
const ckpt_scr_level *ckpt__scr_level_of(const ckpt_scr_settings *settings, unsigned flags,
                                         int64_t checkpoint);

#endif
