#include "keep.h"

bool ckpt__rows_have_step(const ckpt_rows *rows, const ckpt_step *step) {
    for (size_t i = 0; i < ckpt__rows_count(rows); i++) {
        const ckpt_step *held = &ckpt__rows_at(rows, i)->step;
        if (held->number == step->number && held->serial == step->serial) return true;
    }
    return false;
}

static int newest_first(const void *a, const void *b) {
    return ckpt__order(((const ckpt_row *)b)->step.serial, ((const ckpt_row *)a)->step.serial);
}

ckpt_status ckpt__plan_keep(ckpt_rows *checkpoints, const ckpt_rows *refused, uint64_t keep,
                            int64_t current, ckpt_rows *removed) {
    ckpt__buffer_sort(&checkpoints->rows, sizeof(ckpt_row), newest_first);
    uint64_t newer = 0;
    for (size_t i = 0; i < ckpt__rows_count(checkpoints); i++) {
        const ckpt_row *row = ckpt__rows_at(checkpoints, i);
        if (newer < keep)
            newer += !ckpt__rows_have_step(refused, &row->step);
        else if (ckpt__role(row->step.flags) == CKPT_ROLE_EXPENDABLE && row->step.number != current)
            CKPT_TRY(ckpt__rows_add(removed, row));
    }
    return CKPT_OK;
}
