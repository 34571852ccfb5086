/* Opens and ends a reader: which step it gets, and what its outcome means for later restarts. */
#include "index_share.h"
#include "nearby.h"
#include "pending.h"
#include "reader.h"
#include "src/arguments/checks.h"
#include "src/tier/tier.h"

#include <inttypes.h>
#include <stdlib.h>

static void free_reader(ckpt_reader *r) {
    if (!r) return;
    ckpt__routes_free(&r->routes);
    ckpt__contents_close(&r->contents);
    ckpt__arena_free(&r->arena);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_buffer, r->answers); i++)
        ckpt__buffer_free(&CKPT_ITEMS(ckpt_buffer, r->answers)[i]);
    ckpt__buffer_free(&r->answers);
    ckpt__buffer_free(&r->key);
    ckpt__loader_free(&r->loader);
    ckpt__wants_free(&r->wants);
    ckpt__id_plans_free(&r->staged.plans);
    ckpt__reuse_free(&r->learned);
    free(r);
}

static ckpt_status new_reader(ckpt_container *c, ckpt_reader **out, ckpt_reader **r) {
    CKPT_TRY(ckpt__check_out(out));
    *out = NULL;
    CKPT_TRY(ckpt__recall(&c->doom));
    *r = calloc(1, sizeof **r);
    if (!*r) return CKPT_NO_MEMORY();
    (*r)->container = c;
    (*r)->loader.step = &(*r)->contents;
    return CKPT_OK;
}

static ckpt_status hand_over(ckpt_reader *r, ckpt_status status, ckpt_reader **out) {
    if (status != CKPT_OK || !r) {
        free_reader(r);
        return status;
    }
    r->container->readers++;
    *out = r;
    return CKPT_OK;
}

ckpt_status ckpt__open_step_here(ckpt_container *c, int64_t number, ckpt_contents *step) {
    ckpt_rows rows = {0};
    ckpt_volume *v = NULL;
    ckpt_status status = c->catalog->ops->locate(c->catalog, number, &v, &rows);
    if (status == CKPT_OK)
        status = rows.rows.size > 0 ? ckpt__contents_open(step, v, ckpt__rows_at(&rows, 0))
                                    : ckpt__no_such_step(number);
    ckpt__volume_free(v);
    ckpt__rows_free(&rows);
    return status;
}

ckpt_agreed ckpt__share_step(ckpt_container *c, ckpt_status status, ckpt_contents *step) {
    bool leader = ckpt__is_leader(c);
    struct {
        ckpt_row row;
        char label[CKPT_MAX_LABEL + 1];
    } found = {0};
    if (c->group.size == 1) return ckpt__agree(&c->group, status);
    if (leader && status == CKPT_OK && step->row.step.label) {
        found.row = step->row;
        memcpy(found.label, step->row.step.label, strlen(step->row.step.label));
    }
    CKPT_TRY_ALL(ckpt__share(&c->group, status, &found, sizeof found));
    CKPT_TRY_ALL(ckpt__share_buffer(&c->group, CKPT_OK, &step->frame));
    found.row.step.label = found.label;
    CKPT_TRY_ALL(ckpt__share_volume(c, CKPT_OK, &step->volume));
    if (!leader) status = ckpt__contents_decode(step, step->volume, &found.row);
    return ckpt__agree(&c->group, status);
}

static ckpt_status note_file(void *found, const ckpt_record *record) {
    (void)record;
    *(uint64_t *)found = true;
    return CKPT_STOP;
}

/* A route is a local call, so it cannot reach another node. If the ranks do not lie as those that
 * wrote an undrained step's files did, the step is drained first. */
static ckpt_agreed drain_for_routes(ckpt_container *c, ckpt_contents *step) {
    if (!(step->row.step.flags & CKPT_LOCAL) || !step->is_scattered || c->mode == CKPT_READ)
        return CKPT_ALL_OK;
    uint64_t has_files = false;
    ckpt_slice kind = {(const uint8_t[]){CKPT_KEY_WRITER_FILE}, 1};
    ckpt_search files = {.from = kind, .to = kind, .visit = note_file, .context = &has_files};
    ckpt_status status = ckpt__is_leader(c) ? ckpt__tree_walk(&step->index, &files) : CKPT_OK;
    CKPT_TRY_ALL(ckpt__agree_sum(&c->group, status, &has_files, 1));
    if (has_files) ckpt__tier_drain_step(c, step->row.step.serial);
    if (has_files) ckpt__file_revalidate(&step->volume->file, 0);
    return CKPT_ALL_OK;
}

/* A step that is on nodes beyond reach can still be looked into. But a restart must know now
 * whether all of it is at hand. */
