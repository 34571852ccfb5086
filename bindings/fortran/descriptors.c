/* Turns Fortran's array descriptors into boxes, with no copy of the data.
 *
 * Dimensions are reversed, so the bytes of a Fortran array are those of the stored one. An element
 * of a type that the format lacks is stored as its bytes, along one more dimension. */
#include "ckpt_tools.h"
#include "util/error.h"

#include <ISO_Fortran_binding.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Fortran passes everything by address, and an absent argument as NULL. */
typedef const CFI_cdesc_t *descriptor;

/* Declared for Fortran in array_calls.f90 and c_calls.f90. */
ckpt_status ckpt__fortran_open(MPI_Fint comm, const char *path, ckpt_mode mode, const char *options,
                               ckpt_container **out);
CKPT_API void ckpt_fortran_put_array(ckpt_writer *const *w, descriptor name, descriptor data,
                                     descriptor shape, descriptor start, const int *flags,
                                     const int *type, int *status);
CKPT_API void ckpt_fortran_get_array(ckpt_reader *const *r, descriptor name, descriptor data,
                                     descriptor shape, descriptor start, const int *flags,
                                     const int *type, int *status);
CKPT_API void ckpt_fortran_put_file(ckpt_writer *const *w, descriptor name, descriptor data,
                                    const int *flags, int *status);
CKPT_API void ckpt_fortran_get_file(ckpt_reader *const *r, descriptor name, descriptor data,
                                    const int64_t *offset, int *status);
CKPT_API void ckpt_fortran_put_attr(ckpt_writer *const *w, descriptor key, descriptor values,
                                    descriptor owner, const int *type, int *status);
CKPT_API void ckpt_fortran_get_attr(ckpt_reader *const *r, descriptor key, descriptor values,
                                    descriptor owner, const int *type, int *status);
CKPT_API void ckpt_fortran_read_attr(ckpt_reader *const *r, descriptor key, descriptor values,
                                     descriptor owner, const int *flags, const int *type,
                                     int *status);
CKPT_API void ckpt_fortran_put_rows(ckpt_writer *const *w, descriptor name, descriptor data,
                                    const int64_t *total, descriptor ids, const int *flags,
                                    const int *type, int *status);
CKPT_API void ckpt_fortran_get_rows(ckpt_reader *const *r, descriptor name, descriptor data,
                                    descriptor ids, const int *flags, const int *type, int *status);
CKPT_API void ckpt_fortran_put_ragged(ckpt_writer *const *w, descriptor name, descriptor offsets,
                                      descriptor values, const int64_t *total, descriptor ids,
                                      const int *flags, const int *type, int *status);
CKPT_API void ckpt_fortran_get_ragged(ckpt_reader *const *r, descriptor name, descriptor offsets,
                                      descriptor values, descriptor ids, const int *flags,
                                      const int *type, int *status);
CKPT_API void ckpt_fortran_put_array_from(ckpt_writer *const *w, descriptor name, const int *type,
                                          descriptor count, ckpt_mover fill, void *const *context,
                                          descriptor shape, descriptor start, const int *flags,
                                          int *status);
CKPT_API void ckpt_fortran_get_array_to(ckpt_reader *const *r, descriptor name, const int *type,
                                        descriptor count, ckpt_mover take, void *const *context,
                                        descriptor shape, descriptor start, const int *flags,
                                        int *status);

ckpt_status ckpt__fortran_open(MPI_Fint comm, const char *path, ckpt_mode mode, const char *options,
                               ckpt_container **out) {
    return ckpt_open(MPI_Comm_f2c(comm), path, mode, options, out);
}

/* ---- Strings ---- */

/* Holds one byte more than a name may have, so that the library sees a long one and refuses it. */
typedef char name_buffer[CKPT_MAX_NAME + 2];

static size_t trimmed_length(descriptor string) {
    size_t length = string->elem_len;
    while (length > 0 && ((const char *)string->base_addr)[length - 1] == ' ')
        length--;
    return length;
}

static const char *c_name(descriptor string, name_buffer buffer) {
    if (!string) return NULL;
    size_t length = trimmed_length(string);
    if (length >= sizeof(name_buffer)) length = sizeof(name_buffer) - 1;
    if (length > 0) memcpy(buffer, string->base_addr, length);
    buffer[length] = '\0';
    return buffer;
}

