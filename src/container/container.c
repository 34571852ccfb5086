/* What every call on an open container has in common, and its view of the steps. */
#include "container.h"

#include "history.h"
#include "src/base/arguments.h"
#include "src/base/stage.h"
#include "src/volume/publish.h"

#include <inttypes.h>
#include <stdlib.h>

const char *ckpt_version(void) {
    return CKPT_VERSION;
}

ckpt_status ckpt__in_container(const ckpt_container *c, ckpt_status status) {
    return ckpt__context(status, "%s", c->name);
}

ckpt_status ckpt__in_step(const ckpt_container *c, int64_t number, ckpt_status status) {
    return ckpt__context(status, "%s: step %" PRId64, c->name, number);
}

static void describe_volume(const ckpt_volume *v, bool with_catalog, ckpt_buffer *out) {
    const char *draft_path = v->draft_path ? v->draft_path : "";
    ckpt__buffer_add(out, &v->header, sizeof v->header);
    ckpt__put_blob(out, (ckpt_slice){(const uint8_t *)v->path, strlen(v->path) + 1});
    ckpt__put_blob(out, (ckpt_slice){(const uint8_t *)draft_path, strlen(draft_path) + 1});
    ckpt__put_varint(out, v->file.access != CKPT_ACCESS_READ);
    if (with_catalog && v->has_catalog)
        ckpt__buffer_add(out, v->catalog_frame.data, v->catalog_frame.size);
}

static ckpt_status follow_volume(const ckpt_setup *setup, ckpt_slice description,
                                 ckpt_volume **out) {
    ckpt_cursor in = ckpt__cursor(description);
    ckpt_slice header = ckpt__take_bytes(&in, sizeof(ckpt_header));
    const char *path = (const char *)ckpt__take_blob(&in).data;
    const char *draft_path = (const char *)ckpt__take_blob(&in).data;
    CKPT_TRY(ckpt__volume_new(setup, path,
                              ckpt__take_varint(&in) ? CKPT_ACCESS_WRITE : CKPT_ACCESS_READ, out));
    ckpt_volume *v = *out;
    v->follows = true;
    memcpy(&v->header, header.data, header.size);
    if (draft_path[0]) v->draft_path = strdup(draft_path);
    if (draft_path[0] && !v->draft_path) return CKPT_NO_MEMORY();
    if (in.left == 0) return CKPT_OK;
    ckpt__buffer_add(&v->catalog_frame, in.at, in.left);
    CKPT_TRY(ckpt__buffer_status(&v->catalog_frame));
    return ckpt__volume_decode_catalog(v);
}

ckpt_status ckpt__share_volume(ckpt_container *c, ckpt_status status, bool with_catalog,
                               ckpt_volume **v) {
    if (c->group.size == 1) return status;
    ckpt_buffer description = {0};
    if (status == CKPT_OK && ckpt__is_leader(c)) describe_volume(*v, with_catalog, &description);
    status = ckpt__share_buffer(&c->group, status, &description);
    if (status == CKPT_OK)
        status =
            ckpt__agree(&c->group, ckpt__is_leader(c)
                                       ? CKPT_OK
                                       : follow_volume(&c->setup, ckpt__slice_of(&description), v));
    ckpt__buffer_free(&description);
    return status;
}

ckpt_status ckpt__after_change(ckpt_container *c, const ckpt_volume *v, ckpt_status status) {
    ckpt_volume *own = c->volume;
    /* Where locks fail, another writer may have reused the space of the catalog that we knew. */
    if (status == CKPT_ECORRUPT && own && own->leads && ckpt__volume_check_lead(own) == CKPT_EBUSY)
        status = CKPT_EBUSY;
    uint64_t facts[] = {ckpt__is_leader(c) && v && v->doomed,
                        ckpt__is_leader(c) && own && own->draft_path};
    status = ckpt__agree_sum(&c->group, status, facts, 2);
    if (facts[0]) ckpt__remember(&c->doom, status);
    c->has_listing = false;
    if (own && own->follows) {
        ckpt__volume_forget_catalog(own);
        if (!facts[1]) {
            free(own->draft_path);
            own->draft_path = NULL;
        }
    }
    return status;
}

const char *ckpt__stage_ready(ckpt_container *c) {
    const char *base = ckpt__stage_base(&c->setup.options);
    if (!c->stage_swept) ckpt__stage_sweep(base);
    c->stage_swept = true;
    return base;
}

static ckpt_status list_steps(ckpt_container *c) {
    CKPT_TRY(ckpt__recall(&c->doom));
    if (c->has_listing) return CKPT_OK;
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    ckpt__rows_free(&c->listed);
    ckpt__buffer_clear(&c->steps);
    CKPT_TRY(ckpt__history_query(c, &all, &c->listed));
    for (size_t i = 0; i < ckpt__rows_count(&c->listed); i++)
        ckpt__buffer_add(&c->steps, &ckpt__rows_at(&c->listed, i)->step, sizeof(ckpt_step));
    c->has_listing = !c->steps.failed;
    return ckpt__buffer_status(&c->steps);
}

ckpt_status ckpt_list_steps(ckpt_container *c, const ckpt_step **steps, size_t *count) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__check_out(steps));
    CKPT_TRY(ckpt__check_out(count));
    ckpt_status status = list_steps(c);
    *steps = status == CKPT_OK ? CKPT_ITEMS(ckpt_step, c->steps) : NULL;
    *count = status == CKPT_OK ? CKPT_COUNT(ckpt_step, c->steps) : 0;
    return ckpt__in_container(c, status);
}

ckpt_status ckpt_find_step(ckpt_container *c, int64_t number, ckpt_step *out) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__check_out(out));
    ckpt__rows_free(&c->found);
    CKPT_TRY(ckpt__in_container(c, ckpt__history_require(c, number, &c->found)));
    *out = ckpt__rows_at(&c->found, 0)->step;
    return CKPT_OK;
}

ckpt_status ckpt_get_current(ckpt_container *c, int64_t *number) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__check_out(number));
    bool found = false;
    ckpt_status status = ckpt__history_current(c, &found, number);
    if (status == CKPT_OK && !found) status = CKPT_FAIL(CKPT_ENOENT, "has no current checkpoint");
    return ckpt__in_container(c, status);
}
