#include "compact.h"

#include "relocate.h"
#include "src/tier/tier.h"
#include "src/volume/change.h"
#include "src/volume/draft.h"
#include "src/volume/lifetime.h"
#include "src/write/commit.h"
#include "util/paths.h"

#include <stdlib.h>

ckpt_status ckpt__read_what_is_left(ckpt_volume *v, uint64_t offset, uint8_t *data, size_t size) {
    uint64_t length = 0;
    CKPT_TRY(ckpt__file_open(&v->file));
    CKPT_TRY(ckpt__file_size(&v->file, &length));
    size_t present = offset < length ? ckpt__min(size, length - offset) : 0;
    memset(data + present, 0, size - present);
    ckpt_status status = ckpt__file_read(&v->file, offset, data, present);
    if (!ckpt__is_lost(status)) return status;
    for (size_t done = 0; done < present; done += CKPT_SECTOR_BYTES) {
        size_t sector = ckpt__min(CKPT_SECTOR_BYTES, present - done);
        status = ckpt__file_read(&v->file, offset + done, data + done, sector);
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
} mover;

/* Copies those bytes of the move that land in `part` of the new file. */
static ckpt_status copy_move(const mover *m, const ckpt_move *move, ckpt_range part) {
    ckpt_volume *source = m->steps->volume;
    uint64_t end = ckpt__min(move->to + move->length, part.offset + part.length);
    for (uint64_t to = ckpt__max(move->to, part.offset); to < end; to += CKPT_BULK_BYTES) {
        uint64_t from = move->from + (to - move->to);
        size_t size = ckpt__min(CKPT_BULK_BYTES, end - to);
        CKPT_TRY(m->steps->damaged ? ckpt__read_what_is_left(source, from, m->buffer, size)
                                   : ckpt__file_read(&source->file, from, m->buffer, size));
        CKPT_TRY(ckpt__file_write(&m->draft->file, to, m->buffer, size));
        if (size == CKPT_BULK_BYTES) ckpt__file_advise(&m->draft->file, CKPT_WILL_SYNC, to, size);
        ckpt__meter_advance(m->meter, size);
    }
    return CKPT_OK;
}

/* Each rank fills its own stripes of the new file. */
static ckpt_agreed copy_own_part(ckpt_container *c, mover *m, const ckpt_buffer *moves) {
    const ckpt_move *all = CKPT_ITEMS(ckpt_move, *moves);
    size_t count = CKPT_COUNT(ckpt_move, *moves);
    uint64_t stripe = ckpt__is_leader(c) ? ckpt__file_geometry(&m->draft->file).stripe : 0;
    CKPT_TRY_ALL(ckpt__share(&c->group, CKPT_OK, &stripe, sizeof stripe));
    if (count == 0) return ckpt__agree(&c->group, CKPT_OK);
    ckpt_range part = ckpt__own_part(c, all[count - 1].to + all[count - 1].length, stripe);
    m->buffer = malloc(CKPT_BULK_BYTES);
    ckpt_status status = m->buffer ? CKPT_OK : CKPT_NO_MEMORY();
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = copy_move(m, &all[i], part);
    free(m->buffer);
    return ckpt__agree(&c->group, status == CKPT_OK ? ckpt__file_sync(&m->draft->file) : status);
}

/* Rank 0. */
static ckpt_status start_draft(ckpt_container *c, const ckpt_step_set *steps, ckpt_volume **draft,
                               ckpt_relocation *relocation) {
    ckpt_volume *old = c->catalog->volume;
    char *draft_path = ckpt__hidden_sibling(old->file.path, "new");
    if (!draft_path) return CKPT_NO_MEMORY();
    /* The file of a series keeps its small zone. */
    uint64_t zone_end = ckpt__rows_count(&steps->rows) > 1 ? CKPT_ZONE_END : old->header.zone_end;
    ckpt_status status = ckpt__volume_create(&c->setup, old->file.path, draft_path, zone_end,
                                             &old->header, old, draft);
    if (status == CKPT_OK) status = ckpt__lock_extend(&c->setup.lock, draft_path);
    free(draft_path);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__file_copy_permissions(&old->file, &(*draft)->file, false));
    return ckpt__relocate(steps->volume, &steps->rows, *draft, relocation);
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
    CKPT_TRY(ckpt__change_prepare(draft, &change, &header));
    header.job = 0;
    CKPT_TRY(ckpt__volume_publish(draft, &header));
    CKPT_TRY(ckpt__volume_check_name(old));
    CKPT_TRY(ckpt__lease_check(old));
    ckpt_status status = ckpt__volume_install(draft, true);
    /* Only the directory's sync can fail after the rename, and then either file may survive. */
    old->lease.doomed = status != CKPT_OK && !draft->file.draft_path;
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
    if (ckpt__is_leader(c)) (void)ckpt__sweep_subfiles(draft, false);
    (void)ckpt__share_catalog(c);
}

ckpt_agreed ckpt__rebuild(ckpt_container *c, ckpt_status status, const ckpt_step_set *steps,
                          ckpt_meter meter) {
    bool leader = ckpt__is_leader(c);
    ckpt_relocation relocation = {0};
    mover m = {.steps = steps, .meter = meter};
    if (leader && status == CKPT_OK) status = start_draft(c, steps, &m.draft, &relocation);
    ckpt_agreed all = ckpt__share_volume(c, status, &m.draft);
    if (all.status == CKPT_OK) all = ckpt__share_buffer(&c->group, CKPT_OK, &relocation.moves);
    if (all.status == CKPT_OK) all = copy_own_part(c, &m, &relocation.moves);
    if (all.status == CKPT_OK && leader)
        status = install_draft(c->catalog->volume, steps, m.draft, &relocation);
    if (all.status == CKPT_OK) all = ckpt__after_change(c, c->catalog->volume, status);
    if (all.status == CKPT_OK) switch_to_draft(c, m.draft);
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, all.status);
    if (leader) ckpt__volume_discard(m.draft);
    ckpt__volume_free(m.draft);
    ckpt__relocation_free(&relocation);
    (void)ckpt__recall(&outcome);
    return all;
}

/* Rank 0. */
static ckpt_status list_steps(ckpt_container *c, ckpt_step_set *steps) {
    CKPT_TRY(ckpt__catalog_list(c->catalog, &steps->rows));
    steps->next_serial = c->catalog->volume->catalog.next_serial;
    steps->next_address = c->catalog->volume->catalog.next_address;
    return c->catalog->ops->current(c->catalog, &steps->current);
}

ckpt_status ckpt_compact(ckpt_container *c, ckpt_meter meter) {
    CKPT_TRY(ckpt__in_container(c, ckpt__before_change(c).status));
    ckpt__tier_pause(c, INT64_MIN, INT64_MAX);
    /* A draft is a container being overwritten, which has no step yet. */
    if (!c->catalog->volume || c->catalog->volume->file.draft_path) return CKPT_OK;
    ckpt_step_set steps = {.volume = c->catalog->volume};
    ckpt_status status = ckpt__is_leader(c) ? list_steps(c, &steps) : CKPT_OK;
    status = ckpt__rebuild(c, status, &steps, meter).status;
    ckpt__rows_free(&steps.rows);
    return ckpt__in_container(c, status);
}
