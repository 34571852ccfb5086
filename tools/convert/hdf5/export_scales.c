#include "export_scales.h"

#include "attribute.h"
#include "coordinates.h"
#include "export_sets.h"
#include "scales.h"
#include "tiling.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

/* The coordinates of a longer axis, such as one of a sparse level, could outweigh the data. */
enum { LONGEST_PLACED = TILE_BYTES / sizeof(double) };

typedef struct {
    uint64_t length;
    bool placed;
    double origin, spacing;
} axis;

typedef struct {
    hobj_ref_t dataset;
    int32_t dimension;
} scale_user;

typedef struct {
    const char *path;
    axis axis;
    hobj_ref_t reference;
    ckpt_buffer users; /* scale_user */
} scale;

typedef struct {
    exporter *e;
    ckpt_buffer scales;
    ckpt_table names;  /* a directory and a dimension's name, to an index of `scales` */
    ckpt_table groups; /* those that have a scale */
    ckpt_arena arena;
} scale_maker;

static scale *scale_at(const scale_maker *m, size_t index) {
    return CKPT_ITEMS(scale, m->scales) + index;
}

static ckpt_hash key_of_group(const char *path) {
    return ckpt__hash(path, (size_t)(ckpt__path_base(path) - path));
}

/* Notes what we have added to a dataset, so that from-hdf5 can leave it out. */
static ckpt_status mark(const exporter *e, hid_t dataset, int64_t added) {
    int64_t before = 0;
    if (attribute_read_number(dataset, LAYOUT_SCALES, &before) == CKPT_OK)
        H5_TRY_WRITE(H5Adelete(dataset, LAYOUT_SCALES));
    return export_number(e, dataset, LAYOUT_SCALES, before | added);
}

/* ---- Scales ---- */

static ckpt_status write_fixed_text(hid_t dataset, const char *key, const char *text) {
    H5_SCOPED type = h5_new_string_type(strlen(text) + 1, H5T_STR_NULLTERM, H5T_CSET_ASCII);
    H5_SCOPED space = h5_new_space(0, NULL);
    return attribute_write(dataset, key, type, space, text);
}

static ckpt_status declare_scale(exporter *e, hid_t dataset, const char *name, int64_t added) {
    int32_t id = e->dimensions++;
    CKPT_TRY(write_fixed_text(dataset, SCALE_CLASS, SCALE_CLASS_VALUE));
    CKPT_TRY(write_fixed_text(dataset, SCALE_NAME, name));
    CKPT_TRY(attribute_write_plain(dataset, &(ckpt_attr){SCALE_ID, CKPT_I32, 1}, &id));
    return mark(e, dataset, added | LAYOUT_IS_SCALE);
}

static ckpt_status create_scale(exporter *e, const char *path, const axis *a) {
    H5_SCOPED space = h5_new_space(1, &a->length);
    H5_SCOPED links = h5_new_link_creation();
    H5_SCOPED creation = H5Pcreate(H5P_DATASET_CREATE);
    if (a->length == 0) H5_TRY_WRITE(H5Pset_chunk(creation, 1, &(hsize_t){1}));
    H5_SCOPED dataset = H5Dcreate2(e->group, path, a->placed ? H5T_NATIVE_DOUBLE : H5T_IEEE_F32BE,
                                   space, links, creation, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    if (a->placed) {
        if (!ckpt__buffer_reserve(&e->column, a->length * sizeof(double))) return CKPT_NO_MEMORY();
        double *coordinates = CKPT_ITEMS(double, e->column);
        for (uint64_t i = 0; i < a->length; i++)
            coordinates[i] = a->origin + a->spacing * (double)i;
        H5_TRY_WRITE(
            H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, coordinates));
    }
    char bare[sizeof SCALE_NAME_IF_BARE + LAYOUT_NAME_BYTES];
    (void)snprintf(bare, sizeof bare, SCALE_NAME_IF_BARE "%10" PRIu64, a->length);
    const char *name = a->placed ? ckpt__path_base(path) : bare;
    return h5_close_written(&dataset, declare_scale(e, dataset, name, LAYOUT_ONLY_SCALE));
}

/* An array cannot serve if the attributes of a scale would replace some of its own. */
static ckpt_status adopt_scale(exporter *e, const char *path, bool *adopted) {
    static const char *const keys[] = {SCALE_CLASS, SCALE_NAME, SCALE_ID, SCALE_USERS, SCALES_LIST};
    H5_SCOPED dataset = H5Dopen2(e->group, path, H5P_DEFAULT);
    *adopted = dataset >= 0 && attribute_starts_with(dataset, SCALE_CLASS, SCALE_CLASS_VALUE);
    if (dataset < 0 || *adopted) return CKPT_OK;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (H5Aexists(dataset, keys[i]) != 0) return CKPT_OK;
    *adopted = true;
    return h5_close_written(&dataset, declare_scale(e, dataset, ckpt__path_base(path), 0));
}

