#include "export_attrs.h"

#include "attribute.h"
#include "scales.h"

#include <stdio.h>

typedef struct {
    exporter *e;
    export_set *set;
    hid_t object;
    ckpt_table covered; /* the keys whose values a recorded attribute has given */
    bool names_axes;
} attr_writer;

static ckpt_hash hash_of(ckpt_slice key) {
    return ckpt__hash(key.data, key.size);
}

/* The key in the file, in the set's arena; NULL if memory runs out. */
static const char *escaped(const attr_writer *w, ckpt_slice key) {
    size_t length = strlen(LAYOUT_RESERVED), size = sizeof LAYOUT_ESCAPE + key.size;
    bool reserved =
        !w->e->bare && key.size >= length && memcmp(key.data, LAYOUT_RESERVED, length) == 0;
    char *text = ckpt__arena_alloc(&w->set->arena, size);
    if (text)
        (void)snprintf(text, size, "%s%.*s", reserved ? LAYOUT_ESCAPE : "", (int)key.size,
                       (const char *)key.data);
    return text;
}

/* ---- The attributes of another program's object ---- */

static ckpt_status take_fingerprint(void *out, const char *owner, const ckpt_attr *attr,
                                    const void *values) {
    (void)owner;
    *(uint64_t *)out = original_fingerprint(attr, values);
    return CKPT_OK;
}

/* A program may have copied the record into a step of its own, with other values beside it. */
static ckpt_status is_unchanged(const attr_writer *w, ckpt_cursor shown, bool *unchanged) {
    for (*unchanged = true; *unchanged && shown.left > 0;) {
        ckpt_slice key = ckpt__take_blob(&shown);
        uint64_t expected = ckpt__take_le(&shown, 8), found = ~expected;
        const char *text = ckpt__arena_copy(&w->set->arena, key.data, key.size);
        if (!text) return CKPT_NO_MEMORY();
        CKPT_TRY(ckpt_visit_attr(w->e->reader, w->set->name, text, take_fingerprint, &found));
        *unchanged = found == expected;
    }
    return CKPT_OK;
}

/* netCDF numbers dimensions through the whole file, so each step's follow those of the last. */
static void renumber_dimensions(exporter *e, const char *key, hid_t type, int32_t *ids,
                                size_t count) {
    if ((strcmp(key, SCALE_ID) != 0 && strcmp(key, SCALES_IDS) != 0) ||
        H5Tequal(type, H5T_NATIVE_INT32) <= 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] < 0 || ids[i] >= INT32_MAX / 2 - e->first_dimension) continue;
        ids[i] += e->first_dimension;
        if (ids[i] >= e->dimensions) e->dimensions = ids[i] + 1;
    }
}

/* One that refers to an object that is not exported is passed over. */
static ckpt_status write_recorded(attr_writer *w, ckpt_slice part, record *element) {
    exporter *e = w->e;
    ckpt_cursor in = ckpt__cursor(part);
    const char *key = escaped(w, ckpt__take_blob(&in));
    if (!key) return CKPT_NO_MEMORY();
    H5_SCOPED type = h5_decode(H5I_DATATYPE, &in);
    H5_SCOPED space = h5_take_space(&in);
    ckpt_slice encoded = ckpt__take_blob(&in);
    if (type < 0 || space < 0)
        return CKPT_FAIL(CKPT_EVERSION, "the type of attribute %s needs a newer HDF5", key);
    bool unchanged = false;
    CKPT_TRY(is_unchanged(w, in, &unchanged));
    if (!unchanged) return CKPT_OK;
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    void *values = NULL;
    e->refs.dangling = false;
    CKPT_TRY(record_describe(type, element));
    CKPT_TRY(records_decode(&e->refs, element, encoded, count, &w->set->arena, &values));
    if (e->refs.dangling) return CKPT_OK;
    renumber_dimensions(e, key, type, values, count);
    CKPT_TRY(attribute_write(w->object, key, element->type, space, values));
    for (; in.left > 0; ckpt__take_le(&in, 8))
        CKPT_TRY(ckpt__table_set(&w->covered, hash_of(ckpt__take_blob(&in)), "", 0));
    return CKPT_OK;
}

