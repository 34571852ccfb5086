#include "import_objects.h"

#include "import_attrs.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_USER_BLOCK = 16 << 20, MAX_FILTER_SETTINGS = 8 };

static import_object start(const importer *im, original_kind kind, hid_t id, hid_t creation,
                           const char *path, const char *owner) {
    bool is_foreign = !im->exported || H5Aexists(id, LAYOUT_FOREIGN) > 0;
    return (import_object){kind, id, creation, path, owner, .is_foreign = is_foreign};
}

/* Makes a part of what has been added to `o->part`. */
static ckpt_status end_part(import_object *o, original_part tag) {
    CKPT_TRY(ckpt__buffer_status(&o->part));
    original_add(&o->parts, tag, ckpt__slice_of(&o->part));
    ckpt__buffer_clear(&o->part);
    return CKPT_OK;
}

static ckpt_status add_attrs_and_comment(importer *im, import_object *o) {
    H5_TRY_READ(o->creation);
    CKPT_TRY(import_attrs(im, o));
    ssize_t length = H5Oget_comment(o->id, NULL, 0);
    if (length <= 0) return CKPT_OK;
    char *room = ckpt__buffer_extend(&o->part, (size_t)length + 1);
    if (!room) return CKPT_NO_MEMORY();
    H5_TRY_READ(H5Oget_comment(o->id, room, o->part.size--));
    return end_part(o, PART_COMMENT);
}

/* A plain object has no parts, and is not `remarkable`. */
static ckpt_status finish(importer *im, import_object *o, bool remarkable, ckpt_status status) {
    if (status == CKPT_OK && (remarkable || o->parts.size > 0 || o->parts.failed))
        status = original_put(im->writer, o->owner, o->kind, &o->parts);
    ckpt__buffer_free(&o->parts);
    ckpt__buffer_free(&o->part);
    return status == CKPT_OK ? status : import_tolerate(im, status, o->path);
}

/* ---- Groups, types and links ---- */

static herr_t add_link_name(hid_t group, const char *name, const H5L_info_t *info, void *names) {
    (void)group, (void)info;
    ckpt__buffer_add(names, name, strlen(name) + 1);
    return H5_ITER_CONT;
}

static ckpt_status add_link_order(import_object *o, hsize_t links) {
    unsigned order = 0;
    H5_TRY_READ(H5Pget_link_creation_order(o->creation, &order));
    if (!(order & H5P_CRT_ORDER_TRACKED)) return CKPT_OK;
    if (links > 0 && links <= MAX_SORTED_LINKS)
        H5_TRY_READ(
            H5Literate(o->id, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, add_link_name, &o->part));
    return end_part(o, PART_LINK_ORDER);
}

static ckpt_status add_user_block(importer *im, import_object *o) {
    H5_SCOPED creation = H5Fget_create_plist(im->file);
    hsize_t size = 0;
    H5_TRY_READ(H5Pget_userblock(creation, &size));
    if (size > MAX_USER_BLOCK)
        import_note(im, "the user block at the start of the file is left out");
    if (size == 0 || size > MAX_USER_BLOCK) return CKPT_OK;
    void *room = ckpt__buffer_extend(&o->part, size);
    if (!room) return CKPT_NO_MEMORY();
    FILE *file = fopen(im->input, "rbe");
    bool whole = file && fread(room, size, 1, file) == 1;
    ckpt_status status = whole ? CKPT_OK : ckpt__fail_errno(errno, "cannot read the user block");
    if (file) (void)fclose(file);
    return whole ? end_part(o, PART_USER_BLOCK) : status;
}

ckpt_status import_describe_group(importer *im, hid_t group, const char *path, const char *owner) {
    if (im->call->rank != 0) return CKPT_OK;
    H5G_info_t info = {0};
    H5_TRY_READ(H5Gget_info(group, &info));
    H5_SCOPED creation = H5Gget_create_plist(group);
    import_object o = start(im, ORIGINAL_GROUP, group, creation, path, owner);
    ckpt_status status = add_attrs_and_comment(im, &o);
    if (status == CKPT_OK && o.is_foreign) status = add_link_order(&o, info.nlinks);
    if (status == CKPT_OK && !owner && !im->exported) status = add_user_block(im, &o);
    return finish(im, &o, owner && info.nlinks == 0 && !o.shows_attrs, status);
}

static ckpt_status add_type(import_object *o, hid_t type) {
    H5_SCOPED unnamed = H5Tcopy(type);
    CKPT_TRY(h5_encode(unnamed, &o->part));
    return end_part(o, PART_TYPE);
}

ckpt_status import_describe_type(importer *im, hid_t type, const char *path, const char *owner) {
    if (im->call->rank != 0) return CKPT_OK;
    H5_SCOPED creation = H5Tget_create_plist(type);
    import_object o = start(im, ORIGINAL_TYPE, type, creation, path, owner);
    ckpt_status status = add_attrs_and_comment(im, &o);
    return finish(im, &o, true, status == CKPT_OK ? add_type(&o, type) : status);
}