static ckpt_status note_scale(scale_maker *m, const char *path, const axis *a, size_t *index) {
    const size_t *known = ckpt__table_find(&m->names, ckpt__hash_text(path), sizeof *index);
    *index = known ? *known : CKPT_COUNT(scale, m->scales);
    if (known) return CKPT_OK;
    scale added = {ckpt__arena_text(&m->arena, path), .axis = *a};
    if (!added.path) return CKPT_NO_MEMORY();
    H5_TRY_WRITE(H5Rcreate(&added.reference, m->e->group, path, H5R_OBJECT, -1));
    ckpt__buffer_add(&m->scales, &added, sizeof added);
    CKPT_TRY(ckpt__buffer_status(&m->scales));
    CKPT_TRY(ckpt__table_set(&m->groups, key_of_group(path), "", 0));
    return ckpt__table_set(&m->names, ckpt__hash_text(path), index, sizeof *index);
}

/* Axes with coordinates are named first, so one without them can join any of its length. */
static bool can_share(const axis *known, const axis *a) {
    return known->length == a->length &&
           (!a->placed || !known->placed ||
            (known->origin == a->origin && known->spacing == a->spacing));
}

/* A group has one dimension of a name, so an axis that differs gets its length after the name. */
static ckpt_status find_scale(scale_maker *m, const char *array, const char *name, const axis *a,
                              size_t *index) {
    char path[EXPORT_NAME_BYTES + AXES_NAME_BYTES + 2 * LAYOUT_NAME_BYTES];
    char coordinates[EXPORT_NAME_BYTES];
    int length =
        snprintf(path, sizeof path, "%.*s%s", (int)(ckpt__path_base(array) - array), array, name);
    CKPT_TRY(axes_find_coordinates(m->e, array, name, a->length, coordinates));
    for (uint64_t attempt = 0;; attempt++) {
        if (attempt > 0)
            (void)snprintf(path + length, sizeof path - (size_t)length,
                           attempt == 1 ? "_%" PRIu64 : "_%" PRIu64 "_%" PRIu64, a->length,
                           attempt);
        const size_t *known = ckpt__table_find(&m->names, ckpt__hash_text(path), sizeof *index);
        if (known) *index = *known;
        if (known && can_share(&scale_at(m, *known)->axis, a)) return CKPT_OK;
        if (known) continue;
        bool adopted = false;
        if (attempt == 0 && *coordinates) CKPT_TRY(adopt_scale(m->e, coordinates, &adopted));
        if (adopted) {
            CKPT_TRY(note_scale(m, coordinates, &(axis){.length = a->length}, index));
            return ckpt__table_set(&m->names, ckpt__hash_text(path), index, sizeof *index);
        }
        if (export_exists(m->e, path)) continue;
        CKPT_TRY(create_scale(m->e, path, a));
        return note_scale(m, path, a, index);
    }
}

