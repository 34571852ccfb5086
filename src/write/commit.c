/* The life of a writer, from ckpt_begin() to a step that counts.
 * Invariant: the header names a step only after every rank that wrote any of it has synced, and all
 * have agreed on that. Until then the step lies in free space, and a failure leaves no trace. */
#include "commit.h"

#include "protect.h"
#include "src/arguments/checks.h"
#include "src/tier/tier.h"
#include "src/volume/lease.h"
#include "src/volume/lifetime.h"
#include "writer.h"

#include <stdlib.h>
#include <time.h>

enum { GIVEN_FLAGS = CKPT_STORED_FLAGS & ~CKPT_LOCAL };

/* Rank 0 undoes the step, and gives the failure again. If the step could still come back as a
 * dead job's pending one, it must not be reported as absent, so the volume is doomed. */
static ckpt_status undo(ckpt_writer *w, ckpt_status status) {
    ckpt_failure failure = {0};
    ckpt__remember(&failure, status);
    ckpt_catalog *k = w->container->catalog;
    bool absent = k->ops->abandon(k, w->volume, w->old_length);
    if (absent && w->lane.group && w->volume == k->volume) {
        ckpt__note_failed(w->volume, w->lane.id);
        ckpt__release_subfiles(w->volume);
    }
    status = ckpt__recall(&failure);
    return absent || w->volume->lease.doomed ? status : ckpt__volume_doom(w->volume, status);
}

static void free_writer(ckpt_writer *w) {
    ckpt__routes_free(&w->routes);
    ckpt__stream_free(&w->stream);
    ckpt__lane_free(&w->lane);
    ckpt__step_record_free(&w->record);
    ckpt__buffer_free(&w->dropped);
    ckpt__buffer_free(&w->items);
    ckpt__buffer_free(&w->scratch);
    ckpt__buffer_free(&w->joined);
    ckpt__buffer_free(&w->moved.bytes);
    ckpt__row_puts_free(&w->rows);
    ckpt__record_list_free(&w->records);
    ckpt__buffer_free(&w->inherited);
    ckpt__arena_free(&w->flush_arena);
    ckpt__arena_free(&w->arena);
    ckpt__table_free(&w->shared_names);
    ckpt__builder_free(&w->builder);
    ckpt__reuse_free(&w->next);
    ckpt__volume_free(w->volume);
    free(w);
}

/* Local. Waits for what the rank's threads are writing. */
static ckpt_status drain_stores(ckpt_writer *w) {
    ckpt_failure failure = {0};
    ckpt__remember(&failure, ckpt__store_drain(&w->stream.store));
    ckpt__remember(&failure, ckpt__store_drain(&w->lane.stream.store));
    return ckpt__recall(&failure);
}

static ckpt_agreed end_writer(ckpt_container *c, ckpt_writer *w, ckpt_agreed all) {
    if (all.status != CKPT_OK) {
        ckpt_failure failure = {0};
        ckpt__remember(&failure, all.status);
        /* The step's space is free only once no rank has a write on its way there. */
        if (w) (void)ckpt__stream_confirm(&w->stream, all);
        if (w) (void)drain_stores(w);
        /* NFS keeps an open file under another name, and so its directory. */
        if (w) ckpt__file_close(&w->lane.file);
        (void)ckpt__agree(&c->group, CKPT_OK);
        ckpt_volume *v = w ? w->volume : NULL;
        ckpt_status status = ckpt__recall(&failure);
        if (v && ckpt__is_leader(c)) status = undo(w, status);
        all = ckpt__after_change(c, v, ckpt__is_leader(c) ? status : CKPT_OK);
    }
    ckpt_failure outcome;
    outcome.status = CKPT_OK;
    ckpt__remember(&outcome, all.status);
    ckpt__tier_after_commit(c, all.status == CKPT_OK && w ? &w->record : NULL,
                            w ? w->scheme.drain : 0);
    if (w) free_writer(w);
    (void)ckpt__recall(&outcome);
    return all;
}

