/* What every call on an open container has in common, and its view of the steps. */
#include "container.h"

#include "src/arguments/checks.h"
#include "src/volume/lease.h"
#include "util/stage.h"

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

ckpt_agreed ckpt__share_volume(ckpt_container *c, ckpt_status status, ckpt_volume **v) {
    if (c->group.size == 1) return ckpt__agree(&c->group, status);
    uint64_t is_new = ckpt__is_leader(c) && *v != c->catalog->volume;
    CKPT_TRY_ALL(ckpt__agree_sum(&c->group, status, &is_new, 1));
    if (!is_new && !ckpt__is_leader(c)) *v = ckpt__volume_hold(c->catalog->volume);
    if (!is_new) return CKPT_ALL_OK;
    ckpt_buffer description = {0};
    if (ckpt__is_leader(c)) ckpt__volume_describe(*v, false, &description);
    ckpt__broadcast_buffer(&c->group, &description);
    status = ckpt__buffer_status(&description);
    if (status == CKPT_OK && !ckpt__is_leader(c))
        status = ckpt__volume_follow(&c->setup, ckpt__slice_of(&description), v);
    ckpt__buffer_free(&description);
    return ckpt__agree(&c->group, status);
}

ckpt_status ckpt__share_catalog(ckpt_container *c) {
    ckpt_catalog *k = c->catalog;
    c->has_listing = c->offered.found = c->has_abandoned = false;
    ckpt__rows_free(&c->abandoned);
    if (c->group.size == 1) return CKPT_OK;
    ckpt_buffer description = {0};
    if (k->leads) k->ops->describe(k, &description);
    ckpt__broadcast_buffer(&c->group, &description);
    ckpt_status status =
        k->leads ? CKPT_OK : k->ops->follow(k, description.failed ? NULL : &description);
    if (status == CKPT_OK) status = ckpt__buffer_status(&description);
    ckpt__buffer_free(&description);
    return status;
}

ckpt_agreed ckpt__after_change(ckpt_container *c, const ckpt_volume *v, ckpt_status status) {
    ckpt_volume *own = c->catalog->volume;
    /* Where locks fail, another writer may have reused the space of the catalog that we knew. */
    if (status == CKPT_ECORRUPT && own && own->lease.held && ckpt__lease_check(own) == CKPT_EBUSY)
        status = CKPT_EBUSY;
    uint64_t facts[] = {ckpt__is_leader(c) && v && v->lease.doomed,
                        ckpt__is_leader(c) && own && own->file.draft_path};
    ckpt_failure outcome;
    outcome.status = CKPT_OK;
    ckpt_agreed all = ckpt__agree_sum(&c->group, status, facts, 2);
    ckpt__remember(&outcome, all.status);
    if (facts[0]) ckpt__remember(&c->doom, all.status);
    if (own && !facts[1]) (void)ckpt__file_set_draft(&own->file, NULL);
    /* The change stands even if a rank misses the update: that rank reads the catalog itself. */
    (void)ckpt__share_catalog(c);
    (void)ckpt__recall(&outcome);
    return all;
}

const char *ckpt__stage_ready(ckpt_container *c) {
    const char *base = ckpt__stage_base(&c->setup.options);
    if (!c->stage_swept) ckpt__stage_sweep(base);
    c->stage_swept = true;
    return base;
}

void ckpt__sweep_once_a_node(ckpt_container *c) {
    ckpt_group *node = c->nodes.node;
    if (node->size == 1) return;
    const char *base = ckpt__stage_choose_base(ckpt__stage_base(&c->setup.options));
    uint64_t own = ckpt__checksum(base, strlen(base)), swept = own;
    if (node->rank == 0) (void)ckpt__stage_ready(c);
    ckpt__broadcast(node, &swept, sizeof swept, 0);
    c->stage_swept = swept == own;
}

static ckpt_status list_steps(ckpt_container *c) {
    CKPT_TRY(ckpt__recall(&c->doom));
    if (c->has_listing) return CKPT_OK;
    ckpt__rows_free(&c->listed);
    ckpt__buffer_clear(&c->steps);
    CKPT_TRY(ckpt__catalog_list(c->catalog, &c->listed));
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
    CKPT_TRY(ckpt__in_container(c, ckpt__catalog_require(c->catalog, number, &c->found)));
    *out = ckpt__rows_at(&c->found, 0)->step;
    return CKPT_OK;
}

ckpt_status ckpt_get_current(ckpt_container *c, int64_t *number) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__check_out(number));
    ckpt_current current = {0};
    ckpt_status status = c->catalog->ops->current(c->catalog, &current);
    if (status == CKPT_OK && !current.found)
        status = CKPT_FAIL(CKPT_ENOENT, "has no current checkpoint");
    *number = current.number;
    return ckpt__in_container(c, status);
}
