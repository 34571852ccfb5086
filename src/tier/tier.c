#include "tier.h"

#include "ckpt_tools.h"
#include "recover.h"
#include "src/volume/lease.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_writer(const ckpt_container *c) {
    return c->tier && c->mode != CKPT_READ && c->doom.status == CKPT_OK;
}

/* Leaves on the nodes the steps that are not drained, and the newest `room` checkpoints. */
static void sweep(ckpt_container *c, uint64_t room, bool keeps_spares) {
    ckpt_ledger *l = &c->tier->ledger;
    ckpt_buffer kept = {0};
    /* The container that is being overwritten keeps its steps until the first commit. */
    if (c->mode == CKPT_OVERWRITE && !c->tier->has_committed) return;
    ckpt_status status = ckpt__is_leader(c) ? ckpt__ledger_refresh(l, c) : CKPT_OK;
    ckpt__ledger_trim(l, room);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_ledger_entry, l->entries); i++)
        ckpt__buffer_add(&kept, &CKPT_ITEMS(ckpt_ledger_entry, l->entries)[i].id,
                         sizeof(ckpt_subfile));
    if (ckpt__share_buffer(&c->group, status, &kept).status == CKPT_OK)
        ckpt__shelf_sweep(&c->tier->shelf, c->nodes.node, &kept,
                          keeps_spares ? c->nodes.index : -1);
    ckpt__buffer_free(&kept);
}

ckpt_agreed ckpt__tier_open(ckpt_container *c) {
    if (!c->setup.options.has_local_dir) return CKPT_ALL_OK;
    ckpt_tier *t = c->tier = calloc(1, sizeof *t);
    if (t) t->shelf.setup = &c->setup;
    ckpt_status status = t ? ckpt__shelf_name(&t->shelf, ckpt__real_path(c)) : CKPT_NO_MEMORY();
    if (status == CKPT_OK && ckpt__is_leader(c) && c->mode != CKPT_READ)
        status = ckpt__ledger_load(&t->ledger, c);
    CKPT_TRY_ALL(ckpt__agree(&c->group, status));
    c->timing.drains = c->setup.options.drain > 0;
    ckpt__broadcast(c->nodes.node, &c->tier->shelf.root, sizeof(ckpt_path), 0);
    c->tier->may_be_due = true;
    /* A dead job's spares are of the lanes that its nodes had, so this job may never use them. */
    if (c->mode != CKPT_READ) sweep(c, c->setup.options.local_keep, false);
    return CKPT_ALL_OK;
}

/* ---- One drain ---- */

static void forget_drain(ckpt_tier *t) {
    ckpt__drain_free(&t->drain);
    ckpt__holdings_free(&t->holdings);
    ckpt__record_unload(&t->loaded);
    t->loaded = (ckpt_loaded_record){0};
    ckpt__volume_free(t->volume);
    t->volume = NULL;
    t->is_draining = t->is_queued = false;
}

/* Rank 0. */
static ckpt_status read_record(ckpt_container *c) {
    ckpt_tier *t = c->tier;
    ckpt_rows rows = {0};
    if (c->catalog->volume) CKPT_TRY(ckpt__lease_check(c->catalog->volume));
    ckpt_status status = c->catalog->ops->locate(c->catalog, t->draining.number, &t->volume, &rows);
    if (status == CKPT_OK)
        status = rows.rows.size > 0
                     ? ckpt__record_load(&t->loaded, t->volume, ckpt__rows_at(&rows, 0))
                     : ckpt__no_such_step(t->draining.number);
    ckpt__rows_free(&rows);
    return status;
}

static void start_thread(ckpt_container *c) {
    ckpt_tier *t = c->tier;
    t->is_queued = c->nodes.leaders != NULL;
    if (!c->setup.options.no_threads)
        t->drain.pace = ckpt__pace_start(&t->commit_runs, &t->drain.cancelled);
    if (t->is_queued) ckpt__queue_add(&t->queue, &t->drain.task, !c->setup.options.no_threads);
}

