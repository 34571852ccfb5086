#include "pending.h"

#include "ckpt_tools.h"
#include "format/index.h"
#include "src/volume/publish.h"

ckpt_status ckpt__writer_active(const ckpt_container *c, bool *active) {
    ckpt_status status = ckpt__check_idle(ckpt__real_path(c));
    *active = status == CKPT_EBUSY;
    return *active ? CKPT_OK : status;
}

/* Rank 0. The volume that has a dead job's pending step, or NULL (PND-1). */
static ckpt_status find_volume(ckpt_container *c, ckpt_volume **v) {
    bool active = false;
    ckpt_failure failure = {0};
    ckpt__remember(&failure, c->catalog->ops->pending(c->catalog, v));
    /* A live writer's draft can change under our hands, so a failure to read it means nothing. */
    if ((*v || failure.status != CKPT_OK) && c->mode == CKPT_READ)
        CKPT_TRY(ckpt__writer_active(c, &active));
    if (!active) return ckpt__recall(&failure);
    ckpt__volume_free(*v);
    *v = NULL;
    return CKPT_OK;
}

bool ckpt_has_orphan(ckpt_container *c) {
    ckpt_volume *v = NULL;
    bool found = c->mode == CKPT_READ && find_volume(c, &v) == CKPT_OK && v;
    ckpt__volume_free(v);
    return found;
}

/* Extents are padded to whole blocks, and the mark may come to lie after that padding. */
static ckpt_status check_length(ckpt_contents *step) {
    uint64_t size = 0, end = step->row.record.at + step->row.record.length;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, step->record.extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, step->record.extents)[i];
        end = ckpt__max(end, extent->offset + extent->length);
    }
    CKPT_TRY(ckpt__file_size(&step->volume->file, &size));
    return size >= ckpt__padded(end) ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "it is cut short");
}

static ckpt_status check_chunks(void *context, const ckpt_record *record) {
    ckpt_contents *step = context;
    ckpt_list_record held;
    CKPT_TRY(ckpt__record_chunks(record, &step->record, &held));
    for (size_t i = 0; i < held.count; i++)
        CKPT_TRY(ckpt__contents_check(step, &held.chunks[i]));
    return CKPT_OK;
}

ckpt_status ckpt__check_together(ckpt_group *g, ckpt_status status, ckpt_volume *v,
                                 ckpt_contents *step) {
    CKPT_TRY(ckpt__share_buffer(g, status, &step->frame));
    if (g->rank != 0) status = ckpt__contents_decode(step, v, NULL);
    ckpt_search share = {.part = g->rank, .parts = g->size, .visit = check_chunks, .context = step};
    return ckpt__agree(g, status == CKPT_OK ? ckpt__tree_walk(&step->index, &share) : status);
}

static ckpt_status check_whole(ckpt_container *c, ckpt_volume *v, ckpt_contents *step) {
    ckpt_status status = CKPT_OK;
    if (ckpt__is_leader(c)) status = ckpt__contents_open_unlisted(step, v, &v->header.pending);
    if (ckpt__is_leader(c) && status == CKPT_OK) status = check_length(step);
    return ckpt__check_together(&c->group, status, v, step);
}

ckpt_status ckpt__open_pending(ckpt_container *c, ckpt_contents *step) {
    ckpt_volume *v = NULL;
    ckpt_status status = ckpt__is_leader(c) ? find_volume(c, &v) : CKPT_OK;
    uint64_t found = v != NULL;
    status = ckpt__agree_sum(&c->group, status, &found, 1);
    if (status == CKPT_OK && found) status = ckpt__share_volume(c, status, &v);
    if (status == CKPT_OK && found) {
        status = check_whole(c, v, step);
        if (status == CKPT_ECORRUPT && v->leads) ckpt__volume_discard(v);
        if (status != CKPT_OK) ckpt__contents_close(step);
        if (status == CKPT_ECORRUPT || status == CKPT_ESTALE) status = CKPT_OK;
        if (status == CKPT_EIO)
            status = CKPT_FAIL(status,
                               "cannot check the step that a dead job left (%s); if this lasts, "
                               "try `ckpt-edit salvage`",
                               ckpt_last_error());
    }
    ckpt__volume_free(v);
    return status;
}

static ckpt_status commit_pending(ckpt_container *c, ckpt_contents *step) {
    CKPT_TRY(ckpt__check_features(&step->record.features, true));
    ckpt_addition addition = {step->volume, &step->record, step->row.record, .adopted = true};
    ckpt_status status = ckpt__catalog_prepare(c->catalog, &addition);
    if (status == CKPT_OK) status = ckpt__catalog_publish(c->catalog, &addition);
    ckpt__rows_free(&addition.removed);
    return status;
}

ckpt_status ckpt__adopt_pending(ckpt_container *c) {
    ckpt_contents step = {0};
    ckpt_status status = ckpt__open_pending(c, &step);
    if (step.volume)
        status = ckpt__after_change(c, step.volume,
                                    ckpt__is_leader(c) ? commit_pending(c, &step) : CKPT_OK);
    ckpt__contents_close(&step);
    return status;
}
