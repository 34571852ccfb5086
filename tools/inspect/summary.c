/* ckpt-inspect FILE: the container on one screen. It reads no index and no payload. */
#include "commands.h"
#include "describe.h"
#include "subfiles.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>

enum { MOST_ROWS = 12 };

static ckpt_status print_totals(const inspect_view *view, const ckpt_state *state) {
    ckpt_container *c = view->container;
    const ckpt_step *steps = NULL;
    size_t count = 0, checkpoints = 0, failed = 0, local = 0;
    uint64_t bytes = 0, stored = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        checkpoints += (steps[i].flags & CKPT_CHECKPOINT) != 0;
        failed += (steps[i].flags & CKPT_FAILED) != 0;
        local += (steps[i].flags & CKPT_LOCAL) != 0;
        bytes += steps[i].bytes;
        stored += steps[i].stored_bytes;
    }
    printf("%s: ckpt %s, format %d", CLI_ESCAPED(view->path),
           ckpt_is_series(view->path) ? "series" : "container", state->format_version);
    if (state->length > 0) printf(", %s", cli_size(state->length).text);
    printf("\n  holds    %s: %s", cli_count(count, "step", "steps").text,
           cli_count(checkpoints, "checkpoint", "checkpoints").text);
    if (count > checkpoints) printf(", %zu other", count - checkpoints);
    if (failed > 0) printf(", %zu marked as failed", failed);
    if (local > 0) printf(", %zu only on the nodes", local);
    printf("\n  data     %s, stored in %s\n", cli_size(bytes).text, cli_size(stored).text);
    return CKPT_OK;
}

static ckpt_status print_current(ckpt_container *c) {
    ckpt_step step;
    ckpt_status status = ckpt_get_current(c, &step.number);
    if (status == CKPT_ENOENT) {
        puts("  current  no checkpoint");
        return CKPT_OK;
    }
    CKPT_TRY(status);
    CKPT_TRY(ckpt_find_step(c, step.number, &step));
    printf("  current  ");
    inspect_print_step_name(step.number, step.label);
    putchar('\n');
    return CKPT_OK;
}

static void print_writer(const ckpt_state *state) {
    if (state->writer_active && *state->writer)
        printf("  writer   open for writing by %s\n", CLI_ESCAPED(state->writer));
    else if (state->writer_active)
        puts("  writer   open for writing");
    else if (*state->writer)
        printf("  writer   %s did not close it; no repair is needed\n", CLI_ESCAPED(state->writer));
    if (!state->has_pending) return;
    printf("  pending  ");
    inspect_print_step_name(state->pending_number, state->pending_label);
    puts(state->writer_active ? " is being committed in the background"
                              : " was being committed; 'verify' tells whether it is whole");
}

static ckpt_status summarise(inspect_view *view) {
    ckpt_container *c = view->container;
    ckpt_state state;
    CKPT_TRY(ckpt_get_state(c, &state));
    CKPT_TRY(print_totals(view, &state));
    CKPT_TRY(print_current(c));
    inspect_subfiles files;
    inspect_sample_subfiles(c, &files);
    if (files.count > 0) {
        printf("  subfiles ");
        inspect_print_subfiles(&files);
    }
    print_writer(&state);
    putchar('\n');
    return inspect_print_steps(c, MOST_ROWS);
}

static cli_exit run(const cli_call *call) {
    return inspect_with_container(call, summarise);
}

const cli_command inspect_summary = {.name = "summary",
                                     .operands = "FILE",
                                     .summary = "the container on one screen (the default)",
                                     .examples = "ckpt-inspect run.ckpt",
                                     .run = run};
