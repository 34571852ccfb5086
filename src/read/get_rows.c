/* Gets of rows by global id: local calls that check their arguments, plan their ids and wait. */
#include "conversion.h"
#include "reader.h"
#include "src/arguments/checks.h"

#include <inttypes.h>

ckpt_status ckpt__lookup_rows(ckpt_reader *r, const char *name, ckpt_stored_rows *out) {
    ckpt_entry_record found;
    CKPT_TRY(ckpt__lookup_array(r, name, &found));
    const ckpt_entry *array = &found.entry;
    *out = (ckpt_stored_rows){.array = *array};
    if (array->ndims == 0) return CKPT_FAIL(CKPT_EMISMATCH, "it is a scalar, which has no rows");
    if (!ckpt__array_bytes(array->ndims - 1, array->shape + 1, ckpt_type_size(array->type),
                           &out->row_size))
        return CKPT_FAIL(CKPT_ELIMIT, "each of its rows has over 2^62 bytes");
    out->one_by_one = array->untiled || out->row_size > CKPT_UNIT_BYTES;
    if (out->row_size > 0 && !out->one_by_one)
        out->windows = ckpt__windows_of(array->shape[0], out->row_size, r->container->group.size);
    return CKPT_OK;
}

ckpt_status ckpt__lookup_ragged(ckpt_reader *r, const char *name, ckpt_stored_ragged *out) {
    CKPT_TRY(ckpt__ragged_names(name, &out->names));
    ckpt_entry_record plain;
    ckpt_status status = ckpt__lookup_rows(r, out->names.offsets, &out->offsets);
    if (status == CKPT_ENOENT) {
        CKPT_TRY(ckpt__lookup(r, name, &plain));
        return CKPT_FAIL(CKPT_EMISMATCH, "it was not put as ragged rows");
    }
    CKPT_TRY(status);
    status = ckpt__lookup_rows(r, out->names.values, &out->values);
    const ckpt_entry *offsets = &out->offsets.array, *values = &out->values.array;
    if (status != CKPT_ENOENT) CKPT_TRY(status);
    if (status == CKPT_ENOENT || offsets->type != CKPT_I64 || offsets->ndims != 1 ||
        offsets->shape[0] == 0 || offsets->untiled || values->ndims != 1 || values->untiled)
        return CKPT_FAIL(CKPT_EMISMATCH, "ragged rows need two tiled arrays of one dimension under "
                                         "it: \"offsets\", of type i64, and \"values\"");
    /* The last offset only ends a row, so it is no row of its own. */
    out->offsets.windows =
        ckpt__windows_of(offsets->shape[0] - 1, sizeof(int64_t), r->container->group.size);
    return CKPT_OK;
}

static ckpt_status check_request(const ckpt_entry *array, ckpt_type type, unsigned flags) {
    if (flags & ~(unsigned)(CKPT_CONVERT | CKPT_OPTIONAL | CKPT_FROM_ONE))
        return CKPT_FAIL(CKPT_EARG, "a get of rows takes no flags but CKPT_CONVERT, CKPT_OPTIONAL "
                                    "and CKPT_FROM_ONE");
    ckpt_box any = {.ndims = array->ndims};
    return ckpt__check_stored_as(array, type, &any, flags);
}

static ckpt_status queue_get(ckpt_reader *r, ckpt_row_get get, ckpt_id_list list, unsigned shift) {
    ckpt_staged_gets *staged = &r->staged;
    get.name = ckpt__arena_text(&staged->names, get.name);
    if (!get.name || !ckpt__buffer_reserve(&staged->rows, sizeof get)) return CKPT_NO_MEMORY();
    CKPT_TRY(ckpt__plan_ids(&staged->plans, list, shift, CKPT_EARG, &get.set.plan));
    ckpt__buffer_add(&staged->rows, &get, sizeof get);
    return CKPT_OK;
}

static ckpt_status get_rows(ckpt_reader *r, const char *name, ckpt_type type, uint64_t width,
                            ckpt_id_list list, void *data, unsigned flags) {
    ckpt_stored_rows stored;
    CKPT_TRY(ckpt__lookup_rows(r, name, &stored));
    const ckpt_entry *array = &stored.array;
    CKPT_TRY(check_request(array, type, flags));
    uint64_t stored_width = stored.row_size / ckpt_type_size(array->type);
    if (width != stored_width)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "it is stored as %s, so its rows have width %" PRIu64 ", not %" PRIu64,
                         ckpt__describe_shape(array->type, array->ndims, array->shape).text,
                         stored_width, width);
    if (list.count == 0 || width == 0) return CKPT_OK;
    if (!data) return CKPT_FAIL(CKPT_EARG, "the data pointer is NULL");
    list.total = array->shape[0];
    ckpt_row_get get = {name, .set = {NULL, type, data, .stride = width * ckpt_type_size(type)}};
    return queue_get(r, get, list, stored.windows.shift);
}

static ckpt_status get_ragged(ckpt_reader *r, ckpt_row_get get, ckpt_id_list list, unsigned flags) {
    ckpt_stored_ragged stored;
    CKPT_TRY(ckpt__lookup_ragged(r, get.name, &stored));
    const ckpt_entry *values = &stored.values.array;
    CKPT_TRY(check_request(values, get.set.data ? get.set.type : values->type, flags));
    if (list.count == 0 && get.offsets) *get.offsets = (int64_t)list.base;
    if (list.count == 0) return CKPT_OK;
    if (!get.offsets) return CKPT_FAIL(CKPT_EARG, "the list of offsets is NULL");
    if (!get.set.data && get.capacity > 0)
        return CKPT_FAIL(CKPT_EARG,
                         "the values are NULL; for the offsets alone, pass a capacity of 0");
    list.total = stored.offsets.windows.units;
    return queue_get(r, get, list, 0);
}

ckpt_status ckpt_get_rows(ckpt_reader *r, const char *name, ckpt_type type, uint64_t width,
                          const int64_t *ids, size_t count, void *data, unsigned flags) {
    if (!r) return CKPT_NO_HANDLE("reader");
    ckpt_id_list list = {ids, count, .base = flags & CKPT_FROM_ONE ? 1 : 0};
    return ckpt__end_get(r, name, flags, get_rows(r, name, type, width, list, data, flags));
}

ckpt_status ckpt_get_ragged(ckpt_reader *r, const char *name, ckpt_type type, const int64_t *ids,
                            size_t count, int64_t *offsets, void *values, uint64_t capacity,
                            unsigned flags) {
    if (!r) return CKPT_NO_HANDLE("reader");
    ckpt_id_list list = {ids, count, .base = flags & CKPT_FROM_ONE ? 1 : 0};
    ckpt_row_get get = {name, {.type = type, .data = values}, list.base, offsets, capacity};
    return ckpt__end_get(r, name, flags, get_ragged(r, get, list, flags));
}
