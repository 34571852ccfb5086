#include "record.h"

#include "util/bytes.h"
#include "util/paths.h"

enum { MAX_NESTING = 32 };

/* ---- The type of one value; 0 where ckpt has none ---- */

static ckpt_type integer_type(hid_t type, bool is_signed) {
    static const ckpt_type signed_types[] = {CKPT_I8, CKPT_I16, CKPT_I32, CKPT_I64};
    static const ckpt_type unsigned_types[] = {CKPT_U8, CKPT_U16, CKPT_U32, CKPT_U64};
    size_t size = H5Tget_size(type);
    for (unsigned i = 0; i < 4; i++)
        if (size <= 1U << i) return is_signed ? signed_types[i] : unsigned_types[i];
    return 0;
}

/* The narrowest type that holds every value exactly. */
static ckpt_type float_type(hid_t type) {
    size_t exponent_bits = 0, mantissa_bits = 0;
    if (H5Tget_fields(type, NULL, NULL, &exponent_bits, NULL, &mantissa_bits) < 0) return 0;
    if (exponent_bits == 5 && mantissa_bits == 10 && H5Tget_ebias(type) == 15) return CKPT_F16;
    if (exponent_bits == 8 && mantissa_bits == 7 && H5Tget_ebias(type) == 127) return CKPT_BF16;
    if (exponent_bits <= 8 && mantissa_bits <= 23) return CKPT_F32;
    return exponent_bits <= 11 && mantissa_bits <= 52 ? CKPT_F64 : 0;
}

static ckpt_type complex_type(hid_t type) {
    if (H5Tget_nmembers(type) != 2 || H5Tget_member_index(type, "r") < 0 ||
        H5Tget_member_index(type, "i") < 0)
        return 0;
    H5_SCOPED first = H5Tget_member_type(type, 0);
    H5_SCOPED second = H5Tget_member_type(type, 1);
    if (H5Tget_class(first) != H5T_FLOAT || H5Tequal(first, second) <= 0) return 0;
    ckpt_type part = float_type(first);
    return part == CKPT_F32 ? CKPT_C64 : part == CKPT_F64 ? CKPT_C128 : 0;
}

static ckpt_type number_type(hid_t type) {
    switch (H5Tget_class(type)) {
    case H5T_INTEGER: return integer_type(type, H5Tget_sign(type) == H5T_SGN_2);
    case H5T_FLOAT: return float_type(type);
    case H5T_COMPOUND: return complex_type(type);
    default: return 0;
    }
}

static bool is_type(hid_t type, ckpt_type ours) {
    H5_SCOPED same = h5_new_type(ours);
    return H5Tequal(type, same) > 0;
}

/* An enumeration or bit field becomes the integer that it is stored as. HDF5 would convert the
 * first by name, which loses values that have none, and the second not at all. */
static hid_t new_plain_type(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ENUM) return H5Tget_super(type);
    if (class != H5T_BITFIELD) return H5Tcopy(type);
    size_t size = H5Tget_size(type);
    hid_t integer = H5Tcopy(H5Tget_order(type) == H5T_ORDER_BE ? H5T_STD_U64BE : H5T_STD_U64LE);
    if (H5Tset_size(integer, size) < 0) h5_release(&integer);
    return integer;
}

/* ---- Fields ---- */

static ckpt_status describe_at(hid_t type, int depth, record *out);

static ckpt_status describe_sequence(record *r, record_field *field, int depth) {
    H5_SCOPED element = H5Tget_super(field->stored);
    field->element = ckpt__arena_alloc(&r->names, sizeof *field->element);
    if (!field->element) return CKPT_NO_MEMORY();
    CKPT_TRY(describe_at(element, depth + 1, field->element));
    field->kind = FIELD_SEQUENCE;
    field->type =
        record_has_one_column(field->element) ? record_at(field->element, 0)->type : CKPT_U8;
    return CKPT_OK;
}

static ckpt_status describe_value(record *r, record_field *field, int depth) {
    H5T_class_t class = H5Tget_class(field->stored);
    if (class == H5T_VLEN) return describe_sequence(r, field, depth);
    if (class == H5T_REFERENCE) {
        bool is_region = H5Tequal(field->stored, H5T_STD_REF_DSETREG) > 0;
        if (!is_region && H5Tequal(field->stored, H5T_STD_REF_OBJ) <= 0)
            return CKPT_FAIL(CKPT_ELIMIT, "it holds references of the kind that HDF5 1.12 added");
        field->kind = is_region ? FIELD_REGION : FIELD_REFERENCE;
        field->type = is_region ? CKPT_U8 : CKPT_TEXT;
    } else if (class == H5T_STRING && H5Tis_variable_str(field->stored) > 0) {
        field->kind = FIELD_STRING;
        field->type = CKPT_TEXT;
    } else if ((field->type = number_type(field->stored)) != 0) {
        field->kind = is_type(field->stored, field->type) ? FIELD_COPIED : FIELD_CONVERTED;
        field->size = field->values * ckpt_type_size(field->type);
    } else {
        field->type = class == H5T_STRING ? CKPT_TEXT : CKPT_U8;
        field->shape[field->ndims++] = field->width;
        field->size = field->values * field->width;
    }
    return CKPT_OK;
}

