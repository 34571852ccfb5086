#include "record.h"

#include "util/paths.h"

enum { MAX_NESTING = 32 };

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
    if (exponent_bits <= 8 && mantissa_bits <= 23) return CKPT_F32;
    return exponent_bits <= 11 && mantissa_bits <= 52 ? CKPT_F64 : 0;
}

static bool has_two_members(hid_t type, const char *first, const char *second) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
           H5Tget_member_index(type, second) >= 0;
}

static ckpt_type complex_type(hid_t type) {
    if (!has_two_members(type, "r", "i")) return 0;
    H5_SCOPED first = H5Tget_member_type(type, 0);
    H5_SCOPED second = H5Tget_member_type(type, 1);
    if (H5Tget_class(first) != H5T_FLOAT || H5Tequal(first, second) <= 0) return 0;
    ckpt_type part = float_type(first);
    if (part == 0) return 0;
    return part == CKPT_F32 ? CKPT_C64 : CKPT_C128;
}

static hid_t new_bitfield_type(ckpt_type type) {
    switch (type) {
    case CKPT_U8: return H5Tcopy(H5T_NATIVE_B8);
    case CKPT_U16: return H5Tcopy(H5T_NATIVE_B16);
    case CKPT_U32: return H5Tcopy(H5T_NATIVE_B32);
    default: return H5Tcopy(H5T_NATIVE_B64);
    }
}

static ckpt_type enum_type(hid_t type) {
    H5_SCOPED base = H5Tget_super(type);
    return integer_type(base, H5Tget_sign(base) == H5T_SGN_2);
}

static const char *why_no_type(H5T_class_t class) {
    switch (class) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
    case H5T_ENUM:
    case H5T_FLOAT: return "left out: its numbers are wider than 64 bits";
    case H5T_STRING: return "left out: it holds strings, which only attributes can";
    case H5T_VLEN: return "left out: its elements vary in length";
    case H5T_REFERENCE: return "left out: it holds references";
    case H5T_OPAQUE: return "left out: its type is opaque";
    default: return "left out: ckpt has no type for its elements";
    }
}

/* Sets the field's type and loss. Gives a new memory type for one value, if there is a type. */
static hid_t describe_value(hid_t type, record_field *field) {
    H5T_class_t class = H5Tget_class(type);
    switch (class) {
    case H5T_INTEGER: field->type = integer_type(type, H5Tget_sign(type) == H5T_SGN_2); break;
    case H5T_BITFIELD: field->type = integer_type(type, false); break;
    case H5T_ENUM: field->type = enum_type(type); break;
    case H5T_FLOAT: field->type = float_type(type); break;
    case H5T_COMPOUND: field->type = complex_type(type); break;
    default: break;
    }
    if (field->type == 0) {
        field->loss = why_no_type(class);
        return H5I_INVALID_HID;
    }
    /* FALSE and TRUE are h5py's booleans, whose numbers say it all. */
    if (class == H5T_ENUM && !has_two_members(type, "FALSE", "TRUE"))
        field->loss = "the names of its enumeration are left out; the numbers are kept";
    return class == H5T_BITFIELD ? new_bitfield_type(field->type) : h5_new_type(field->type);
}

static hid_t describe_array(hid_t type, record_field *field) {
    hsize_t shape[H5S_MAX_RANK];
    int ndims = H5Tget_array_dims2(type, shape);
    if (ndims < 1 || ndims > CKPT_MAX_DIMS) {
        field->loss = "left out: it has more than 8 dimensions";
        return H5I_INVALID_HID;
    }
    field->ndims = ndims;
    for (int d = 0; d < ndims; d++)
        field->shape[d] = shape[d];
    H5_SCOPED base = H5Tget_super(type);
    H5_SCOPED value = describe_value(base, field);
    return field->type ? H5Tarray_create2(value, (unsigned)ndims, shape) : H5I_INVALID_HID;
}

static ckpt_status add_field(record *r, const record_field *field) {
    ckpt__buffer_add(&r->fields, field, sizeof *field);
    r->size += field->size;
    return ckpt__buffer_status(&r->fields);
}

static ckpt_status describe(record *r, hid_t type, const char *suffix, int depth, hid_t *memory);

static ckpt_status describe_member(record *r, hid_t compound, unsigned index, const char *suffix,
                                   int depth, hid_t *memory) {
    char *name = H5Tget_member_name(compound, index);
    H5_TRY_READ(name ? 0 : -1);
    const char *path = ckpt__path_join(&r->names, suffix, name);
    bool has_slash = strchr(name, '/') != NULL;
    (void)H5free_memory(name);
    if (!path) return CKPT_NO_MEMORY();
    if (has_slash)
        return add_field(r, &(record_field){path, .loss = "left out: its name has a slash"});

    H5_SCOPED type = H5Tget_member_type(compound, index);
    H5_SCOPED member = H5I_INVALID_HID;
    size_t start = r->size;
    CKPT_TRY(describe(r, type, path, depth + 1, &member));
    if (r->size == start) return CKPT_OK;
    size_t offset = *memory < 0 ? 0 : H5Tget_size(*memory);
    if (*memory < 0) *memory = H5Tcreate(H5T_COMPOUND, 1);
    H5_TRY_READ(H5Tset_size(*memory, offset + r->size - start));
    H5_TRY_READ(H5Tinsert(*memory, ckpt__path_base(path), offset, member));
    return CKPT_OK;
}

/* Adds the fields of `type`. If any has a size, `*memory` becomes a new type for them. */
static ckpt_status describe(record *r, hid_t type, const char *suffix, int depth, hid_t *memory) {
    H5T_class_t class = H5Tget_class(type);
    H5_TRY_READ(class);
    if (class == H5T_COMPOUND && !complex_type(type) && depth < MAX_NESTING) {
        int members = H5Tget_nmembers(type);
        for (int i = 0; i < members; i++)
            CKPT_TRY(describe_member(r, type, (unsigned)i, suffix, depth, memory));
        return CKPT_OK;
    }
    record_field field = {.suffix = suffix, .offset = r->size};
    *memory = class == H5T_ARRAY ? describe_array(type, &field) : describe_value(type, &field);
    if (field.type) {
        H5_TRY_READ(*memory);
        field.size = H5Tget_size(*memory);
    }
    return add_field(r, &field);
}

ckpt_status record_describe(hid_t file_type, record *out) {
    *out = (record){.memory = H5I_INVALID_HID};
    return describe(out, file_type, "", 0, &out->memory);
}

void record_free(record *r) {
    if (r->size > 0) h5_release(&r->memory);
    ckpt__buffer_free(&r->fields);
    ckpt__arena_free(&r->names);
    *r = (record){0};
}

const char *record_field_name(ckpt_arena *arena, const char *name, const record_field *field) {
    return *field->suffix ? ckpt__path_join(arena, name, field->suffix)
                          : ckpt__arena_text(arena, name);
}

void record_gather(const record *r, const record_field *field, const void *records, uint64_t offset,
                   size_t size, void *column) {
    if (field->size == r->size) {
        memcpy(column, (const uint8_t *)records + offset, size);
        return;
    }
    size_t at = offset / field->size * r->size + field->offset, skip = offset % field->size;
    for (size_t done = 0; done < size; at += r->size, skip = 0) {
        size_t length = field->size - skip < size - done ? field->size - skip : size - done;
        memcpy((uint8_t *)column + done, (const uint8_t *)records + at + skip, length);
        done += length;
    }
}
