/* The commands of ckpt-inspect, each defined in the file of its name. */
#ifndef CKPT_INSPECT_COMMANDS_H
#define CKPT_INSPECT_COMMANDS_H

#include "tools/common/cli.h"

extern const cli_command inspect_summary, inspect_steps, inspect_ls, inspect_cat, inspect_dump,
    inspect_extract, inspect_verify, inspect_diff, inspect_stats, inspect_plot, inspect_map;

#endif
