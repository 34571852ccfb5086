#include "launch.h"

#include "ckpt_tools.h"
#include "paths.h"
#include "util/fd.h"
#include "util/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LAUNCH_FILE CKPT_SCR_HIDDEN "/launch.scr"

/* ---- Starting afresh ---- */

static ckpt_scr_path container_path(const ckpt_scr_job *job) {
    return ckpt__scr_join(job->settings.prefix, CKPT_SCR_CONTAINER);
}

/* Appends an option whose value is a path, and gives the new end. */
static char *add_path(char *end, const char *key, const char *path) {
    const char *quote = strchr(path, '"') ? "" : "\"";
    return end + sprintf(end, " %s=%s%s%s", key, quote, path, quote);
}

static ckpt_status open_container(ckpt_scr_job *job) {
    const ckpt_scr_settings *settings = &job->settings;
    char options[3 * SCR_MAX_FILENAME] = "", *end = options;
    if (*settings->cache_base) end = add_path(end, "stage_dir", settings->cache_base);
    if (settings->has_cache) {
        /* If this fails, so does the first dataset, which then says why. */
        if (job->node.rank == 0) (void)ckpt__make_directories(ckpt__scr_cache_base(settings));
        end = add_path(end, "local_dir", ckpt__scr_cache_base(settings));
        (void)sprintf(end, " local_keep=%d drain=%d", settings->cache_size, settings->flush > 0);
    }
    return ckpt_open(job->world.comm, container_path(job).text, CKPT_APPEND, options,
                     &job->container);
}

static ckpt_status find_home(ckpt_scr_job *job) {
    char path[PATH_MAX];
    struct stat info;
    if (!realpath(job->settings.prefix, path) || stat(path, &info) != 0)
        return ckpt__fail_errno(errno, "%s", job->settings.prefix);
    (void)snprintf(job->home, sizeof job->home, "%ju %s", (uintmax_t)info.st_ino, path);
    return CKPT_OK;
}

/* Local. Whether the last step was stored in this directory, and so not copied into it. */
static bool was_written_here(const ckpt_scr_job *job) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL, *last = NULL;
    size_t count = 0;
    if (ckpt_open_serial(container_path(job).text, CKPT_READ, NULL, &c) == CKPT_OK)
        (void)ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; i < count; i++)
        if (!last || steps[i].serial > last->serial) last = &steps[i];
    ckpt_reader *r = NULL;
    ckpt_scr_descriptor descriptor;
    bool here = last && ckpt_peek(c, last->number, &r) == CKPT_OK &&
                ckpt__scr_get_descriptor(r, &descriptor) == CKPT_OK && descriptor.home &&
                strcmp(descriptor.home, job->home) == 0;
    ckpt_end_peek(r);
    (void)ckpt_close(c);
    return here;
}

static ckpt_status move_aside(const ckpt_scr_job *job) {
    char name[sizeof "scr.old-4294967295.ckpt"];
    ckpt_status status = CKPT_EEXIST;
    for (unsigned number = 1; status == CKPT_EEXIST; number++) {
        (void)snprintf(name, sizeof name, "scr.old-%u.ckpt", number);
        status = ckpt_rename(container_path(job).text,
                             ckpt__scr_join(job->settings.prefix, name).text, false);
    }
    CKPT_TRY(status);
    ckpt__scr_say(CKPT_SCR_HIDDEN
                  " was removed, so this run starts afresh. The old datasets are in %s; "
                  "to go back to them, rename it to " CKPT_SCR_CONTAINER " between runs",
                  name);
    char root[sizeof name + sizeof CKPT_SCR_SUBFILES];
    (void)snprintf(root, sizeof root, "%s.d", name);
    if (access(ckpt__scr_join(job->settings.prefix, root).text, F_OK) == 0)
        ckpt__scr_say("their subfiles are in %s, which must then become " CKPT_SCR_SUBFILES, root);
    return ckpt__sync_path(job->settings.prefix);
}

