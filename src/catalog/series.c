/* The catalog of a series: one whole container for each step, written as a draft and renamed into
 * place at its commit. Nothing but the files links the steps, so users may delete or copy them.
 * Invariant: a file that holds anything but its own step is never changed, replaced or removed. */
#include "catalog.h"
#include "member_subfiles.h"
#include "src/volume/draft.h"
#include "src/volume/lifetime.h"
#include "src/volume/usage.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    ckpt_catalog base;
    ckpt_members members;
    char *draft_path;
} series;

static ckpt_members *members_of(ckpt_catalog *k) {
    return &((series *)k)->members;
}

static const char *draft_path_of(const ckpt_catalog *k) {
    return ((const series *)k)->draft_path;
}

static ckpt_status series_refresh(ckpt_catalog *k) {
    k->lineage.loaded = false;
    return ckpt__members_list(members_of(k), false);
}

static ckpt_status series_open(ckpt_catalog *k) {
    const ckpt_members *m = members_of(k);
    /* A job that died may have left a rename or a removal in memory only. */
    if (k->mode != CKPT_READ)
        CKPT_TRY(ckpt__sync_directory_of(&k->setup->driver, &k->setup->options, k->path));
    CKPT_TRY(series_refresh(k));
    /* A job must not start afresh beside its own checkpoints. */
    if (m->all.size == 0 && m->other_width > 0)
        return CKPT_FAIL(CKPT_EARG,
                         "no file matches this pattern, but some would with %%0%zuT; use that, or "
                         "move them away",
                         m->other_width);
    if (k->mode == CKPT_CREATE && m->all.size > 0)
        return CKPT_FAIL(CKPT_EEXIST, "already has steps; open it with CKPT_APPEND");
    if (k->mode != CKPT_READ || m->all.size > 0) return CKPT_OK;
    ckpt_status status = ckpt__check_idle(k->path);
    if (status != CKPT_OK) return status == CKPT_EBUSY ? CKPT_OK : status;
    ckpt_volume *pending = NULL;
    status = k->ops->pending(k, &pending);
    bool found = pending != NULL;
    ckpt__volume_free(pending);
    return status != CKPT_OK || found ? status
                                      : CKPT_FAIL(CKPT_ENOENT, "no file matches this pattern");
}

static void series_describe(ckpt_catalog *k, ckpt_buffer *out) {
    ckpt__members_describe(members_of(k), out);
}

static ckpt_status series_follow(ckpt_catalog *k, const ckpt_buffer *description) {
    return ckpt__members_follow(members_of(k), description);
}

static ckpt_status series_query(ckpt_catalog *k, const ckpt_query *query, ckpt_rows *rows) {
    /* A query without a limit visits every member anyway, so the writer sees users' changes. */
    if (k->leads && k->mode != CKPT_READ && query->limit == 0 && query->low < query->high) {
        k->lineage.loaded = false;
        CKPT_TRY(ckpt__members_list(members_of(k), true));
    }
    return ckpt__members_query(members_of(k), query, rows);
}

static ckpt_status series_current(ckpt_catalog *k, ckpt_current *out) {
    ckpt_members *m = members_of(k);
    CKPT_TRY(ckpt__members_sum(m));
    *out = m->current;
    if (out->found || !m->missed || k->mode != CKPT_READ) return CKPT_OK;
    return CKPT_FAIL(CKPT_ESTALE,
                     "a writer has removed the checkpoints that were there at the open; run the "
                     "command again (in a program, try again after ckpt_refresh)");
}

static ckpt_status series_locate(ckpt_catalog *k, int64_t number, ckpt_volume **v,
                                 ckpt_rows *rows) {
    ckpt_status status = ckpt__members_open(members_of(k), number, CKPT_ACCESS_READ, v, rows);
    if (status != CKPT_OK) return status == CKPT_ENOENT ? CKPT_OK : status;
    return ckpt__context(ckpt__volume_check_length(*v), "%s", ckpt__path_base((*v)->file.path));
}