static ckpt_agreed open_step(ckpt_container *c, int64_t number, bool restarts,
                             ckpt_contents *step) {
    ckpt_status status = ckpt__is_leader(c) ? ckpt__open_step_here(c, number, step) : CKPT_OK;
    CKPT_TRY_ALL(ckpt__share_step(c, status, step));
    if (!c->tier && !restarts) return CKPT_ALL_OK;
    ckpt_agreed all = ckpt__find_copies(c, step);
    if (all.status == CKPT_ECORRUPT && !restarts) return CKPT_ALL_OK;
    return all.status == CKPT_OK ? drain_for_routes(c, step) : all;
}

/* On shared storage, few ranks of each node read for the others, and index pages are read once. */
static ckpt_agreed organise_reads(ckpt_reader *r) {
    ckpt_container *c = r->container;
    if (c->group.size == 1) return CKPT_ALL_OK;
    uint64_t unit = ckpt__is_leader(c) ? ckpt__file_read_unit(&r->contents.volume->file) : 0;
    ckpt__broadcast(&c->group, &unit, sizeof unit, 0);
    ckpt__sources_init(&r->contents.sources, &c->group, c->nodes.node, unit,
                       c->setup.options.io == CKPT_IO_COLLECTIVE);
    return unit > 0 ? ckpt__share_index(r) : CKPT_ALL_OK;
}

static ckpt_status select_step(ckpt_container *c, int64_t number, bool whole, ckpt_reader **out) {
    if (!c) return CKPT_NO_HANDLE("container");
    ckpt_reader *r = NULL;
    ckpt_status status = new_reader(c, out, &r);
    status = ckpt__agree_same(&c->group, status, &number, sizeof number, "the step number").status;
    if (status != CKPT_OK || !r) return ckpt__in_container(c, hand_over(r, status, out));
    ckpt_agreed all = open_step(c, number, whole, &r->contents);
    status = hand_over(r, all.status == CKPT_OK ? organise_reads(r).status : all.status, out);
    return status == CKPT_ENOENT ? ckpt__in_container(c, status) : ckpt__in_step(c, number, status);
}

ckpt_status ckpt_select(ckpt_container *c, int64_t number, ckpt_reader **out) {
    return select_step(c, number, false, out);
}

ckpt_status ckpt_select_whole(ckpt_container *c, int64_t number, ckpt_reader **out) {
    return select_step(c, number, true, out);
}

ckpt_status ckpt_peek(ckpt_container *c, int64_t number, ckpt_reader **out) {
    ckpt_reader *r = NULL;
    ckpt_status status = new_reader(c, out, &r);
    if (status == CKPT_OK && r) {
        status = ckpt__open_step_here(c, number, &r->contents);
        if (status == CKPT_OK) status = ckpt__find_own_copies(c, &r->contents);
        /* The engine's threads read only the container. */
        r->has_cores =
            c->group.size == 1 && !c->setup.options.no_threads && !r->contents.store.copies;
    }
    status = hand_over(r, status, out);
    return status == CKPT_ENOENT ? ckpt__in_container(c, status) : ckpt__in_step(c, number, status);
}

void ckpt_end_peek(ckpt_reader *r) {
    if (r) r->container->readers--;
    free_reader(r);
}

/* Keeps the step from being offered again. `why` is CKPT_ECORRUPT or CKPT_EREJECTED. */
static ckpt_agreed refuse(ckpt_container *c, const ckpt_step *step, ckpt_agreed why) {
    ckpt__catalog_resume(c->catalog, CKPT_TIP_RESUMED, (ckpt_current){true, step->number},
                         ckpt__max(step->serial, 1) - 1);
    return ckpt__agree(&c->group, ckpt__refuse(&c->refusals, step, why.status));
}

static ckpt_status explain_no_offer(ckpt_container *c, ckpt_rows *rows) {
    const ckpt_refusals *refusals = &c->refusals;
    ckpt__catalog_resume(c->catalog, CKPT_TIP_RESUMED, (ckpt_current){0}, 0);
    if (refusals->count > 0)
        return CKPT_FAIL(refusals->any_damage ? CKPT_ECORRUPT : CKPT_EREJECTED,
                         "no checkpoint is left to try after %zu; the last was %s", refusals->count,
                         refusals->last.message);
    ckpt_query any = ckpt__query_highest(CKPT_ROLE_FAILED, INT64_MAX);
    CKPT_TRY(c->catalog->ops->query(c->catalog, &any, rows));
    if (ckpt__rows_count(rows) == 0)
        return CKPT_FAIL(CKPT_ENOENT,
                         "holds no checkpoint yet: no step was begun with CKPT_CHECKPOINT");
    return CKPT_FAIL(
        CKPT_EREJECTED,
        "every checkpoint is marked as failed; `ckpt-edit current` clears the mark on one");
}

