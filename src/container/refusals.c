#include "refusals.h"

#include <inttypes.h>

static uint64_t *serial_of(const ckpt_refusals *refusals, int64_t number) {
    return ckpt__table_find(&refusals->serials, ckpt__hash(&number, sizeof number),
                            sizeof(uint64_t));
}

ckpt_status ckpt__refuse(ckpt_refusals *refusals, const ckpt_step *step, ckpt_status why) {
    refusals->last.status = CKPT_OK;
    ckpt__remember(&refusals->last, ckpt__context(why, "step %" PRId64, step->number));
    refusals->any_damage |= why == CKPT_ECORRUPT;
    refusals->count++;
    return ckpt__table_set(&refusals->serials, ckpt__hash(&step->number, sizeof step->number),
                           &step->serial, sizeof step->serial);
}

bool ckpt__is_refused(const ckpt_refusals *refusals, const ckpt_step *step) {
    const uint64_t *serial = serial_of(refusals, step->number);
    return serial && *serial == step->serial;
}

void ckpt__clear_refusal(ckpt_refusals *refusals, int64_t number) {
    uint64_t *serial = serial_of(refusals, number);
    if (serial) *serial = UINT64_MAX;
}