static ckpt_status series_each_volume(ckpt_catalog *k, ckpt_volume_visitor visit, void *context) {
    ckpt_rows all = {0};
    ckpt_status status = ckpt__catalog_list(k, &all);
    for (size_t i = 0; i < ckpt__rows_count(&all) && status == CKPT_OK; i++) {
        ckpt_volume *v = NULL;
        ckpt_rows rows = {0};
        int64_t number = ckpt__rows_at(&all, i)->step.number;
        status = series_locate(k, number, &v, &rows);
        if (v && (status != CKPT_OK || rows.rows.size > 0))
            status = visit(context, v, number, status);
        ckpt__rows_free(&rows);
        ckpt__volume_free(v);
    }
    ckpt__rows_free(&all);
    return status;
}

static ckpt_status series_hold_limit(ckpt_catalog *k, uint64_t *limit) {
    CKPT_TRY(ckpt__members_sum(members_of(k)));
    *limit = members_of(k)->highest_stamp;
    return CKPT_OK;
}

/* ---- A dead job's draft ---- */

/* A draft that was committed but not renamed lists its step, which is then as good as pending. */
static ckpt_status point_at_step(ckpt_volume *draft) {
    if (draft->header.pending.length > 0) return CKPT_OK;
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__volume_list(draft, &rows);
    if (status == CKPT_OK && ckpt__rows_count(&rows) != 1) status = CKPT_ENOENT;
    if (status == CKPT_OK) draft->header.pending = ckpt__rows_at(&rows, 0)->record;
    ckpt__rows_free(&rows);
    return status;
}

/* CKPT_ENOENT unless a draft with this serial follows on from the files (SER-3). If not, the user
 * has removed its predecessor, or put another run's files there. */
static ckpt_status check_succession(ckpt_members *m, uint64_t serial) {
    CKPT_TRY(ckpt__members_sum(m));
    if (serial == ckpt__max(m->highest_stamp, 1)) return CKPT_OK;
    /* A damaged file may be the predecessor. */
    for (size_t i = 0; serial > m->highest_stamp && i < CKPT_COUNT(ckpt_member, m->all); i++)
        if (CKPT_ITEMS(ckpt_member, m->all)[i].stamp == 0) return CKPT_OK;
    return CKPT_ENOENT;
}

/* Gives the name that the draft's step would have had; CKPT_ENOENT if it is to have none. */
static ckpt_status name_draft(ckpt_catalog *k, ckpt_volume *draft, char path[PATH_MAX]) {
    CKPT_TRY(point_at_step(draft));
    ckpt_loaded_record loaded = {0};
    ckpt_status status =
        ckpt__record_load(&loaded, draft, &(ckpt_row){.record = draft->header.pending});
    ckpt_step step = loaded.record.step;
    ckpt__record_unload(&loaded);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__pattern_path(&members_of(k)->pattern, step.number, path));
    CKPT_TRY(check_succession(members_of(k), step.serial));
    /* Where a hard link stands in for the rename, a crash can leave both names. */
    return ckpt__file_is_at(&draft->file, path) ? CKPT_ENOENT : CKPT_OK;
}

static ckpt_status series_pending(ckpt_catalog *k, ckpt_volume **v) {
    const char *draft_path = draft_path_of(k);
    char path[PATH_MAX];
    ckpt_volume *draft = NULL;
    ckpt_status status = ckpt__volume_open(k->setup, draft_path, CKPT_ACCESS_READ, &draft);
    bool exists = status != CKPT_ENOENT, reading = k->mode == CKPT_READ;
    if (status == CKPT_OK) status = name_draft(k, draft, path);
    ckpt__volume_free(draft);
    if (status == CKPT_ENOENT || status == CKPT_ECORRUPT)
        return exists && !reading ? ckpt__remove_dead_draft(members_of(k), draft_path) : CKPT_OK;
    CKPT_TRY(status);
    CKPT_TRY(ckpt__volume_new(k->setup, path, reading ? CKPT_ACCESS_READ : CKPT_ACCESS_WRITE, v));
    CKPT_TRY(ckpt__file_set_draft(&(*v)->file, draft_path));
    CKPT_TRY(ckpt__volume_reload(*v));
    CKPT_TRY(point_at_step(*v));
    return reading ? CKPT_OK : ckpt__lease_take(*v);
}