static ckpt_status new_writer(ckpt_container *c, int64_t number, const char *label, unsigned flags,
                              ckpt_writer **out) {
    unsigned unknown =
        flags & ~(unsigned)(GIVEN_FLAGS | CKPT_REPLACE | CKPT_ANY_ROLE | CKPT_NOT_LOCAL);
    if (unknown) return CKPT_FAIL(CKPT_EARG, "flags 0x%x are not step flags", unknown);
    if (strlen(label) > CKPT_MAX_LABEL)
        return CKPT_FAIL(CKPT_ELIMIT, "the label is longer than %d bytes", CKPT_MAX_LABEL);
    ckpt_writer *w = *out = calloc(1, sizeof *w);
    if (!w) return CKPT_NO_MEMORY();
    w->container = c;
    w->acting_as = c->group.rank;
    w->scheme = ckpt__scheme_of(&c->setup.options);
    w->record.chunk_bytes = c->setup.options.chunk_bytes;
    w->record.step = (ckpt_step){.number = number,
                                 .label = ckpt__arena_text(&w->arena, label),
                                 .flags = flags & GIVEN_FLAGS,
                                 .writers = c->group.size};
    if (c->setup.options.incremental) {
        w->base = &c->bases[flags & CKPT_CHECKPOINT ? 1 : 0];
        ckpt__put_zeros(&w->inherited,
                        CKPT_COUNT(ckpt_extent, w->base->extents) * sizeof(uint64_t));
    }
    return w->record.step.label ? ckpt__buffer_status(&w->inherited) : CKPT_NO_MEMORY();
}

/* What rank 0 decides for a new step. */
typedef struct {
    uint64_t serial, nonce, address, has_base, may_be_local;
    ckpt_terrain terrain;
} step_start;

static ckpt_status check_number(ckpt_writer *w, unsigned flags, ckpt_rows *rows) {
    ckpt_container *c = w->container;
    CKPT_TRY(ckpt__catalog_find(c->catalog, w->record.step.number, rows));
    const ckpt_step *old = ckpt__rows_count(rows) > 0 ? &ckpt__rows_at(rows, 0)->step : NULL;
    if (!old || ckpt__is_refused(&c->refusals, old)) return CKPT_OK;
    if (flags & CKPT_REPLACE)
        return flags & CKPT_ANY_ROLE ? CKPT_OK
                                     : ckpt__catalog_check_replacement(c->catalog, old, flags);
    return CKPT_FAIL(CKPT_EEXIST, "this number is taken; pass CKPT_REPLACE, or truncate first");
}

static ckpt_status open_step(ckpt_writer *w, unsigned flags, ckpt_rows *rows, step_start *out) {
    ckpt_container *c = w->container;
    CKPT_TRY(check_number(w, flags, rows));
    const ckpt_row *old = ckpt__rows_count(rows) > 0 ? ckpt__rows_at(rows, 0) : NULL;
    CKPT_TRY(ckpt__catalog_start(c->catalog, old, &w->record, &w->volume));
    bool may_be_local = c->tier && !(flags & CKPT_NOT_LOCAL);
    if (may_be_local) CKPT_TRY(ckpt__may_be_local(c, &w->record, old, &may_be_local));
    out->may_be_local = may_be_local;
    if (w->base && w->base->serial > 0) {
        ckpt__buffer_clear(&rows->rows);
        CKPT_TRY(ckpt__catalog_find(c->catalog, w->base->number, rows));
        const ckpt_step *base = rows->rows.size > 0 ? &ckpt__rows_at(rows, 0)->step : NULL;
        out->has_base = base && base->serial == w->base->serial && !(base->flags & CKPT_LOCAL);
    }
    ckpt_volume *v = w->volume;
    CKPT_TRY(ckpt__volume_space(v, &w->stream.space));
    w->old_length = w->stream.space.mark;
    const ckpt_options *options = &c->setup.options;
    out->terrain.geometry = ckpt__file_geometry(&v->file);
    out->terrain.geometry.suits_direct &= options->direct_chosen || !options->skip_sync;
    out->terrain.is_shared = v->file.descriptor.consistency != CKPT_ON_NODE;
    out->serial = w->record.step.serial;
    out->address = v->catalog.next_address;
    out->nonce = ckpt__volume_nonce(v, c->steps_begun++);
    return CKPT_OK;
}

