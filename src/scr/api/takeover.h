/* Carries on a campaign that SCR began, by importing its current checkpoint.
 * Invariant: the container appears in the prefix only once the import is complete, and nothing is
 * imported once it is there. So a killed import is repeated, and a deleted dataset stays deleted.
 */
#ifndef CKPT_SCR_TAKEOVER_H
#define CKPT_SCR_TAKEOVER_H

#include "src/scr/api/config.h"

/* Collective. Changes none of SCR's files. */
ckpt_status ckpt__scr_take_over(const ckpt_scr_world *world, const ckpt_scr_settings *settings);

#endif