static ckpt_agreed start_drain(ckpt_container *c) {
    ckpt_tier *t = c->tier;
    ckpt_loaded_record *loaded = &t->loaded;
    bool leader = ckpt__is_leader(c);
    ckpt_volume *own = c->catalog->volume;
    /* The claim stops the step's writer, and tells the next job of this one's writes (LOC-6). */
    if (t->draining.inherited && own)
        CKPT_TRY_ALL(ckpt__after_change(c, own, leader ? ckpt__volume_claim(own) : CKPT_OK));
    CKPT_TRY_ALL(ckpt__share_volume(c, leader ? read_record(c) : CKPT_OK, &t->volume));
    CKPT_TRY_ALL(ckpt__share_buffer(&c->group, CKPT_OK, &loaded->frame));
    ckpt_status status =
        leader ? CKPT_OK
               : ckpt__step_decode(ckpt__slice_of(&loaded->frame), &loaded->arena, &loaded->record);
    t->holdings.container = c;
    if (status == CKPT_OK)
        status = ckpt__holdings_init(&t->holdings, c, &t->shelf, t->volume, &loaded->record);
    if (status == CKPT_OK) status = ckpt__drain_init(&t->drain, &t->holdings);
    CKPT_TRY_ALL(t->draining.suspect ? ckpt__recover(&t->holdings, status)
                                     : ckpt__agree(&c->group, status));
    if (!t->draining.suspect) ckpt__holdings_assume(&t->holdings);
    t->lacks_parity = ckpt__has_parity(&loaded->record.parity);
    start_thread(c);
    return CKPT_ALL_OK;
}

/* A node's files may be damaged or gone, so a step gets a second try, with a rebuild. */
static void note_failure(ckpt_container *c, ckpt_agreed why) {
    ckpt_tier *t = c->tier;
    ckpt_ledger_entry *entry = ckpt__ledger_find(&t->ledger, t->draining.id.serial);
    bool is_loss = why.status == CKPT_ECORRUPT || why.status == CKPT_ENOENT;
    bool is_final = t->draining.suspect || !is_loss;
    if (entry) {
        entry->suspect = true;
        entry->given_up = is_final;
        t->ledger.is_owed |= is_loss && ckpt__role(entry->flags) >= CKPT_ROLE_KEPT;
    }
    /* A restart reports the loss of an earlier job's step. */
    if (is_final && (!is_loss || !t->draining.inherited || t->reports_inherited))
        ckpt__remember(&t->failure, ckpt__context(is_loss ? CKPT_ECORRUPT : why.status,
                                                  "drain of step %" PRId64, t->draining.number));
}

/* Rank 0. */
static ckpt_status mark_drained(ckpt_container *c, bool applies_keep) {
    CKPT_TRY(ckpt__catalog_flag(c->catalog, c->tier->draining.number, CKPT_LOCAL, false));
    return applies_keep ? ckpt__catalog_apply_keep(c->catalog) : CKPT_OK;
}

/* With parity in the container, a drain has a second stage, which this starts. */
static void end_drain(ckpt_container *c, bool applies_keep) {
    ckpt_tier *t = c->tier;
    ckpt_agreed all = ckpt__agree(&c->group, ckpt__queue_drain(&t->queue));
    if (all.status == CKPT_OK && t->lacks_parity) {
        t->lacks_parity = false;
        start_thread(c);
        return;
    }
    uint64_t slowest_ms = (uint64_t)(1000 * t->drain.seconds);
    ckpt__reduce(&c->group, &slowest_ms, 1, CKPT_MAXIMUM);
    if (all.status == CKPT_OK) ckpt__drain_took(&c->timing, (double)(slowest_ms + 1) / 1000);
    if (all.status == CKPT_OK)
        all = ckpt__after_change(c, c->catalog->volume,
                                 ckpt__is_leader(c) ? mark_drained(c, applies_keep) : CKPT_OK);
    if (all.status != CKPT_OK) note_failure(c, all);
    forget_drain(t);
    if (is_writer(c)) sweep(c, c->setup.options.local_keep, true);
}

/* Local. */
static void stop_thread(ckpt_tier *t) {
    atomic_store(&t->drain.cancelled, true);
    (void)ckpt__queue_drain(&t->queue);
}

void ckpt__tier_pause(ckpt_container *c, int64_t low, int64_t high) {
    ckpt_tier *t = c->tier;
    if (!t || !t->is_draining || t->draining.number < low || t->draining.number > high) return;
    stop_thread(t);
    (void)ckpt__agree(&c->group, CKPT_OK);
    t->may_be_due = true;
    t->ledger.is_owed |= ckpt__role(t->draining.flags) >= CKPT_ROLE_KEPT;
    forget_drain(t);
}

/* ---- The schedule ---- */