/* On shared storage one rank of each node writes, so that no other opens or syncs the file. */
static ckpt_aggregators choose_aggregators(const ckpt_container *c, ckpt_terrain terrain) {
    uint64_t ranks = (uint64_t)c->group.size,
             asked = ckpt__min(c->setup.options.aggregators, ranks);
    ckpt_aggregators a = {(int)asked, .own = (int)((uint64_t)c->group.rank * asked / ranks)};
    if (asked == 0 && terrain.is_shared)
        a = (ckpt_aggregators){c->nodes.count, c->nodes.index, .ranks = c->nodes.first_ranks};
    if (a.count > 1) {
        a.targets = terrain.geometry.targets;
        a.target_bytes = terrain.geometry.target_bytes;
    }
    if (a.count == c->group.size && a.targets <= 1) a.count = 0;
    return a;
}

static ckpt_agreed start(ckpt_writer *w, unsigned flags) {
    ckpt_container *c = w->container;
    step_start decided = {0};
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__is_leader(c) ? open_step(w, flags, &rows, &decided) : CKPT_OK;
    ckpt__rows_free(&rows);
    CKPT_TRY_ALL(ckpt__share_volume(c, status, &w->volume));
    ckpt__broadcast(&c->group, &decided, sizeof decided, 0);
    if (w->base && !decided.has_base) {
        ckpt__reuse_free(w->base);
        w->inherited.size = 0;
    }
    w->record.step.serial = decided.serial;
    w->record.align = decided.terrain.geometry.stripe;
    w->stream.volume = w->volume;
    w->stream.encoder.parity.code = c->setup.options.parity;
    ckpt__remember(&w->failure,
                   ckpt__stream_start(&w->stream, &c->group, &w->volume->file, &c->slabs,
                                      decided.terrain, choose_aggregators(c, decided.terrain),
                                      decided.address));
    ckpt_subfile id = {decided.serial, .nonce = decided.nonce};
    ckpt__remember(&w->failure,
                   ckpt__lane_start(&w->lane, c, &w->stream, id, decided.may_be_local));
    w->stream.is_collective = c->setup.options.io == CKPT_IO_COLLECTIVE && !w->lane.group;
    return CKPT_ALL_OK;
}

ckpt_status ckpt_begin(ckpt_container *c, int64_t number, const char *label, unsigned flags,
                       ckpt_writer **out) {
    if (out) *out = NULL;
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__in_container(c, ckpt__before_change(c).status));
    CKPT_TRY(ckpt__in_container(c, ckpt__tier_tend(c, CKPT_TEND_BEFORE_CHANGE).status));
    ckpt__commit_began(&c->timing, ckpt__clock());
    ckpt_writer *w = NULL;
    if (!label) label = "";
    ckpt_status status = ckpt__check_out(out);
    if (status == CKPT_OK) status = new_writer(c, number, label, flags, &w);
    uint64_t facts[] = {(uint64_t)number, flags, ckpt__checksum(label, strlen(label))};
    ckpt_agreed all = ckpt__agree_same(&c->group, status, facts, sizeof facts,
                                       "the step's number, label or flags");
    if (all.status != CKPT_OK || !w) return ckpt__in_container(c, end_writer(c, w, all).status);
    ckpt__tier_set_commit_runs(c, true);
    all = start(w, flags);
    ckpt__tier_set_commit_runs(c, false);
    if (all.status != CKPT_OK) return ckpt__in_step(c, number, end_writer(c, w, all).status);
    *out = c->writer = w;
    return CKPT_OK;
}

