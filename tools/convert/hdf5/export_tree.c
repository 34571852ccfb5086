#include "export_tree.h"

#include "export_attrs.h"
#include "export_data.h"
#include "export_groups.h"
#include "export_scales.h"
#include "export_varying.h"
#include "tiling.h"
#include "tools/common/globs.h"
#include "util/paths.h"

#include <stdio.h>

typedef struct builder {
    exporter *e;
    hid_t links;                        /* how links are created */
    char last_group[EXPORT_NAME_BYTES]; /* names come sorted, so most share the last one's */
    bool has_records, has_varying;
    ckpt_buffer with_axes; /* the names of the datasets that need scales, each with its NUL */
    ckpt_status (*act)(struct builder *b, export_set *owner);
} builder;

static ckpt_status act_on_owner(void *context, const char *name) {
    builder *b = context;
    export_set owner;
    ckpt_status status = export_set_find(b->e, name, &owner);
    if (status == CKPT_OK) status = b->act(b, &owner);
    export_set_free(&owner);
    return status;
}

static ckpt_status each_owner(builder *b, ckpt_status (*act)(builder *b, export_set *owner)) {
    b->act = act;
    return export_each_owner(b->e, act_on_owner, b);
}

static bool is_chosen(const builder *b, const export_set *owner) {
    return owner->name && cli_is_chosen(b->e->call, owner->name);
}

static bool is_link(const export_set *owner) {
    return owner->original.kind >= ORIGINAL_SOFT_LINK;
}

/* ---- Groups ---- */

static size_t parent_length(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? (size_t)(slash - name) : 0;
}

static ckpt_status need_group(builder *b, const char *name, size_t length) {
    if (strlen(b->last_group) == length && memcmp(b->last_group, name, length) == 0) return CKPT_OK;
    (void)snprintf(b->last_group, sizeof b->last_group, "%.*s", (int)length, name);
    return export_need_group(b->e, name, length, b->links);
}

static ckpt_status add_parent_group(void *context, export_set *set) {
    return need_group(context, set->name, parent_length(set->name));
}

static ckpt_status add_owner_group(builder *b, export_set *owner) {
    b->has_records |= owner->original.kind != ORIGINAL_NONE;
    if (owner->is_dataset || !is_chosen(b, owner)) return CKPT_OK;
    bool is_group = owner->original.kind <= ORIGINAL_GROUP;
    return need_group(b, owner->name, is_group ? strlen(owner->name) : parent_length(owner->name));
}

/* ---- Datasets ---- */

static ckpt_status describe_set(const exporter *e, const export_set *set, const char *place,
                                hid_t dataset) {
    const ckpt_entry *entry = &set->entry;
    if (strcmp(place, set->name) != 0)
        CKPT_TRY(export_text(e, dataset, LAYOUT_NAME, ckpt__path_base(set->name)));
    if (!set->keeps_blocks || e->bare) return CKPT_OK;
    if (entry->shared) CKPT_TRY(export_number(e, dataset, LAYOUT_SHARED, 1));
    if (entry->untiled) CKPT_TRY(export_number(e, dataset, LAYOUT_UNTILED, 1));
    return entry->is_array ? export_blocks(e, set, dataset)
                           : export_number(e, dataset, LAYOUT_WRITER, entry->writer);
}

/* A bare dimension is added in the same way, and has no values. */
static ckpt_status add_dataset(void *context, export_set *set) {
    builder *b = context;
    exporter *e = b->e;
    char place[EXPORT_NAME_BYTES];
    storage_plan plan;
    CKPT_TRY(export_place(e, set->name, place));
    CKPT_TRY(export_plan_storage(e, set, &plan));
    H5_SCOPED space = export_set_space(set);
    H5_SCOPED creation = H5Pcreate(H5P_DATASET_CREATE);
    CKPT_TRY(export_storage(e, set, &plan, creation));
    CKPT_TRY(export_track_order(&set->original, creation));
    H5_SCOPED access = h5_new_chunk_cache(TILE_BYTES);
    H5_SCOPED dataset =
        H5Dcreate2(e->group, place, set->element->type, space, b->links, creation, access);
    H5_TRY_WRITE(dataset);
    CKPT_TRY(describe_set(e, set, place, dataset));
    e->has_deferred |= plan.deferred;
    b->has_varying |= set->element->varies;
    bool fills_now = set->is_dataset && !plan.deferred && !set->element->varies;
    return h5_close_written(&dataset, fills_now ? export_fill(e, set, &plan, dataset) : CKPT_OK);
}

static ckpt_status fill_if_varying(void *e, export_set *set) {
    return set->element->varies ? export_fill_varying(e, set) : CKPT_OK;
}

/* ---- The other objects of another program's file ---- */

