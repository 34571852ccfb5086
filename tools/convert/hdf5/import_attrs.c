#include "import_attrs.h"

#include "attribute.h"
#include "scales.h"
#include "util/paths.h"

typedef struct {
    importer *im;
    import_object *o;
    bool in_order; /* the object tracks the order of its attributes */
    bool is_scale;
    int64_t added; /* LAYOUT_SCALES */
    ckpt_status status;
    /* The attribute that is being imported. */
    const char *key;
    attribute a;
    ckpt_buffer column, shown; /* `shown` is the end of its PART_ATTR */
    bool plain;                /* to-hdf5 would make it from what is shown */
} attr_importer;

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_key(const attr_importer *c, const char *key) {
    return strcmp(c->key, key) == 0;
}

/* ---- Showing values as attributes of the step ---- */

static bool has_plain_form(const attribute *a, const ckpt_attr *attr, const void *values) {
    H5_SCOPED type = H5I_INVALID_HID;
    H5_SCOPED space = H5I_INVALID_HID;
    h5_new_attr_form(attr, values, &type, &space);
    return h5_same_type(type, a->element.type) &&
           H5Sget_simple_extent_type(space) == H5Sget_simple_extent_type(a->space) &&
           H5Sget_simple_extent_ndims(space) == H5Sget_simple_extent_ndims(a->space);
}

/* Puts `column`. The writer remembers a refused put and would fail the step, so its limits are
 * checked first. */
static ckpt_status show(attr_importer *c, const char *key, ckpt_type type) {
    ckpt_attr attr = {key, type, c->column.size / ckpt_type_size(type)};
    const void *values = c->column.size > 0 ? c->column.data : (const void *)"";
    CKPT_TRY(ckpt__buffer_status(&c->column));
    if (original_has_key(key) || (!is_key(c, key) && H5Aexists(c->o->id, key) > 0)) return CKPT_OK;
    if (c->column.size > CKPT_MAX_ATTR || strlen(key) > CKPT_MAX_NAME) {
        import_remark(c->im,
                      "%s: attribute %.200s is too large for ckpt's calls to read, but "
                      "to-hdf5 gives it back",
                      c->o->path, key);
        return CKPT_OK;
    }
    c->o->shows_attrs = true;
    c->plain = is_key(c, key) && has_plain_form(&c->a, &attr, values);
    ckpt__put_blob(&c->shown, ckpt__slice_of_text(key));
    ckpt__put_le(&c->shown, original_fingerprint(&attr, values), 8);
    return ckpt_put_attr(c->im->writer, c->o->owner, key, type, values, attr.count);
}

/* Several strings are parted by NULs. In an export, NULs that end a lone one are content. */
static ckpt_status join_strings(attr_importer *c, const record_field *field) {
    const attribute *a = &c->a;
    bool exact = !c->o->is_foreign && H5Sget_simple_extent_type(a->space) == H5S_SCALAR &&
                 !field_varies(field) && H5Tget_strpad(field->stored) == H5T_STR_NULLPAD;
    for (size_t i = 0; i < a->count * field->values; i++) {
        const char *one = (const char *)a->records.data + record_locate(&a->element, field, i);
        if (i > 0) ckpt__buffer_add(&c->column, "", 1);
        if (field_varies(field))
            CKPT_TRY(value_encode(&c->im->refs, field, one, &c->column));
        else
            ckpt__buffer_add(&c->column, one,
                             exact ? field->width : attribute_unpadded_length(field, one));
    }
    return CKPT_OK;
}

