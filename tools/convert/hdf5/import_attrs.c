#include "import_attrs.h"

#include "layout.h"

/* An attribute is read whole. Past this many bytes in memory it is not tried. */
enum { MAX_READ_BYTES = 4 * CKPT_MAX_ATTR };

typedef struct {
    hid_t id, type;
    size_t count;
    int ndims;
} attribute;

static ckpt_status open_attribute(hid_t object, const char *key, attribute *a) {
    *a = (attribute){.id = H5I_INVALID_HID, .type = H5I_INVALID_HID};
    htri_t exists = H5Aexists(object, key);
    H5_TRY_READ(exists);
    if (!exists) return CKPT_FAIL(CKPT_ENOENT, "attribute %s is missing", key);
    a->id = H5Aopen(object, key, H5P_DEFAULT);
    H5_TRY_READ(a->id);
    a->type = H5Aget_type(a->id);
    H5_TRY_READ(a->type);
    H5_SCOPED space = H5Aget_space(a->id);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5_TRY_READ(count);
    a->count = (size_t)count;
    a->ndims = H5Sget_simple_extent_ndims(space);
    return CKPT_OK;
}

static ckpt_status close_attribute(attribute *a, ckpt_status status) {
    h5_release(&a->id);
    h5_release(&a->type);
    return status;
}

static ckpt_status too_large(void) {
    return CKPT_FAIL(CKPT_ELIMIT, "it is larger than %d MiB", CKPT_MAX_ATTR >> 20);
}

static ckpt_status read_all(const attribute *a, hid_t memory_type, ckpt_buffer *values) {
    size_t size = H5Tget_size(memory_type);
    if (size == 0 || a->count > MAX_READ_BYTES / size) return too_large();
    if (a->count == 0) return CKPT_OK;
    if (!ckpt__buffer_extend(values, a->count * size)) return CKPT_NO_MEMORY();
    memset(values->data, 0, values->size);
    H5_TRY_READ(H5Aread(a->id, memory_type, values->data));
    return CKPT_OK;
}

/* The elements of an attribute that is one variable-length sequence. */
static ckpt_status read_sequence(const attribute *a, hid_t memory_type, ckpt_buffer *values) {
    H5_SCOPED sequence = H5Tvlen_create(memory_type);
    hvl_t all = {0};
    H5_TRY_READ(H5Aread(a->id, sequence, &all));
    size_t size = all.len * H5Tget_size(memory_type);
    if (size <= MAX_READ_BYTES) ckpt__buffer_add(values, all.p, size);
    (void)H5free_memory(all.p);
    return size <= MAX_READ_BYTES ? ckpt__buffer_status(values) : too_large();
}

/* ---- Text ---- */

static size_t unpadded_length(const char *text, size_t size, H5T_str_t padding) {
    if (padding == H5T_STR_NULLTERM) return strnlen(text, size);
    while (size > 0 && (!text[size - 1] || (padding == H5T_STR_SPACEPAD && text[size - 1] == ' ')))
        size--;
    return size;
}

/* Several strings are parted by NULs. With `exact`, NULs that end a lone one are content. */
static ckpt_status read_strings(const attribute *a, bool exact, ckpt_buffer *text) {
    bool variable = H5Tis_variable_str(a->type) > 0;
    size_t size = H5Tget_size(a->type);
    H5T_str_t padding = H5Tget_strpad(a->type);
    exact = exact && a->ndims == 0 && padding == H5T_STR_NULLPAD;
    ckpt_buffer raw = {0};
    ckpt_status status = read_all(a, a->type, &raw);
    for (size_t i = 0; status == CKPT_OK && i < a->count; i++) {
        if (i > 0) ckpt__buffer_add(text, "", 1);
        char *one = variable ? CKPT_ITEMS(char *, raw)[i] : (char *)raw.data + i * size;
        if (variable) {
            if (one) ckpt__buffer_add(text, one, strlen(one));
            (void)H5free_memory(one);
        } else {
            ckpt__buffer_add(text, one, exact ? size : unpadded_length(one, size, padding));
        }
    }
    ckpt__buffer_free(&raw);
    return status == CKPT_OK ? ckpt__buffer_status(text) : status;
}

ckpt_status import_text(hid_t object, const char *key, ckpt_buffer *text) {
    attribute a;
    ckpt_status status = open_attribute(object, key, &a);
    if (status == CKPT_OK && H5Tget_class(a.type) != H5T_STRING)
        status = CKPT_FAIL(CKPT_ECORRUPT, "attribute %s is not a string", key);
    if (status == CKPT_OK) status = read_strings(&a, false, text);
    ckpt__buffer_add(text, "", 1);
    return close_attribute(&a, status == CKPT_OK ? ckpt__buffer_status(text) : status);
}

ckpt_status import_number(hid_t object, const char *key, int64_t *value) {
    attribute a;
    ckpt_status status = open_attribute(object, key, &a);
    if (status == CKPT_OK && (a.count != 1 || H5Tget_class(a.type) != H5T_INTEGER))
        status = CKPT_FAIL(CKPT_ECORRUPT, "attribute %s is not one integer", key);
    if (status == CKPT_OK && H5Aread(a.id, H5T_NATIVE_INT64, value) < 0)
        status = h5_failure(CKPT_ECORRUPT);
    return close_attribute(&a, status);
}

