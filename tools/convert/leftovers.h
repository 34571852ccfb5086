/* Tells the user what a prefix holds besides the datasets of its index, so that nobody deletes it
 * in the belief that it was converted. */
#ifndef CKPT_CONVERT_LEFTOVERS_H
#define CKPT_CONVERT_LEFTOVERS_H

#include "scr/metadata/prefix.h"
#include "tools/common/cli.h"

extern const cli_option all_unlisted_option;

/* Local. Cross-checks the prefix, and warns of what it finds. */
ckpt_status warn_of_leftovers(const cli_call *call, ckpt_scr_prefix *prefix);

#endif
