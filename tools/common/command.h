/* The tables that describe a tool and its commands, and one call of a command. */
#ifndef CKPT_TOOLS_COMMAND_H
#define CKPT_TOOLS_COMMAND_H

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

#endif