static ckpt_status show_field(attr_importer *c, const record_field *field) {
    record *element = &c->a.element;
    size_t values = c->a.count * field->values, size = c->a.count * field->size;
    const char *key = record_field_name(&element->names, c->key, field);
    if (!key) return CKPT_NO_MEMORY();
    ckpt__buffer_clear(&c->column);
    if (field->kind == FIELD_SEQUENCE) {
        if (values != 1 || !record_has_one_column(field->element)) return CKPT_OK;
        CKPT_TRY(value_encode(NULL, field, c->a.records.data + field->offset, &c->column));
        return show(c, key, field->type);
    }
    if (field->kind == FIELD_REGION) return CKPT_OK;
    if (field->type == CKPT_TEXT) {
        CKPT_TRY(join_strings(c, field));
        return show(c, key, CKPT_TEXT);
    }
    ckpt__put_zeros(&c->column, size);
    CKPT_TRY(ckpt__buffer_status(&c->column));
    CKPT_TRY(record_gather(element, field, c->a.records.data, 0, size, c->column.data));
    /* A long double is of more use rounded than as bytes. The record keeps it exactly. */
    if (size == 0 || H5Tget_class(field->stored) != H5T_FLOAT || field->width <= sizeof(double) ||
        field->type != CKPT_U8)
        return show(c, key, field->type);
    H5_TRY_READ(
        H5Tconvert(field->stored, H5T_NATIVE_DOUBLE, values, c->column.data, NULL, H5P_DEFAULT));
    c->column.size = values * sizeof(double);
    return show(c, key, CKPT_F64);
}

/* ---- Dimensions ---- */

static void add_dimension_name(ckpt_buffer *names, const char *path) {
    if (names->size > 0) ckpt__buffer_add(names, " ", 1);
    for (const char *at = ckpt__path_base(path); *at; at++)
        ckpt__buffer_add(names, strchr(AXES_SEPARATORS, *at) ? "_" : at, 1);
}

/* Each dimension is named after its first scale, if all have one. */
static ckpt_status show_dimension_names(attr_importer *c) {
    const record_field *list = record_at(&c->a.element, 0);
    if (list->kind != FIELD_SEQUENCE || c->a.element.size != sizeof(hvl_t) ||
        H5Tequal(list->element->type, H5T_STD_REF_OBJ) <= 0)
        return CKPT_OK;
    const record_field *field = record_at(&c->o->set->element, 0);
    bool last_is_width = field->type == CKPT_TEXT && !field_varies(field) && field->ndims == 0;
    for (size_t d = 0; d + last_is_width < c->a.count; d++) {
        const hvl_t *scales = CKPT_ITEMS(hvl_t, c->a.records) + d;
        const char *path = "";
        if (scales->len > 0) CKPT_TRY(references_find(&c->im->refs, scales->p, &path));
        if (!*path) return CKPT_OK;
        add_dimension_name(&c->column, path);
    }
    return c->column.size > 0 ? show(c, AXES_NAMES, CKPT_TEXT) : CKPT_OK;
}

static ckpt_status show_own_dimension(attr_importer *c) {
    const ckpt_box *whole = &c->o->set->whole;
    H5_SCOPED space = H5Dget_space(c->o->id);
    if (whole->ndims != 1) return CKPT_OK;
    if (c->o->kind == ORIGINAL_DATASET) {
        add_dimension_name(&c->column, c->o->path);
        return show(c, AXES_NAMES, CKPT_TEXT);
    }
    /* netCDF takes the length of an unlimited dimension from its variables. */
    ckpt__buffer_add(&c->column, whole->shape, sizeof *whole->shape);
    return h5_can_grow(space) ? CKPT_OK : show(c, "length", CKPT_I64);
}

static bool describes_scale(const attr_importer *c) {
    return is_key(c, SCALE_CLASS) || is_key(c, SCALE_NAME) || is_key(c, SCALE_USERS) ||
           is_key(c, SCALE_ID);
}

static ckpt_status show_values(attr_importer *c) {
    ckpt__buffer_clear(&c->column);
    if (c->o->set && is_key(c, SCALES_LIST) && H5Tget_class(c->a.element.type) == H5T_VLEN)
        return show_dimension_names(c);
    if (c->o->set && c->is_scale && is_key(c, SCALE_CLASS)) return show_own_dimension(c);
    if (c->is_scale && describes_scale(c)) return CKPT_OK;
    if (c->o->is_foreign && (is_key(c, SCALES_IDS) || is_key(c, SCALE_ID))) return CKPT_OK;
    for (size_t i = 0; i < record_count(&c->a.element); i++)
        CKPT_TRY(show_field(c, record_at(&c->a.element, i)));
    return CKPT_OK;
}

