#include "export_tree.h"

#include "export_attrs.h"
#include "export_data.h"
#include "layout.h"
#include "src/base/directory.h"
#include "tiling.h"

#include <stdio.h>

enum { UNTILED_CHUNK_BYTES = 256 << 10 };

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

/* Chunks that are never written take no room, so a hole costs nothing however large it is. */
static herr_t choose_chunks(hid_t creation, ckpt_box chunk, size_t element_size) {
    while (tiling_bytes(&chunk, element_size) > UNTILED_CHUNK_BYTES) {
        int longest = 0;
        for (int d = 1; d < chunk.ndims; d++)
            if (chunk.count[d] > chunk.count[longest]) longest = d;
        chunk.count[longest] -= chunk.count[longest] / 2;
    }
    return H5Pset_chunk(creation, chunk.ndims, h5_extent_of(chunk.ndims, chunk.count).along);
}

static ckpt_status choose_storage(hid_t creation, const ckpt_entry *entry) {
    ckpt_box box = export_box(entry);
    if (!entry->untiled) {
        /* Room is set aside now, so that writing changes no metadata. Every byte gets written. */
        H5_TRY_WRITE(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        H5_TRY_WRITE(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    } else if (box.ndims > 0 && tiling_bytes(&box, 1) > 0) {
        H5_TRY_WRITE(choose_chunks(creation, box, ckpt_type_size(entry->type)));
    }
    return CKPT_OK;
}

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
    CKPT_TRY(choose_storage(creation, entry));
    H5_SCOPED dataset = H5Dcreate2(e->group, place, type, space, b->links, creation, H5P_DEFAULT);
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
    CKPT_TRY(ckpt__each_entry(e->reader, NULL, add_parent_group, &b));
    CKPT_TRY(ckpt__each_attr(e->reader, add_owner_group, &b));
    CKPT_TRY(ckpt__each_entry(e->reader, NULL, add_dataset, &b));
    return ckpt__each_attr(e->reader, add_attr, e);
}