/* Readers find scales from their users, so a list that h5repack could not copy is left out. */
static ckpt_status list_users(const exporter *e, const scale *s) {
    uint64_t count = CKPT_COUNT(scale_user, s->users);
    H5_SCOPED dataset = H5Dopen2(e->group, s->path, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    if (count == 0 || s->users.size > LAYOUT_INLINE_BYTES || H5Aexists(dataset, SCALE_USERS) != 0)
        return CKPT_OK;
    H5_SCOPED space = h5_new_space(1, &count);
    H5_SCOPED type = H5Tcreate(H5T_COMPOUND, sizeof(scale_user));
    H5_TRY_WRITE(H5Tinsert(type, "dataset", offsetof(scale_user, dataset), H5T_STD_REF_OBJ));
    H5_TRY_WRITE(H5Tinsert(type, "dimension", offsetof(scale_user, dimension), H5T_NATIVE_INT32));
    return h5_close_written(&dataset,
                            attribute_write(dataset, SCALE_USERS, type, space, s->users.data));
}

/* ---- Their users ---- */

static ckpt_status attach(scale_maker *m, const char *array, hid_t dataset, const axes *given,
                          int ndims, const hsize_t *shape) {
    hobj_ref_t self = 0, scales[CKPT_MAX_DIMS];
    hvl_t list[CKPT_MAX_DIMS];
    H5_TRY_WRITE(H5Rcreate(&self, dataset, ".", H5R_OBJECT, -1));
    for (int d = 0; d < ndims; d++) {
        bool placed = axes_are_placed(given, ndims) && shape[d] > 0 && shape[d] <= LONGEST_PLACED;
        size_t index = 0;
        CKPT_TRY(find_scale(m, array, given->name[d],
                            &(axis){shape[d], placed, given->origin[d], given->spacing[d]},
                            &index));
        scale *s = scale_at(m, index);
        if (s->reference == self) return CKPT_OK;
        scale_user *user = ckpt__buffer_extend(&s->users, sizeof *user);
        if (!user) return CKPT_NO_MEMORY();
        memset(user, 0, sizeof *user);
        user->dataset = self;
        user->dimension = d;
        scales[d] = s->reference;
        list[d] = (hvl_t){1, &scales[d]};
    }
    /* Its ids are those of the dimensions that it had before it lost them to a selection. */
    if (H5Aexists(dataset, SCALES_IDS) > 0) H5_TRY_WRITE(H5Adelete(dataset, SCALES_IDS));
    H5_SCOPED type = H5Tvlen_create(H5T_STD_REF_OBJ);
    H5_SCOPED space = h5_new_space(1, &(uint64_t){(uint64_t)ndims});
    CKPT_TRY(attribute_write(dataset, SCALES_LIST, type, space, list));
    return mark(m->e, dataset, LAYOUT_HAS_SCALES);
}

static ckpt_status name_dimensions(scale_maker *m, const char *array, bool placed) {
    char place[EXPORT_NAME_BYTES];
    axes given;
    CKPT_TRY(axes_read(m->e->reader, array, &given));
    if (placed != (given.origins + given.spacings > 0)) return CKPT_OK;
    CKPT_TRY(export_place(m->e, array, place));
    H5_SCOPED dataset = H5Dopen2(m->e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    H5_SCOPED space = H5Dget_space(dataset);
    H5_SCOPED type = H5Dget_type(dataset);
    h5_extent shape;
    int ndims = H5Sget_simple_extent_dims(space, shape.along, NULL);
    if (ndims < 1 || H5Aexists(dataset, SCALES_LIST) != 0) return CKPT_OK;
    /* The width of text need not be named. */
    if (given.named == ndims - 1 && H5Tget_class(type) == H5T_STRING && H5Tget_size(type) == 1)
        (void)snprintf(given.name[given.named++], AXES_NAME_BYTES, "string%" PRIu64,
                       (uint64_t)shape.along[ndims - 1]);
    if (given.named == ndims)
        return h5_close_written(&dataset, attach(m, array, dataset, &given, ndims, shape.along));
    export_warn(m->e, array,
                "its attribute dims is not one word for each dimension, so they stay unnamed");
    return CKPT_OK;
}

/* netCDF would give an unnamed axis the coordinates of any dimension of its length. */
static ckpt_status name_other_dimensions(void *context, export_set *set) {
    scale_maker *m = context;
    char place[EXPORT_NAME_BYTES];
    if (set->whole.ndims == 0 || set->original.kind != ORIGINAL_NONE ||
        !ckpt__table_find(&m->groups, key_of_group(set->name), 0))
        return CKPT_OK;
    CKPT_TRY(export_place(m->e, set->name, place));
    H5_SCOPED dataset = H5Dopen2(m->e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    if (H5Aexists(dataset, SCALES_LIST) != 0 || H5Aexists(dataset, SCALE_CLASS) != 0)
        return CKPT_OK;
    axes own = {0};
    for (int d = 0; d < set->whole.ndims; d++)
        (void)snprintf(own.name[d], AXES_NAME_BYTES, "dim%d_%" PRIu64, d, set->whole.shape[d]);
    return h5_close_written(&dataset,
                            attach(m, set->name, dataset, &own, set->whole.ndims,
                                   h5_extent_of(set->whole.ndims, set->whole.shape).along));
}

static ckpt_status make_scales(scale_maker *m, ckpt_slice names) {
    for (int placed = 1; placed >= 0; placed--)
        for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1)
            CKPT_TRY(name_dimensions(m, (const char *)names.data + at, placed));
    if (m->groups.count > 0) CKPT_TRY(export_each_set(m->e, name_other_dimensions, m));
    for (size_t i = 0; i < CKPT_COUNT(scale, m->scales); i++)
        CKPT_TRY(list_users(m->e, scale_at(m, i)));
    return CKPT_OK;
}

ckpt_status export_scales(exporter *e, ckpt_slice names) {
    scale_maker m = {.e = e};
    ckpt_status status = make_scales(&m, names);
    for (size_t i = 0; i < CKPT_COUNT(scale, m.scales); i++)
        ckpt__buffer_free(&scale_at(&m, i)->users);
    ckpt__buffer_free(&m.scales);
    ckpt__table_free(&m.names);
    ckpt__table_free(&m.groups);
    ckpt__arena_free(&m.arena);
    return status;
}
