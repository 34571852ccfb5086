/* ckpt-inspect FILE: the container on one screen. It reads no index and no payload. */
#include "commands.h"
#include "describe.h"
#include "src/container/pending.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>

enum { MOST_ROWS = 12 };

static ckpt_status print_totals(const inspect_view *view) {
    ckpt_container *c = view->container;
    const ckpt_step *steps = NULL;
    size_t count = 0, checkpoints = 0, failed = 0;
    uint64_t bytes = 0, stored = 0, length = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        checkpoints += (steps[i].flags & CKPT_CHECKPOINT) != 0;
        failed += (steps[i].flags & CKPT_FAILED) != 0;
        bytes += steps[i].bytes;
        stored += steps[i].stored_bytes;
    }
    if (c->catalog->volume) CKPT_TRY(ckpt__file_size(&c->catalog->volume->file, &length));
    printf("%s: ckpt %s, format %d", CLI_ESCAPED(view->path),
           !c->catalog->volume ? "series" : "container", CKPT_FORMAT_VERSION);
    if (c->catalog->volume) printf(", %s", cli_size(length).text);
    printf("\n  holds    %s: %s", cli_count(count, "step", "steps").text,
           cli_count(checkpoints, "checkpoint", "checkpoints").text);
    if (count > checkpoints) printf(", %zu other", count - checkpoints);
    if (failed > 0) printf(", %zu marked as failed", failed);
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

static void print_writer(const ckpt_container *c, bool active) {
    const ckpt_header *header = c->catalog->volume ? &c->catalog->volume->header : NULL;
    bool claimed = header && header->job != 0;
    if (active && claimed)
        printf("  writer   open for writing by %s\n", CLI_ESCAPED(header->holder));
    else if (active)
        puts("  writer   open for writing");
    else if (claimed)
        printf("  writer   %s did not close it; no repair is needed\n",
               CLI_ESCAPED(header->holder));
}

static void print_pending(ckpt_container *c, bool active) {
    ckpt_volume *v = NULL;
    ckpt_contents step = {0};
    /* A pending record that cannot be read is no step, and no damage. */
    if (c->catalog->ops->pending(c->catalog, &v) == CKPT_OK && v &&
        ckpt__contents_open_unlisted(&step, v, &v->header.pending) == CKPT_OK) {
        printf("  pending  ");
        inspect_print_step_name(step.row.step.number, step.row.step.label);
        puts(active ? " is being committed in the background"
                    : " was being committed; 'verify' tells whether it is whole");
    }
    ckpt__contents_close(&step);
    ckpt__volume_free(v);
}

static ckpt_status summarise(inspect_view *view) {
    ckpt_container *c = view->container;
    bool active = false;
    CKPT_TRY(print_totals(view));
    CKPT_TRY(print_current(c));
    CKPT_TRY(ckpt__writer_active(c, &active));
    print_writer(c, active);
    print_pending(c, active);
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
