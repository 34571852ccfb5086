#include "compact.h"

#include "relocate.h"
#include "src/read/reader.h"
#include "src/tier/tier.h"
#include "src/volume/change.h"
#include "src/volume/draft.h"
#include "src/volume/lifetime.h"
#include "src/write/commit.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdlib.h>

ckpt_status ckpt__read_what_is_left(ckpt_file *f, uint64_t offset, uint8_t *data, size_t size) {
    uint64_t length = 0;
    CKPT_TRY(ckpt__file_open(f));
    CKPT_TRY(ckpt__file_size(f, &length));
    size_t present = offset < length ? ckpt__min(size, length - offset) : 0;
    memset(data + present, 0, size - present);
    ckpt_status status = ckpt__file_read(f, offset, data, present);
    if (!ckpt__is_lost(status)) return status;
    for (size_t done = 0; done < present; done += CKPT_SECTOR_BYTES) {
        size_t sector = ckpt__min(CKPT_SECTOR_BYTES, present - done);
        status = ckpt__file_read(f, offset + done, data + done, sector);
        if (ckpt__is_lost(status))
            memset(data + done, 0, sector);
        else
            CKPT_TRY(status);
    }
    return CKPT_OK;
}

ckpt_range ckpt__own_part(const ckpt_container *c, uint64_t length, uint64_t unit) {
    uint64_t each = ckpt__round_up(length / (uint64_t)c->group.size + 1, unit);
    uint64_t offset = ckpt__min(each * (uint64_t)c->group.rank, length);
    return (ckpt_range){offset, ckpt__min(each, length - offset)};
}

typedef struct {
    const ckpt_step_set *steps;
    ckpt_volume *draft;
    ckpt_meter meter;
    uint8_t *buffer;
    ckpt_open_subfiles subfiles;
} extent_copier;

/* Fills the buffer from `skip` bytes into the move. A subfile lacks the padding of its extents. */
static ckpt_status read_move(extent_copier *m, const ckpt_move *move, uint64_t skip, size_t size) {
    ckpt_file *source = &m->steps->volume->file;
    ckpt_status status = CKPT_OK;
    if (move->file.serial > 0)
        status = ckpt__subfile_open(&m->subfiles, source, NULL, move->file, &source);
    size_t stored = status == CKPT_OK ? ckpt__min(size, move->length - skip) : 0;
    memset(m->buffer + stored, 0, size - stored);
    /* Salvage takes a step without one of its subfiles only if parity makes up for that. */
    if (status != CKPT_OK) return m->steps->damaged && ckpt__is_lost(status) ? CKPT_OK : status;
    status = m->steps->damaged
                 ? ckpt__read_what_is_left(source, move->from + skip, m->buffer, stored)
                 : ckpt__file_read(source, move->from + skip, m->buffer, stored);
    return move->file.serial > 0 ? ckpt__context(status, "subfile %s", source->path) : status;
}

/* Copies those bytes of the move that land in `part` of the new file. */
static ckpt_status copy_move(extent_copier *m, const ckpt_move *move, ckpt_range part) {
    uint64_t end = ckpt__min(move->to + ckpt__padded(move->length), part.offset + part.length);
    for (uint64_t to = ckpt__max(move->to, part.offset); to < end; to += CKPT_BULK_BYTES) {
        size_t size = ckpt__min(CKPT_BULK_BYTES, end - to);
        CKPT_TRY(read_move(m, move, to - move->to, size));
        CKPT_TRY(ckpt__file_write(&m->draft->file, to, m->buffer, size));
        if (size == CKPT_BULK_BYTES) ckpt__file_advise(&m->draft->file, CKPT_WILL_SYNC, to, size);
        ckpt__meter_advance(m->meter, size);
    }
    return CKPT_OK;
}

/* Each rank fills its own stripes of the new file. */
static ckpt_agreed copy_own_part(ckpt_container *c, extent_copier *m, const ckpt_buffer *moves) {
    const ckpt_move *all = CKPT_ITEMS(ckpt_move, *moves);
    size_t count = CKPT_COUNT(ckpt_move, *moves);
    uint64_t stripe = ckpt__is_leader(c) ? ckpt__file_geometry(&m->draft->file).stripe : 0;
    CKPT_TRY_ALL(ckpt__share(&c->group, CKPT_OK, &stripe, sizeof stripe));
    if (count == 0) return ckpt__agree(&c->group, CKPT_OK);
    ckpt_range part =
        ckpt__own_part(c, all[count - 1].to + ckpt__padded(all[count - 1].length), stripe);
    m->buffer = malloc(CKPT_BULK_BYTES);
    ckpt_status status = m->buffer ? CKPT_OK : CKPT_NO_MEMORY();
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = copy_move(m, &all[i], part);
    free(m->buffer);
    ckpt__subfiles_close(&m->subfiles);
    return ckpt__agree(&c->group, status == CKPT_OK ? ckpt__file_sync(&m->draft->file) : status);
}