static ckpt_status add_field(record *r, hid_t type, const record_field *place, int depth) {
    record_field *field = ckpt__buffer_extend(&r->fields, sizeof *field);
    if (!field) return CKPT_NO_MEMORY();
    *field = *place;
    field->ndims = field->array_dims;
    field->width = H5Tget_size(type);
    field->stored = new_plain_type(type);
    H5_TRY_READ(field->stored);
    CKPT_TRY(describe_value(r, field, depth));
    if (H5Tget_class(type) == H5T_ENUM && is_type(type, CKPT_BOOL)) field->type = CKPT_BOOL;
    r->varies |= field_varies(field);
    r->widest = ckpt__max(r->widest, field->size);
    return CKPT_OK;
}

/* A member's name becomes one part of an entry's, so what a part cannot be is escaped. */
static const char *member_suffix(ckpt_arena *arena, const char *above, const char *name) {
    bool only_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    ckpt_buffer part = {0};
    for (const char *at = name; *at; at++) {
        const char *escape = *at == '/' ? "%2F" : only_dots ? "%2E" : NULL;
        ckpt__buffer_add(&part, escape ? escape : at, escape ? strlen(escape) : 1);
    }
    ckpt__buffer_add(&part, "", 1);
    const char *suffix = part.failed ? NULL : ckpt__path_join(arena, above, (char *)part.data);
    ckpt__buffer_free(&part);
    return suffix;
}

static ckpt_status describe(record *r, hid_t type, record_field place, int depth);

static ckpt_status describe_member(record *r, hid_t compound, unsigned index, record_field place,
                                   int depth) {
    char *name = H5Tget_member_name(compound, index);
    H5_TRY_READ(name ? 0 : -1);
    place.suffix = member_suffix(&r->names, place.suffix, name);
    (void)H5free_memory(name);
    if (!place.suffix) return CKPT_NO_MEMORY();
    place.offset += H5Tget_member_offset(compound, index);
    H5_SCOPED member = H5Tget_member_type(compound, index);
    return describe(r, member, place, depth + 1);
}

static ckpt_status describe_array(record *r, hid_t array, record_field place, int depth) {
    hsize_t shape[H5S_MAX_RANK];
    int ndims = H5Tget_array_dims2(array, shape);
    H5_TRY_READ(ndims);
    if (place.array_dims + ndims > CKPT_MAX_DIMS)
        return CKPT_FAIL(CKPT_ELIMIT, "it has more than 8 dimensions");
    size_t stride = H5Tget_size(array);
    for (int d = 0; d < ndims; d++) {
        if (shape[d] == 0) return CKPT_FAIL(CKPT_ECORRUPT, "its type has an empty array");
        place.shape[place.array_dims] = shape[d];
        place.stride[place.array_dims++] = stride /= shape[d];
        place.values *= shape[d];
    }
    H5_SCOPED base = H5Tget_super(array);
    return describe(r, base, place, depth + 1);
}

/* Adds the fields of `type`, which lies at `place` in the record. */
static ckpt_status describe(record *r, hid_t type, record_field place, int depth) {
    H5T_class_t class = H5Tget_class(type);
    H5_TRY_READ(class);
    if (depth > MAX_NESTING) return CKPT_FAIL(CKPT_ELIMIT, "its type is nested too deeply");
    if (class == H5T_ARRAY) return describe_array(r, type, place, depth);
    int members = class == H5T_COMPOUND && !complex_type(type) ? H5Tget_nmembers(type) : 0;
    for (int i = 0; i < members; i++)
        CKPT_TRY(describe_member(r, type, (unsigned)i, place, depth));
    return members > 0 ? CKPT_OK : add_field(r, type, &place, depth);
}

static ckpt_status describe_at(hid_t type, int depth, record *out) {
    *out = (record){.type = H5Tcopy(type)};
    H5_TRY_READ(out->type);
    out->widest = out->size = H5Tget_size(out->type);
    CKPT_TRY(describe(out, out->type, (record_field){.suffix = "", .values = 1}, depth));
    for (size_t i = 0; i < record_count(out); i++) {
        const record_field *field = record_at(out, i);
        if (field->width == 0 ||
            record_locate(out, field, field->values - 1) + field->width > out->size)
            return CKPT_FAIL(CKPT_ECORRUPT, "a member lies outside its type");
    }
    return CKPT_OK;
}

ckpt_status record_describe(hid_t type, record *out) {
    return describe_at(type, 0, out);
}

void record_join_characters(record *r) {
    if (r->size == 1 && H5Tget_class(r->type) == H5T_STRING &&
        H5Tget_strpad(r->type) == H5T_STR_NULLTERM)
        CKPT_ITEMS(record_field, r->fields)->ndims = 0;
}

