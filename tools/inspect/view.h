/* A container that a command has open, and one step of it. */
#ifndef CKPT_INSPECT_VIEW_H
#define CKPT_INSPECT_VIEW_H

#include "ckpt_tools.h"
#include "tools/common/cli.h"

typedef struct {
    const cli_call *call;
    const char *path;
    ckpt_container *container;
    ckpt_reader *reader; /* NULL until a step is selected */
} inspect_view;

/* End the view with inspect_close(), whether or not these succeed. */
ckpt_status inspect_open(inspect_view *view, const cli_call *call, const char *path);
/* `word` is as for --step. */
ckpt_status inspect_select(inspect_view *view, const char *word);
/* In place of the present step, if there is one. */
ckpt_status inspect_select_number(inspect_view *view, int64_t number);
void inspect_deselect(inspect_view *view);
/* Gives `status`. If a step is selected, a failure then names the container and the step. */
ckpt_status inspect_locate_error(const inspect_view *view, ckpt_status status);
/* Reports `status`, with what to do about damage, and gives the exit status. */
cli_exit inspect_report(const inspect_view *view, ckpt_status status);
void inspect_close(inspect_view *view);

typedef ckpt_status (*inspect_action)(inspect_view *view);
/* Runs `action` on the container that the first operand names. */
cli_exit inspect_with_container(const cli_call *call, inspect_action action);
/* The same, with the step of --step selected. */
cli_exit inspect_with_step(const cli_call *call, inspect_action action);

#endif
