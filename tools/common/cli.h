/* The command line of every tool: subcommands and options from a table, help, diagnostics and exit
 * statuses. Results go to stdout, and diagnostics to stderr. */
#ifndef CKPT_TOOLS_CLI_H
#define CKPT_TOOLS_CLI_H

#include "command.h"

/* Options that mean the same in every tool. */
extern const cli_option cli_force_option, cli_json_option, cli_options_option, cli_step_option,
    cli_steps_option;

/* Handles --help, --version and bad usage, or runs the command. Fails if stdout could not be
 * written. A tool without MPI passes rank 0 of 1; one with MPI calls cli_parallel_main(). */
cli_exit cli_main(const cli_tool *tool, int argc, char **argv, int rank, int ranks);

bool cli_has(const cli_call *call, const cli_option *option);
/* The option's value; NULL if it was not given. */
const char *cli_value(const cli_call *call, const cli_option *option);
/* One value of an option that repeats; NULL past the last. */
const char *cli_nth_value(const cli_call *call, const cli_option *option, size_t index);

/* The exit status for a failure: CKPT_EARG is bad usage, and CKPT_ECORRUPT is damage. */
cli_exit cli_exit_for(ckpt_status status);
/* Prints the last error if `status` is a failure, and gives the exit status. */
cli_exit cli_report(const cli_call *call, ckpt_status status);
/* Prints "TOOL: text" as one line of stderr, with control characters escaped. */
void cli_warn(const cli_call *call, const char *format, ...) CKPT_PRINTF(2, 3);
/* As cli_warn(), then points to the help. Gives CLI_USAGE. */
cli_exit cli_misuse(const cli_call *call, const char *format, ...) CKPT_PRINTF(2, 3);

#endif