/* ---- Each attribute ---- */

static ckpt_status add_to_record(attr_importer *c) {
    ckpt_buffer part = {0};
    ckpt__buffer_clear(&c->column);
    ckpt__put_blob(&part, ckpt__slice_of_text(c->key));
    ckpt_status status = h5_encode(c->a.element.type, &part);
    if (status == CKPT_OK) status = h5_put_space(c->a.space, &part);
    if (status == CKPT_OK)
        status =
            records_encode(&c->im->refs, &c->a.element, c->a.records.data, c->a.count, &c->column);
    ckpt__put_blob(&part, ckpt__slice_of(&c->column));
    ckpt__buffer_add(&part, c->shown.data, c->shown.size);
    if (status == CKPT_OK && (part.failed || c->shown.failed)) status = CKPT_NO_MEMORY();
    if (status == CKPT_OK) original_add(&c->o->parts, PART_ATTR, ckpt__slice_of(&part));
    ckpt__buffer_free(&part);
    return status;
}

static ckpt_status import_attr(attr_importer *c) {
    ckpt__buffer_clear(&c->shown);
    c->plain = false;
    CKPT_TRY(show_values(c));
    /* to-hdf5 would make scales for a plain attribute of this key. */
    bool mistakable = c->o->is_foreign && is_key(c, AXES_NAMES);
    return c->plain && !c->in_order && !mistakable ? CKPT_OK : add_to_record(c);
}

static herr_t visit_attr(hid_t object, const char *key, const H5A_info_t *info, void *context) {
    (void)object, (void)info;
    attr_importer *c = context;
    c->key = key;
    if (c->im->exported && has_prefix(key, LAYOUT_RESERVED)) {
        if (!has_prefix(key, LAYOUT_ESCAPE LAYOUT_RESERVED)) return H5_ITER_CONT;
        c->key += strlen(LAYOUT_ESCAPE);
    }
    if ((c->added & LAYOUT_HAS_SCALES && is_key(c, SCALES_LIST)) ||
        (c->added & LAYOUT_IS_SCALE && describes_scale(c)))
        return H5_ITER_CONT;
    ckpt_status status = attribute_read(c->o->id, key, &c->a);
    if (status == CKPT_OK) status = import_attr(c);
    attribute_free(&c->a);
    if (status == CKPT_ELIMIT) {
        import_note(c->im, "%s: attribute %s: left out: %s", c->o->path, key, ckpt_last_error());
        return H5_ITER_CONT;
    }
    c->status = import_tolerate(c->im, ckpt__context(status, "attribute %s", key), c->o->path);
    return c->status == CKPT_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

ckpt_status import_attrs(importer *im, import_object *o) {
    unsigned order = 0;
    H5_TRY_READ(H5Pget_attr_creation_order(o->creation, &order));
    attr_importer c = {
        .im = im, .o = o, .in_order = o->is_foreign && order & H5P_CRT_ORDER_TRACKED};
    if (c.in_order) original_add(&o->parts, PART_ATTR_ORDER, (ckpt_slice){0});
    if (im->exported && o->set) (void)attribute_read_number(o->id, LAYOUT_SCALES, &c.added);
    c.is_scale =
        o->set && o->is_foreign && attribute_starts_with(o->id, SCALE_CLASS, SCALE_CLASS_VALUE);
    if (H5Aiterate2(o->id, c.in_order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                    visit_attr, &c) < 0)
        c.status =
            import_tolerate(im, ckpt__context(h5_failure(CKPT_ECORRUPT), "attributes"), o->path);
    ckpt__buffer_free(&c.column);
    ckpt__buffer_free(&c.shown);
    return c.status;
}