/* Appends the highest checkpoint that `query` finds and that is neither refused nor abandoned. */
static ckpt_status find_unrefused(ckpt_container *c, ckpt_query query, ckpt_rows *rows) {
    for (;;) {
        CKPT_TRY(c->catalog->ops->query(c->catalog, &query, rows));
        const ckpt_step *step = rows->rows.size > 0 ? &ckpt__rows_at(rows, 0)->step : NULL;
        if (!step) return CKPT_OK;
        if (!ckpt__is_refused(&c->refusals, step) && !ckpt__rows_have(&c->abandoned, step->number))
            return CKPT_OK;
        ckpt__buffer_clear(&rows->rows);
        if (step->number == query.low) return CKPT_OK;
        query.high = step->number - 1;
    }
}

/* Rank 0. The current checkpoint, or the next lower that it descends from (CAT-3). */
static ckpt_status choose(ckpt_container *c, ckpt_rows *rows, ckpt_step *offer) {
    ckpt_current from = c->offered;
    if (!from.found) CKPT_TRY(c->catalog->ops->current(c->catalog, &from));
    if (c->refusals.count > 0 && !c->has_abandoned)
        CKPT_TRY(ckpt__catalog_abandoned(c->catalog, &c->abandoned));
    c->has_abandoned = c->refusals.count > 0;
    /* A higher step whose row is lost may have been the current one, so it is reported first. */
    ckpt_query lost = ckpt__query_highest(CKPT_ROLE_KEPT, INT64_MAX);
    lost.low = from.number;
    lost.box.high[CKPT_BY_SERIAL] = 1;
    if (from.found && !c->offered.found) CKPT_TRY(find_unrefused(c, lost, rows));
    bool in_order = rows->rows.size == 0;
    if (in_order)
        CKPT_TRY(find_unrefused(
            c, ckpt__query_highest(CKPT_ROLE_KEPT, from.found ? from.number : INT64_MAX), rows));
    if (rows->rows.size == 0) return explain_no_offer(c, rows);
    *offer = ckpt__rows_at(rows, 0)->step;
    c->offered = (ckpt_current){in_order, offer->number};
    return CKPT_OK;
}

/* A handle that cannot write offers a dead job's pending checkpoint without committing it. */
static ckpt_agreed offer_pending(ckpt_container *c, ckpt_contents *step) {
    if (c->mode != CKPT_READ || c->refusals.count > 0) return CKPT_ALL_OK;
    CKPT_TRY_ALL(ckpt__open_pending(c, step));
    if (ckpt__role(step->row.step.flags) < CKPT_ROLE_KEPT) ckpt__contents_close(step);
    return CKPT_ALL_OK;
}

static ckpt_agreed offer(ckpt_container *c, ckpt_contents *step) {
    CKPT_TRY_ALL(CKPT_SAME_ON_ALL(ckpt__recall(&c->restart_failure)));
    CKPT_TRY_ALL(offer_pending(c, step));
    while (!step->volume) {
        ckpt_rows rows = {0};
        ckpt_step chosen = {0};
        ckpt_status status = ckpt__is_leader(c) ? choose(c, &rows, &chosen) : CKPT_OK;
        ckpt__rows_free(&rows);
        CKPT_TRY_ALL(ckpt__share(&c->group, status, &chosen, sizeof chosen));
        ckpt_agreed all = open_step(c, chosen.number, true, step);
        /* The container has checkpoints, so CKPT_ENOENT would make a job start afresh. */
        if (all.status == CKPT_ENOENT) all = CKPT_SAME_ON_ALL(CKPT_ESTALE);
        if (all.status != CKPT_ECORRUPT)
            return CKPT_SAME_ON_ALL(ckpt__context(all.status, "step %" PRId64, chosen.number));
        ckpt__contents_close(step);
        CKPT_TRY_ALL(refuse(c, &chosen, all));
    }
    return CKPT_ALL_OK;
}

ckpt_status ckpt_restart(ckpt_container *c, ckpt_reader **out) {
    if (!c) return CKPT_NO_HANDLE("container");
    ckpt_reader *r = NULL;
    ckpt_status status = ckpt__agree(&c->group, new_reader(c, out, &r)).status;
    if (status == CKPT_OK && r) {
        r->restarting = r->wants.once = true;
        if (c->setup.options.incremental && c->mode != CKPT_READ) r->loader.learned = &r->learned;
        status = offer(c, &r->contents).status;
        if (status == CKPT_OK) status = organise_reads(r).status;
    }
    return ckpt__in_container(c, hand_over(r, status, out));
}

size_t ckpt_refused(const ckpt_container *c, const char **why) {
    if (why) *why = c ? c->refusals.last.message : "";
    return c ? c->refusals.count : 0;
}

