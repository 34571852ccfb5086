#include "export_attrs.h"

#include "layout.h"

#include <stdio.h>

static ckpt_status write_attr(hid_t object, const char *key, hid_t type, int ndims,
                              const uint64_t *shape, const void *values) {
    H5_SCOPED space = h5_new_space(ndims, shape);
    H5_SCOPED attr = H5Acreate2(object, key, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5_TRY_WRITE(attr);
    H5_TRY_WRITE(H5Awrite(attr, type, values));
    return h5_close_written(&attr, CKPT_OK);
}

ckpt_status export_number(hid_t object, const char *key, int64_t value) {
    return write_attr(object, key, H5T_NATIVE_INT64, 0, NULL, &value);
}

ckpt_status export_text(hid_t object, const char *key, const char *text) {
    H5_SCOPED type = H5Tcopy(H5T_C_S1);
    H5_TRY_WRITE(H5Tset_size(type, H5T_VARIABLE));
    H5_TRY_WRITE(H5Tset_cset(type, H5T_CSET_UTF8));
    return write_attr(object, key, type, 0, NULL, (const void *)&text);
}

ckpt_status export_attr(hid_t object, const ckpt_attr *attr, const void *values) {
    char key[EXPORT_NAME_BYTES];
    bool reserved = strncmp(attr->key, LAYOUT_RESERVED, strlen(LAYOUT_RESERVED)) == 0;
    (void)snprintf(key, sizeof key, "%s%s", reserved ? LAYOUT_ESCAPE : "", attr->key);
    bool is_text = attr->type == CKPT_TEXT;
    if (is_text && strlen(values) == attr->count) return export_text(object, key, values);

    H5_SCOPED type = h5_new_type(attr->type);
    if (attr->count * ckpt_type_size(attr->type) > LAYOUT_INLINE_BYTES) {
        /* The values of a sequence lie outside the object's header, where no limit applies. */
        H5_SCOPED sequence = H5Tvlen_create(type);
        hvl_t all = {.len = attr->count, .p = (void *)values};
        return write_attr(object, key, sequence, 0, NULL, &all);
    }
    if (is_text) H5_TRY_WRITE(H5Tset_size(type, attr->count));
    uint64_t count = attr->count;
    return write_attr(object, key, type, is_text || count == 1 ? 0 : 1, &count, values);
}

/* Rows of (writer, start..., count...), written a page at a time. A page has one dimension, as
 * netCDF opens no file that has an attribute with more. */
typedef struct {
    hid_t dataset;
    uint64_t page, rows, columns;
    uint64_t cells[LAYOUT_INLINE_BYTES / sizeof(uint64_t)];
} block_table;

static ckpt_status write_page(block_table *table) {
    char key[LAYOUT_NAME_BYTES];
    (void)snprintf(key, sizeof key, LAYOUT_BLOCKS, table->page++);
    uint64_t cells = table->rows * table->columns;
    table->rows = 0;
    return write_attr(table->dataset, key, H5T_NATIVE_UINT64, 1, &cells, table->cells);
}

static ckpt_status add_row(void *context, const ckpt_block *block) {
    block_table *table = context;
    if ((table->rows + 1) * table->columns * sizeof(uint64_t) > sizeof table->cells)
        CKPT_TRY(write_page(table));
    uint64_t *row = table->cells + table->rows++ * table->columns;
    row[0] = (uint64_t)block->writer;
    for (int d = 0; d < block->box.ndims; d++) {
        row[1 + d] = block->box.start[d];
        row[1 + block->box.ndims + d] = block->box.count[d];
    }
    return CKPT_OK;
}

ckpt_status export_blocks(const exporter *e, const ckpt_entry *entry, hid_t dataset) {
    block_table table = {.dataset = dataset, .columns = 1 + 2 * (uint64_t)entry->ndims};
    CKPT_TRY(ckpt_each_block(e->reader, entry->name, add_row, &table));
    return table.rows > 0 ? write_page(&table) : CKPT_OK;
}
