/* Turns what the user typed into steps. A word is a step's number if there is such a step, and
 * otherwise a label. One that names no step gives CKPT_ENOENT. All calls are local. */
#ifndef CKPT_TOOLS_STEPS_H
#define CKPT_TOOLS_STEPS_H

#include "cli.h"

/* For --step. NULL chooses the current checkpoint, else the last step. A label that several steps
 * bear gives CKPT_EARG. */
ckpt_status cli_choose_step(ckpt_container *c, const char *word, int64_t *number);

/* For --steps: a comma-separated list of words and inclusive ranges (10..20 or 10-20, ..20, 10..).
 * A range may end in a stride (0..900:100), which counts from its start, or from 0 if it has none.
 * A label chooses every step that bears it. NULL chooses all but the local steps, of which it
 * warns. Adds each chosen step's int64_t number to `numbers`, once and in ascending order. */
ckpt_status cli_choose_steps(const cli_call *call, ckpt_container *c, const char *list,
                             ckpt_buffer *numbers);
/* The same among any steps, in their order, where NULL chooses all. Only `number` and `label` are
 * read. */
ckpt_status cli_choose_among(const ckpt_step *steps, size_t count, const char *list,
                             ckpt_buffer *numbers);

/* For a command that reads all steps of its first operand, `c`, and so misses such a step. */
void cli_warn_of_pending_step(const cli_call *call, ckpt_container *c);

#endif
