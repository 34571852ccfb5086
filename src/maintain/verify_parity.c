#include "verify_parity.h"

#include "src/store/parity.h"

#include <inttypes.h>

static ckpt_status count_healed(void *context, const ckpt_pointer *pointer, const uint8_t *data) {
    ckpt_healing *healing = context;
    healing->count++;
    healing->bytes += pointer->length;
    ckpt__remember(&healing->first, CKPT_ECORRUPT);
    return healing->next.heard ? healing->next.heard(healing->next.context, pointer, data)
                               : CKPT_OK;
}

void ckpt__healing_begin(ckpt_healing *healing, ckpt_contents *step) {
    *healing = (ckpt_healing){.next = step->witness};
    step->witness = (ckpt_witness){count_healed, healing};
}

void ckpt__healing_end(ckpt_healing *healing, ckpt_contents *step, ckpt_report *report) {
    step->witness = healing->next;
    if (healing->count == 0) return;
    ckpt_status status = ckpt__recall(&healing->first);
    if (healing->count > 1)
        ckpt__context(
            status, "%" PRIu64 " chunks or index pages (%" PRIu64 " bytes) are damaged; the first",
            healing->count, healing->bytes);
    ckpt__report_repairable(report);
}

/* Reports the last error, unless a writer has removed or moved the step meanwhile (RDR-1). */
static ckpt_status report_if_listed(ckpt_contents *step, ckpt_report *report) {
    ckpt_status status = ckpt__contents_diagnose(step);
    if (status != CKPT_ECORRUPT) return status;
    ckpt__report_repairable(report);
    return CKPT_OK;
}

/* The write is of whole sectors, since a disk cannot change a part of one that it cannot read. */
static ckpt_status rewrite_record(ckpt_contents *step, uint64_t offset, ckpt_buffer *scratch) {
    ckpt__buffer_clear(scratch);
    ckpt__buffer_add(scratch, step->frame.data, step->frame.size);
    ckpt__put_zeros(scratch, ckpt__padded(scratch->size) - scratch->size);
    CKPT_TRY(ckpt__buffer_status(scratch));
    return ckpt__file_write(step->store.file, offset, scratch->data, scratch->size);
}

ckpt_status ckpt__check_twin(ckpt_contents *step, bool mend, ckpt_report *report) {
    ckpt_buffer scratch = {0};
    ckpt_status status = CKPT_OK;
    for (int copy = 0; copy < 2 && status == CKPT_OK; copy++) {
        const ckpt_pointer *record = &step->row.record;
        uint64_t twin = ckpt__twin_offset(&step->record, record->length);
        uint64_t offset = copy == 0 ? record->at : twin;
        if (twin == 0) break;
        status = ckpt__volume_read_copy(step->volume, CKPT_FRAME_STEP, record, offset, &scratch);
        if (!ckpt__is_lost(status)) continue;
        ckpt__context(status, "one copy of the record is lost");
        status = report_if_listed(step, report);
        if (status == CKPT_OK && mend) status = rewrite_record(step, offset, &scratch);
    }
    ckpt__buffer_free(&scratch);
    return status;
}

ckpt_status ckpt__check_parity(ckpt_contents *step, bool mend, ckpt_report *report) {
    uint64_t wrong = 0;
    ckpt_status status = ckpt__parity_check(&step->store, &step->record.parity, mend, &wrong);
    if (status == CKPT_ECORRUPT) return ckpt__contents_diagnose(step);
    if (status != CKPT_OK || wrong == 0) return status;
    ckpt__set_error("%" PRIu64 " bytes of parity do not match the data, which is sound", wrong);
    return report_if_listed(step, report);
}
