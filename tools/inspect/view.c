#include "view.h"

#include "tools/common/steps.h"
#include "tools/common/text.h"

#include <inttypes.h>
#include <unistd.h>

ckpt_status inspect_open(inspect_view *view, const cli_call *call, const char *path) {
    *view = (inspect_view){.call = call, .path = path};
    /* A scan has threads of its own, and has set aside no memory for the library's. */
    return ckpt_open_serial(path, CKPT_READ, "threads=off", &view->container);
}

ckpt_status inspect_select(inspect_view *view, const char *word) {
    /* A restart would take a pending step before the default one. */
    cli_call about = *view->call;
    about.operands = &view->path;
    if (!word) cli_warn_of_pending_step(&about, view->container);
    int64_t number = 0;
    CKPT_TRY(ckpt__context(cli_choose_step(view->container, word, &number), "%s", view->path));
    return inspect_select_number(view, number);
}

ckpt_status inspect_select_number(inspect_view *view, int64_t number) {
    inspect_deselect(view);
    return ckpt_select(view->container, number, &view->reader);
}

void inspect_deselect(inspect_view *view) {
    /* No read is outstanding, so this cannot fail. */
    if (view->reader) (void)ckpt_finish(view->reader, true);
    view->reader = NULL;
}

ckpt_status inspect_locate_error(const inspect_view *view, ckpt_status status) {
    if (!view->reader) return status;
    return ckpt__context(status, "%s: step %" PRId64, view->path,
                         ckpt_reader_step(view->reader)->number);
}

/* A file with neither header's magic gives `verify` nothing to go by. */
static bool may_be_container(const inspect_view *view) {
    return view->container || access(view->path, F_OK) != 0 || ckpt_may_be_container(view->path);
}

cli_exit inspect_report(const inspect_view *view, ckpt_status status) {
    cli_exit outcome = cli_report(view->call, status);
    if (status == CKPT_ECORRUPT && may_be_container(view))
        cli_warn(view->call, "to see what is still good: ckpt-inspect verify %s",
                 CLI_QUOTED(view->path));
    if (status == CKPT_ENOENT && !view->container && strchr(view->path, '*'))
        cli_warn(view->call,
                 "to name a series, write %%T for the step's number, as in run_%%T.ckpt");
    return outcome;
}

void inspect_close(inspect_view *view) {
    inspect_deselect(view);
    /* Nothing was written, so a failure loses nothing. */
    (void)ckpt_close(view->container);
}

static cli_exit run_action(const cli_call *call, bool needs_step, inspect_action action) {
    inspect_view view;
    ckpt_status status = inspect_open(&view, call, call->operands[0]);
    if (status == CKPT_OK && needs_step)
        status = inspect_select(&view, cli_value(call, &cli_step_option));
    if (status == CKPT_OK) status = inspect_locate_error(&view, action(&view));
    cli_exit outcome = inspect_report(&view, status);
    inspect_close(&view);
    return outcome;
}

cli_exit inspect_with_container(const cli_call *call, inspect_action action) {
    return run_action(call, false, action);
}

cli_exit inspect_with_step(const cli_call *call, inspect_action action) {
    return run_action(call, true, action);
}
