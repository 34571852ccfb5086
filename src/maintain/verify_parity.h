/* The part of verifying a step that concerns its parity. All that it finds can be repaired. */
#ifndef CKPT_VERIFY_PARITY_H
#define CKPT_VERIFY_PARITY_H

#include "src/read/contents.h"
#include "verify_report.h"

/* What the reads of a step have healed. */
typedef struct {
    ckpt_witness next; /* hears of it too */
    uint64_t count, bytes;
    ckpt_failure first;
} ckpt_healing;

/* Between these two, `healing` stays at one address. The second reports what was healed. */
void ckpt__healing_begin(ckpt_healing *healing, ckpt_contents *step);
void ckpt__healing_end(ckpt_healing *healing, ckpt_contents *step, ckpt_report *report);

/* Checks both copies of the record. With `mend`, overwrites one that is lost. */
ckpt_status ckpt__check_twin(ckpt_contents *step, bool mend, ckpt_report *report);
/* Checks the parity of a step whose chunks and pages are sound. With `mend`, corrects it. */
ckpt_status ckpt__check_parity(ckpt_contents *step, bool mend, ckpt_report *report);

#endif
