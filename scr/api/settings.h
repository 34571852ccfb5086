/* Turns the configuration into the settings that libscr acts on. */
#ifndef CKPT_SCR_SETTINGS_H
#define CKPT_SCR_SETTINGS_H

#include "config.h"

/* Collective. Rank 0 works out the settings from all sources, and gives them to every rank. */
ckpt_status ckpt__scr_read_settings(ckpt_scr_config *config, const ckpt_scr_world *world,
                                    ckpt_scr_settings *settings);

#endif
