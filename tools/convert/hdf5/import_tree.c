#include "import_tree.h"

#include "import_attrs.h"
#include "import_entries.h"
#include "layout.h"
#include "util/name.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* To sort a group's links HDF5 holds them all in memory. */
    MAX_SORTED_LINKS = 100000
};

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

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(object_id));
}

static ckpt_status enter_once(walker *w, hid_t group, bool *first_time) {
    OBJECT_INFO info;
    H5_TRY_READ(GET_BASIC_INFO(group, &info));
    *first_time = info.rc <= 1 || !tfind(&OBJECT_ID(info), &w->entered, compare_ids);
    if (info.rc <= 1 || !*first_time) return CKPT_OK;
    object_id *id = malloc(sizeof *id);
    if (id) *id = OBJECT_ID(info);
    if (id && tsearch(id, &w->entered, compare_ids)) return CKPT_OK;
    free(id);
    return CKPT_NO_MEMORY();
}

/* ---- The walk ---- */

static herr_t visit_link(hid_t group, const char *link, const H5L_info_t *info, void *context);

static herr_t stop_at_once(hid_t object, const char *key, const H5A_info_t *info, void *context) {
    (void)object, (void)key, (void)info, (void)context;
    return H5_ITER_STOP;
}

static ckpt_status walk_group(walker *w, hid_t group, const char *name) {
    bool first_time = false;
    H5G_info_t info = {0};
    ckpt_status status = enter_once(w, group, &first_time);
    if (status == CKPT_OK && H5Gget_info(group, &info) < 0) status = h5_failure(CKPT_ECORRUPT);
    /* Without its top group the step would be empty, and yet become the current checkpoint. */
    if (status != CKPT_OK)
        return name ? import_tolerate(w->im, status, w->path)
                    : ckpt__context(status, "%s: %s", w->im->input, w->path);
    if (!first_time) {
        import_note(w->im, "%s: left out: it is a second link to a group", w->path);
        return CKPT_OK;
    }
    if (name && info.nlinks == 0 &&
        H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_once, NULL) == 0)
        import_note(w->im, "%s: left out: it is an empty group", w->path);
    CKPT_TRY(import_attrs(w->im, group, w->path, name));
    H5_iter_order_t order = info.nlinks <= MAX_SORTED_LINKS ? H5_ITER_INC : H5_ITER_NATIVE;
    if (H5Literate(group, H5_INDEX_NAME, order, NULL, visit_link, w) >= 0) return w->status;
    return import_tolerate(w->im, ckpt__context(h5_failure(CKPT_ECORRUPT), "its links"), w->path);
}

static ckpt_status follow_link(walker *w, hid_t group, const char *link, H5L_type_t kind) {
    const char *name = w->path + w->name_from;
    if (kind != H5L_TYPE_HARD) {
        import_note(w->im, "%s: left out: it is %s link", w->path,
                    kind == H5L_TYPE_SOFT ? "a soft" : "an external");
        return CKPT_OK;
    }
    H5_SCOPED object = H5Oopen(group, link, H5P_DEFAULT);
    if (object < 0) return import_tolerate(w->im, h5_failure(CKPT_ECORRUPT), w->path);
    if (H5Iget_type(object) == H5I_DATASET) {
        /* While the dataset is open here, HDF5 would ignore the chunk cache that the reader asks
         * for. */
        h5_release(&object);
        return import_dataset(w->im, w->path, name);
    }
    if (H5Iget_type(object) != H5I_GROUP)
        import_note(w->im, "%s: left out: it is a named type", w->path);
    else if (ckpt__check_name(name) != CKPT_OK)
        import_note(w->im, "%s: left out: %s", w->path, ckpt_last_error());
    else
        return walk_group(w, object, name);
    return CKPT_OK;
}

static herr_t visit_link(hid_t group, const char *link, const H5L_info_t *info, void *context) {
    walker *w = context;
    size_t length = strlen(w->path), room = sizeof w->path - length;
    int needed = snprintf(w->path + length, room, "%s%s", length > 1 ? "/" : "", link);
    if ((size_t)needed < room)
        w->status = follow_link(w, group, link, info->type);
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
    ckpt_status status = walk_group(&w, group, NULL);
    tdestroy(w.entered, free);
    return status;
}