/* ---- Layout ---- */

typedef struct {
    ckpt_type type;
    bool as_bytes;
    uint64_t size; /* of all the elements */
} content;

static ckpt_type numeric_type(descriptor data) {
    switch (data->type) {
    case CFI_type_int8_t: return CKPT_I8;
    case CFI_type_int16_t: return CKPT_I16;
    case CFI_type_int32_t: return CKPT_I32;
    case CFI_type_int64_t: return CKPT_I64;
    case CFI_type_float: return CKPT_F32;
    case CFI_type_double: return CKPT_F64;
    case CFI_type_float_Complex: return CKPT_C64;
    case CFI_type_double_Complex: return CKPT_C128;
    default: return 0;
    }
}

/* The standard has a code only for the kind that matches C's bool. */
static bool is_logical(descriptor data) {
#ifdef CFI_type_Logical
    return (data->type & CFI_type_mask) == CFI_type_Logical && data->elem_len <= sizeof(int64_t);
#else
    return data->type == CFI_type_Bool;
#endif
}

/* gfortran gives an empty dimension such as 5:1 a negative extent. */
static uint64_t extent_of(descriptor data, int d) {
    return data->dim[d].extent > 0 ? (uint64_t)data->dim[d].extent : 0;
}

static ckpt_status describe(descriptor data, const int *stored_type, content *out) {
    if (data->rank > 0 && data->dim[data->rank - 1].extent == -1)
        return CKPT_FAIL(CKPT_EARG, "its size is unknown; pass a section, such as a(1:n)");
    ckpt_type type = stored_type ? (ckpt_type)*stored_type : numeric_type(data);
    bool is_strings = type == CKPT_TEXT && data->type == CFI_type_char;
    /* A logical of any kind has its truth in its first byte. */
    bool is_truths = type == CKPT_BOOL && is_logical(data);
    if (stored_type && !is_strings && !is_truths && ckpt_type_size(type) != data->elem_len)
        return CKPT_FAIL(CKPT_EARG, "its elements have %zu bytes, so they cannot be of type %s",
                         data->elem_len, ckpt_type_name(type));
    *out = (content){
        .type = type ? type : CKPT_U8, .as_bytes = !type || is_strings, .size = data->elem_len};
    for (int d = 0; d < data->rank; d++)
        out->size *= extent_of(data, d);
    return CKPT_OK;
}

/* A get takes strings and logicals in either of the forms that a put can give them. A logical is
 * filled as an integer of its size. */
static void follow_stored(descriptor data, ckpt_type stored, content *held, unsigned *flags) {
    if (stored == CKPT_TEXT && data->type == CFI_type_char) held->type = CKPT_TEXT;
    if (stored != CKPT_BOOL || !is_logical(data)) return;
    held->as_bytes = false;
    held->type = CKPT_I8;
    while (ckpt_type_size(held->type) < data->elem_len)
        held->type++;
    *flags |= CKPT_CONVERT;
}

static ckpt_status describe_contiguous(descriptor data, const int *stored_type, content *out) {
    CKPT_TRY(describe(data, stored_type, out));
    if (out->size > data->elem_len && !CFI_is_contiguous(data))
        return CKPT_FAIL(CKPT_EARG, "the section is not contiguous; pass a copy, or use an array");
    return CKPT_OK;
}

static int64_t element_of(descriptor list, int i) {
    return *(const int64_t *)((const char *)list->base_addr + i * list->dim[0].sm);
}

/* The stored array may have more dimensions than the data, which is then one element thick in
 * them. Without `shape` and `start` the data is the whole array. */
