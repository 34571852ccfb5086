#include "takeover.h"

#include "launch.h"
#include "paths.h"
#include "scr/metadata/import.h"
#include "scr/metadata/rank2file.h"
#include "steps.h"
#include "util/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Keys of the launch file: SCR's datasets that are not to be imported again, and the time of the
 * checkpoint that was current in SCR's index at the last run. */
#define SEEN "SEEN"
#define SCR_CURRENT_TIME "SCR_CURRENT_TIME"

/* ---- SCR's index and files ---- */

static int compare_hashes(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void list_scr_files(ckpt_scr_job *job) {
    for (size_t i = 0; i < job->scr.count; i++) {
        const ckpt_scr_dataset *dataset = &job->scr.datasets[i];
        if (!dataset->complete || dataset->failed) continue;
        ckpt_scr_listing listing;
        ckpt_scr_file file;
        ckpt_status status = ckpt__scr_listing_open(&listing, &job->scr, dataset->descriptor.id);
        while (status == CKPT_OK && ckpt__scr_listing_next(&listing, &file) == CKPT_OK &&
               file.path) {
            uint64_t hash = ckpt__checksum(file.path, strlen(file.path));
            ckpt__scr_append(&job->scr_files, &hash, sizeof hash);
        }
        ckpt__scr_listing_close(&listing);
    }
    ckpt__buffer_sort(&job->scr_files, sizeof(uint64_t), compare_hashes);
}

bool ckpt__scr_is_scr_file(const ckpt_scr_job *job, const char *name) {
    if (job->scr_files.size == 0) return false;
    uint64_t hash = ckpt__checksum(name, strlen(name));
    return bsearch(&hash, job->scr_files.data, CKPT_COUNT(uint64_t, job->scr_files), sizeof hash,
                   compare_hashes);
}

ckpt_status ckpt__scr_takeover_open(ckpt_scr_job *job) {
    const char *prefix = job->settings.prefix;
    ckpt_status status = job->world.rank == 0 ? ckpt__scr_prefix_open(&job->scr, prefix) : CKPT_OK;
    if (status != CKPT_OK && status != CKPT_ENOENT &&
        access(ckpt__scr_join(prefix, CKPT_SCR_CONTAINER).text, F_OK) == 0) {
        ckpt__scr_say("SCR's own checkpoints are out of reach: %s", ckpt_last_error());
        status = CKPT_OK;
    }
    if (status == CKPT_ENOENT || job->settings.purge) status = CKPT_OK;
    list_scr_files(job);
    return ckpt__context(ckpt__ranks_share(ckpt__scr_ranks(&job->world), status, &job->scr_files),
                         "cannot carry on from SCR (to start afresh, move " CKPT_SCR_INDEX
                         " away)");
}

/* ---- What has been seen; rank 0 ---- */

static int64_t time_of(const ckpt_scr_dataset *dataset) {
    return dataset->descriptor.created_us * CKPT_NS_PER_US;
}

/* SCR reuses ids, so the time is part of the key. */
static bool seen(ckpt_scr_job *job, const ckpt_scr_dataset *dataset, bool from_now_on) {
    char key[2 * sizeof "-9223372036854775808"];
    (void)snprintf(key, sizeof key, "%" PRId64 " %" PRId64, dataset->descriptor.id,
                   time_of(dataset));
    ckpt_kvtree *launch = &job->launch;
    if (from_now_on) (void)ckpt__kv_add(launch, ckpt__kv_add(launch, &launch->root, SEEN), key);
    return ckpt__kv_child(ckpt__kv_child(&launch->root, SEEN), key);
}

void ckpt__scr_note_imported(ckpt_scr_job *job) {
    for (size_t i = 0; job->world.rank == 0 && i < job->scr.count; i++) {
        const ckpt_scr_dataset *dataset = &job->scr.datasets[i];
        const ckpt_step *step = ckpt__scr_newest(job, dataset->descriptor.name, 0);
        if (step && step->time_ns == time_of(dataset)) (void)seen(job, dataset, true);
    }
}

ckpt_status ckpt__scr_never_import(ckpt_scr_job *job, const char *name) {
    bool changed = false;
    for (size_t i = 0; job->world.rank == 0 && i < job->scr.count; i++) {
        const ckpt_scr_dataset *dataset = &job->scr.datasets[i];
        if ((!name || strcmp(dataset->descriptor.name, name) == 0) && !seen(job, dataset, false))
            changed |= seen(job, dataset, true);
    }
    return ckpt__scr_any(&job->world, changed) ? ckpt__scr_launch_save(job) : CKPT_OK;
}

/* ---- Importing ---- */

/* Imports the dataset that rank 0 passes, under its own id if that is free and above `floor`.
 * CKPT_ENOENT if it passes none, and CKPT_EREJECTED if the dataset is not intact. */
static ckpt_status import(ckpt_scr_job *job, const ckpt_scr_dataset *chosen, int64_t floor) {
    const ckpt_scr_world *world = &job->world;
    int64_t id = chosen ? chosen->descriptor.id : 0;
    ckpt__scr_from_root(world, &id, sizeof id);
    if (id == 0) return CKPT_ENOENT;
    ckpt_status status =
        job->scr.path ? CKPT_OK : ckpt__scr_prefix_open(&job->scr, job->settings.prefix);
    ckpt_scr_dataset *dataset = (ckpt_scr_dataset *)ckpt__scr_find_id(&job->scr, id);
    if (status == CKPT_OK && !dataset) status = CKPT_FAIL(CKPT_ESTALE, "SCR's index has changed");
    status = ckpt__scr_agree(world, status);
    if (status != CKPT_OK || !dataset) return status;

    const char *name = dataset->descriptor.name;
    if (id <= floor || ckpt__scr_step(job, id)) id = ckpt__scr_fresh_id(job);
    dataset->descriptor.home = job->home;
    status = ckpt__scr_import(job->container, &job->scr, dataset,
                              &(ckpt_scr_import){.number = id, .files.follow_links = true});
    if (status == CKPT_EREJECTED)
        CKPT_SCR_SAY_ONCE(world, "SCR's checkpoint \"%s\" is not imported: %s", name,
                          ckpt_last_error());
    /* SCR tries its current checkpoint even if that once failed. */
    if (status == CKPT_OK && dataset->failed) status = ckpt_set_current(job->container, id);
    ckpt__scr_steps_update(job, id);
    CKPT_TRY(ckpt__context(status, "cannot import SCR's checkpoint \"%s\"", name));
    CKPT_SCR_SAY_ONCE(world, "imported SCR's checkpoint \"%s\" into " CKPT_SCR_CONTAINER, name);
    if (job->highest_offer < INT64_MAX) job->highest_offer = id;
    if (job->next_id <= id) job->next_id = id + 1;
    (void)seen(job, dataset, true);
    return ckpt__scr_launch_save(job);
}

/* Imports the first intact checkpoint, in the order in which SCR offers them, that is newer than
 * `rival`, which may be NULL, and older than `before_ns`. It gets a higher id than `floor`. */
static ckpt_status import_next(ckpt_scr_job *job, const ckpt_step *rival, int64_t before_ns,
                               int64_t floor) {
    int64_t after_ns = rival ? rival->time_ns : -1;
    const ckpt_scr_dataset *dataset = NULL;
    ckpt_status status = CKPT_EREJECTED;
    bool cut_short = false;
    while (status == CKPT_EREJECTED) {
        while (job->world.rank == 0 && (dataset = ckpt__scr_next_restart(&job->scr, dataset)))
            if (time_of(dataset) > after_ns && time_of(dataset) < before_ns &&
                !seen(job, dataset, false))
                break;
        status = import(job, dataset, floor);
        cut_short |= dataset && dataset->unlisted > 0;
    }
    if (status != CKPT_ENOENT) return status;
    /* SCR would restart from such a checkpoint, so a fresh start is not what the user expects. */
    if (after_ns < 0 && ckpt__scr_any(&job->world, cut_short))
        return CKPT_FAIL(
            CKPT_EREJECTED,
            "SCR's list of its checkpoint's files is incomplete. `ckpt-convert from-dir "
            "DIR " CKPT_SCR_CONTAINER
            " --append` brings in the checkpoint's directory; " CKPT_SCR_HOW_TO_START_AFRESH);
    return CKPT_OK;
}

ckpt_status ckpt__scr_import_newer(ckpt_scr_job *job) {
    const ckpt_scr_dataset *current =
        job->world.rank == 0 ? ckpt__scr_next_restart(&job->scr, NULL) : NULL;
    ckpt_kv *root = &job->launch.root;
    bool scr_ran = current && ckpt__kv_number(root, SCR_CURRENT_TIME, -1) != time_of(current);
    if (job->world.rank == 0 && job->scr.count > 0 && !current && job->steps.size == 0)
        ckpt__scr_say("SCR left no valid checkpoint in %s; `ckpt-convert from-scr` also converts "
                      "those that it marked failed",
                      job->settings.prefix);
    if (ckpt__scr_any(&job->world, scr_ran) && !*job->settings.current) {
        size_t count = 0;
        const ckpt_step *latest = NULL;
        for (const ckpt_step *step = ckpt__scr_steps(job, &count); count-- > 0; step++)
            if ((step->flags & (CKPT_CHECKPOINT | CKPT_FAILED)) == CKPT_CHECKPOINT &&
                (!latest || step->time_ns > latest->time_ns))
                latest = step;
        ckpt_status status = import_next(job, latest, INT64_MAX, ckpt__scr_fresh_id(job) - 1);
        /* An incomplete list stops the job only if the program asks for a restart. */
        if (status != CKPT_EREJECTED) CKPT_TRY(status);
    }
    if (scr_ran) ckpt__kv_set_number(&job->launch, root, SCR_CURRENT_TIME, time_of(current));
    return CKPT_OK;
}

ckpt_status ckpt__scr_import_older(ckpt_scr_job *job, const ckpt_step *fallback) {
    bool has_refused = job->highest_offer < INT64_MAX;
    if (!job->settings.fetch || (fallback && !has_refused)) return CKPT_OK;
    return import_next(job, fallback, has_refused ? job->refused_ns : INT64_MAX,
                       fallback ? fallback->number : 0);
}

ckpt_status ckpt__scr_import_named(ckpt_scr_job *job, const char *name) {
    const ckpt_scr_dataset *dataset = job->world.rank == 0 ? ckpt__scr_find(&job->scr, name) : NULL;
    const ckpt_step *own = ckpt__scr_newest(job, name, CKPT_CHECKPOINT);
    bool wanted = dataset && (dataset->descriptor.flags & CKPT_CHECKPOINT) &&
                  !seen(job, dataset, false) && (!own || own->time_ns < time_of(dataset));
    ckpt_status status = import(job, wanted ? dataset : NULL, 0);
    return status == CKPT_ENOENT || status == CKPT_EREJECTED ? CKPT_OK : status;
}