/* ---- Changes ---- */

/* For a file that has been opened with the outcome `opened`. */
static ckpt_status check_alone(ckpt_volume *v, int64_t number, ckpt_status opened) {
    if (opened == CKPT_ENOENT || !ckpt__exists(v->file.driver, v->file.path)) return CKPT_OK;
    if (opened != CKPT_OK && opened != CKPT_ECORRUPT) return opened;
    ckpt_status status = v->header.job != 0 ? ckpt__check_idle(v->file.path) : CKPT_OK;
    if (status == CKPT_OK && v->header.zone_end == 0) status = ckpt__check_replaceable(v);
    /* Without its catalog, only the size of its zone shows that a file was made for one step. */
    bool holds_more = v->has_catalog
                          ? v->catalog.steps > (opened == CKPT_OK) || v->header.pending.length > 0
                          : v->header.zone_end > CKPT_SMALL_ZONE_END;
    if (status == CKPT_OK && holds_more)
        status = CKPT_FAIL(CKPT_ECORRUPT,
                           "holds other steps than %" PRId64
                           ", so it is left alone; move it, or give the series another name",
                           number);
    return ckpt__context(status, "%s", ckpt__path_base(v->file.path));
}

static ckpt_status check_removable(ckpt_catalog *k, int64_t number) {
    ckpt_volume *v = NULL;
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__members_open(members_of(k), number, CKPT_ACCESS_READ, &v, &rows);
    if (v) status = check_alone(v, number, status);
    ckpt__rows_free(&rows);
    ckpt__volume_free(v);
    return status;
}

static ckpt_status remove_file(ckpt_catalog *k, const ckpt_step *step) {
    char path[PATH_MAX];
    ckpt_members *m = members_of(k);
    CKPT_TRY(ckpt__pattern_path(&m->pattern, step->number, path));
    ckpt_status status =
        ckpt__member_remove(m, path, step->serial < ckpt__held_below(&k->setup->lock));
    m->listed &= status == CKPT_OK;
    ckpt__members_set(m, step->number, NULL);
    return status;
}

/* Commits a change to one step's own file: new `flags` unless that is NULL, and a new stamp unless
 * that is 0. */
static ckpt_status rewrite(ckpt_catalog *k, int64_t number, const unsigned *flags, uint64_t stamp) {
    ckpt_volume *v = NULL;
    ckpt_rows put = {0};
    ckpt_header next;
    CKPT_TRY(check_removable(k, number));
    ckpt_status status = ckpt__members_open(members_of(k), number, CKPT_ACCESS_WRITE, &v, &put);
    if (status == CKPT_OK) status = ckpt__volume_check_length(v);
    if (status == CKPT_OK) status = ckpt__lease_take(v);
    if (status == CKPT_OK) {
        ckpt_step *step = &ckpt__rows_at(&put, 0)->step;
        if (flags) step->flags = *flags;
        stamp = ckpt__max(stamp, v->catalog.next_serial);
        ckpt_current own = {ckpt__role(step->flags) >= CKPT_ROLE_KEPT, number};
        status = ckpt__change_prepare(v, &(ckpt_change){&put, .current = own, .next_serial = stamp},
                                      &next);
    }
    /* The series' lock covers the file, so it is not claimed. */
    if (status == CKPT_OK) status = ckpt__volume_publish(v, &next);
    ckpt_member member = {.row.step = {number, .label = ""}};
    if (status == CKPT_OK) member = (ckpt_member){*ckpt__rows_at(&put, 0), stamp, true};
    ckpt__members_set(members_of(k), number, &member);
    ckpt__rows_free(&put);
    ckpt__volume_free(v);
    return status;
}