static ckpt_status make_box(descriptor data, content held, descriptor shape, descriptor start,
                            ckpt_box *box) {
    uint64_t rank = shape   ? extent_of(shape, 0)
                    : start ? extent_of(start, 0)
                            : (uint64_t)data->rank;
    if (start && extent_of(start, 0) != rank)
        return CKPT_FAIL(CKPT_EARG, "shape has %" PRIu64 " elements, but start has %" PRIu64, rank,
                         extent_of(start, 0));
    if (rank < (uint64_t)data->rank)
        return CKPT_FAIL(CKPT_EARG, "the data has rank %d, so shape and start need %d elements",
                         data->rank, data->rank);
    if (rank + held.as_bytes > CKPT_MAX_DIMS)
        return CKPT_FAIL(CKPT_ELIMIT, "rank %" PRIu64 " is past the limit of %d for its type", rank,
                         CKPT_MAX_DIMS - held.as_bytes);

    *box = (ckpt_box){.ndims = (int)rank + held.as_bytes};
    for (int d = 0; d < (int)rank; d++) {
        int at = (int)rank - 1 - d;
        int64_t first = start ? element_of(start, d) : 1;
        if (first < 1)
            return CKPT_FAIL(CKPT_EARG, "start(%d) is %" PRId64 ", but counts from 1", d + 1,
                             first);
        if (shape && element_of(shape, d) < 0)
            return CKPT_FAIL(CKPT_EARG, "shape(%d) is negative", d + 1);
        box->start[at] = (uint64_t)first - 1;
        box->count[at] = d < data->rank ? extent_of(data, d) : 1;
        box->stride[at] = d < data->rank ? data->dim[d].sm : (int64_t)data->elem_len;
        box->shape[at] = shape ? (uint64_t)element_of(shape, d) : start ? 0 : box->count[at];
    }
    if (held.as_bytes) {
        box->shape[rank] = box->count[rank] = data->elem_len;
        box->stride[rank] = 1;
    }
    return CKPT_OK;
}

static ckpt_status check_placed(descriptor shape, descriptor start) {
    return start && !shape ? CKPT_FAIL(CKPT_EARG, "a put with start also needs shape") : CKPT_OK;
}

/* A scalar is often a literal or an expression, which does not outlive the call. */
static unsigned put_flags(descriptor data, const int *flags) {
    return (flags ? (unsigned)*flags : 0) | (data->rank == 0 ? CKPT_COPY : 0);
}

static bool is_text(descriptor values) {
    return values->type == CFI_type_char && values->rank == 0;
}

/* ---- The calls ---- */

static void report(ckpt_status result, int *status) {
    if (status) *status = (int)result;
}

/* Both give `status`, and have the handle remember a failure as it would one of its own. */
static ckpt_status check_put(ckpt_writer *w, const char *name, ckpt_status status) {
    ckpt__context(status, "entry \"%s\"", name);
    return w ? ckpt_fail_writer(w, status) : status;
}

static ckpt_status check_get(ckpt_reader *r, const char *name, ckpt_status status) {
    return r ? ckpt_fail_reader(r, ckpt__context(status, "entry \"%s\"", name)) : status;
}

static ckpt_status put_array(ckpt_writer *w, const char *name, descriptor data, descriptor shape,
                             descriptor start, unsigned flags, const int *type) {
    content held = {0};
    ckpt_box box;
    CKPT_TRY(check_put(w, name, describe(data, type, &held)));
    CKPT_TRY(check_put(w, name, check_placed(shape, start)));
    CKPT_TRY(check_put(w, name, make_box(data, held, shape, start, &box)));
    return ckpt_put_array(w, name, held.type, &box, data->base_addr, flags);
}

void ckpt_fortran_put_array(ckpt_writer *const *w, descriptor name, descriptor data,
                            descriptor shape, descriptor start, const int *flags, const int *type,
                            int *status) {
    name_buffer buffer;
    report(put_array(*w, c_name(name, buffer), data, shape, start, put_flags(data, flags), type),
           status);
}

void ckpt_fortran_get_array(ckpt_reader *const *r, descriptor name, descriptor data,
                            descriptor shape, descriptor start, const int *flags, const int *type,
                            int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    content held = {0};
    ckpt_box box;
    ckpt_entry stored;
    unsigned given = flags ? *flags : 0;
    ckpt_status result = check_get(*r, entry, describe(data, type, &held));
    if (*r && result == CKPT_OK && !numeric_type(data) &&
        ckpt_find_entry(*r, entry, &stored) == CKPT_OK)
        follow_stored(data, stored.type, &held, &given);
    if (result == CKPT_OK) result = check_get(*r, entry, make_box(data, held, shape, start, &box));
    if (result == CKPT_OK)
        result = ckpt_get_array(*r, entry, held.type, &box, data->base_addr, given);
    report(result, status);
}