ckpt_status ckpt_flush(ckpt_writer *w) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_agreed all = ckpt__pack(w, ckpt__recall(&w->failure));
    if (all.status == CKPT_OK) all = ckpt__pack_rows(w, false);
    if (all.status == CKPT_OK) all = ckpt__agree(&w->container->group, ckpt__recall(&w->failure));
    /* Every rank keeps the agreed failure, so that the commit gives it again. */
    if (all.status != CKPT_OK) w->failure.status = CKPT_OK;
    ckpt__remember(&w->failure, all.status);
    return ckpt__in_step(w->container, w->record.step.number, all.status);
}

/* Rank 0. Writes the end of the stream, and then the step record. */
static ckpt_status write_record(ckpt_writer *w) {
    ckpt_step_record *record = &w->record;
    CKPT_TRY(ckpt__lease_check(w->volume));
    CKPT_TRY(ckpt__stream_settle(&w->stream, 0));
    if (w->base) ckpt__reuse_inherit(w->base, CKPT_ITEMS(uint64_t, w->inherited), &record->extents);
    ckpt__buffer_add(&record->extents, w->stream.extents.data, w->stream.extents.size);
    ckpt__buffer_add(&record->extents, w->lane.extents.data, w->lane.extents.size);
    ckpt__extents_sort(&record->extents);
    CKPT_TRY(ckpt__buffer_status(&record->extents));
    CKPT_TRY(ckpt__parity_reserve(&w->stream, record));
    if (CKPT_COUNT(ckpt_extent, record->extents) > CKPT_MAX_EXTENTS)
        return CKPT_FAIL(CKPT_ELIMIT, "the step lies in over %d pieces; run `ckpt-edit compact`",
                         CKPT_MAX_EXTENTS);
    struct timespec now;
    if (!w->has_origin && clock_gettime(CLOCK_REALTIME, &now) == 0)
        record->step.time_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    return ckpt__volume_write_step(w->volume, &w->stream.space, record, &w->place);
}

/* Writes all of the step but for its row in the catalog. */
static ckpt_agreed write_step(ckpt_writer *w, bool valid) {
    ckpt_container *c = w->container;
    ckpt_status status = ckpt__recall(&w->failure);
    if (status == CKPT_OK && !valid)
        status = CKPT_FAIL(CKPT_EREJECTED, "rank %d passed valid = false", c->group.rank);
    if (status == CKPT_OK) status = ckpt__put_routed(w);
    CKPT_TRY_ALL(ckpt__pack(w, status));
    CKPT_TRY_ALL(ckpt__pack_rows(w, true));
    ckpt__routes_free(&w->routes);
    CKPT_TRY_ALL(ckpt__list_joined(w));
    CKPT_TRY_ALL(ckpt__build_index(w));
    CKPT_TRY_ALL(ckpt__stream_confirm(&w->stream, CKPT_ALL_OK));
    CKPT_TRY_ALL(ckpt__lane_finish(&w->lane));
    CKPT_TRY_ALL(ckpt__finish_local(w));
    ckpt__reduce(&c->group, CKPT_ITEMS(uint64_t, w->inherited), CKPT_COUNT(uint64_t, w->inherited),
                 CKPT_SUM);
    /* Rank 0's failure waits for the next agreement. */
    status = ckpt__remember(&w->failure, ckpt__is_leader(c) ? write_record(w) : CKPT_OK);
    if (ckpt__has_parity(&w->stream.encoder.parity))
        CKPT_TRY_ALL(ckpt__parity_announce(&c->group, status, &w->record));
    if (!w->base) return CKPT_ALL_OK;
    ckpt__buffer_add(&w->next.extents, w->record.extents.data, w->record.extents.size);
    return ckpt__share_buffer(&c->group, status, &w->next.extents);
}

