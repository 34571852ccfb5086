/* The subcommands of ckpt-edit, and what they share. */
#ifndef CKPT_EDIT_COMMANDS_H
#define CKPT_EDIT_COMMANDS_H

#include "ckpt_tools.h"
#include "tools/common/cli.h"

extern const cli_command truncate_command, drop_command, current_command, pin_command,
    unpin_command, compact_command, repair_command, drain_command, copy_command, salvage_command;

extern const cli_option dry_run_option;

/* Prints "WORDS step 100 (label)", with no newline. */
void print_step(const char *words, const ckpt_step *step);
/* Prints which checkpoint is current, or would be. */
void print_current(bool dry_run, bool found, int64_t number);

/* Collective. Agrees on `status`, and closes `c`, which may be NULL. Gives the first failure. */
ckpt_status close_after(ckpt_container *c, ckpt_status status);

/* Collective. Has `fill` write a new container, which gets the name of the second operand only if
 * all goes well. `commits` and `bytes` are estimates, as for cli_create(). */
ckpt_status make_container(const cli_call *call, uint64_t commits, uint64_t bytes,
                           ckpt_status (*fill)(void *context, ckpt_container *to), void *context);

#endif
