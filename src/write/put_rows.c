/* Puts of rows by global id: local calls that check their arguments, plan their ids and wait. */
#include "src/arguments/checks.h"
#include "src/rows/ragged.h"
#include "writer.h"

#include <inttypes.h>

static ckpt_status check_array(const char *name, const ckpt_row_array *array, unsigned flags) {
    ckpt_ragged_names names;
    uint64_t size = 0;
    CKPT_TRY(array->ragged ? ckpt__ragged_names(name, &names) : ckpt__check_name(name));
    if (flags & ~(unsigned)(CKPT_COPY | CKPT_FROM_ONE))
        return CKPT_FAIL(CKPT_EARG, "a put of rows takes no flags but CKPT_COPY and CKPT_FROM_ONE");
    CKPT_TRY(ckpt__check_type(array->type));
    size_t element_size = array->ragged ? sizeof(ckpt_span) : ckpt_type_size(array->type);
    if (!ckpt__array_bytes(2, (uint64_t[]){array->total, array->width}, element_size, &size))
        return CKPT_FAIL(CKPT_ELIMIT, "the array has over 2^62 bytes");
    return CKPT_OK;
}

static ckpt_status check_offsets(const int64_t *offsets, size_t count, uint64_t base) {
    if (!offsets) return CKPT_FAIL(CKPT_EARG, "the list of offsets is NULL");
    if (offsets[0] < (int64_t)base)
        return CKPT_FAIL(CKPT_EARG, "the first offset is %" PRId64 ", but they count from %" PRIu64,
                         offsets[0], base);
    for (size_t i = 0; i < count; i++)
        if (offsets[i + 1] < offsets[i])
            return CKPT_FAIL(CKPT_EARG,
                             "the offsets fall from %" PRId64 " to %" PRId64 " at index %" PRIu64
                             "; give where each row starts, and then where the last one ends",
                             offsets[i], offsets[i + 1], i + 1 + base);
    return CKPT_OK;
}

/* Fills in where the put's bytes lie. */
static ckpt_status locate_data(ckpt_row_put *put, size_t count, const int64_t *offsets,
                               const void *data) {
    const ckpt_row_array *array = &put->array;
    size_t element_size = ckpt_type_size(array->type);
    uint64_t units = count, skipped = 0, bytes = 0;
    put->set.type = array->type;
    put->set.stride = array->width * element_size;
    if (array->ragged && count > 0) {
        CKPT_TRY(check_offsets(offsets, count, array->base));
        put->set.offsets = offsets;
        skipped = (uint64_t)offsets[0] - array->base;
        units = (uint64_t)(offsets[count] - offsets[0]);
    }
    if (!ckpt__array_bytes(2, (uint64_t[]){skipped + units, array->width}, element_size, &bytes))
        return CKPT_FAIL(CKPT_ELIMIT, "its rows have over 2^62 bytes");
    put->size = units * put->set.stride;
    if (put->size == 0) return CKPT_OK;
    if (!data) return CKPT_FAIL(CKPT_EARG, "the data pointer is NULL");
    put->set.data = (uint8_t *)data + skipped * element_size;
    return CKPT_OK;
}

static ckpt_status queue_rows(ckpt_writer *w, const char *name, ckpt_row_array array,
                              const int64_t *ids, size_t count, const int64_t *offsets,
                              const void *data, unsigned flags) {
    array.base = flags & CKPT_FROM_ONE ? 1 : 0;
    CKPT_TRY(check_array(name, &array, flags));
    ckpt_row_put put = {ckpt__arena_text(&w->arena, name), .array = array};
    if (!put.name || !ckpt__buffer_reserve(&w->rows.puts, sizeof put)) return CKPT_NO_MEMORY();
    CKPT_TRY(locate_data(&put, count, offsets, data));
    unsigned shift = array.ragged ? 0 : ckpt__row_windows(&array, w->container->group.size).shift;
    CKPT_TRY(ckpt__plan_ids(&w->rows.plans, (ckpt_id_list){ids, count, array.base, array.total},
                            shift, CKPT_ETILING, &put.set.plan));
    if (flags & CKPT_COPY)
        CKPT_TRY(ckpt__copy_rows(&put));
    else
        ckpt__borrow_rows(&put);
    ckpt__buffer_add(&w->rows.puts, &put, sizeof put);
    return CKPT_OK;
}

ckpt_status ckpt_put_rows(ckpt_writer *w, const char *name, ckpt_type type, uint64_t total,
                          uint64_t width, const int64_t *ids, size_t count, const void *data,
                          unsigned flags) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_row_array array = {total, width, .type = type};
    return ckpt__end_put(w, name, queue_rows(w, name, array, ids, count, NULL, data, flags));
}

ckpt_status ckpt_put_ragged(ckpt_writer *w, const char *name, ckpt_type type, uint64_t total,
                            const int64_t *ids, size_t count, const int64_t *offsets,
                            const void *values, unsigned flags) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_row_array array = {total, 1, .type = type, .ragged = true};
    return ckpt__end_put(w, name, queue_rows(w, name, array, ids, count, offsets, values, flags));
}