ckpt_status import_describe_link(importer *im, original_kind kind, const char *file,
                                 const char *target, const char *owner) {
    if (im->call->rank != 0) return CKPT_OK;
    import_object o = {.kind = kind, .path = owner, .owner = owner};
    original_add(&o.parts, PART_TARGET, ckpt__slice_of_text(target));
    if (file) original_add(&o.parts, PART_FILE, ckpt__slice_of_text(file));
    ckpt_status status =
        ckpt_put_attr(im->writer, owner, "link", CKPT_TEXT, target, strlen(target));
    if (status == CKPT_OK && file)
        status = ckpt_put_attr(im->writer, owner, "file", CKPT_TEXT, file, strlen(file));
    return finish(im, &o, true, status);
}

/* ---- Datasets ---- */

/* Only the filters that every HDF5 has are noted as they are. Deflate stands in for the others,
 * some of which would lose more of the values each time. */
static ckpt_status add_filters(import_object *o) {
    bool deflates = false;
    for (int i = 0; i < H5Pget_nfilters(o->creation); i++) {
        unsigned settings[MAX_FILTER_SETTINGS] = {0};
        H5Z_filter_t filter =
            H5Pget_filter2(o->creation, (unsigned)i, NULL, &(size_t){MAX_FILTER_SETTINGS}, settings,
                           0, NULL, NULL);
        H5_TRY_READ(filter);
        bool compresses = filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32;
        if (compresses && deflates) continue;
        deflates |= compresses;
        ckpt__put_varint(&o->part, compresses ? H5Z_FILTER_DEFLATE : (uint64_t)filter);
        ckpt__put_varint(&o->part, filter == H5Z_FILTER_DEFLATE ? settings[0] : compresses);
    }
    return o->part.size > 0 ? end_part(o, PART_FILTERS) : CKPT_OK;
}

static ckpt_status add_fill(importer *im, import_object *o) {
    H5D_fill_value_t source = H5D_FILL_VALUE_ERROR;
    H5_TRY_READ(H5Pfill_value_defined(o->creation, &source));
    if (source != H5D_FILL_VALUE_USER_DEFINED) return CKPT_OK;
    ckpt_buffer fill = {0};
    ckpt_status status = dataset_fill(o->set, &fill);
    if (status == CKPT_OK) {
        status = records_encode(&im->refs, &o->set->element, fill.data, 1, &o->part);
        records_reclaim(&o->set->element, fill.data, 1);
    }
    ckpt__buffer_free(&fill);
    return status == CKPT_OK ? end_part(o, PART_FILL) : status;
}

static ckpt_status add_storage(importer *im, import_object *o) {
    if (o->set->layout == H5D_CHUNKED) {
        for (int d = 0; d < o->set->whole.ndims; d++)
            ckpt__put_varint(&o->part, o->set->chunk[d]);
        CKPT_TRY(end_part(o, PART_CHUNK));
    }
    CKPT_TRY(add_filters(o));
    return add_fill(im, o);
}

/* Whether to-hdf5 would give the dataset's one array this type. That of text follows its blocks, so
 * only an export can be sure of it. */
static bool has_plain_type(const import_object *o) {
    const record *element = &o->set->element;
    const record_field *field = record_at(element, 0);
    if (field->type == CKPT_TEXT && (o->is_foreign || element->varies)) return false;
    H5_SCOPED padded = field->type == CKPT_F16 ? h5_new_padded_half_type() : H5I_INVALID_HID;
    if (padded >= 0 && !o->is_foreign && h5_same_type(padded, element->type)) return true;
    H5_SCOPED plain = field->type == CKPT_TEXT
                          ? h5_new_text_type(field->ndims > 0 ? field->width : 0)
                          : h5_new_type(field->type);
    return h5_same_type(plain, element->type);
}

static ckpt_status add_dataset_parts(importer *im, import_object *o) {
    H5_SCOPED space = H5Dget_space(o->id);
    H5_TRY_READ(space);
    bool plain = o->kind == ORIGINAL_DATASET && has_plain_type(o) && !h5_can_grow(space) &&
                 H5Sget_simple_extent_type(space) != H5S_NULL;
    /* Such a dataset has been added to the export. */
    o->is_foreign |= !plain;
    CKPT_TRY(add_attrs_and_comment(im, o));
    if (o->is_foreign) CKPT_TRY(add_storage(im, o));
    if (plain && o->parts.size == 0) return CKPT_OK;
    CKPT_TRY(h5_put_space(space, &o->part));
    CKPT_TRY(end_part(o, PART_SPACE));
    return add_type(o, o->set->element.type);
}

ckpt_status import_describe_dataset(importer *im, dataset *d, original_kind kind, const char *path,
                                    const char *owner) {
    if (im->call->rank != 0) return CKPT_OK;
    import_object o = start(im, kind, d->id, d->creation, path, owner);
    o.set = d;
    return finish(im, &o, false, add_dataset_parts(im, &o));
}
