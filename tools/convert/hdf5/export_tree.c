#include "export_tree.h"

#include "export_attrs.h"
#include "export_data.h"
#include "export_storage.h"
#include "layout.h"
#include "tiling.h"
#include "util/paths.h"

#include <stdio.h>

typedef struct {
    exporter *e;
    hid_t links;                        /* how links are created */
    char last_group[EXPORT_NAME_BYTES]; /* names come sorted, so most share the last one's */
} builder;

/* ---- Groups ---- */

static ckpt_status need_group(builder *b, const char *name, size_t length) {
    char *path = b->last_group;
    if (strlen(path) == length && memcmp(path, name, length) == 0) return CKPT_OK;
    (void)snprintf(path, EXPORT_NAME_BYTES, "%.*s", (int)length, name);
    if (export_is_group(b->e, path)) return CKPT_OK;
    H5_SCOPED group = H5Gcreate2(b->e->group, path, b->links, H5P_DEFAULT, H5P_DEFAULT);
    H5_TRY_WRITE(group);
    return CKPT_OK;
}

static ckpt_status add_parent_group(void *context, const ckpt_entry *entry) {
    const char *slash = strrchr(entry->name, '/');
    return slash ? need_group(context, entry->name, (size_t)(slash - entry->name)) : CKPT_OK;
}

static ckpt_status add_owner_group(void *context, const char *owner, const ckpt_attr *attr,
                                   const void *values) {
    (void)attr, (void)values;
    builder *b = context;
    bool is_entry = false;
    if (owner) CKPT_TRY(export_probe_entry(b->e, owner, &is_entry));
    return !owner || is_entry ? CKPT_OK : need_group(b, owner, strlen(owner));
}

/* ---- Datasets ---- */

static ckpt_status describe_entry(const exporter *e, const ckpt_entry *entry, const char *place,
                                  hid_t dataset) {
    if (strcmp(place, entry->name) != 0)
        CKPT_TRY(export_text(dataset, LAYOUT_NAME, ckpt__path_base(entry->name)));
    if (entry->shared) CKPT_TRY(export_number(dataset, LAYOUT_SHARED, 1));
    if (entry->untiled) CKPT_TRY(export_number(dataset, LAYOUT_UNTILED, 1));
    return entry->is_array ? export_blocks(e, entry, dataset)
                           : export_number(dataset, LAYOUT_WRITER, entry->writer);
}

static ckpt_status add_dataset(void *context, const ckpt_entry *entry) {
    const builder *b = context;
    exporter *e = b->e;
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(e, entry->name, place));
    ckpt_box box = export_box(entry);
    H5_SCOPED type = h5_new_type(export_type(entry));
    H5_SCOPED space = h5_new_space(box.ndims, box.shape);
    H5_SCOPED creation = H5Pcreate(H5P_DATASET_CREATE);
    CKPT_TRY(export_storage(e, entry, &box, creation));
    H5_SCOPED access = h5_new_chunk_cache(TILE_BYTES);
    H5_SCOPED dataset = H5Dcreate2(e->group, place, type, space, b->links, creation, access);
    H5_TRY_WRITE(dataset);
    CKPT_TRY(describe_entry(e, entry, place, dataset));
    bool deferred = export_is_deferred(e, entry);
    e->has_deferred |= deferred;
    return h5_close_written(&dataset, deferred ? CKPT_OK : export_fill(e, entry, dataset));
}

/* ---- Attributes ---- */

static ckpt_status add_attr(void *context, const char *owner, const ckpt_attr *attr,
                            const void *values) {
    const exporter *e = context;
    char place[EXPORT_NAME_BYTES];
    bool is_entry = false;
    if (owner) CKPT_TRY(export_probe_entry(e, owner, &is_entry));
    if (is_entry) CKPT_TRY(export_place(e, owner, place));
    const char *path = is_entry ? place : owner;
    H5_SCOPED object = H5Oopen(e->group, path ? path : ".", H5P_DEFAULT);
    H5_TRY_WRITE(object);
    return export_attr(object, attr, values);
}

static ckpt_status describe_step(hid_t group, const ckpt_step *step) {
    CKPT_TRY(export_text(group, LAYOUT_LABEL, step->label));
    CKPT_TRY(export_number(group, LAYOUT_FLAGS, step->flags));
    CKPT_TRY(export_number(group, LAYOUT_WRITERS, step->writers));
    CKPT_TRY(export_number(group, LAYOUT_SERIAL, (int64_t)step->serial));
    return export_number(group, LAYOUT_TIME, step->time_ns);
}

ckpt_status export_tree(exporter *e) {
    H5_SCOPED links = H5Pcreate(H5P_LINK_CREATE);
    H5_TRY_WRITE(H5Pset_create_intermediate_group(links, true));
    H5_TRY_WRITE(H5Pset_char_encoding(links, H5T_CSET_UTF8));
    builder b = {.e = e, .links = links};
    CKPT_TRY(describe_step(e->group, ckpt_reader_step(e->reader)));
    CKPT_TRY(ckpt_each_entry(e->reader, NULL, add_parent_group, &b));
    CKPT_TRY(ckpt_each_attr(e->reader, add_owner_group, &b));
    CKPT_TRY(ckpt_each_entry(e->reader, NULL, add_dataset, &b));
    return ckpt_each_attr(e->reader, add_attr, e);
}
