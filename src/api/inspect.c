/* The public calls that tell a tool about a container's files, writer and encoded structures. */
#include "ckpt_tools.h"
#include "src/catalog/pattern.h"
#include "src/read/pending.h"
#include "src/read/reader.h"
#include "src/volume/draft.h"

#include <stdio.h>

bool ckpt_may_be_container(const char *path) {
    const ckpt_setup setup = {.driver = ckpt__posix_driver};
    ckpt_volume *v = NULL;
    bool may_be = ckpt__volume_new(&setup, path, CKPT_ACCESS_READ, &v) == CKPT_OK &&
                  ckpt__check_replaceable(v) == CKPT_OK;
    ckpt__volume_free(v);
    return may_be;
}

ckpt_status ckpt_check_idle(const char *path) {
    return ckpt__context(ckpt__check_idle(path), "%s", path);
}

ckpt_status ckpt_each_file(const char *path, ckpt_file_visitor visit, void *context) {
    if (!ckpt_is_series(path)) return visit(context, path, NULL);
    ckpt_pattern pattern;
    CKPT_TRY(ckpt__pattern_parse(path, &pattern));
    ckpt_buffer numbers = {0};
    ckpt_status status = ckpt__pattern_scan(&pattern, &ckpt__posix_driver, &numbers, NULL);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, numbers) && status == CKPT_OK; i++) {
        char file[PATH_MAX];
        status = ckpt__pattern_path(&pattern, CKPT_ITEMS(int64_t, numbers)[i], file);
        if (status == CKPT_OK) status = visit(context, file, &CKPT_ITEMS(int64_t, numbers)[i]);
    }
    ckpt__buffer_free(&numbers);
    return status;
}

ckpt_status ckpt_get_state(ckpt_container *c, ckpt_state *out) {
    *out = (ckpt_state){.format_version = CKPT_FORMAT_VERSION};
    ckpt_volume *whole = c->catalog->volume, *v = NULL;
    if (whole) CKPT_TRY(ckpt__file_open(&whole->file));
    if (whole) CKPT_TRY(ckpt__file_size(&whole->file, &out->length));
    if (whole && whole->header.job != 0)
        (void)snprintf(out->writer, sizeof out->writer, "%s", whole->header.holder);
    CKPT_TRY(ckpt__writer_active(c, &out->writer_active));
    ckpt_contents step = {0};
    /* A pending record that cannot be read is no step, and no damage. */
    out->has_pending = c->catalog->ops->pending(c->catalog, &v) == CKPT_OK && v &&
                       ckpt__contents_open_unlisted(&step, v, &v->header.pending) == CKPT_OK;
    out->pending_number = step.row.step.number;
    if (out->has_pending)
        (void)snprintf(out->pending_label, sizeof out->pending_label, "%s", step.row.step.label);
    ckpt__contents_close(&step);
    ckpt__volume_free(v);
    return CKPT_OK;
}

ckpt_status ckpt_locate_step(ckpt_container *c, int64_t number, char *path, size_t capacity) {
    ckpt_volume *v = NULL;
    ckpt_rows rows = {0};
    ckpt_status status = c->catalog->ops->locate(c->catalog, number, &v, &rows);
    if (status == CKPT_OK && ckpt__rows_count(&rows) == 0) status = ckpt__no_such_step(number);
    (void)snprintf(path, capacity, "%s", v ? v->file.path : "");
    ckpt__rows_free(&rows);
    ckpt__volume_free(v);
    return ckpt__in_container(c, status);
}

ckpt_status ckpt_verify_pending(ckpt_container *c, bool *whole, int64_t *number) {
    ckpt_contents step = {0};
    ckpt_status status = ckpt__open_pending(c, &step).status;
    *whole = step.volume != NULL;
    *number = step.row.step.number;
    ckpt__contents_close(&step);
    return status;
}

typedef struct {
    ckpt_raw_visitor visit;
    void *context;
} raw_walk;

static ckpt_status visit_page(void *context, const ckpt_pointer *page) {
    const raw_walk *w = context;
    return w->visit(w->context,
                    &(ckpt_raw){CKPT_RAW_PAGE, page->at, page->length, .checksum = page->checksum});
}

static ckpt_status visit_record(void *context, const ckpt_record *r) {
    const raw_walk *w = context;
    return w->visit(w->context,
                    &(ckpt_raw){CKPT_RAW_RECORD, 0, 0, 0, r->key.data, r->bounds.data,
                                r->value.data, r->key.size, r->bounds.size, r->value.size});
}

static ckpt_status visit_tree(raw_walk *w, ckpt_raw_kind kind, ckpt_buffer frame, ckpt_tree *tree) {
    CKPT_TRY(
        w->visit(w->context, &(ckpt_raw){kind, .value = frame.data, .value_size = frame.size}));
    return ckpt__tree_walk(
        tree, &(ckpt_search){.visit = visit_record, .visit_page = visit_page, .context = w});
}

ckpt_status ckpt_each_raw(ckpt_container *c, ckpt_reader *r, ckpt_raw_visitor visit,
                          void *context) {
    raw_walk w = {visit, context};
    ckpt_volume *v = r ? r->contents.volume : c->catalog->volume;
    if (v && (!r || v != c->catalog->volume)) {
        CKPT_TRY(visit(context, &(ckpt_raw){CKPT_RAW_FILE, .value = (const uint8_t *)v->file.path,
                                            .value_size = strlen(v->file.path) + 1}));
        CKPT_TRY(ckpt__volume_need_catalog(v));
        CKPT_TRY(visit_tree(&w, CKPT_RAW_CATALOG, v->catalog_frame, &v->rows));
    }
    return r ? visit_tree(&w, CKPT_RAW_STEP, r->contents.frame, &r->contents.index) : CKPT_OK;
}