static ckpt_volume *replaced_by(const ckpt_container *c, const ckpt_step_set *steps) {
    return c->catalog->volume ? c->catalog->volume : steps->volume;
}

/* Rank 0. */
static ckpt_status start_draft(ckpt_container *c, const ckpt_step_set *steps, ckpt_volume **draft,
                               ckpt_relocation *relocation) {
    ckpt_volume *old = replaced_by(c, steps);
    char *draft_path = ckpt__hidden_sibling(old->file.path, "new");
    if (!draft_path) return CKPT_NO_MEMORY();
    /* The file of a series keeps its small zone. */
    uint64_t zone_end = ckpt__rows_count(&steps->rows) > 1 ? CKPT_ZONE_END : old->header.zone_end;
    ckpt_status status = ckpt__volume_create(&c->setup, old->file.path, draft_path, zone_end,
                                             &old->header, old, draft);
    if (status == CKPT_OK && c->catalog->volume)
        status = ckpt__lock_extend(&c->setup.lock, draft_path);
    free(draft_path);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__file_copy_permissions(&old->file, &(*draft)->file, false));
    ckpt_folding folding = steps->folds ? CKPT_FOLD_SUBFILES : CKPT_LEAVE_SUBFILES;
    if (steps->damaged) folding = CKPT_FOLD_WHAT_IS_LEFT;
    return ckpt__relocate(steps->volume, &steps->rows, folding, *draft, relocation);
}

/* The copy has put the twins of the old records over those of the new. */
static ckpt_status renew_twins(ckpt_volume *draft, const ckpt_rows *rows) {
    ckpt_buffer frame = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < ckpt__rows_count(rows) && status == CKPT_OK; i++) {
        const ckpt_row *row = ckpt__rows_at(rows, i);
        if (row->twin == 0) continue;
        status = ckpt__volume_read_frame(draft, CKPT_FRAME_STEP, &row->record, false, &frame);
        if (status == CKPT_OK) status = ckpt__volume_write_sectors(draft, row->twin, &frame, 1);
    }
    ckpt__buffer_free(&frame);
    return status;
}

/* Rank 0. */
static ckpt_status install_draft(ckpt_volume *old, const ckpt_step_set *steps, ckpt_volume *draft,
                                 const ckpt_relocation *relocation) {
    ckpt_change change = {.put = &relocation->rows,
                          .taken = &relocation->taken,
                          .current = steps->current,
                          .next_serial = steps->next_serial,
                          .next_address = steps->next_address};
    ckpt_header header;
    CKPT_TRY(renew_twins(draft, &relocation->rows));
    CKPT_TRY(ckpt__change_prepare(draft, &change, &header));
    header.job = 0;
    CKPT_TRY(ckpt__volume_publish(draft, &header));
    CKPT_TRY(ckpt__volume_check_name(old));
    CKPT_TRY(ckpt__lease_check(old));
    ckpt_status status = ckpt__volume_install(draft, true);
    /* Only the directory's sync can fail after the rename, and then either file may survive. */
    old->lease.doomed = status != CKPT_OK && !draft->file.draft_path;
    if (status == CKPT_OK) (void)ckpt__sweep_subfiles(draft, false);
    return status;
}

static void switch_to_draft(ckpt_container *c, ckpt_volume *draft) {
    (void)ckpt__file_set_draft(&draft->file, NULL);
    ckpt__volume_free(c->catalog->volume);
    c->catalog->volume = ckpt__volume_hold(draft);
    /* The incremental bases hold offsets in the old file. */
    ckpt__reuse_free(&c->bases[0]);
    ckpt__reuse_free(&c->bases[1]);
    c->catalog->lineage.loaded = false;
    (void)ckpt__share_catalog(c);
}

ckpt_agreed ckpt__rebuild(ckpt_container *c, ckpt_status status, const ckpt_step_set *steps,
                          ckpt_meter meter) {
    bool leader = ckpt__is_leader(c);
    ckpt_relocation relocation = {0};
    extent_copier m = {.steps = steps, .meter = meter};
    if (leader && status == CKPT_OK) status = start_draft(c, steps, &m.draft, &relocation);
    ckpt_agreed all = ckpt__share_volume(c, status, &m.draft);
    if (all.status == CKPT_OK) all = ckpt__share_buffer(&c->group, CKPT_OK, &relocation.moves);
    if (all.status == CKPT_OK) all = copy_own_part(c, &m, &relocation.moves);
    if (all.status == CKPT_OK && leader)
        status = install_draft(replaced_by(c, steps), steps, m.draft, &relocation);
    if (all.status == CKPT_OK) all = ckpt__after_change(c, replaced_by(c, steps), status);
    if (all.status == CKPT_OK && c->catalog->volume) switch_to_draft(c, m.draft);
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, all.status);
    if (leader) ckpt__volume_discard(m.draft);
    ckpt__volume_free(m.draft);
    ckpt__relocation_free(&relocation);
    (void)ckpt__recall(&outcome);
    return all;
}