void ckpt_fortran_put_file(ckpt_writer *const *w, descriptor name, descriptor data,
                           const int *flags, int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    content held = {0};
    ckpt_status result = check_put(*w, entry, describe_contiguous(data, NULL, &held));
    if (result == CKPT_OK)
        result = ckpt_put_file(*w, entry, data->base_addr, held.size, put_flags(data, flags));
    report(result, status);
}

void ckpt_fortran_get_file(ckpt_reader *const *r, descriptor name, descriptor data,
                           const int64_t *offset, int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    content held = {0};
    ckpt_status result = check_get(*r, entry, describe_contiguous(data, NULL, &held));
    if (result == CKPT_OK)
        result = ckpt_get_file(*r, entry, offset ? *offset : 0, held.size, data->base_addr);
    report(result, status);
}

static ckpt_status put_truths(ckpt_writer *w, const char *owner, const char *key, descriptor values,
                              size_t count) {
    uint8_t *truths = malloc(count + 1);
    if (!truths) return check_put(w, key, CKPT_NO_MEMORY());
    for (size_t i = 0; i < count; i++)
        truths[i] = ((const uint8_t *)values->base_addr)[i * values->elem_len] != 0;
    ckpt_status status = ckpt_put_attr(w, owner, key, CKPT_BOOL, truths, count);
    free(truths);
    return status;
}

static ckpt_status put_attr(ckpt_writer *w, const char *owner, const char *key, descriptor values,
                            const int *type) {
    if (is_text(values))
        return ckpt_put_attr(w, owner, key, CKPT_TEXT, values->base_addr, trimmed_length(values));
    content held = {0};
    CKPT_TRY(check_put(w, key, describe_contiguous(values, type, &held)));
    if (held.type == CKPT_BOOL)
        return put_truths(w, owner, key, values, held.size / values->elem_len);
    return ckpt_put_attr(w, owner, key, held.type, values->base_addr,
                         held.size / ckpt_type_size(held.type));
}

void ckpt_fortran_put_attr(ckpt_writer *const *w, descriptor key, descriptor values,
                           descriptor owner, const int *type, int *status) {
    name_buffer owner_buffer, key_buffer;
    report(put_attr(*w, c_name(owner, owner_buffer), c_name(key, key_buffer), values, type),
           status);
}

static ckpt_status note_attr(void *out, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    (void)values;
    *(ckpt_attr *)out = (ckpt_attr){.type = attr->type, .count = attr->count};
    return CKPT_OK;
}

static ckpt_status read_attr(ckpt_reader *r, const char *owner, const char *key, descriptor values,
                             unsigned flags, const int *type) {
    content held = {0};
    ckpt_attr stored = {0};
    CKPT_TRY(check_get(r, key, describe_contiguous(values, type, &held)));
    if (r) CKPT_TRY(check_get(r, key, ckpt_visit_attr(r, owner, key, note_attr, &stored)));
    follow_stored(values, stored.type, &held, &flags);
    if (is_text(values)) held.type = CKPT_TEXT;
    size_t count = held.size / ckpt_type_size(held.type);
    size_t padding = is_text(values) && stored.count < count ? count - stored.count : 0;
    CKPT_TRY(ckpt_read_attr(r, owner, key, held.type, values->base_addr, count - padding, flags));
    if (padding > 0) memset((char *)values->base_addr + count - padding, ' ', padding);
    return CKPT_OK;
}

void ckpt_fortran_read_attr(ckpt_reader *const *r, descriptor key, descriptor values,
                            descriptor owner, const int *flags, const int *type, int *status) {
    name_buffer owner_buffer, key_buffer;
    report(read_attr(*r, c_name(owner, owner_buffer), c_name(key, key_buffer), values,
                     flags ? *flags : 0, type),
           status);
}

void ckpt_fortran_get_attr(ckpt_reader *const *r, descriptor key, descriptor values,
                           descriptor owner, const int *type, int *status) {
    ckpt_fortran_read_attr(r, key, values, owner, NULL, type, status);
}

/* ---- Rows by id ---- */