static ckpt_agreed finish_parity(ckpt_writer *w) {
    /* The parity of a step on the nodes is left to its drain. */
    if (!ckpt__has_parity(&w->record.parity) || w->record.step.flags & CKPT_LOCAL)
        return CKPT_ALL_OK;
    ckpt__remember(&w->failure, drain_stores(w));
    ckpt__remember(&w->failure, w->lane.file.is_open ? ckpt__file_show(&w->lane.file) : CKPT_OK);
    ckpt_agreed all = ckpt__parity_finish(&w->stream, ckpt__recall(&w->failure), &w->record);
    /* If inherited bytes cannot be read, the next step must not inherit them again. */
    if (all.status != CKPT_OK && w->base) ckpt__reuse_free(w->base);
    return all;
}

static ckpt_agreed publish_step(ckpt_writer *w) {
    ckpt_container *c = w->container;
    CKPT_TRY_ALL(finish_parity(w));
    ckpt_addition addition = {w->volume, &w->record, w->place, .dropped = &w->dropped};
    ckpt_status status = ckpt__recall(&w->failure);
    if (status == CKPT_OK && ckpt__is_leader(c))
        status = ckpt__tier_before_commit(c, &w->record.step, &w->dropped);
    if (status == CKPT_OK && ckpt__is_leader(c))
        status = ckpt__catalog_prepare(c->catalog, &addition);
    if (status == CKPT_OK) status = ckpt__file_sync(&w->volume->file);
    if (status == CKPT_OK) status = ckpt__lane_sync(&w->lane);
    uint64_t ends_drain = c->tier && c->tier->is_draining &&
                          ckpt__rows_have(&addition.removed, c->tier->draining.number);
    ckpt_agreed all = ckpt__agree_sum(&c->group, status, &ends_drain, 1);
    if (all.status == CKPT_OK && ends_drain) ckpt__tier_pause(c, INT64_MIN, INT64_MAX);
    if (all.status == CKPT_OK && ckpt__is_leader(c))
        status = ckpt__catalog_publish(c->catalog, &addition);
    if (all.status == CKPT_OK) all = ckpt__after_change(c, w->volume, status);
    if (all.status == CKPT_OK) ckpt__clear_refusal(&c->refusals, w->record.step.number);
    if (all.status == CKPT_OK && w->base) ckpt__reuse_advance(w->base, &w->next, &w->record.step);
    if (all.status == CKPT_OK) ckpt__commit_counts(&c->timing, &w->record.step, ckpt__clock());
    ckpt__rows_free(&addition.removed);
    return all;
}

ckpt_status ckpt_commit(ckpt_writer *w, bool valid) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_container *c = w->container;
    int64_t number = w->record.step.number;
    c->writer = NULL;
    ckpt__tier_set_commit_runs(c, true);
    ckpt_agreed all = write_step(w, valid);
    if (all.status == CKPT_OK) all = publish_step(w);
    ckpt__tier_set_commit_runs(c, false);
    return ckpt__in_step(c, number, end_writer(c, w, all).status);
}

/* Rank 0. Names the step as pending. A draft's name is synced too, so that it survives a crash. */
static ckpt_status publish_pending(ckpt_writer *w) {
    ckpt_volume *v = w->volume;
    ckpt_header next = v->header;
    next.pending = w->place;
    CKPT_TRY(ckpt__recall(&w->failure));
    CKPT_TRY(ckpt__volume_publish(v, &next));
    if (!v->file.draft_path) return CKPT_OK;
    return ckpt__sync_directory_of(&v->setup->driver, &v->setup->options, v->file.path);
}