/* netCDF needs a variable's type, so one comes along with its group even if it is not chosen. */
static ckpt_status add_named_type(const builder *b, export_set *owner) {
    const char *parent = ckpt__path_directory(&owner->arena, owner->name);
    if (!parent) return CKPT_NO_MEMORY();
    if (parent_length(owner->name) > 0 && !export_is_group(b->e, parent)) return CKPT_OK;
    ckpt_cursor in = ckpt__cursor(owner->original.parts[PART_TYPE]);
    H5_SCOPED type = h5_decode(H5I_DATATYPE, &in);
    if (type < 0) return CKPT_FAIL(CKPT_EVERSION, "the type %s needs a newer HDF5", owner->name);
    H5_SCOPED creation = H5Pcreate(H5P_DATATYPE_CREATE);
    CKPT_TRY(export_track_order(&owner->original, creation));
    H5_TRY_WRITE(H5Tcommit2(b->e->group, owner->name, type, b->links, creation, H5P_DEFAULT));
    return h5_close_written(&type, CKPT_OK);
}

static ckpt_status add_object(builder *b, export_set *owner) {
    original_kind kind = owner->original.kind;
    if (owner->name && kind == ORIGINAL_TYPE) return add_named_type(b, owner);
    if (!is_chosen(b, owner)) return CKPT_OK;
    if (kind == ORIGINAL_DIMENSION) return add_dataset(b, owner);
    return kind == ORIGINAL_HARD_LINK ? export_link(b->e, owner, b->links) : CKPT_OK;
}

static ckpt_status add_symbolic_link(builder *b, export_set *owner) {
    bool wanted =
        is_link(owner) && owner->original.kind != ORIGINAL_HARD_LINK && is_chosen(b, owner);
    return wanted ? export_link(b->e, owner, b->links) : CKPT_OK;
}

static ckpt_status order_links(builder *b, export_set *owner) {
    return owner->original.kind == ORIGINAL_GROUP ? export_order_links(b->e, owner) : CKPT_OK;
}

/* ---- Attributes ---- */

static ckpt_status add_attrs(builder *b, export_set *owner) {
    char place[EXPORT_NAME_BYTES] = ".";
    if (is_link(owner)) return CKPT_OK;
    if (owner->is_dataset) {
        if (!cli_is_chosen(b->e->call, owner->entry.name) || !h5_can_count(&owner->whole))
            return CKPT_OK;
        CKPT_TRY(export_place(b->e, owner->name, place));
    } else if (owner->name) {
        bool is_object = owner->original.kind == ORIGINAL_TYPE ? export_exists(b->e, owner->name)
                                                               : export_is_group(b->e, owner->name);
        if (!is_object && !is_chosen(b, owner)) return CKPT_OK;
        (void)snprintf(place, sizeof place, "%s", owner->name);
    }
    H5_SCOPED object = H5Oopen(b->e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(object);
    bool names_axes = false;
    CKPT_TRY(export_attrs(b->e, owner, object, &names_axes));
    if (names_axes && owner->is_dataset)
        ckpt__buffer_add(&b->with_axes, owner->name, strlen(owner->name) + 1);
    return h5_close_written(&object, ckpt__buffer_status(&b->with_axes));
}

static ckpt_status name_if_too_large(void *context, const ckpt_entry *entry) {
    exporter *e = context;
    ckpt_box whole = cli_box_whole(entry->ndims, entry->shape);
    if (h5_can_count(&whole) || !cli_is_chosen(e->call, entry->name)) return CKPT_OK;
    export_warn(e, entry->name,
                "left out: HDF5 holds no array of 2^63 elements or more, even with holes");
    e->left_out++;
    return CKPT_OK;
}

/* An incomplete step must not pass for a checkpoint when it is imported. */
static ckpt_status describe_step(exporter *e) {
    const ckpt_step *step = ckpt_reader_step(e->reader);
    size_t before = e->left_out;
    CKPT_TRY(ckpt_each_entry(e->reader, NULL, name_if_too_large, e));
    CKPT_TRY(export_text(e, e->group, LAYOUT_LABEL, step->label));
    CKPT_TRY(export_number(e, e->group, LAYOUT_FLAGS,
                           step->flags | (e->left_out > before ? CKPT_FAILED : 0)));
    CKPT_TRY(export_number(e, e->group, LAYOUT_WRITERS, step->writers));
    CKPT_TRY(export_number(e, e->group, LAYOUT_SERIAL, (int64_t)step->serial));
    return export_number(e, e->group, LAYOUT_TIME, step->time_ns);
}

static ckpt_status build(builder *b) {
    exporter *e = b->e;
    CKPT_TRY(describe_step(e));
    CKPT_TRY(export_each_set(e, add_parent_group, b));
    CKPT_TRY(each_owner(b, add_owner_group));
    CKPT_TRY(export_each_set(e, add_dataset, b));
    if (b->has_records) CKPT_TRY(each_owner(b, add_object));
    if (b->has_varying) CKPT_TRY(export_each_set(e, fill_if_varying, e));
    CKPT_TRY(each_owner(b, add_attrs));
    if (b->has_records) CKPT_TRY(each_owner(b, add_symbolic_link));
    CKPT_TRY(export_scales(e, ckpt__slice_of(&b->with_axes)));
    return b->has_records ? each_owner(b, order_links) : CKPT_OK;
}

ckpt_status export_tree(exporter *e) {
    H5_SCOPED links = h5_new_link_creation();
    H5_TRY_WRITE(links);
    builder b = {.e = e, .links = links};
    e->refs.group = e->group;
    e->first_dimension = e->dimensions;
    ckpt_status status = build(&b);
    ckpt__buffer_free(&b.with_axes);
    references_free(&e->refs);
    return status;
}
