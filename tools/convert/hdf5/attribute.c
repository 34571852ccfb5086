#include "attribute.h"

#include "values.h"

/* An attribute is read whole. Past this many bytes in memory it is not tried. */
enum { MAX_READ_BYTES = 4 * CKPT_MAX_ATTR };

ckpt_status attribute_open(hid_t object, const char *key, hid_t *id) {
    htri_t exists = H5Aexists(object, key);
    H5_TRY_READ(exists);
    if (!exists) return CKPT_FAIL(CKPT_ENOENT, "attribute %s is missing", key);
    *id = H5Aopen(object, key, H5P_DEFAULT);
    H5_TRY_READ(*id);
    return CKPT_OK;
}

ckpt_status attribute_read(hid_t object, const char *key, attribute *out) {
    *out = (attribute){.space = H5I_INVALID_HID};
    H5_SCOPED id = H5I_INVALID_HID;
    CKPT_TRY(attribute_open(object, key, &id));
    H5_SCOPED type = H5Aget_type(id);
    H5_TRY_READ(type);
    CKPT_TRY(record_describe(type, &out->element));
    out->space = H5Aget_space(id);
    hssize_t count = H5Sget_simple_extent_npoints(out->space);
    H5_TRY_READ(count);
    if ((size_t)count > MAX_READ_BYTES / out->element.widest)
        return CKPT_FAIL(CKPT_ELIMIT, "it is larger than %d MiB", MAX_READ_BYTES >> 20);
    ckpt__put_zeros(&out->records, (size_t)count * out->element.size + 1);
    CKPT_TRY(ckpt__buffer_status(&out->records));
    if (count > 0) H5_TRY_READ(H5Aread(id, type, out->records.data));
    out->count = (size_t)count;
    return CKPT_OK;
}

void attribute_free(attribute *a) {
    records_reclaim(&a->element, a->records.data, a->count);
    ckpt__buffer_free(&a->records);
    record_free(&a->element);
    h5_release(&a->space);
}

size_t attribute_unpadded_length(const record_field *field, const char *text) {
    H5T_str_t padding = H5Tget_strpad(field->stored);
    size_t size = field->width;
    if (padding == H5T_STR_NULLTERM) return strnlen(text, size);
    while (size > 0 && (!text[size - 1] || (padding == H5T_STR_SPACEPAD && text[size - 1] == ' ')))
        size--;
    return size;
}

static ckpt_status take_text(const attribute *a, const char *key, ckpt_buffer *text) {
    const record_field *field = record_at(&a->element, 0);
    const char *value = (const char *)a->records.data;
    if (a->count != 1 || H5Tget_class(a->element.type) != H5T_STRING)
        return CKPT_FAIL(CKPT_ECORRUPT, "attribute %s is not a string", key);
    if (field_varies(field))
        CKPT_TRY(value_encode(NULL, field, value, text));
    else
        ckpt__buffer_add(text, value, attribute_unpadded_length(field, value));
    ckpt__buffer_add(text, "", 1);
    return ckpt__buffer_status(text);
}

ckpt_status attribute_read_text(hid_t object, const char *key, ckpt_buffer *text) {
    attribute a;
    ckpt_status status = attribute_read(object, key, &a);
    if (status == CKPT_OK) status = take_text(&a, key, text);
    attribute_free(&a);
    return status;
}

bool attribute_starts_with(hid_t object, const char *key, const char *start) {
    ckpt_buffer text = {0};
    bool starts = attribute_read_text(object, key, &text) == CKPT_OK &&
                  strncmp((const char *)text.data, start, strlen(start)) == 0;
    ckpt__buffer_free(&text);
    return starts;
}

ckpt_status attribute_read_number(hid_t object, const char *key, int64_t *value) {
    H5_SCOPED id = H5I_INVALID_HID;
    CKPT_TRY(attribute_open(object, key, &id));
    H5_SCOPED type = H5Aget_type(id);
    H5_SCOPED space = H5Aget_space(id);
    if (H5Sget_simple_extent_npoints(space) != 1 || H5Tget_class(type) != H5T_INTEGER)
        return CKPT_FAIL(CKPT_ECORRUPT, "attribute %s is not one integer", key);
    H5_TRY_READ(H5Aread(id, H5T_NATIVE_INT64, value));
    return CKPT_OK;
}

ckpt_status attribute_write(hid_t object, const char *key, hid_t type, hid_t space,
                            const void *values) {
    H5_SCOPED attr = H5Acreate2(object, key, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5_TRY_WRITE(attr);
    H5_TRY_WRITE(H5Awrite(attr, type, values));
    return h5_close_written(&attr, CKPT_OK);
}

ckpt_status attribute_write_plain(hid_t object, const ckpt_attr *attr, const void *values) {
    H5_SCOPED type = H5I_INVALID_HID;
    H5_SCOPED space = H5I_INVALID_HID;
    h5_new_attr_form(attr, values, &type, &space);
    hvl_t sequence = {.len = attr->count, .p = (void *)values};
    const void *given = H5Tget_class(type) == H5T_VLEN ? &sequence
                        : H5Tis_variable_str(type) > 0 ? (const void *)&values
                                                       : values;
    return attribute_write(object, attr->key, type, space, given);
}