/* ---- The user's attributes ---- */

typedef struct {
    importer *im;
    hid_t object;
    const char *path, *owner;
    ckpt_status status;
    /* The attribute that is being imported. */
    const char *key;
    ckpt_buffer values, column;
} carrier;

/* The writer remembers a refused put and would fail the step, so its limits are checked first. */
static ckpt_status put(const carrier *c, const char *key, ckpt_type type, const ckpt_buffer *data) {
    if (data->size > CKPT_MAX_ATTR) return too_large();
    if (strlen(key) > CKPT_MAX_NAME)
        return CKPT_FAIL(CKPT_ELIMIT, "its name is longer than %d bytes", CKPT_MAX_NAME);
    return ckpt_put_attr(c->im->writer, c->owner, key, type, data->data ? data->data : (void *)"",
                         data->size / ckpt_type_size(type));
}

static void note(const carrier *c, const char *key, const char *what) {
    import_note(c->im, "%s: attribute %s: %s", c->path, key, what);
}

static ckpt_status carry_field(carrier *c, record *r, const record_field *field, int ndims) {
    const char *key = record_field_name(&r->names, c->key, field);
    if (!key) return CKPT_NO_MEMORY();
    if (field->loss) note(c, key, field->loss);
    if (!field->type) return CKPT_OK;
    if (*field->suffix && H5Aexists(c->object, key) > 0) {
        note(c, key, "this member is left out: another attribute has that name");
        return CKPT_OK;
    }
    size_t size = c->values.size / r->size * field->size;
    ckpt__buffer_clear(&c->column);
    if (size > 0 && !ckpt__buffer_extend(&c->column, size)) return CKPT_NO_MEMORY();
    if (size > 0) record_gather(r, field, c->values.data, 0, size, c->column.data);
    CKPT_TRY(put(c, key, field->type, &c->column));
    if (ndims + field->ndims > 1) note(c, key, "its shape is left out; the values are kept");
    return CKPT_OK;
}

static ckpt_status carry_numbers(carrier *c, const attribute *a, hid_t type, bool in_sequence) {
    record r;
    ckpt_status status = record_describe(type, &r);
    if (status == CKPT_OK && r.size > 0)
        status = (in_sequence ? read_sequence : read_all)(a, r.memory, &c->values);
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(record_field, r.fields); i++)
        status = carry_field(c, &r, CKPT_ITEMS(record_field, r.fields) + i, a->ndims);
    record_free(&r);
    return status;
}

static ckpt_status carry(carrier *c, const attribute *a) {
    ckpt__buffer_clear(&c->values);
    H5T_class_t class = H5Tget_class(a->type);
    if (class == H5T_STRING) {
        CKPT_TRY(read_strings(a, c->im->exported, &c->values));
        CKPT_TRY(put(c, c->key, CKPT_TEXT, &c->values));
        if (a->ndims > 1) note(c, c->key, "its shape is left out; the strings are kept");
        return CKPT_OK;
    }
    if (class != H5T_VLEN || a->count != 1) return carry_numbers(c, a, a->type, false);
    H5_SCOPED element = H5Tget_super(a->type);
    if (H5Tget_class(element) != H5T_STRING || H5Tget_size(element) != 1)
        return carry_numbers(c, a, element, true);
    CKPT_TRY(read_sequence(a, element, &c->values));
    return put(c, c->key, CKPT_TEXT, &c->values);
}

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static herr_t visit_attr(hid_t object, const char *key, const H5A_info_t *info, void *context) {
    (void)object, (void)info;
    carrier *c = context;
    c->key = key;
    if (c->im->exported && has_prefix(key, LAYOUT_RESERVED)) {
        if (!has_prefix(key, LAYOUT_ESCAPE LAYOUT_RESERVED)) return H5_ITER_CONT;
        c->key += strlen(LAYOUT_ESCAPE);
    }
    attribute a;
    ckpt_status status = open_attribute(c->object, key, &a);
    status = close_attribute(&a, status == CKPT_OK ? carry(c, &a) : status);
    if (status == CKPT_ELIMIT) {
        import_note(c->im, "%s: attribute %s: left out: %s", c->path, key, ckpt_last_error());
        return H5_ITER_CONT;
    }
    c->status = import_tolerate(c->im, ckpt__context(status, "attribute %s", key), c->path);
    return c->status == CKPT_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

ckpt_status import_attrs(importer *im, hid_t object, const char *path, const char *owner) {
    if (im->call->rank != 0) return CKPT_OK;
    if (H5Oget_comment(object, NULL, 0) > 0) import_note(im, "%s: its comment is left out", path);
    carrier c = {.im = im, .object = object, .path = path, .owner = owner};
    if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attr, &c) < 0)
        c.status =
            import_tolerate(im, ckpt__context(h5_failure(CKPT_ECORRUPT), "attributes"), path);
    ckpt__buffer_free(&c.values);
    ckpt__buffer_free(&c.column);
    return c.status;
}
