/* Verifying a whole container. verify_records.c checks what all steps share, verify_step.c one
 * step's index, and verify_chunks.c its payload. */
#include "src/container/container.h"
#include "verify_report.h"

#include <stdlib.h>

ckpt_report ckpt__report_begin(const ckpt_verify_hooks *hooks) {
    return (ckpt_report){.hooks = hooks ? *hooks : (ckpt_verify_hooks){0}};
}

static void keep_worst(ckpt_failure *verdict, ckpt_status status) {
    if (status == CKPT_ECORRUPT && verdict->status != CKPT_ECORRUPT) verdict->status = CKPT_OK;
    ckpt__remember(verdict, status);
}

ckpt_status ckpt__report(ckpt_report *report, const char *entry, ckpt_status status) {
    if (!ckpt__is_finding(status)) return status;
    ckpt_failure found = {0};
    ckpt__remember(&found, status);
    keep_worst(&report->verdict, entry ? ckpt__context(status, "entry \"%s\"", entry) : status);
    if (report->hooks.found)
        report->hooks.found(report->hooks.context, &(ckpt_finding){status, entry, found.message});
    return CKPT_OK;
}

ckpt_status ckpt__report_end(ckpt_report *report, ckpt_status status) {
    status = ckpt__report(report, NULL, status);
    /* A step that has been removed is no longer damaged. */
    if (status == CKPT_ESTALE) return status;
    keep_worst(&report->verdict, status);
    return ckpt__recall(&report->verdict);
}

static int by_falling_number(const void *a, const void *b) {
    int64_t x = ((const ckpt_step *)a)->number, y = ((const ckpt_step *)b)->number;
    return (x < y) - (x > y);
}

static int by_falling_serial(const void *a, const void *b) {
    return ckpt__order(((const ckpt_step *)b)->serial, ((const ckpt_step *)a)->serial);
}

void ckpt__sort_newest_first(const ckpt_container *c, ckpt_step *steps, size_t count) {
    /* The files of a series may come from different runs, so their serials prove nothing. */
    if (count > 0)
        qsort(steps, count, sizeof *steps, c->series ? by_falling_number : by_falling_serial);
}

ckpt_status ckpt__verify(ckpt_container *c, const ckpt_verify_hooks *hooks) {
    ckpt_report all = ckpt__report_begin(hooks);
    ckpt_table shared = {0};
    if (!all.hooks.shared) all.hooks.shared = &shared;
    keep_worst(&all.verdict, ckpt__verify_records(c, hooks));

    const ckpt_step *listed = NULL;
    size_t count = 0;
    keep_worst(&all.verdict, ckpt_list_steps(c, &listed, &count));
    ckpt_buffer steps = {0};
    ckpt__buffer_add(&steps, listed, count * sizeof *listed);
    keep_worst(&all.verdict, ckpt__buffer_status(&steps));
    ckpt__sort_newest_first(c, CKPT_ITEMS(ckpt_step, steps), CKPT_COUNT(ckpt_step, steps));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_step, steps); i++)
        keep_worst(&all.verdict,
                   ckpt__verify_step(c, CKPT_ITEMS(ckpt_step, steps)[i].number, &all.hooks));
    ckpt__buffer_free(&steps);
    ckpt__table_free(&shared);
    return ckpt__recall(&all.verdict);
}