const ckpt_step *ckpt_reader_step(const ckpt_reader *r) {
    return r ? &r->contents.row.step : NULL;
}

ckpt_status ckpt__end_get(ckpt_reader *r, const char *name, unsigned flags, ckpt_status status) {
    if (status == CKPT_OK) return status;
    if (name) ckpt__context(status, "entry \"%s\"", name);
    if (status != CKPT_ENOENT || !(flags & CKPT_OPTIONAL)) ckpt__remember(&r->failure, status);
    return ckpt__in_step(r->container, r->contents.row.step.number, status);
}

ckpt_status ckpt__end_read(ckpt_reader *r, const char *name, ckpt_status status) {
    return ckpt__end_get(r, name, 0, status);
}

ckpt_status ckpt__end_read_together(ckpt_reader *r, ckpt_agreed all) {
    if (all.status != CKPT_OK) r->failure.status = CKPT_OK;
    return ckpt__end_read(r, NULL, all.status);
}

ckpt_agreed ckpt__fetch_wants(ckpt_reader *r, ckpt_status status) {
    ckpt_agreed all = ckpt__fetch(&r->loader, &r->container->group, &r->wants, status);
    ckpt__wants_free(&r->wants);
    return all;
}

static ckpt_agreed fetch(ckpt_reader *r, ckpt_status status) {
    uint64_t staged[] = {r->staged.rows.size, r->staged.movers.size};
    ckpt_agreed all = ckpt__fetch_wants(r, status);
    if (all.status == CKPT_OK) all = ckpt__agree_sum(&r->container->group, CKPT_OK, staged, 2);
    if (all.status == CKPT_OK && staged[0] > 0) all = ckpt__fetch_rows(r);
    if (all.status == CKPT_OK && staged[1] > 0) all = ckpt__fetch_to_movers(r);
    ckpt__staged_clear(&r->staged);
    return all;
}

ckpt_status ckpt_fetch(ckpt_reader *r) {
    if (!r) return CKPT_NO_HANDLE("reader");
    return ckpt__end_read_together(r, fetch(r, ckpt__recall(&r->failure)));
}

/* What a restart has verified is the base of the next incremental checkpoint. */
static void become_base(ckpt_reader *r) {
    ckpt_container *c = r->container;
    if (!r->loader.learned || c->writer || c->background) return;
    r->learned.extents = r->contents.record.extents;
    r->contents.record.extents = (ckpt_buffer){0};
    ckpt__reuse_advance(&c->bases[1], &r->learned, &r->contents.row.step);
}

/* Notes what the outcome means for the next restart, and keeps its message. */
static void judge_restart(ckpt_reader *r, ckpt_agreed all) {
    ckpt_container *c = r->container;
    const ckpt_step *step = &r->contents.row.step;
    ckpt_failure outcome = {0};
    ckpt_status status = ckpt__remember(&outcome, all.status);
    if (status == CKPT_OK)
        become_base(r);
    else if (status == CKPT_ECORRUPT || status == CKPT_EREJECTED)
        ckpt__remember(&c->restart_failure, refuse(c, step, all).status);
    else /* a missing entry must not pass for a missing checkpoint */
        ckpt__remember(&c->restart_failure,
                       ckpt__context(status == CKPT_ENOENT ? CKPT_EMISMATCH : status,
                                     "step %" PRId64, step->number));
    (void)ckpt__recall(&outcome);
}

ckpt_status ckpt_finish(ckpt_reader *r, bool valid) {
    if (!r) return CKPT_NO_HANDLE("reader");
    ckpt_container *c = r->container;
    ckpt_status status = ckpt__recall(&r->failure);
    if (status == CKPT_OK && !valid)
        status = CKPT_FAIL(CKPT_EREJECTED, "rank %d passed valid = false", c->group.rank);
    ckpt_agreed all = fetch(r, status);
    if (r->restarting) judge_restart(r, all);
    const ckpt_step *step = &r->contents.row.step;
    if (all.status == CKPT_OK && ckpt__role(step->flags) >= CKPT_ROLE_KEPT)
        ckpt__catalog_resume(c->catalog, r->restarting ? CKPT_TIP_RESUMED : CKPT_TIP_SELECTED,
                             (ckpt_current){true, step->number}, step->serial);
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, ckpt__in_step(c, step->number, all.status));
    if (all.status == CKPT_OK && r->restarting && step->flags & CKPT_LOCAL) ckpt__tier_resume(c);
    c->readers--;
    free_reader(r);
    /* No rank returns while its node still has a copy. */
    ckpt__remember(&outcome, ckpt__agree(&c->group, CKPT_OK).status);
    return ckpt__recall(&outcome);
}