ckpt_status ckpt_commit_async(ckpt_writer *w, bool valid) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_container *c = w->container;
    /* A restart would look for a pending step in the container that is being overwritten. */
    if (c->setup.options.no_threads || w->lane.is_local ||
        (c->mode == CKPT_OVERWRITE && w->volume->file.draft_path))
        return ckpt_commit(w, valid);
    int64_t number = w->record.step.number;
    c->writer = NULL;
    ckpt__remember(&w->failure, ckpt__stream_confirm(&w->stream, CKPT_ALL_OK).status);
    ckpt__remember(&w->failure, ckpt__stream_drain(&w->stream));
    ckpt__remember(&w->failure, ckpt__stream_drain(&w->lane.stream));
    w->stream.store.mode = w->lane.stream.store.mode = CKPT_WRITE_LATER;
    ckpt_agreed all = write_step(w, valid);
    if (all.status == CKPT_OK)
        all = ckpt__agree(&c->group, ckpt__is_leader(c) ? publish_pending(w) : CKPT_OK);
    if (all.status != CKPT_OK) return ckpt__in_step(c, number, end_writer(c, w, all).status);
    ckpt__store_release(&w->stream.store, w->stream.goes_direct);
    /* The end of a subfile is no whole sector, so it cannot go past the page cache. */
    ckpt__store_release(&w->lane.stream.store, false);
    c->background = w;
    ckpt__commit_returned(&c->timing, &w->record.step, ckpt__clock());
    return CKPT_OK;
}

ckpt_agreed ckpt__end_background(ckpt_container *c) {
    ckpt_writer *w = c->background;
    if (!w) return CKPT_ALL_OK;
    int64_t number = w->record.step.number;
    c->background = NULL;
    ckpt__commit_awaited(&c->timing, ckpt__clock());
    ckpt_agreed all = ckpt__agree(&c->group, drain_stores(w));
    if (all.status == CKPT_OK) all = publish_step(w);
    all = end_writer(c, w, all);
    ckpt__context(all.status, "background commit of step %lld", (long long)number);
    return all;
}

static ckpt_status check_may_change(const ckpt_container *c) {
    CKPT_TRY(ckpt__recall(&c->doom));
    if (c->mode == CKPT_READ)
        return CKPT_FAIL(CKPT_EARG,
                         "is open for reading only; open it with CKPT_APPEND to change it");
    return c->writer ? CKPT_FAIL(CKPT_EARG, "a step is being written; commit it first") : CKPT_OK;
}

ckpt_agreed ckpt__before_change(ckpt_container *c) {
    /* Only collective calls set a handle's doom, mode and writer. */
    CKPT_TRY_ALL(CKPT_SAME_ON_ALL(check_may_change(c)));
    return ckpt__end_background(c);
}

ckpt_status ckpt_wait(ckpt_container *c) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__in_container(c, ckpt__end_background(c).status));
    return ckpt__in_container(c, ckpt__tier_tend(c, CKPT_TEND_TO_THE_END).status);
}

bool ckpt__background_is_busy(ckpt_container *c) {
    ckpt_writer *w = c->background;
    if (!w) return ckpt__tier_is_busy(c);
    return !ckpt__store_is_done(&w->stream.store) || !ckpt__store_is_done(&w->lane.stream.store);
}

ckpt_agreed ckpt__complete_background(ckpt_container *c) {
    CKPT_TRY_ALL(ckpt__end_background(c));
    return ckpt__tier_tend(c, CKPT_TEND_ONCE);
}

ckpt_status ckpt_test(ckpt_container *c, bool *done) {
    if (!c) return CKPT_NO_HANDLE("container");
    uint64_t busy = ckpt__background_is_busy(c);
    ckpt_agreed all = ckpt__agree_sum(&c->group, ckpt__check_out(done), &busy, 1);
    CKPT_TRY(ckpt__in_container(c, all.status));
    if (busy == 0) all = ckpt__complete_background(c);
    if (done) *done = busy == 0 && !(c->tier && c->tier->is_draining);
    return ckpt__in_container(c, all.status);
}
