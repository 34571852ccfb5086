/* What the parts of verification share. verify_records.c checks headers and catalog, verify_step.c
 * one step's index, and verify_chunks.c its payload. */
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
    if (!ckpt__is_lost(status)) return status;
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