/* Stamps a checkpoint, unless it will be current anyway once the steps in `gone` are. */
static ckpt_status make_current(ckpt_catalog *k, ckpt_current wanted, const ckpt_rows *gone) {
    ckpt_members *m = members_of(k);
    CKPT_TRY(ckpt__members_sum(m));
    if (!wanted.found || ckpt__members_current_without(m, gone).number == wanted.number)
        return CKPT_OK;
    return rewrite(k, wanted.number, NULL, m->highest_stamp + 1);
}

static ckpt_status series_edit(ckpt_catalog *k, const ckpt_change *change) {
    const ckpt_rows *removed = change->removed;
    size_t removals = removed ? ckpt__rows_count(removed) : 0;
    for (size_t i = 0; i < removals; i++)
        CKPT_TRY(check_removable(k, ckpt__rows_at(removed, i)->step.number));
    for (size_t i = 0; change->put && i < ckpt__rows_count(change->put); i++) {
        const ckpt_step *step = &ckpt__rows_at(change->put, i)->step;
        bool is_current = change->current.found && change->current.number == step->number;
        CKPT_TRY(ckpt__members_sum(members_of(k)));
        CKPT_TRY(rewrite(k, step->number, &step->flags,
                         is_current ? members_of(k)->highest_stamp + 1 : 0));
    }
    /* A damaged file cannot be stamped, and must not stand in the way of removing others. */
    ckpt_status status = make_current(k, change->current, removed);
    if (status != CKPT_ECORRUPT || removals == 0) CKPT_TRY(status);
    /* Highest first, so that a crash leaves a shorter series and no gap. */
    while (removals-- > 0)
        CKPT_TRY(remove_file(k, &ckpt__rows_at(removed, removals)->step));
    return CKPT_OK;
}

/* A file that replaces another is no more open than that one. */
static ckpt_status create_draft(ckpt_catalog *k, const char *path, ckpt_volume **v) {
    ckpt_volume *old = NULL;
    if (ckpt__exists(&k->setup->driver, draft_path_of(k)))
        (void)ckpt__remove_dead_draft(members_of(k), draft_path_of(k));
    if (ckpt__exists(&k->setup->driver, path))
        CKPT_TRY(ckpt__volume_new(k->setup, path, CKPT_ACCESS_READ, &old));
    ckpt_status status =
        ckpt__volume_create(k->setup, path, draft_path_of(k), CKPT_SMALL_ZONE_END, NULL, old, v);
    if (status == CKPT_OK && old)
        status = ckpt__file_copy_permissions(&old->file, &(*v)->file, true);
    ckpt__volume_free(old);
    return status;
}

static ckpt_status series_start(ckpt_catalog *k, int64_t number, ckpt_volume **v,
                                uint64_t *serial) {
    char path[PATH_MAX];
    CKPT_TRY(ckpt__pattern_path(&members_of(k)->pattern, number, path));
    CKPT_TRY(check_removable(k, number));
    ckpt_members *m = members_of(k);
    CKPT_TRY(ckpt__members_sum(m));
    /* The next writer mends a header that a crash has torn, as in one file (WRT-2). */
    if (m->torn.found) (void)rewrite(k, m->torn.number, NULL, 0);
    m->torn.found = false;
    CKPT_TRY(ckpt__members_sum(m));
    *serial = ckpt__max(m->highest_stamp, 1);
    CKPT_TRY(create_draft(k, path, v));
    return ckpt__volume_need_catalog(*v);
}

static bool series_abandon(ckpt_catalog *k, ckpt_volume *v, uint64_t length) {
    (void)length;
    ckpt__volume_discard(v);
    bool holds_step = v->lease.doomed || v->header.pending.length > 0 || v->header.job == 0;
    if (!v->file.draft_path || !holds_step) return true;
    return !ckpt__file_is_at(&v->file, v->file.draft_path) &&
           ckpt__sync_directory_of(&k->setup->driver, &k->setup->options, v->file.path) == CKPT_OK;
}

