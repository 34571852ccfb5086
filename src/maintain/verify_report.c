#include "verify_report.h"

ckpt_report ckpt__report_begin(const ckpt_verify_hooks *hooks) {
    return (ckpt_report){.hooks = hooks ? *hooks : (ckpt_verify_hooks){0}};
}

static void keep_worst(ckpt_failure *verdict, ckpt_status status) {
    if (status == CKPT_ECORRUPT && verdict->status != CKPT_ECORRUPT) verdict->status = CKPT_OK;
    ckpt__remember(verdict, status);
}

static ckpt_status report_loss(ckpt_report *report, const char *entry, bool of_subfile,
                               ckpt_status status) {
    if (!ckpt__is_lost(status)) return status;
    ckpt_failure found = {0};
    ckpt__remember(&found, status);
    if (report->losses++ == 0) report->verdict.status = CKPT_OK;
    keep_worst(&report->verdict, entry ? ckpt__context(status, "entry \"%s\"", entry) : status);
    if (report->hooks.found)
        report->hooks.found(report->hooks.context, &(ckpt_finding){status, entry, found.message,
                                                                   .of_subfile = of_subfile});
    return CKPT_OK;
}

ckpt_status ckpt__report(ckpt_report *report, const char *entry, ckpt_status status) {
    return report_loss(report, entry, false, status);
}

ckpt_status ckpt__report_subfile(ckpt_report *report, ckpt_status status) {
    return report_loss(report, NULL, true, status);
}

void ckpt__report_repairable(ckpt_report *report) {
    ckpt_failure found = {0};
    ckpt__remember(&found, CKPT_ECORRUPT);
    ckpt__remember(&report->verdict,
                   ckpt__context(CKPT_ECORRUPT, "`ckpt-edit repair` can mend this"));
    if (report->hooks.found)
        report->hooks.found(
            report->hooks.context,
            &(ckpt_finding){CKPT_ECORRUPT, NULL, found.message, .repairable = true});
}

ckpt_status ckpt__report_end(ckpt_report *report, ckpt_status status) {
    status = ckpt__report(report, NULL, status);
    /* A step that has been removed is no longer damaged. */
    if (status == CKPT_ESTALE) return status;
    keep_worst(&report->verdict, status);
    return ckpt__recall(&report->verdict);
}
