#include "pending.h"

#include "ckpt_tools.h"
#include "fetch.h"
#include "format/index.h"
#include "src/store/parity.h"
#include "src/volume/draft.h"
#include "src/volume/usage.h"

ckpt_status ckpt__writer_active(const ckpt_container *c, bool *active) {
    ckpt_status status = ckpt__check_idle(ckpt__real_path(c));
    *active = status == CKPT_EBUSY;
    return *active ? CKPT_OK : status;
}

/* Rank 0. The volume with a dead job's pending step, or NULL: a live job's is ignored (PND-1). */
static ckpt_status find_volume(ckpt_container *c, ckpt_volume **v) {
    bool active = false;
    ckpt_failure failure = {0};
    ckpt__remember(&failure, c->catalog->ops->pending(c->catalog, v));
    /* A live writer's draft can change while we read it, so a failure to do so means nothing. */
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

/* The file must hold the step's last sector whole, since the mark will lie after its padding. */
static ckpt_status check_length(ckpt_contents *step) {
    uint64_t size = 0, end = 0;
    ckpt_buffer used = {0};
    ckpt__record_usage(&step->record, &step->row.record, &used);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, used); i++)
        end = ckpt__max(end, CKPT_ITEMS(ckpt_range, used)[i].offset +
                                 CKPT_ITEMS(ckpt_range, used)[i].length);
    ckpt_status status = ckpt__buffer_status(&used);
    ckpt__buffer_free(&used);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__file_size(&step->volume->file, &size));
    return size >= end ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "it is cut short");
}

typedef struct {
    ckpt_loader loader;
    ckpt_wants wants;
} chunk_check;

static ckpt_status check_wanted(chunk_check *check) {
    ckpt_status status = ckpt__fetch(&check->loader, &CKPT_ALONE, &check->wants, CKPT_OK).status;
    ckpt__buffer_clear(&check->wants.all);
    return status;
}

static ckpt_status want_chunks(void *context, const ckpt_record *record) {
    chunk_check *check = context;
    ckpt_list_record held;
    CKPT_TRY(ckpt__record_chunks(record, &check->loader.step->record, &held));
    for (size_t i = 0; i < held.count; i++)
        if (held.chunks[i].stored_size > 0)
            ckpt__buffer_add(&check->wants.all, &(ckpt_want){.chunk = held.chunks[i]},
                             sizeof(ckpt_want));
    return CKPT_COUNT(ckpt_want, check->wants.all) < CKPT_WANTS_BATCH ? CKPT_OK
                                                                      : check_wanted(check);
}

ckpt_agreed ckpt__check_together(ckpt_group *g, ckpt_status status, ckpt_volume *v,
                                 ckpt_contents *step) {
    CKPT_TRY_ALL(ckpt__share_buffer(g, status, &step->frame));
    if (g->rank != 0) status = ckpt__contents_decode(step, v, NULL);
    chunk_check check = {.loader.step = step};
    ckpt_search share = {
        .part = g->rank, .parts = g->size, .visit = want_chunks, .context = &check};
    if (status == CKPT_OK) status = ckpt__tree_walk(&step->index, &share);
    if (status == CKPT_OK) status = check_wanted(&check);
    ckpt__wants_free(&check.wants);
    ckpt__loader_free(&check.loader);
    return ckpt__agree(g, status);
}

ckpt_agreed ckpt__open_pending(ckpt_container *c, ckpt_contents *step) {
    ckpt_volume *v = NULL;
    ckpt_status status = ckpt__is_leader(c) ? find_volume(c, &v) : CKPT_OK;
    uint64_t found = v != NULL;
    ckpt_agreed all = ckpt__agree_sum(&c->group, status, &found, 1);
    if (all.status == CKPT_OK && found) all = ckpt__share_volume(c, CKPT_OK, &v);
    if (all.status == CKPT_OK && found) {
        step->is_pending = true;
        if (ckpt__is_leader(c)) status = ckpt__contents_open_unlisted(step, v, &v->header.pending);
        if (ckpt__is_leader(c) && status == CKPT_OK) status = check_length(step);
        all = ckpt__check_together(&c->group, status, v, step);
        if (all.status == CKPT_ECORRUPT && v->lease.held) ckpt__volume_discard(v);
        if (all.status != CKPT_OK) ckpt__contents_close(step);
        if (all.status == CKPT_ECORRUPT || all.status == CKPT_ESTALE) all = CKPT_ALL_OK;
        if (all.status == CKPT_EIO)
            ckpt__set_error("cannot check the step that a dead job left (%s); if this lasts, "
                            "try `ckpt-edit salvage`",
                            ckpt_last_error());
    }
    ckpt__volume_free(v);
    return all;
}

static ckpt_status commit_pending(ckpt_container *c, ckpt_contents *step) {
    CKPT_TRY(ckpt__check_features(&step->record.features, true));
    CKPT_TRY(ckpt__subfiles_sync(&step->volume->file, &step->record.extents));
    ckpt_addition addition = {step->volume, &step->record, step->row.record, .adopted = true};
    ckpt_status status = ckpt__catalog_prepare(c->catalog, &addition);
    if (status == CKPT_OK) status = ckpt__catalog_publish(c->catalog, &addition);
    ckpt__rows_free(&addition.removed);
    return status;
}

/* The dead job may not have come to the parity (PAR-8). */
static ckpt_agreed fill_parity(ckpt_group *g, ckpt_contents *step) {
    const ckpt_parity *p = &step->record.parity;
    if (!ckpt__has_parity(p)) return CKPT_ALL_OK;
    ckpt_status status = ckpt__check_features(&step->record.features, true);
    if (status == CKPT_OK)
        status = ckpt__parity_fill(&step->store, p, ckpt__parity_share(p, 0, g->rank, g->size));
    return ckpt__agree(g, status == CKPT_OK ? ckpt__file_sync(&step->volume->file) : status);
}

ckpt_agreed ckpt__adopt_pending(ckpt_container *c) {
    ckpt_contents step = {0};
    ckpt_agreed all = ckpt__open_pending(c, &step);
    if (step.volume) all = fill_parity(&c->group, &step);
    if (step.volume && all.status == CKPT_OK)
        all = ckpt__after_change(c, step.volume,
                                 ckpt__is_leader(c) ? commit_pending(c, &step) : CKPT_OK);
    ckpt__contents_close(&step);
    return all;
}
