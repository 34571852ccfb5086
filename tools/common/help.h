/* Prints --help from a tool's table. */
#ifndef CKPT_TOOLS_HELP_H
#define CKPT_TOOLS_HELP_H

#include "command.h"

void cli_print_tool_help(const cli_tool *tool);
void cli_print_command_help(const cli_tool *tool, const cli_command *command);

#endif
