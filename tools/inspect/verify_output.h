/* The two forms of verify's report. Findings are printed as they come, so none is held. */
#ifndef CKPT_INSPECT_VERIFY_OUTPUT_H
#define CKPT_INSPECT_VERIFY_OUTPUT_H

#include "ckpt_tools.h"
#include "tools/common/json.h"
#include "verdict.h"

typedef struct {
    bool json;
    cli_json_array array; /* the one being printed */
    ckpt_failure failure;
} inspect_output;

inspect_output inspect_output_begin(bool json);
/* `step` is NULL for the records that all steps share. */
void inspect_output_finding(inspect_output *out, const ckpt_step *step,
                            const ckpt_finding *finding);
void inspect_output_step(const inspect_output *out, const inspect_checked_step *checked);
/* Completes the report, and gives any failure to make it. */
ckpt_status inspect_output_end(inspect_output *out, const inspect_verdict *verdict);

#endif
