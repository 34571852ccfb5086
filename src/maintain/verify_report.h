/* Where the parts of verification send what they find. verify_records.c checks headers and catalog,
 * verify_step.c one step's index, and verify_chunks.c its payload. */
#ifndef CKPT_VERIFY_REPORT_H
#define CKPT_VERIFY_REPORT_H

#include "ckpt_tools.h"
#include "src/comm/group.h"
#include "src/volume/volume.h"
#include "util/table.h"

typedef struct {
    ckpt_verify_hooks hooks;
    ckpt_table *shared;   /* unless NULL, the shared chunks that are known to be sound */
    ckpt_group *helpers;  /* unless NULL, its other ranks wait for rounds of chunks to check */
    ckpt_failure verdict; /* the first damage, or else the first other finding */
    uint64_t losses;      /* findings that cannot be repaired */
} ckpt_report;

ckpt_report ckpt__report_begin(const ckpt_verify_hooks *hooks);
/* If `status` is a finding (see ckpt__is_lost()), reports the last error and gives CKPT_OK. Gives
 * any other status back. `entry` may be NULL. */
ckpt_status ckpt__report(ckpt_report *report, const char *entry, ckpt_status status);
/* Reports the last error as damage that ckpt_repair() mends. */
void ckpt__report_repairable(ckpt_report *report);
/* The same for a subfile that is missing or short. */
ckpt_status ckpt__report_subfile(ckpt_report *report, ckpt_status status);
/* Reports `status` likewise, and gives the outcome of the whole check. */
ckpt_status ckpt__report_end(ckpt_report *report, ckpt_status status);

/* Checks a step's index and chunks, and reports what is lost and what was healed. */
ckpt_status ckpt__verify_data(ckpt_reader *r, ckpt_report *report);

#endif