static unsigned row_flags(const int *flags) {
    return (flags ? (unsigned)*flags : 0) | CKPT_FROM_ONE;
}

static ckpt_status check_list(descriptor list, const char *what) {
    return ckpt__context(describe_contiguous(list, NULL, &(content){0}), "%s", what);
}

static ckpt_status check_total(int64_t total) {
    return total >= 0 ? CKPT_OK : CKPT_FAIL(CKPT_EARG, "the total is negative");
}

/* The last dimension of the data counts its rows. Gives their width, in elements of `held.type`. */
static ckpt_status measure_rows(descriptor data, content held, descriptor ids, uint64_t *width) {
    CKPT_TRY(check_list(ids, "ids"));
    uint64_t rows = data->rank > 0 ? extent_of(data, data->rank - 1) : 1;
    if (rows != extent_of(ids, 0))
        return CKPT_FAIL(CKPT_EARG,
                         "there are %" PRIu64 " ids, but the data's last dimension has %" PRIu64,
                         extent_of(ids, 0), rows);
    if (!held.as_bytes && ckpt_type_size(held.type) != data->elem_len)
        return CKPT_FAIL(CKPT_EARG, "rows of type bool must be logical(c_bool)");
    *width = held.as_bytes ? data->elem_len : 1;
    for (int d = 0; d + 1 < data->rank; d++)
        *width *= extent_of(data, d);
    return CKPT_OK;
}

static ckpt_status put_rows(ckpt_writer *w, const char *name, descriptor data, int64_t total,
                            descriptor ids, unsigned flags, const int *type) {
    content held = {0};
    uint64_t width = 0;
    CKPT_TRY(check_put(w, name, check_total(total)));
    CKPT_TRY(check_put(w, name, describe_contiguous(data, type, &held)));
    CKPT_TRY(check_put(w, name, measure_rows(data, held, ids, &width)));
    return ckpt_put_rows(w, name, held.type, (uint64_t)total, width, ids->base_addr,
                         extent_of(ids, 0), data->base_addr, flags);
}

void ckpt_fortran_put_rows(ckpt_writer *const *w, descriptor name, descriptor data,
                           const int64_t *total, descriptor ids, const int *flags, const int *type,
                           int *status) {
    name_buffer buffer;
    unsigned all_flags = put_flags(data, flags) | CKPT_FROM_ONE;
    report(put_rows(*w, c_name(name, buffer), data, *total, ids, all_flags, type), status);
}

static ckpt_status get_rows(ckpt_reader *r, const char *name, descriptor data, descriptor ids,
                            unsigned flags, const int *type) {
    content held = {0};
    uint64_t width = 0;
    ckpt_entry stored;
    CKPT_TRY(check_get(r, name, describe_contiguous(data, type, &held)));
    if (r && !numeric_type(data) && ckpt_find_entry(r, name, &stored) == CKPT_OK)
        follow_stored(data, stored.type, &held, &flags);
    CKPT_TRY(check_get(r, name, measure_rows(data, held, ids, &width)));
    return ckpt_get_rows(r, name, held.type, width, ids->base_addr, extent_of(ids, 0),
                         data->base_addr, flags);
}

void ckpt_fortran_get_rows(ckpt_reader *const *r, descriptor name, descriptor data, descriptor ids,
                           const int *flags, const int *type, int *status) {
    name_buffer buffer;
    report(get_rows(*r, c_name(name, buffer), data, ids, row_flags(flags), type), status);
}

/* `values` may be absent. */
static ckpt_status describe_ragged(descriptor offsets, descriptor values, descriptor ids,
                                   const int *type, content *held) {
    CKPT_TRY(check_list(ids, "ids"));
    CKPT_TRY(check_list(offsets, "offsets"));
    if (extent_of(offsets, 0) != extent_of(ids, 0) + 1)
        return CKPT_FAIL(CKPT_EARG,
                         "there are %" PRIu64 " ids, so there must be one offset more, "
                         "not %" PRIu64,
                         extent_of(ids, 0), extent_of(offsets, 0));
    *held = (content){.type = CKPT_U8};
    if (!values) return CKPT_OK;
    CKPT_TRY(describe_contiguous(values, type, held));
    if (ckpt_type_size(held->type) == values->elem_len) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "ragged values must be numbers, or of one byte each");
}

