/* The catalog of a container that is one file. Every change is one atomic commit. */
#include "catalog.h"
#include "src/volume/draft.h"
#include "src/volume/lifetime.h"
#include "util/paths.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    ckpt_catalog base;
    bool overshot; /* a fence put this job's first step past the end of the file */
} single;

/* The new file is a draft until it is installed: at once, or at the first commit if it is to
 * replace the `old` one (WRT-8). */
static ckpt_status create(ckpt_catalog *k, const char *draft_path, ckpt_volume *old) {
    CKPT_TRY(
        ckpt__volume_create(k->setup, k->path, draft_path, CKPT_ZONE_END, NULL, old, &k->volume));
    CKPT_TRY(ckpt__lock_extend(&k->setup->lock, draft_path));
    return old ? ckpt__file_copy_permissions(&old->file, &k->volume->file, true)
               : ckpt__volume_install(k->volume, false);
}

static ckpt_status overwrite(ckpt_catalog *k, const char *draft_path) {
    ckpt_volume *old = NULL;
    ckpt_status status = ckpt__volume_new(k->setup, k->path, CKPT_ACCESS_WRITE, &old);
    if (status == CKPT_OK) status = ckpt__check_replaceable(old);
    bool follows_crash = ckpt__exists(&k->setup->driver, draft_path);
    if (status == CKPT_OK) status = create(k, draft_path, old);
    /* Jobs that each die before their first commit must not pile up subfiles. */
    if (status == CKPT_OK && follows_crash && ckpt__volume_reload(old) == CKPT_OK)
        (void)ckpt__sweep_subfiles(old, false);
    ckpt__volume_free(old);
    return status;
}

static ckpt_status open_to_write(ckpt_catalog *k, const char *draft_path) {
    const ckpt_driver *driver = &k->setup->driver;
    int cause = driver->stat(driver, NULL, k->path, &(ckpt_file_info){0});
    if (cause == ENOENT) return create(k, draft_path, NULL);
    if (cause != 0) return ckpt__fail_errno(cause, "cannot open the file");
    if (k->mode == CKPT_CREATE)
        return CKPT_FAIL(CKPT_EEXIST, "already exists; open it with CKPT_APPEND or CKPT_OVERWRITE");
    if (k->mode == CKPT_OVERWRITE) return overwrite(k, draft_path);
    CKPT_TRY(ckpt__volume_open(k->setup, k->path, CKPT_ACCESS_WRITE, &k->volume));
    CKPT_TRY(ckpt__lease_take(k->volume));
    ((single *)k)->overshot = k->volume->lease.fenced;
    /* Its creator, or a compaction, may have died before the name was durable. */
    CKPT_TRY(ckpt__sync_directory_of(&k->setup->driver, &k->setup->options, k->path));
    /* We hold the lock, so any draft was left by a dead job: remove it. Without working locks its
     * writer may be alive, and will fail at its rename. */
    return ckpt__exists(driver, draft_path) ? driver->remove(driver, draft_path) : CKPT_OK;
}

/* Opening again finds a file that has been replaced, and makes NFS look at its server. */
static ckpt_status single_refresh(ckpt_catalog *k) {
    if (k->mode != CKPT_READ) return CKPT_OK;
    ckpt_volume *fresh = NULL;
    ckpt_status status = ckpt__volume_open(k->setup, k->path, CKPT_ACCESS_READ, &fresh);
    ckpt__volume_free(status == CKPT_OK ? k->volume : fresh);
    if (status == CKPT_OK) k->volume = fresh;
    return status;
}

static ckpt_status single_open(ckpt_catalog *k) {
    if (k->mode == CKPT_READ) return single_refresh(k);
    char *draft_path = ckpt__hidden_sibling(k->path, "new");
    ckpt_status status = draft_path ? open_to_write(k, draft_path) : CKPT_NO_MEMORY();
    free(draft_path);
    return status;
}

static void single_describe(ckpt_catalog *k, ckpt_buffer *out) {
    (void)ckpt__volume_need_catalog(k->volume);
    ckpt__volume_describe(k->volume, true, out);
}

static ckpt_status single_follow(ckpt_catalog *k, const ckpt_buffer *description) {
    if (k->volume) ckpt__volume_forget_catalog(k->volume);
    if (!description) return CKPT_OK;
    /* A reader follows only when rank 0 has opened the file again. */
    ckpt_volume *v = k->mode == CKPT_READ || !k->volume ? NULL : ckpt__volume_hold(k->volume);
    ckpt_status status = ckpt__volume_follow(k->setup, ckpt__slice_of(description), &v);
    ckpt__volume_free(status == CKPT_OK ? k->volume : v);
    if (status == CKPT_OK) k->volume = v;
    return status;
}

static ckpt_status single_query(ckpt_catalog *k, const ckpt_query *query, ckpt_rows *rows) {
    return ckpt__volume_query(k->volume, query, rows);
}

static ckpt_status single_current(ckpt_catalog *k, ckpt_current *out) {
    CKPT_TRY(ckpt__volume_need_catalog(k->volume));
    *out = k->volume->catalog.current;
    return CKPT_OK;
}