ckpt_status ckpt__scr_launch_open(ckpt_scr_job *job) {
    bool root = job->world.rank == 0, removed = false;
    CKPT_TRY(ckpt__scr_agree(&job->world, root ? find_home(job) : CKPT_OK));
    /* The open fails if another job is writing the container. */
    CKPT_TRY(open_container(job));
    ckpt_status status = CKPT_OK;
    if (root)
        status = ckpt__kvtree_load(&job->launch,
                                   ckpt__scr_join(job->settings.prefix, LAUNCH_FILE).text, 0);
    if (status == CKPT_ENOENT) removed = was_written_here(job);
    if (status == CKPT_ECORRUPT) ckpt__scr_say("%s; it is written anew", ckpt_last_error());
    CKPT_TRY(ckpt__scr_agree(&job->world,
                             status == CKPT_ENOENT || status == CKPT_ECORRUPT ? CKPT_OK : status));
    if (!ckpt__scr_any(&job->world, removed)) return CKPT_OK;
    status = ckpt_close(job->container);
    job->container = NULL;
    CKPT_TRY(ckpt__scr_agree(&job->world, status == CKPT_OK && root ? move_aside(job) : status));
    return open_container(job);
}

/* ---- Relaunching ---- */

/* The launch file has ALLOCATION = job id, whose children say which settings the runs of that
 * allocation have applied. */
static ckpt_kv *allocation_of(ckpt_scr_job *job) {
    const char *id = job->settings.job_id;
    ckpt_kv *root = &job->launch.root;
    if (!*id || !ckpt__kv_child(ckpt__kv_child(root, "ALLOCATION"), id))
        ckpt__kv_remove(root, "ALLOCATION");
    return ckpt__scr_allocated(ckpt__kv_add(
        &job->launch, ckpt__kv_add(&job->launch, root, "ALLOCATION"), *id ? id : "none"));
}

/* Gives whether the allocation's last run had the same setting, and notes it for the next. */
static bool is_repeated(ckpt_scr_job *job, ckpt_kv *allocation, const char *key,
                        const char *value) {
    const char *earlier = ckpt__kv_text(allocation, key);
    bool repeated = *value && earlier && strcmp(earlier, value) == 0;
    ckpt__kv_remove(allocation, key);
    if (*value) ckpt__kv_set_text(&job->launch, allocation, key, value);
    if (repeated)
        ckpt__scr_say("%s=%s is ignored, since an earlier run of job %s has applied it", key, value,
                      job->settings.job_id);
    return repeated;
}

void ckpt__scr_launch_resume(ckpt_scr_job *job) {
    ckpt_scr_settings *settings = &job->settings;
    if (job->world.rank == 0) {
        ckpt_kv *allocation = allocation_of(job);
        if (is_repeated(job, allocation, "SCR_CURRENT", settings->current))
            *settings->current = '\0';
        if (is_repeated(job, allocation, "SCR_PREFIX_PURGE", settings->purge ? "1" : ""))
            settings->purge = false;
    }
    ckpt__scr_from_root(&job->world, settings, sizeof *settings);
}

ckpt_status ckpt__scr_launch_record(ckpt_scr_job *job) {
    if (job->world.rank == 0) {
        ckpt_kv *allocation = ckpt__kv_child(&job->launch.root, "ALLOCATION")->children[0];
        int64_t hidden = ckpt__kv_number(allocation, "HIDDEN_SERIAL", (int64_t)job->newest_serial);
        job->inherited_serial = (uint64_t)hidden;
        ckpt__kv_remove(allocation, "HIDDEN_SERIAL");
        if (!job->settings.fetch)
            ckpt__kv_set_number(&job->launch, allocation, "HIDDEN_SERIAL", hidden);
    }
    ckpt__scr_from_root(&job->world, &job->inherited_serial, sizeof job->inherited_serial);
    return ckpt__scr_launch_save(job);
}

/* A missing launch file means a fresh start, so its name must be as durable as the steps that
 * follow. */
static ckpt_status save(const ckpt_scr_job *job) {
    const char *prefix = job->settings.prefix;
    CKPT_TRY(ckpt__kvtree_save(&job->launch, ckpt__scr_join(prefix, LAUNCH_FILE).text));
    return ckpt__sync_path(ckpt__scr_join(prefix, CKPT_SCR_HIDDEN).text);
}

ckpt_status ckpt__scr_launch_save(ckpt_scr_job *job) {
    return ckpt__scr_agree(&job->world, job->world.rank == 0 ? save(job) : CKPT_OK);
}
