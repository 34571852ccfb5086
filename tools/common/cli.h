/* The command line of every tool: subcommands and options from a table, help, diagnostics and exit
 * statuses. Results go to stdout, and diagnostics to stderr. */
#ifndef CKPT_TOOLS_CLI_H
#define CKPT_TOOLS_CLI_H

#include "util/buffer.h"

typedef enum {
    CLI_SOUND = 0,
    CLI_DAMAGED = 1, /* or different */
    CLI_USAGE = 2,
    CLI_FAILED = 3 /* could not do it */
} cli_exit;

enum { CLI_MAX_OPTIONS = 24 };

typedef struct {
    const char *name;  /* "step" for --step */
    const char *value; /* "S", as help shows it; NULL for a flag */
    const char *help;
    bool repeats; /* without it, a second value is bad usage */
} cli_option;

typedef struct cli_call cli_call;

typedef struct {
    const char *name;
    /* Also sets how many are taken: "FILE NAME", "FILE [GLOB]", "FILE S...", or "". */
    const char *operands;
    const char *summary;                        /* one line */
    const char *details;                        /* lines for the command's help, or NULL */
    const char *examples;                       /* whole command lines, parted by "\n" */
    const cli_option *options[CLI_MAX_OPTIONS]; /* up to the first NULL */
    cli_exit (*run)(const cli_call *call);
} cli_command;

typedef struct {
    const char *name, *summary;
    const cli_command *const *commands; /* ends with NULL */
    const cli_command *fallback;        /* runs when no command is named; may be NULL */
} cli_tool;

struct cli_call {
    const cli_tool *tool;
    const cli_command *command;
    int rank, ranks;             /* 0 and 1 without MPI; only rank 0 prints */
    const char *const *operands; /* followed by NULL, so an absent optional one reads as NULL */
    size_t operand_count;
    ckpt_buffer given; /* private: the options, in order */
};

/* Options that mean the same in every tool. */
extern const cli_option cli_force_option, cli_json_option, cli_options_option, cli_step_option,
    cli_steps_option;

/* Handles --help, --version and bad usage, or runs the command. Fails if stdout could not be
 * written. A tool without MPI passes rank 0 of 1; one with MPI calls cli_parallel_main(). */
cli_exit cli_main(const cli_tool *tool, int argc, char **argv, int rank, int ranks);

/* Fills whichever of descriptors 0 to 2 are closed, or a file would get one and be printed into.
 * cli_main() does so; call it first if anything opens a file before that. */
bool cli_hold_standard_descriptors(void);

bool cli_has(const cli_call *call, const cli_option *option);
/* NULL if the option was not given. */
const char *cli_value(const cli_call *call, const cli_option *option);
/* For an option that repeats; NULL past the last. */
const char *cli_nth_value(const cli_call *call, const cli_option *option, size_t index);

/* CKPT_EARG is bad usage; CKPT_ECORRUPT is damage. */
cli_exit cli_exit_for(ckpt_status status);
/* Prints the last error if `status` is a failure, and gives the exit status. */
cli_exit cli_report(const cli_call *call, ckpt_status status);
/* Prints "TOOL: text" as one line of stderr, with control characters escaped. */
void cli_warn(const cli_call *call, const char *format, ...) CKPT_PRINTF(2, 3);
/* As cli_warn(), then points to the help. Gives CLI_USAGE. */
cli_exit cli_misuse(const cli_call *call, const char *format, ...) CKPT_PRINTF(2, 3);

#endif