/* Starts to drain the step that rank 0 has chosen. Tells whether it had, even if that failed. */
static bool start_chosen(ckpt_container *c, ckpt_status status, const ckpt_ledger_entry *next) {
    ckpt_tier *t = c->tier;
    memset(&t->draining, 0, sizeof t->draining); /* its padding is sent too */
    if (next) t->draining = *next;
    status = ckpt__share(&c->group, status, &t->draining, sizeof t->draining).status;
    t->may_be_due = ckpt__remember(&t->failure, status) == CKPT_OK && t->draining.id.serial > 0;
    if (!t->may_be_due) return false;
    ckpt_agreed all = start_drain(c);
    t->is_draining = all.status == CKPT_OK;
    if (!t->is_draining) note_failure(c, all);
    if (!t->is_draining) forget_drain(t);
    return true;
}

static bool start_next(ckpt_container *c) {
    ckpt_ledger *l = &c->tier->ledger;
    ckpt_ledger_entry *next = NULL;
    ckpt_status status = ckpt__is_leader(c) ? ckpt__ledger_refresh(l, c) : CKPT_OK;
    if (ckpt__is_leader(c) && status == CKPT_OK) status = ckpt__ledger_next(l, c, &next);
    return start_chosen(c, status, next);
}

bool ckpt__tier_is_busy(ckpt_container *c) {
    ckpt_tier *t = c->tier;
    return t && t->is_queued && !ckpt__queue_done(&t->queue, &t->drain.task, false);
}

void ckpt__tier_set_commit_runs(ckpt_container *c, bool runs) {
    if (c->tier) atomic_store(&c->tier->commit_runs, runs);
}

static bool has_drain_ended(ckpt_container *c) {
    uint64_t busy = ckpt__tier_is_busy(c);
    ckpt__reduce(&c->group, &busy, 1, CKPT_SUM);
    return busy == 0;
}

ckpt_agreed ckpt__tier_tend(ckpt_container *c, ckpt_tending how) {
    ckpt_tier *t = c->tier;
    /* A step that is being written has its own view of the free space. */
    if (!t || c->writer || c->background) return CKPT_ALL_OK;
    bool waits = how == CKPT_TEND_TO_THE_END || c->setup.options.no_threads;
    do {
        if (is_writer(c) && t->is_draining &&
            (waits || (how != CKPT_TEND_QUIETLY && has_drain_ended(c))))
            end_drain(c, how != CKPT_TEND_BEFORE_CHANGE);
        while (is_writer(c) && !t->is_draining && t->may_be_due && start_next(c)) {
        }
    } while (waits && is_writer(c) && t->is_draining);
    if (how == CKPT_TEND_QUIETLY) return CKPT_ALL_OK;
    ckpt_status status = ckpt__recall(&t->failure);
    t->failure.status = CKPT_OK;
    return CKPT_SAME_ON_ALL(status);
}

void ckpt__tier_resume(ckpt_container *c) {
    if (!c->tier || c->setup.options.drain == 0) return;
    c->tier->may_be_due = c->tier->ledger.is_owed = true;
    (void)ckpt__tier_tend(c, CKPT_TEND_QUIETLY);
}

void ckpt__tier_drain_step(ckpt_container *c, uint64_t serial) {
    ckpt_tier *t = c->tier;
    if (!is_writer(c) || c->writer || c->background) return;
    if (t->draining.id.serial != serial) ckpt__tier_pause(c, INT64_MIN, INT64_MAX);
    ckpt_ledger_entry *entry = ckpt__ledger_find(&t->ledger, serial);
    if (!t->is_draining) (void)start_chosen(c, CKPT_OK, entry);
    while (t->is_draining)
        end_drain(c, false);
    t->may_be_due = true;
}

ckpt_status ckpt__tier_before_commit(ckpt_container *c, const ckpt_step *step,
                                     ckpt_buffer *dropped) {
    ckpt_tier *t = c->tier;
    if (!t) return CKPT_OK;
    if (!ckpt__buffer_reserve(&t->ledger.entries, sizeof(ckpt_ledger_entry)))
        return CKPT_NO_MEMORY();
    if (ckpt__role(step->flags) < CKPT_ROLE_KEPT) return CKPT_OK;
    CKPT_TRY(ckpt__ledger_refresh(&t->ledger, c));
    ckpt__ledger_surplus(&t->ledger, c, c->setup.options.local_keep - 1,
                         t->is_draining ? t->draining.id.serial : 0, dropped);
    return ckpt__buffer_status(dropped);
}

void ckpt__tier_after_edit(ckpt_container *c) {
    if (!is_writer(c)) return;
    c->tier->may_be_due = true;
    sweep(c, c->setup.options.local_keep, true);
    (void)ckpt__tier_tend(c, CKPT_TEND_QUIETLY);
}