static ckpt_status single_locate(ckpt_catalog *k, int64_t number, ckpt_volume **v,
                                 ckpt_rows *rows) {
    *v = ckpt__volume_hold(k->volume);
    return ckpt__catalog_find(k, number, rows);
}

static ckpt_status single_each_volume(ckpt_catalog *k, ckpt_volume_visitor visit, void *context) {
    return visit(context, k->volume, 0, CKPT_OK);
}

static ckpt_status single_pending(ckpt_catalog *k, ckpt_volume **v) {
    if (k->volume->header.pending.length > 0) *v = ckpt__volume_hold(k->volume);
    return CKPT_OK;
}

static ckpt_status single_hold_limit(ckpt_catalog *k, uint64_t *limit) {
    *limit = k->volume->header.mark;
    return CKPT_OK;
}

static ckpt_status single_start(ckpt_catalog *k, int64_t number, ckpt_volume **v,
                                uint64_t *serial) {
    (void)number;
    *v = ckpt__volume_hold(k->volume);
    CKPT_TRY(ckpt__volume_claim(*v));
    CKPT_TRY(ckpt__volume_need_catalog(*v));
    *serial = (*v)->catalog.next_serial;
    return CKPT_OK;
}

/* Claiming again clears a pending step from the header (WRT-12). */
static bool single_abandon(ckpt_catalog *k, ckpt_volume *v, uint64_t length) {
    if (v->lease.doomed || v->header.job != k->setup->job) return true;
    if (ckpt__volume_claim(v) != CKPT_OK) return false;
    if (length > 0) (void)ckpt__volume_cut(v, length);
    return true;
}

static ckpt_status single_prepare(ckpt_catalog *k, ckpt_addition *a, ckpt_change *change) {
    /* The disk may be full, and no step can be removed until a pending one is in (WRT-5). */
    change->in_zone = a->adopted;
    CKPT_TRY(ckpt__change_prepare(a->volume, change, &a->header));
    /* An adopter's claim comes in the same header, since by itself it would clear the step. */
    a->header.job = k->setup->job;
    memcpy(a->header.holder, k->setup->holder, sizeof a->header.holder);
    return CKPT_OK;
}

static ckpt_status single_publish(ckpt_catalog *k, const ckpt_addition *a) {
    ckpt_volume *v = a->volume;
    bool shrinks = a->header.mark < v->header.mark, fenced = v->lease.fenced;
    CKPT_TRY(ckpt__volume_publish(v, &a->header));
    if (a->adopted) return ckpt__change_tidy(v);
    /* If the next job is fenced too, it cannot reuse what this commit has freed. */
    if (fenced) ckpt__volume_punch(v);
    if (shrinks && ((single *)k)->overshot) (void)ckpt__volume_cut(v, 0);
    bool overwrites = v->file.draft_path != NULL;
    ckpt_status status = overwrites ? ckpt__volume_install(v, true) : CKPT_OK;
    if (status == CKPT_OK) ckpt__release_subfiles(v);
    if (status == CKPT_OK && overwrites) (void)ckpt__sweep_subfiles(v, false);
    /* If that failed, the draft holds a step that is not acknowledged. */
    return v->lease.doomed ? status : ckpt__volume_doom(v, status);
}

static ckpt_status single_edit(ckpt_catalog *k, const ckpt_change *change) {
    return ckpt__change_apply(k->volume, change);
}

static ckpt_status single_sweep(ckpt_catalog *k) {
    return k->volume->file.draft_path ? CKPT_OK : ckpt__sweep_subfiles(k->volume, true);
}

static ckpt_status single_close(ckpt_catalog *k, bool opened) {
    ckpt_volume *v = k->volume;
    if (!v || !v->lease.held) return CKPT_OK;
    ckpt__volume_discard(v);
    if (opened && v->file.draft_path) return CKPT_OK;
    if (opened) {
        ckpt__release_subfiles(v);
        if (v->lease.has_orphans) (void)ckpt__sweep_subfiles(v, false);
        return ckpt__lease_release(v);
    }
    /* A failed open removes the file that it created, so that CKPT_CREATE can be tried again. */
    bool created = v->header.generation == 1 && v->header.job == k->setup->job &&
                   ckpt__file_is_at(&v->file, v->file.path);
    return created ? k->setup->driver.remove(&k->setup->driver, v->file.path) : CKPT_OK;
}

static void single_free(ckpt_catalog *k) {
    free(k);
}

static const ckpt_catalog_ops single_ops = {
    single_open,    single_refresh, single_describe,    single_follow,  single_query,
    single_current, single_locate,  single_each_volume, single_pending, single_hold_limit,
    single_start,   single_abandon, single_prepare,     single_publish, single_edit,
    single_close,   single_free,    single_sweep};

ckpt_status ckpt__single_new(ckpt_setup *setup, const char *path, ckpt_mode mode, bool leads,
                             ckpt_catalog **out) {
    single *s = malloc(sizeof *s);
    if (!s) return CKPT_NO_MEMORY();
    *s = (single){.base = {&single_ops, setup, path, mode, .leads = leads}};
    *out = &s->base;
    return CKPT_OK;
}
