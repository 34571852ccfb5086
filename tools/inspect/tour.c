#include "tour.h"

#include "tools/common/steps.h"
#include "tools/common/text.h"

ckpt_status inspect_plan_tour(inspect_tour *tour, const char *list, bool every) {
    const inspect_view *view = tour->view;
    const char *word = cli_value(view->call, &cli_step_option);
    if (list && word) return CKPT_FAIL(CKPT_EARG, "give --step or --steps, not both");
    if (!list && !word) cli_warn_of_pending_step(view->call, view->container);
    int64_t number = 0;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    /* Local steps are toured too, so that one that cannot be read shows in the exit status. */
    if (list || every)
        CKPT_TRY(ckpt__context(ckpt_list_steps(view->container, &steps, &count), "%s", view->path));
    ckpt_status status = list || every ? cli_choose_among(steps, count, list, &tour->numbers)
                                       : cli_choose_step(view->container, word, &number);
    CKPT_TRY(ckpt__context(status, "%s", view->path));
    if (!list && !every) ckpt__buffer_add(&tour->numbers, &number, sizeof number);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, tour->numbers); i++) {
        ckpt_step step;
        if (ckpt_find_step(view->container, CKPT_ITEMS(int64_t, tour->numbers)[i], &step) ==
            CKPT_OK)
            tour->bytes += step.bytes;
    }
    return ckpt__buffer_status(&tour->numbers);
}

ckpt_status inspect_go_on(inspect_tour *tour, ckpt_status status) {
    bool removed = status == CKPT_ESTALE && CKPT_COUNT(int64_t, tour->numbers) > 1;
    bool unreadable = status == CKPT_ECORRUPT || status == CKPT_EIO || status == CKPT_EVERSION;
    if ((!unreadable && !removed) || ferror(stdout)) return status;
    cli_warn(tour->view->call, "%s", ckpt_last_error());
    tour->unread += unreadable;
    if (unreadable && tour->worst != CKPT_ECORRUPT) tour->worst = status;
    return CKPT_OK;
}

ckpt_status inspect_end_on_tour(void *tour, inspect_subject *subject, ckpt_status status) {
    const inspect_scan *scan = ((const inspect_tour *)tour)->scan;
    return inspect_go_on(tour, inspect_locate_failure(scan, subject, status));
}

static ckpt_status visit_step(inspect_tour *tour, int64_t number, inspect_step_visitor visit,
                              void *context) {
    ckpt_status status = inspect_select_number(tour->view, number);
    /* The step was listed, so a writer has removed it since. */
    if (status == CKPT_ENOENT) status = CKPT_ESTALE;
    if (status == CKPT_OK) status = inspect_locate_error(tour->view, visit(context, tour->view));
    if (status == CKPT_OK) return status;
    /* What the scan still holds comes first, and may itself be the cause. */
    ckpt_failure failure = {0};
    ckpt__remember(&failure, status);
    CKPT_TRY(inspect_scan_wait(tour->scan));
    return inspect_go_on(tour, ckpt__recall(&failure));
}

ckpt_status inspect_tour_steps(inspect_tour *tour, ckpt_status status, inspect_step_visitor visit,
                               void *context) {
    for (size_t i = 0; i < CKPT_COUNT(int64_t, tour->numbers) && status == CKPT_OK; i++)
        status = visit_step(tour, CKPT_ITEMS(int64_t, tour->numbers)[i], visit, context);
    status = inspect_scan_end(tour->scan, status);
    inspect_deselect(tour->view);
    ckpt__buffer_free(&tour->numbers);
    if (status != CKPT_OK || tour->unread == 0) return status;
    return CKPT_FAIL(tour->worst, "%s could not be read whole",
                     cli_count(tour->unread, "entry or step", "entries or steps").text);
}
