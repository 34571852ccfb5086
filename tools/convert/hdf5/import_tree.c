#include "import_tree.h"

#include "import_entries.h"
#include "import_objects.h"
#include "util/name.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Groups with several links, which may form a cycle ---- */

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_token_t object_id;
#define GET_BASIC_INFO(object, info) H5Oget_info3(object, info, H5O_INFO_BASIC)
#define OBJECT_INFO H5O_info2_t
#define OBJECT_ID(info) ((info).token)
#else
typedef haddr_t object_id;
#define GET_BASIC_INFO(object, info) H5Oget_info2(object, info, H5O_INFO_BASIC)
#define OBJECT_INFO H5O_info_t
#define OBJECT_ID(info) ((info).addr)
#endif

typedef struct {
    importer *im;
    ckpt_status status;
    void *entered;    /* a search tree of the groups that have several links */
    size_t name_from; /* where in `path` an entry's name begins */
    char path[IMPORT_PATH_BYTES];
} walker;

typedef struct {
    object_id id;
    char path[]; /* from the step's group */
} entered_group;

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(object_id));
}

/* Sets `*earlier` to the path by which the group has been entered before, if it has. */
static ckpt_status enter_once(walker *w, hid_t group, const char *name, const char **earlier) {
    OBJECT_INFO info;
    H5_TRY_READ(GET_BASIC_INFO(group, &info));
    if (info.rc <= 1) return CKPT_OK;
    entered_group *const *found = tfind(&OBJECT_ID(info), &w->entered, compare_ids);
    if (found) {
        *earlier = (*found)->path;
        return CKPT_OK;
    }
    size_t size = sizeof "/" + (name ? strlen(name) : 0);
    entered_group *entered = malloc(sizeof *entered + size);
    if (entered) {
        entered->id = OBJECT_ID(info);
        (void)snprintf(entered->path, size, "/%s", name ? name : "");
    }
    if (entered && tsearch(entered, &w->entered, compare_ids)) return CKPT_OK;
    free(entered);
    return CKPT_NO_MEMORY();
}

/* ---- The walk ---- */

static herr_t visit_link(hid_t group, const char *link, const H5L_info_t *info, void *context);

static ckpt_status walk_group(walker *w, hid_t group, const char *name) {
    const char *earlier = NULL;
    H5G_info_t info = {0};
    ckpt_status status = enter_once(w, group, name, &earlier);
    if (status == CKPT_OK && H5Gget_info(group, &info) < 0) status = h5_failure(CKPT_ECORRUPT);
    /* Without its top group the step would be empty, and yet become the current checkpoint. */
    if (status != CKPT_OK)
        return name ? import_tolerate(w->im, status, w->path)
                    : ckpt__context(status, "%s: %s", w->im->input, w->path);
    if (earlier) return import_describe_link(w->im, ORIGINAL_HARD_LINK, NULL, earlier, name);
    CKPT_TRY(import_describe_group(w->im, group, w->path, name));
    H5_iter_order_t order = info.nlinks <= MAX_SORTED_LINKS ? H5_ITER_INC : H5_ITER_NATIVE;
    if (H5Literate(group, H5_INDEX_NAME, order, NULL, visit_link, w) >= 0) return w->status;
    return import_tolerate(w->im, ckpt__context(h5_failure(CKPT_ECORRUPT), "its links"), w->path);
}

/* In an export, an absolute target starts with the step's group. */
static ckpt_status keep_soft_link(walker *w, const char *target, const char *name) {
    size_t prefix = w->name_from - 1;
    if (target[0] == '/') {
        if (strncmp(target, w->path, prefix) != 0 || (target[prefix] && target[prefix] != '/')) {
            import_note(w->im, "%s: left out: it is a link out of its step", w->path);
            return CKPT_OK;
        }
        target = target[prefix] ? target + prefix : "/";
    }
    return import_describe_link(w->im, ORIGINAL_SOFT_LINK, NULL, target, name);
}

static ckpt_status keep_link(walker *w, hid_t group, const char *link, const H5L_info_t *info,
                             ckpt_buffer *value) {
    const char *name = w->path + w->name_from, *file = NULL, *target = NULL;
    ckpt__put_zeros(value, info->u.val_size + 1);
    CKPT_TRY(ckpt__buffer_status(value));
    H5_TRY_READ(H5Lget_val(group, link, value->data, info->u.val_size, H5P_DEFAULT));
    if (info->type == H5L_TYPE_SOFT) return keep_soft_link(w, (const char *)value->data, name);
    H5_TRY_READ(H5Lunpack_elink_val(value->data, info->u.val_size, NULL, &file, &target));
    import_remark(w->im, "%s is a link into %s; the link is kept, but not what it leads to",
                  w->path, file);
    return import_describe_link(w->im, ORIGINAL_EXTERNAL_LINK, file, target, name);
}

static ckpt_status follow_link(walker *w, hid_t group, const char *link, const H5L_info_t *info) {
    const char *name = w->path + w->name_from;
    /* In an export, a dataset's name may be too long by the suffix that sets it apart. */
    bool well_named = ckpt__check_name(name) == CKPT_OK;
    H5_SCOPED object =
        info->type == H5L_TYPE_HARD ? H5Oopen(group, link, H5P_DEFAULT) : H5I_INVALID_HID;
    if (info->type == H5L_TYPE_HARD && object < 0)
        return import_tolerate(w->im, h5_failure(CKPT_ECORRUPT), w->path);
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET) {
        /* While the dataset is open here, HDF5 would ignore the chunk cache that the reader asks
         * for. */
        h5_release(&object);
        return import_dataset(w->im, w->path, name);
    }
    if (!well_named || info->type > H5L_TYPE_EXTERNAL) {
        import_note(w->im, "%s: left out: %s", w->path,
                    well_named ? "it is a link of a program's own kind" : ckpt_last_error());
        return CKPT_OK;
    }
    if (object >= 0)
        return H5Iget_type(object) == H5I_GROUP
                   ? walk_group(w, object, name)
                   : import_describe_type(w->im, object, w->path, name);
    ckpt_buffer value = {0};
    ckpt_status status = import_tolerate(w->im, keep_link(w, group, link, info, &value), w->path);
    ckpt__buffer_free(&value);
    return status;
}

static herr_t visit_link(hid_t group, const char *link, const H5L_info_t *info, void *context) {
    walker *w = context;
    size_t length = strlen(w->path), room = sizeof w->path - length;
    int needed = snprintf(w->path + length, room, "%s%s", length > 1 ? "/" : "", link);
    if ((size_t)needed < room)
        w->status = follow_link(w, group, link, info);
    else
        import_note(w->im, "%s...: left out: its name is longer than %d bytes", w->path,
                    CKPT_MAX_NAME);
    w->path[length] = '\0';
    return w->status == CKPT_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

ckpt_status import_tree(importer *im, const char *group_path) {
    H5_SCOPED group = H5Gopen2(im->file, group_path, H5P_DEFAULT);
    H5_TRY_READ(group);
    size_t length = strlen(group_path);
    walker w = {.im = im, .name_from = length > 1 ? length + 1 : length};
    (void)snprintf(w.path, sizeof w.path, "%s", group_path);
    im->refs.group = group;
    ckpt_status status = walk_group(&w, group, NULL);
    references_free(&im->refs);
    tdestroy(w.entered, free);
    return status;
}
