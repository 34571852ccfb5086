/* ckpt-inspect steps: lists the catalog. */
#include "tools/common/steps.h"
#include "commands.h"
#include "describe.h"
#include "tools/common/json.h"
#include "tools/common/text.h"
#include "view.h"

static json_t *step_json(const ckpt_step *step, bool current) {
    json_t *json = json_pack("{sI sI so sb sb sb sb si sI sI sI ss}",            //
                             "number", (json_int_t)step->number,                 //
                             "serial", (json_int_t)step->serial,                 //
                             "label", cli_json_text(step->label),                //
                             "checkpoint", (step->flags & CKPT_CHECKPOINT) != 0, //
                             "output", (step->flags & CKPT_OUTPUT) != 0,         //
                             "failed", (step->flags & CKPT_FAILED) != 0,         //
                             "current", current,                                 //
                             "writers", step->writers,                           //
                             "entries", (json_int_t)step->entries,               //
                             "bytes", (json_int_t)step->bytes,                   //
                             "stored_bytes", (json_int_t)step->stored_bytes,     //
                             "time", cli_time(step->time_ns).text);
    if (json && step->flags & CKPT_PINNED) (void)json_object_set_new(json, "pinned", json_true());
    return json;
}

static ckpt_status list_steps(inspect_view *view) {
    cli_warn_of_pending_step(view->call, view->container);
    if (!cli_has(view->call, &cli_json_option))
        return inspect_print_steps(view->container, SIZE_MAX);
    int64_t current = 0;
    bool has_current = ckpt_get_current(view->container, &current) == CKPT_OK;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(view->container, &steps, &count));
    cli_json_array array = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status =
            cli_json_add(&array, step_json(&steps[i], has_current && steps[i].number == current));
    cli_json_end(&array);
    return status == CKPT_OK ? inspect_check_listing(view->container) : status;
}

static cli_exit run(const cli_call *call) {
    return inspect_with_container(call, list_steps);
}

const cli_command inspect_steps = {
    .name = "steps",
    .operands = "FILE",
    .summary = "list the steps",
    .details = "Flags: C checkpoint, O output, F failed. A * marks the current checkpoint.\n"
               "SIZE is what was put, and STORED what the step added to the container.",
    .examples = "ckpt-inspect steps run.ckpt\n"
                "ckpt-inspect steps 'run.%T.ckpt' --json",
    .options = {&cli_json_option},
    .run = run};