/* Rank 0. */
static ckpt_status list_steps(ckpt_step_set *steps) {
    const ckpt_catalog_record *catalog = &steps->volume->catalog;
    CKPT_TRY(ckpt__volume_list(steps->volume, &steps->rows));
    steps->next_serial = catalog->next_serial;
    steps->next_address = catalog->next_address;
    steps->current = catalog->current;
    return CKPT_OK;
}

static ckpt_agreed rebuild_volume(ckpt_container *c, ckpt_volume *v, bool folds, ckpt_meter meter) {
    ckpt_step_set steps = {.volume = v, .folds = folds};
    ckpt_status status = ckpt__is_leader(c) ? list_steps(&steps) : CKPT_OK;
    ckpt_agreed all = ckpt__rebuild(c, status, &steps, meter);
    ckpt__rows_free(&steps.rows);
    return all;
}

/* Rank 0. Gives the file of a step of a series if the step has subfiles, and otherwise NULL. */
static ckpt_status open_to_fold(ckpt_container *c, int64_t number, ckpt_volume **v) {
    ckpt_contents step = {0};
    ckpt_status status = ckpt__open_step_here(c, number, &step);
    if (status == CKPT_OK && step.record.features.to_read & CKPT_FEATURE_SUBFILES) {
        const ckpt_header *header = &(*v = ckpt__volume_hold(step.volume))->header;
        status = ckpt__check_features(&header->features, true);
        if (status == CKPT_OK && (header->job != 0 || header->pending.length > 0))
            status =
                CKPT_FAIL(CKPT_EBUSY, "%s has opened its file alone; compact it by its own name",
                          header->holder);
    }
    ckpt__contents_close(&step);
    return status == CKPT_ENOENT ? CKPT_OK : ckpt__context(status, "step %" PRId64, number);
}

static ckpt_agreed fold_member(ckpt_container *c, const ckpt_row *row, ckpt_meter meter) {
    ckpt_volume *v = NULL;
    ckpt_status status = row ? open_to_fold(c, row->step.number, &v) : CKPT_OK;
    uint64_t has_subfiles = v != NULL;
    ckpt_agreed all = ckpt__agree_sum(&c->group, status, &has_subfiles, 1);
    if (all.status == CKPT_OK && has_subfiles) all = ckpt__share_volume(c, CKPT_OK, &v);
    if (all.status == CKPT_OK && has_subfiles) all = rebuild_volume(c, v, true, meter);
    ckpt__volume_free(v);
    return all;
}

static ckpt_agreed fold_series(ckpt_container *c, ckpt_meter meter) {
    bool leader = ckpt__is_leader(c);
    ckpt_rows rows = {0};
    ckpt_status status = leader ? ckpt__catalog_list(c->catalog, &rows) : CKPT_OK;
    uint64_t count = ckpt__rows_count(&rows);
    ckpt_agreed all = ckpt__agree_sum(&c->group, status, &count, 1);
    for (size_t i = 0; i < count && all.status == CKPT_OK; i++)
        all = fold_member(c, leader ? ckpt__rows_at(&rows, i) : NULL, meter);
    ckpt__rows_free(&rows);
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, all.status);
    if (leader) ckpt__remember(&outcome, c->catalog->ops->refresh(c->catalog));
    return ckpt__after_change(c, NULL, ckpt__recall(&outcome));
}

ckpt_status ckpt_compact(ckpt_container *c, ckpt_meter meter) {
    CKPT_TRY(ckpt__in_container(c, ckpt__before_change(c).status));
    ckpt__tier_pause(c, INT64_MIN, INT64_MAX);
    ckpt_volume *v = c->catalog->volume;
    bool folds = c->setup.options.subfiles_given && c->setup.options.subfiles == 0;
    if (!v) return folds ? ckpt__in_container(c, fold_series(c, meter).status) : CKPT_OK;
    /* A draft is a container being overwritten, which has no step yet. */
    if (v->file.draft_path) return CKPT_OK;
    return ckpt__in_container(c, rebuild_volume(c, v, folds, meter).status);
}