static ckpt_status series_prepare(ckpt_catalog *k, ckpt_addition *a, ckpt_change *change) {
    const ckpt_step *step = &a->row.step;
    if (ckpt__rows_have(&a->removed, step->number)) CKPT_TRY(check_removable(k, step->number));
    /* A dead job's draft may lack only its name. */
    if (a->volume->catalog.steps > 0) return CKPT_OK;
    change->removed = NULL;
    change->current = (ckpt_current){ckpt__role(step->flags) >= CKPT_ROLE_KEPT, step->number};
    CKPT_TRY(ckpt__change_prepare(a->volume, change, &a->header));
    a->header.job = 0;
    return CKPT_OK;
}

static ckpt_status series_publish(ckpt_catalog *k, const ckpt_addition *a) {
    const ckpt_step *step = &a->row.step;
    if (a->header.generation > 0) CKPT_TRY(ckpt__volume_publish(a->volume, &a->header));
    ckpt_status status =
        ckpt__volume_install(a->volume, ckpt__rows_have(&a->removed, step->number));
    members_of(k)->listed &= status == CKPT_OK;
    CKPT_TRY(status);
    ckpt__members_set(
        members_of(k), step->number,
        &(ckpt_member){a->row, ckpt__max(step->serial + 1, k->copied.next_serial), true});
    /* The step is committed. What cannot be removed now is tried again at the next commit. */
    if (ckpt__role(step->flags) < CKPT_ROLE_KEPT) (void)make_current(k, a->current, &a->removed);
    if (ckpt__rows_have(&a->removed, step->number)) (void)ckpt__sweep_subfiles(a->volume, false);
    members_of(k)->has_orphans |= a->volume->lease.has_orphans;
    uint64_t held = ckpt__held_below(&k->setup->lock);
    for (size_t i = ckpt__rows_count(&a->removed); i-- > 0;) {
        const ckpt_step *old = &ckpt__rows_at(&a->removed, i)->step;
        if (old->number != step->number &&
            (old->serial < held || check_removable(k, old->number) != CKPT_OK ||
             remove_file(k, old) != CKPT_OK))
            k->lineage.loaded = false;
    }
    return CKPT_OK;
}

static ckpt_status series_sweep(ckpt_catalog *k) {
    ckpt__members_sweep(members_of(k));
    return CKPT_OK;
}

static ckpt_status series_close(ckpt_catalog *k, bool opened) {
    if (!opened || !members_of(k)->has_orphans) return CKPT_OK;
    /* A removal or a replacement may have failed at the sync that makes it durable. */
    return ckpt__sync_directory_of(&k->setup->driver, &k->setup->options, k->path) == CKPT_OK
               ? series_sweep(k)
               : CKPT_OK;
}

static void series_free(ckpt_catalog *k) {
    ckpt__members_free(members_of(k));
    free(((series *)k)->draft_path);
    free(k);
}

static const ckpt_catalog_ops series_ops = {
    series_open,    series_refresh, series_describe,    series_follow,  series_query,
    series_current, series_locate,  series_each_volume, series_pending, series_hold_limit,
    series_start,   series_abandon, series_prepare,     series_publish, series_edit,
    series_close,   series_free,    series_sweep};

ckpt_status ckpt__series_new(ckpt_setup *setup, const char *path, ckpt_mode mode, bool leads,
                             ckpt_catalog **out) {
    ckpt_pattern pattern;
    CKPT_TRY(ckpt__pattern_parse(path, &pattern));
    if (mode == CKPT_OVERWRITE)
        return CKPT_FAIL(CKPT_EARG, "a series cannot be overwritten atomically; open it with "
                                    "CKPT_APPEND and truncate it");
    if (setup->options.incremental && mode != CKPT_READ)
        return CKPT_FAIL(CKPT_EARG, "a series cannot be incremental, since each file stands alone");
    series *s = malloc(sizeof *s);
    if (!s) return CKPT_NO_MEMORY();
    *s = (series){.base = {&series_ops, setup, path, mode, .leads = leads},
                  .members = {setup, .pattern = pattern},
                  .draft_path = ckpt__hidden_sibling(path, "new")};
    *out = &s->base;
    return s->draft_path ? CKPT_OK : CKPT_NO_MEMORY();
}