static ckpt_status write_original(attr_writer *w) {
    const original *o = &w->set->original;
    if (o->kind == ORIGINAL_NONE) return CKPT_OK;
    uint64_t tag = 0;
    ckpt_slice part;
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&o->bytes));
         original_next(&in, &tag, &part);) {
        record element = {0};
        ckpt_status status = tag == PART_ATTR ? write_recorded(w, part, &element) : CKPT_OK;
        record_free(&element);
        CKPT_TRY(status);
    }
    const char *comment = original_text(o, PART_COMMENT, &w->set->arena);
    if (!comment) return CKPT_NO_MEMORY();
    if (*comment) H5_TRY_WRITE(H5Oset_comment(w->object, comment));
    return export_number(w->e, w->object, LAYOUT_FOREIGN, 1);
}

/* ---- The others ---- */

static ckpt_status write_plain(void *context, const char *owner, const ckpt_attr *attr,
                               const void *values) {
    (void)owner;
    attr_writer *w = context;
    ckpt_slice key = ckpt__slice_of_text(attr->key);
    if (ckpt__table_find(&w->covered, hash_of(key), 0) ||
        (w->set->has_record && original_has_key(attr->key)))
        return CKPT_OK;
    w->names_axes |= strcmp(attr->key, AXES_NAMES) == 0 && attr->type == CKPT_TEXT;
    ckpt_attr written = {escaped(w, key), attr->type, attr->count};
    return written.key ? attribute_write_plain(w->object, &written, values) : CKPT_NO_MEMORY();
}

ckpt_status export_attrs(exporter *e, export_set *set, hid_t object, bool *names_axes) {
    attr_writer w = {e, set, .object = object};
    ckpt_status status = write_original(&w);
    if (status == CKPT_OK) status = ckpt_each_attr_of(e->reader, set->name, write_plain, &w);
    ckpt__table_free(&w.covered);
    *names_axes = w.names_axes;
    return status;
}

/* ---- Blocks ---- */

/* Rows of (writer, start..., count...), written a page at a time. A page has one dimension, as
 * netCDF opens no file that has an attribute with more. */
typedef struct {
    hid_t dataset;
    int ndims;
    uint64_t page, rows, columns;
    uint64_t cells[LAYOUT_INLINE_BYTES / sizeof(uint64_t)];
} block_table;

static ckpt_status write_page(block_table *table) {
    char key[LAYOUT_NAME_BYTES];
    (void)snprintf(key, sizeof key, LAYOUT_BLOCKS, table->page++);
    uint64_t cells = table->rows * table->columns;
    table->rows = 0;
    H5_SCOPED space = h5_new_space(1, &cells);
    return attribute_write(table->dataset, key, H5T_NATIVE_UINT64, space, table->cells);
}

static ckpt_status add_row(void *context, const ckpt_block *block) {
    block_table *table = context;
    if ((table->rows + 1) * table->columns * sizeof(uint64_t) > sizeof table->cells)
        CKPT_TRY(write_page(table));
    uint64_t *row = table->cells + table->rows++ * table->columns;
    row[0] = (uint64_t)block->writer;
    for (int d = 0; d < table->ndims; d++) {
        row[1 + d] = block->box.start[d];
        row[1 + table->ndims + d] = block->box.count[d];
    }
    return CKPT_OK;
}

ckpt_status export_blocks(const exporter *e, const export_set *set, hid_t dataset) {
    int ndims = set->whole.ndims;
    block_table table = {dataset, ndims, .columns = 1 + 2 * (uint64_t)ndims};
    CKPT_TRY(ckpt_each_block(e->reader, set->entry.name, add_row, &table));
    return table.rows > 0 ? write_page(&table) : CKPT_OK;
}
