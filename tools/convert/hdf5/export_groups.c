#include "export_groups.h"

#include <stdio.h>

ckpt_status export_track_order(const original *o, hid_t creation) {
    const unsigned tracked = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    if (o->parts[PART_ATTR_ORDER].data) H5_TRY_WRITE(H5Pset_attr_creation_order(creation, tracked));
    if (o->kind == ORIGINAL_GROUP && o->parts[PART_LINK_ORDER].data)
        H5_TRY_WRITE(H5Pset_link_creation_order(creation, tracked));
    return CKPT_OK;
}

static ckpt_status create_group(const exporter *e, const char *path, hid_t links, original *o) {
    H5_SCOPED creation = H5Pcreate(H5P_GROUP_CREATE);
    CKPT_TRY(original_load(e->reader, path, o));
    CKPT_TRY(export_track_order(o, creation));
    H5_SCOPED group = H5Gcreate2(e->group, path, links, creation, H5P_DEFAULT);
    H5_TRY_WRITE(group);
    return CKPT_OK;
}

ckpt_status export_need_group(const exporter *e, const char *name, size_t length, hid_t links) {
    char path[EXPORT_NAME_BYTES];
    original o = {0};
    ckpt_status status = CKPT_OK;
    (void)snprintf(path, sizeof path, "%.*s", (int)length, name);
    if (length == 0 || export_exists(e, path)) return CKPT_OK;
    for (size_t end = 1; end <= length && status == CKPT_OK; end++) {
        if (end < length && name[end] != '/') continue;
        path[end] = '\0';
        if (!export_exists(e, path)) status = create_group(e, path, links, &o);
        path[end] = '/';
    }
    original_free(&o);
    return status;
}

ckpt_status export_link(const exporter *e, export_set *link, hid_t links) {
    const original *o = &link->original;
    const char *target = original_text(o, PART_TARGET, &link->arena);
    const char *file = original_text(o, PART_FILE, &link->arena);
    if (!target || !file) return CKPT_NO_MEMORY();
    if (o->kind == ORIGINAL_EXTERNAL_LINK) {
        H5_TRY_WRITE(H5Lcreate_external(file, target, e->group, link->name, links, H5P_DEFAULT));
        return CKPT_OK;
    }
    size_t size = sizeof e->root + strlen(target);
    char *path = ckpt__arena_alloc(&link->arena, size);
    if (!path) return CKPT_NO_MEMORY();
    bool is_step = *e->root && strcmp(target, "/") == 0;
    (void)snprintf(path, size, "%s%s", target[0] == '/' ? e->root : "", is_step ? "" : target);
    if (o->kind == ORIGINAL_SOFT_LINK)
        H5_TRY_WRITE(H5Lcreate_soft(path, e->group, link->name, links, H5P_DEFAULT));
    else if (export_is_group(e, path))
        H5_TRY_WRITE(H5Lcreate_hard(e->group, path, e->group, link->name, links, H5P_DEFAULT));
    return CKPT_OK;
}

/* HDF5 counts a link that is renamed as the newest. */
ckpt_status export_order_links(const exporter *e, export_set *group) {
    static const char aside[] = LAYOUT_RESERVED "moving";
    size_t size = group->original.parts[PART_LINK_ORDER].size;
    if (size == 0 || (group->name && !export_is_group(e, group->name))) return CKPT_OK;
    const char *names = original_text(&group->original, PART_LINK_ORDER, &group->arena);
    if (!names) return CKPT_NO_MEMORY();
    H5_SCOPED id = H5Gopen2(e->group, group->name ? group->name : ".", H5P_DEFAULT);
    H5_TRY_WRITE(id);
    H5_SCOPED links = h5_new_link_creation();
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        if (strchr(name, '/') || H5Lexists(id, name, H5P_DEFAULT) <= 0) continue;
        H5_TRY_WRITE(H5Lmove(id, name, id, aside, links, H5P_DEFAULT));
        H5_TRY_WRITE(H5Lmove(id, aside, id, name, links, H5P_DEFAULT));
    }
    return h5_close_written(&id, CKPT_OK);
}
