#include "exporter.h"

#include "attribute.h"

#include <inttypes.h>
#include <stdio.h>

void exporter_free(exporter *e) {
    for (size_t i = 0; i < sizeof e->plain / sizeof *e->plain; i++)
        record_free(&e->plain[i]);
    ckpt__buffer_free(&e->records);
    ckpt__buffer_free(&e->column);
}

bool export_exists(const exporter *e, const char *path) {
    return H5Lexists(e->group, path, H5P_DEFAULT) > 0;
}

bool export_is_group(const exporter *e, const char *path) {
    if (!export_exists(e, path)) return false;
    H5_SCOPED group = H5Gopen2(e->group, path, H5P_DEFAULT);
    return group >= 0;
}

ckpt_status export_probe_entry(const exporter *e, const char *name, ckpt_entry *entry,
                               bool *is_entry) {
    ckpt_status status =
        strlen(name) > CKPT_MAX_NAME ? CKPT_ENOENT : ckpt_find_entry(e->reader, name, entry);
    *is_entry = status == CKPT_OK;
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

ckpt_status export_place(const exporter *e, const char *name, char place[EXPORT_NAME_BYTES]) {
    (void)snprintf(place, EXPORT_NAME_BYTES, "%s", name);
    bool is_entry = false;
    for (uint64_t suffix = 1; is_entry || export_is_group(e, place); suffix++) {
        (void)snprintf(place, EXPORT_NAME_BYTES, "%s~%" PRIu64, name, suffix);
        CKPT_TRY(export_probe_entry(e, place, &(ckpt_entry){0}, &is_entry));
    }
    return CKPT_OK;
}

typedef struct {
    ckpt_status (*visit)(void *context, const char *owner);
    void *context;
    char last[CKPT_MAX_NAME + 1];
} owner_walk;

static ckpt_status visit_new_owner(void *context, const char *owner, const ckpt_attr *attr,
                                   const void *values) {
    (void)attr, (void)values;
    owner_walk *walk = context;
    if (!owner || strcmp(owner, walk->last) == 0) return CKPT_OK;
    (void)snprintf(walk->last, sizeof walk->last, "%s", owner);
    return walk->visit(walk->context, owner);
}

ckpt_status export_each_owner(const exporter *e,
                              ckpt_status (*visit)(void *context, const char *owner),
                              void *context) {
    CKPT_TRY(visit(context, NULL));
    return ckpt_each_attr(e->reader, visit_new_owner, &(owner_walk){visit, context, ""});
}

ckpt_status export_number(const exporter *e, hid_t object, const char *key, int64_t value) {
    return e->bare ? CKPT_OK
                   : attribute_write_plain(object, &(ckpt_attr){key, CKPT_I64, 1}, &value);
}

ckpt_status export_text(const exporter *e, hid_t object, const char *key, const char *text) {
    return e->bare
               ? CKPT_OK
               : attribute_write_plain(object, &(ckpt_attr){key, CKPT_TEXT, strlen(text)}, text);
}

void export_warn(exporter *e, const char *name, const char *what) {
    cli_progress_clear(&e->progress);
    cli_warn(e->call, "step %" PRId64 ": %s: %s", ckpt_reader_step(e->reader)->number, name, what);
}