void ckpt__tier_after_commit(ckpt_container *c, const ckpt_step_record *record, uint64_t drain) {
    ckpt_tier *t = c->tier;
    if (!is_writer(c)) return;
    ckpt_ledger *l = &t->ledger;
    t->has_committed |= record != NULL;
    if (record && ckpt__is_leader(c)) ckpt__ledger_add(l, record, drain);
    ckpt__tier_after_edit(c);
}

void ckpt__tier_bypass(ckpt_container *c, ckpt_agreed why) {
    c->tier->bypassed++;
    c->tier->bypass.status = CKPT_OK;
    ckpt__remember(&c->tier->bypass, why.status);
}

size_t ckpt_bypassed(const ckpt_container *c, const char **why) {
    const ckpt_tier *t = c ? c->tier : NULL;
    if (why) *why = t ? t->bypass.message : "";
    return t ? t->bypassed : 0;
}

void ckpt_await_room(ckpt_container *c) {
    if (c && c->tier) ckpt__shelf_await_room(&c->tier->shelf);
}

/* ---- The end of a job ---- */

/* Rank 0. Once a restart needs no node, the older checkpoints on them go, and the container is
 * again one that any reader opens. */
static ckpt_status drop_undrained(ckpt_container *c) {
    ckpt_catalog *k = c->catalog;
    ckpt_ledger *l = &c->tier->ledger;
    ckpt_current current;
    ckpt_rows rows = {0};
    ckpt_buffer numbers = {0};
    CKPT_TRY(ckpt__ledger_refresh(l, c));
    CKPT_TRY(k->ops->current(k, &current));
    ckpt_status status = current.found ? ckpt__catalog_find(k, current.number, &rows) : CKPT_OK;
    const ckpt_step *step = rows.rows.size > 0 ? &ckpt__rows_at(&rows, 0)->step : NULL;
    if (step && !(step->flags & CKPT_LOCAL) && !ckpt__is_refused(&c->refusals, step))
        ckpt__ledger_superseded(l, step->serial, &numbers);
    ckpt__buffer_clear(&rows.rows);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, numbers) && status == CKPT_OK; i++)
        status = ckpt__catalog_find(k, CKPT_ITEMS(int64_t, numbers)[i], &rows);
    ckpt__rows_sort(&rows);
    if (status == CKPT_OK) status = ckpt__catalog_remove(k, &rows);
    if (status == CKPT_OK && c->tier->has_committed) status = ckpt__catalog_apply_keep(k);
    if (status == CKPT_OK) status = ckpt__ledger_refresh(l, c);
    if (status == CKPT_OK && k->volume && !ckpt__ledger_has_undrained(l))
        k->volume->header.features.to_read &= ~(uint32_t)CKPT_FEATURE_LOCAL;
    ckpt__buffer_free(&numbers);
    ckpt__rows_free(&rows);
    return status;
}

ckpt_agreed ckpt__tier_drain_all(ckpt_container *c, bool with_checkpoint) {
    ckpt_ledger *l = &c->tier->ledger;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_ledger_entry, l->entries); i++)
        CKPT_ITEMS(ckpt_ledger_entry, l->entries)[i].given_up = false;
    c->tier->may_be_due = true;
    l->is_owed |= with_checkpoint;
    return ckpt__tier_tend(c, CKPT_TEND_TO_THE_END);
}

ckpt_agreed ckpt__tier_close(ckpt_container *c) {
    /* A doomed handle's drain must end before its lock does. */
    if (!is_writer(c)) ckpt__tier_pause(c, INT64_MIN, INT64_MAX);
    if (!is_writer(c)) return CKPT_ALL_OK;
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, ckpt__tier_drain_all(c, c->setup.options.drain > 0).status);
    if (is_writer(c))
        ckpt__remember(&outcome,
                       ckpt__after_change(c, c->catalog->volume,
                                          ckpt__is_leader(c) ? drop_undrained(c) : CKPT_OK)
                           .status);
    if (is_writer(c)) sweep(c, 1, false);
    return CKPT_SAME_ON_ALL(ckpt__recall(&outcome));
}

void ckpt__tier_free(ckpt_container *c) {
    if (!c->tier) return;
    stop_thread(c->tier);
    ckpt_await_room(c);
    forget_drain(c->tier);
    ckpt__buffer_free(&c->tier->ledger.entries);
    free(c->tier);
    c->tier = NULL;
}
