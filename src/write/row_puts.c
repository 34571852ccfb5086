#include "row_puts.h"

#include "input.h"

#include <stdlib.h>

ckpt_windows ckpt__row_windows(const ckpt_row_array *array, int ranks) {
    size_t strip = ckpt__strip_width(array) * ckpt_type_size(array->type);
    return ckpt__windows_of(array->total, array->ragged ? sizeof(ckpt_span) : ckpt__max(strip, 1),
                            ranks);
}

static size_t offsets_size(const ckpt_row_put *put) {
    return put->set.offsets ? (put->set.plan->count + 1) * sizeof *put->set.offsets : 0;
}

void ckpt__borrow_rows(ckpt_row_put *put) {
    put->offsets_hash = ckpt__hash(put->set.offsets, offsets_size(put));
    put->data_hash = ckpt__hash(put->set.data, put->size);
}

static ckpt_status check_hash(const void *data, size_t size, ckpt_hash then) {
    ckpt_hash now = ckpt__hash(data, size);
    return now.low == then.low && now.high == then.high ? CKPT_OK : ckpt__input_changed(NULL);
}

ckpt_status ckpt__check_offsets_unchanged(const ckpt_row_put *put) {
    return put->copy ? CKPT_OK : check_hash(put->set.offsets, offsets_size(put), put->offsets_hash);
}

ckpt_status ckpt__check_rows_unchanged(const ckpt_row_put *put) {
    CKPT_TRY(ckpt__check_offsets_unchanged(put));
    return put->copy ? CKPT_OK : check_hash(put->set.data, put->size, put->data_hash);
}

ckpt_status ckpt__copy_rows(ckpt_row_put *put) {
    if (put->copy) return CKPT_OK;
    size_t offsets = offsets_size(put);
    uint8_t *copy = put->copy = malloc(offsets + put->size + 1);
    if (!copy) return CKPT_NO_MEMORY();
    if (put->set.offsets) put->set.offsets = memcpy(copy, put->set.offsets, offsets);
    if (put->size > 0) put->set.data = memcpy(copy + offsets, put->set.data, put->size);
    return CKPT_OK;
}

void ckpt__row_put_end(ckpt_row_put *put) {
    free(put->copy);
    if (put->set.plan) put->set.plan->users--;
    *put = (ckpt_row_put){0};
}

void ckpt__row_puts_free(ckpt_row_puts *rows) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_row_put, rows->puts); i++)
        ckpt__row_put_end(&CKPT_ITEMS(ckpt_row_put, rows->puts)[i]);
    ckpt__buffer_free(&rows->puts);
    ckpt__id_plans_free(&rows->plans);
    ckpt__table_free(&rows->stored);
    *rows = (ckpt_row_puts){0};
}