static ckpt_status put_ragged(ckpt_writer *w, const char *name, descriptor offsets,
                              descriptor values, int64_t total, descriptor ids, unsigned flags,
                              const int *type) {
    content held = {0};
    CKPT_TRY(check_put(w, name, check_total(total)));
    CKPT_TRY(check_put(w, name, describe_ragged(offsets, values, ids, type, &held)));
    size_t count = extent_of(ids, 0);
    int64_t end = ((const int64_t *)offsets->base_addr)[count];
    int64_t given = (int64_t)(held.size / ckpt_type_size(held.type));
    if (count > 0 && end > given + 1)
        return check_put(w, name,
                         CKPT_FAIL(CKPT_EARG,
                                   "the last offset is %" PRId64 ", but there are only %" PRId64
                                   " values",
                                   end, given));
    return ckpt_put_ragged(w, name, held.type, (uint64_t)total, ids->base_addr, count,
                           offsets->base_addr, values->base_addr, flags);
}

void ckpt_fortran_put_ragged(ckpt_writer *const *w, descriptor name, descriptor offsets,
                             descriptor values, const int64_t *total, descriptor ids,
                             const int *flags, const int *type, int *status) {
    name_buffer buffer;
    report(
        put_ragged(*w, c_name(name, buffer), offsets, values, *total, ids, row_flags(flags), type),
        status);
}

void ckpt_fortran_get_ragged(ckpt_reader *const *r, descriptor name, descriptor offsets,
                             descriptor values, descriptor ids, const int *flags, const int *type,
                             int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    content held = {0};
    ckpt_status result = check_get(*r, entry, describe_ragged(offsets, values, ids, type, &held));
    if (result == CKPT_OK)
        result = ckpt_get_ragged(*r, entry, held.type, ids->base_addr, extent_of(ids, 0),
                                 offsets->base_addr, values ? values->base_addr : NULL,
                                 held.size / ckpt_type_size(held.type), row_flags(flags));
    report(result, status);
}

/* ---- Movers ---- */

/* As make_box(), for dense data of the shape `count` that is not in memory. */
static ckpt_status make_moved_box(descriptor count, descriptor shape, descriptor start,
                                  ckpt_box *box) {
    CFI_CDESC_T(CKPT_MAX_DIMS) data = {0};
    if (extent_of(count, 0) > CKPT_MAX_DIMS)
        return CKPT_FAIL(CKPT_ELIMIT, "count has over %d elements", CKPT_MAX_DIMS);
    data.rank = (CFI_rank_t)extent_of(count, 0);
    for (int d = 0; d < data.rank; d++)
        if ((data.dim[d].extent = element_of(count, d)) < 0)
            return CKPT_FAIL(CKPT_EARG, "count(%d) is negative", d + 1);
    return make_box((descriptor)&data, (content){0}, shape, start, box);
}

void ckpt_fortran_put_array_from(ckpt_writer *const *w, descriptor name, const int *type,
                                 descriptor count, ckpt_mover fill, void *const *context,
                                 descriptor shape, descriptor start, const int *flags,
                                 int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    ckpt_box box;
    ckpt_status result = check_put(*w, entry, check_placed(shape, start));
    if (result == CKPT_OK) result = check_put(*w, entry, make_moved_box(count, shape, start, &box));
    if (result == CKPT_OK)
        result = ckpt_put_array_from(*w, entry, (ckpt_type)*type, &box, fill,
                                     context ? *context : NULL, flags ? *flags : 0);
    report(result, status);
}

void ckpt_fortran_get_array_to(ckpt_reader *const *r, descriptor name, const int *type,
                               descriptor count, ckpt_mover take, void *const *context,
                               descriptor shape, descriptor start, const int *flags, int *status) {
    name_buffer buffer;
    const char *entry = c_name(name, buffer);
    ckpt_box box;
    ckpt_status result = check_get(*r, entry, make_moved_box(count, shape, start, &box));
    if (result == CKPT_OK)
        result = ckpt_get_array_to(*r, entry, (ckpt_type)*type, &box, take,
                                   context ? *context : NULL, flags ? *flags : 0);
    report(result, status);
}