void record_free(record *r) {
    for (size_t i = 0; i < record_count(r); i++) {
        record_field *field = CKPT_ITEMS(record_field, r->fields) + i;
        h5_release(&field->stored);
        if (field->element) record_free(field->element);
    }
    if (r->size > 0) h5_release(&r->type);
    ckpt__buffer_free(&r->fields);
    ckpt__buffer_free(&r->scratch);
    ckpt__arena_free(&r->names);
    *r = (record){0};
}

bool record_is_column(const record *r) {
    return record_at(r, 0)->kind == FIELD_COPIED && record_at(r, 0)->size == r->size;
}

const char *record_field_name(ckpt_arena *arena, const char *name, const record_field *field) {
    return *field->suffix ? ckpt__path_join(arena, name, field->suffix)
                          : ckpt__arena_text(arena, name);
}

ckpt_box record_field_box(ckpt_box box, const record_field *field) {
    for (int d = 0; d < field->ndims; d++, box.ndims++) {
        box.start[box.ndims] = 0;
        box.shape[box.ndims] = box.count[box.ndims] = field->shape[d];
    }
    return box;
}

/* ---- Columns ---- */

size_t record_locate(const record *r, const record_field *field, uint64_t index) {
    size_t at = field->offset;
    for (int d = field->array_dims; d-- > 0; index /= field->shape[d])
        at += index % field->shape[d] * field->stride[d];
    return at + index * r->size;
}

static bool fills_records(const record *r, const record_field *field) {
    return field->values * field->width == r->size;
}

/* Both move the values as they are stored, which are `field->width` bytes each. */
static void copy_out(const record *r, const record_field *field, const uint8_t *records,
                     uint64_t offset, size_t size, uint8_t *values) {
    if (fills_records(r, field)) {
        memcpy(values, records + offset, size);
        return;
    }
    uint64_t index = offset / field->width, skip = offset % field->width;
    for (size_t done = 0, length = 0; done < size; done += length, index++, skip = 0) {
        length = ckpt__min(field->width - skip, size - done);
        memcpy(values + done, records + record_locate(r, field, index) + skip, length);
    }
}

static void copy_in(const record *r, const record_field *field, const uint8_t *values,
                    uint64_t first, size_t count, uint8_t *records) {
    if (fills_records(r, field)) {
        memcpy(records + first * field->width, values, count * field->width);
        return;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(records + record_locate(r, field, first + i), values + i * field->width,
               field->width);
}

/* HDF5 converts in place, and a compound needs as much room again for its background. */
static size_t room_to_convert(const record_field *field, size_t count) {
    return count * ckpt__max(field->width, ckpt_type_size(field->type));
}

static ckpt_status clear_scratch(record *r, const record_field *field, size_t count) {
    ckpt__buffer_clear(&r->scratch);
    ckpt__put_zeros(&r->scratch, 2 * room_to_convert(field, count));
    return ckpt__buffer_status(&r->scratch);
}

ckpt_status record_gather(record *r, const record_field *field, const void *records,
                          uint64_t offset, size_t size, void *column) {
    if (size == 0) return CKPT_OK;
    if (field->kind == FIELD_COPIED) {
        copy_out(r, field, records, offset, size, column);
        return CKPT_OK;
    }
    size_t each = ckpt_type_size(field->type), skip = offset % each;
    size_t count = (skip + size - 1) / each + 1;
    CKPT_TRY(clear_scratch(r, field, count));
    copy_out(r, field, records, offset / each * field->width, count * field->width,
             r->scratch.data);
    H5_SCOPED ours = h5_new_type(field->type);
    H5_TRY_READ(H5Tconvert(field->stored, ours, count, r->scratch.data,
                           r->scratch.data + room_to_convert(field, count), H5P_DEFAULT));
    memcpy(column, r->scratch.data + skip, size);
    return CKPT_OK;
}

ckpt_status record_scatter(record *r, const record_field *field, const void *column, size_t count,
                           void *records) {
    enum { BATCH = 1 << 14 };
    size_t total = count * field->values, each = ckpt_type_size(field->type);
    if (total == 0) return CKPT_OK;
    if (field->kind == FIELD_COPIED) {
        copy_in(r, field, column, 0, total, records);
        return CKPT_OK;
    }
    H5_SCOPED ours = h5_new_type(field->type);
    for (size_t done = 0; done < total; done += BATCH) {
        size_t part = ckpt__min(total - done, BATCH);
        CKPT_TRY(clear_scratch(r, field, part));
        memcpy(r->scratch.data, (const uint8_t *)column + done * each, part * each);
        H5_TRY_WRITE(H5Tconvert(ours, field->stored, part, r->scratch.data,
                                r->scratch.data + room_to_convert(field, part), H5P_DEFAULT));
        copy_in(r, field, r->scratch.data, done, part, records);
    }
    return CKPT_OK;
}
