#include "datasets.h"

#include "ckpt_tools.h"
#include "takeover.h"
#include "util/caches.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PLACING_NOTE CKPT_SCR_HIDDEN "/placing"
#define NOTE_KEY "AFTER_SERIAL"

/* The slack is in steps, and allows for a file system whose clock is behind the node's. */
enum { NS_PER_SECOND = 1000000000, CLOCK_SLACK_STEPS = 8 };

/* ---- Finding ---- */

/* The path of the note that marks a step whose files did not all reach their real paths. */
static ckpt_scr_path unplaced_path(const ckpt_scr_job *job, uint64_t serial) {
    char name[sizeof CKPT_SCR_HIDDEN "/unplaced.18446744073709551615"];
    (void)snprintf(name, sizeof name, CKPT_SCR_HIDDEN "/unplaced.%" PRIu64, serial);
    return ckpt__scr_join(job->settings.prefix, name);
}

ckpt_privacy ckpt__scr_container_privacy(const ckpt_scr_job *job) {
    struct stat info;
    /* If the container's permissions cannot be read, the files are for their owner alone. */
    if (stat(ckpt__scr_join(job->settings.prefix, CKPT_SCR_CONTAINER).text, &info) != 0)
        info = (struct stat){0};
    ckpt_privacy privacy = {0};
    ckpt__privacy_note(&privacy, &info);
    return privacy;
}

ckpt_status ckpt__scr_files_to_unpack(const ckpt_scr_job *job, ckpt_reader *r,
                                      ckpt_buffer *entries) {
    /* The writers are dealt out as by ckpt_assigned_files(), which would omit shared files. */
    int64_t writers = ckpt_reader_step(r)->writers, rank = job->world.rank, size = job->world.size;
    for (int w = (int)((rank * writers + size - 1) / size);
         w < writers && w * size / writers == rank; w++) {
        const ckpt_entry *files = NULL;
        size_t count = 0;
        CKPT_TRY(ckpt_writer_files(r, w, &files, &count));
        for (size_t i = 0; i < count; i++)
            if (!ckpt__scr_is_reserved(files[i].name))
                ckpt__scr_append(entries, &files[i], sizeof *files);
    }
    return CKPT_OK;
}

/* ---- Unpacking ---- */

static ckpt_scr_path real_path(const ckpt_scr_job *job, const ckpt_entry *file) {
    return ckpt__scr_join(job->settings.prefix, file->name);
}

ckpt_status ckpt__scr_unpack_all(ckpt_scr_job *job, ckpt_reader *r, ckpt_scr_conflict conflict) {
    ckpt_buffer list = {0};
    ckpt_status status = ckpt__scr_files_to_unpack(job, r, &list);
    const ckpt_entry *files = CKPT_ITEMS(ckpt_entry, list);
    size_t count = CKPT_COUNT(ckpt_entry, list);
    ckpt_privacy privacy = ckpt__scr_container_privacy(job);
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = ckpt__scr_verify((ckpt_scr_stored){r, &files[i], &privacy});
    status = ckpt__scr_agree(&job->world, status);
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = ckpt__scr_unpack((ckpt_scr_stored){r, &files[i], &privacy},
                                  real_path(job, &files[i]).text, conflict);
    ckpt__buffer_free(&list);
    return ckpt__scr_agree(&job->world, status);
}

/* ---- Removing ---- */

typedef enum { KEEP_FILES, DELETE_FILES } removal;

static void keep_if(ckpt_buffer *list, bool (*wanted)(void *context, const ckpt_entry *file),
                    void *context) {
    ckpt_entry *files = CKPT_ITEMS(ckpt_entry, *list);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_entry, *list); i++)
        if (wanted(context, &files[i])) files[kept++] = files[i];
    list->size = kept * sizeof *files;
}

static bool has_real_file(void *job, const ckpt_entry *file) {
    return access(real_path(job, file).text, F_OK) == 0;
}

static bool lacks_real_file(void *job, const ckpt_entry *file) {
    return !has_real_file(job, file);
}

static bool is_deletable(void *job, const ckpt_entry *file) {
    return has_real_file(job, file) && !ckpt__scr_is_scr_file(job, file->name);
}

static bool is_not_in(void *reader, const ckpt_entry *file) {
    ckpt_entry same_name;
    return ckpt_find_entry(reader, file->name, &same_name) != CKPT_OK;
}

/* When the last of these real files changed; INT64_MAX if one is absent. */
static int64_t last_change_ns(const ckpt_scr_job *job, const ckpt_buffer *list) {
    int64_t last = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_entry, *list) && last < INT64_MAX; i++) {
        struct stat info;
        int64_t changed = stat(real_path(job, &CKPT_ITEMS(ckpt_entry, *list)[i]).text, &info) != 0
                              ? INT64_MAX
                              : (int64_t)info.st_ctim.tv_sec * NS_PER_SECOND + info.st_ctim.tv_nsec;
        if (changed > last) last = changed;
    }
    MPI_Allreduce(MPI_IN_PLACE, &last, 1, MPI_INT64_T, MPI_MAX, job->world.comm);
    return last;
}

/* A real path belongs to the last dataset that wrote it. A dataset from well after the files last
 * changed cannot have written them, so it is not opened. Otherwise trimming would cost the square
 * of SCR_PREFIX_SIZE. */
static void leave_out_rewritten(ckpt_scr_job *job, uint64_t serial, ckpt_buffer *list) {
    size_t count = 0, too_late = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    int64_t changed_ns = last_change_ns(job, list);
    for (size_t i = 0; i < count; i++) {
        if (steps[i].serial <= serial) continue;
        if (steps[i].time_ns > changed_ns && ++too_late > CLOCK_SLACK_STEPS) continue;
        if (!ckpt__scr_any(&job->world, list->size > 0)) return;
        ckpt_reader *newer = NULL;
        if (ckpt_select(job->container, steps[i].number, &newer) != CKPT_OK) continue;
        keep_if(list, is_not_in, newer);
        (void)ckpt_finish(newer, true);
    }
}

static ckpt_status keep_file(const ckpt_scr_job *job, ckpt_scr_stored file) {
    ckpt_status status = ckpt__scr_unpack(file, real_path(job, file.entry).text, CKPT_SCR_YIELD);
    if (status != CKPT_ECORRUPT) return status;
    ckpt__scr_say("a damaged file is not kept: %s", ckpt_last_error());
    return CKPT_OK;
}

/* Unpacks a file that failed to reach its real path, where an older version may lie. */
static ckpt_status rescue_file(const ckpt_scr_job *job, ckpt_scr_stored file) {
    ckpt_scr_path real = real_path(job, file.entry);
    if (ckpt__stat_afresh(real.text, &(struct stat){0}) != 0 && errno != EACCES)
        return keep_file(job, file);
    if (ckpt__scr_is_copy(file, real.text)) return CKPT_OK;
    return CKPT_FAIL(
        CKPT_EEXIST,
        "the dataset stays, since it has the only copy of %s; move away what is at that path",
        real.text);
}

static ckpt_status delete_file(const ckpt_scr_job *job, ckpt_scr_stored file) {
    ckpt_scr_path real = real_path(job, file.entry);
    if (!ckpt__scr_is_copy(file, real.text))
        ckpt__scr_say("%s is not deleted: it differs from the dataset's file", real.text);
    else if (unlink(real.text) != 0 && errno != ENOENT)
        return ckpt__fail_errno(errno, "cannot delete %s", real.text);
    ckpt__scr_prune(job->settings.prefix, file.entry->name);
    return CKPT_OK;
}

static ckpt_status note_placed(void *placed, const char *owner, const ckpt_attr *attr,
                               const void *values) {
    (void)owner, (void)attr, (void)values;
    *(bool *)placed = true;
    return CKPT_OK;
}

bool ckpt__scr_was_placed(ckpt_reader *r) {
    bool placed = false;
    (void)ckpt_visit_attr(r, NULL, CKPT_SCR_ATTR_PLACED, note_placed, &placed);
    return placed;
}

static ckpt_status dispose_of_own_files(ckpt_scr_job *job, ckpt_reader *r, removal how) {
    bool unplaced =
        how == KEEP_FILES &&
        ckpt__scr_any(&job->world,
                      job->world.rank == 0 &&
                          access(unplaced_path(job, ckpt_reader_step(r)->serial).text, F_OK) == 0);
    bool placed = how == KEEP_FILES && !unplaced && ckpt__scr_was_placed(r);
    ckpt_privacy privacy = ckpt__scr_container_privacy(job);
    ckpt_buffer list = {0};
    ckpt_status status = placed ? CKPT_OK : ckpt__scr_files_to_unpack(job, r, &list);
    if (status == CKPT_ECORRUPT) status = CKPT_OK;
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    if (!unplaced) keep_if(&list, how == KEEP_FILES ? lacks_real_file : is_deletable, job);
    leave_out_rewritten(job, ckpt_reader_step(r)->serial, &list);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_entry, list) && failure.status == CKPT_OK; i++) {
        ckpt_scr_stored file = {r, &CKPT_ITEMS(ckpt_entry, list)[i], &privacy};
        (void)ckpt__remember(&failure, (unplaced            ? rescue_file
                                        : how == KEEP_FILES ? keep_file
                                                            : delete_file)(job, file));
    }
    ckpt__buffer_free(&list);
    (void)ckpt_finish(r, true);
    return ckpt__scr_agree(&job->world, ckpt__recall(&failure));
}

static ckpt_status dispose_of_files(ckpt_scr_job *job, int64_t id, removal how) {
    ckpt_reader *r = NULL;
    ckpt_status status = ckpt_select_whole(job->container, id, &r);
    if (status == CKPT_OK) return dispose_of_own_files(job, r, how);
    if (status != CKPT_ECORRUPT) return status;
    CKPT_SCR_SAY_ONCE(&job->world, "the files of dataset %" PRId64 " are unknown: %s", id,
                      ckpt_last_error());
    return CKPT_OK;
}

ckpt_status ckpt__scr_preserve(ckpt_scr_job *job, int64_t id) {
    return dispose_of_files(job, id, KEEP_FILES);
}

static ckpt_status remove_step(ckpt_scr_job *job, int64_t id, removal how) {
    CKPT_TRY(dispose_of_files(job, id, how));
    CKPT_SCR_DEBUG(job, "%s dataset %" PRId64, how == KEEP_FILES ? "dropping" : "deleting", id);
    ckpt_status status = ckpt_drop(job->container, id);
    ckpt__scr_steps_update(job, id);
    return status;
}

static ckpt_status drop_id(ckpt_scr_job *job, int64_t id) {
    return remove_step(job, id, KEEP_FILES);
}

/* Removes the newest step first, so that each finds few newer ones to compare with. */
static ckpt_status remove_named(ckpt_scr_job *job, const char *name, removal how) {
    CKPT_TRY(ckpt__scr_never_import(job, name));
    for (const ckpt_step *step = NULL; (step = ckpt__scr_newest(job, name, 0));)
        CKPT_TRY(remove_step(job, step->number, how));
    return CKPT_OK;
}

ckpt_status ckpt__scr_drop(ckpt_scr_job *job, const char *name) {
    return remove_named(job, name, KEEP_FILES);
}

ckpt_status ckpt__scr_delete(ckpt_scr_job *job, const char *name) {
    return remove_named(job, name, DELETE_FILES);
}

ckpt_status ckpt__scr_purge(ckpt_scr_job *job) {
    return remove_named(job, NULL, DELETE_FILES);
}

static const ckpt_step *find_surplus(ckpt_scr_job *job, int64_t id) {
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    int64_t valid = 0;
    while (count-- > 0) {
        const ckpt_step *step = &steps[count];
        unsigned kind = step->flags & (CKPT_CHECKPOINT | CKPT_FAILED | CKPT_PINNED | CKPT_LOCAL);
        if (step->number > id || kind != CKPT_CHECKPOINT) continue;
        if (++valid > job->settings.prefix_size && !(step->flags & CKPT_OUTPUT)) return step;
    }
    return NULL;
}

ckpt_status ckpt__scr_trim(ckpt_scr_job *job, int64_t id) {
    if (job->settings.prefix_size == 0) return CKPT_OK;
    for (const ckpt_step *step = NULL; (step = find_surplus(job, id));)
        CKPT_TRY(remove_step(job, step->number, DELETE_FILES));
    return CKPT_OK;
}

static ckpt_status drop_after(ckpt_scr_job *job, int64_t id) {
    for (;;) {
        size_t count = 0;
        const ckpt_step *steps = ckpt__scr_steps(job, &count);
        if (count == 0 || steps[count - 1].number <= id) return CKPT_OK;
        CKPT_TRY(drop_id(job, steps[count - 1].number));
    }
}

ckpt_status ckpt__scr_make_current(ckpt_scr_job *job, const char *name) {
    CKPT_TRY(ckpt__scr_import_named(job, name));
    const ckpt_step *step = ckpt__scr_newest(job, name, CKPT_CHECKPOINT);
    if (!step) return CKPT_FAIL(CKPT_ENOENT, "no checkpoint is named \"%s\"", name);
    int64_t id = step->number;
    CKPT_TRY(ckpt_set_current(job->container, id));
    ckpt__scr_steps_update(job, id);
    job->next_id = id + 1;
    job->latest_is_unplaced &= job->latest == id;
    job->latest = id;
    job->highest_offer = INT64_MAX;
    job->resize_refusal.status = CKPT_OK;
    return job->settings.drop_after_current ? drop_after(job, id) : CKPT_OK;
}

/* ---- The note of files on their way to their real paths ---- */

static ckpt_scr_path note_path(const ckpt_scr_job *job) {
    return ckpt__scr_join(job->settings.prefix, PLACING_NOTE);
}

ckpt_status ckpt__scr_begin_placing(ckpt_scr_job *job) {
    ckpt_status status = CKPT_OK;
    if (job->world.rank == 0) {
        ckpt_kvtree note = {0};
        ckpt__kv_set_number(&note, &note.root, NOTE_KEY, (int64_t)job->newest_serial);
        status = ckpt__kvtree_save(&note, note_path(job).text);
        ckpt__kvtree_free(&note);
    }
    return ckpt__scr_agree(&job->world, status);
}

void ckpt__scr_end_placing(const ckpt_scr_job *job, bool arrived) {
    if (job->world.rank != 0) return;
    if (arrived)
        (void)unlink(note_path(job).text);
    else
        (void)rename(note_path(job).text, unplaced_path(job, job->newest_serial).text);
}

ckpt_status ckpt__scr_resume_placing(ckpt_scr_job *job) {
    int64_t after = -1;
    ckpt_kvtree note = {0};
    if (job->world.rank == 0 && ckpt__kvtree_load(&note, note_path(job).text, 0) == CKPT_OK)
        after = ckpt__kv_number(&note.root, NOTE_KEY, -1);
    ckpt__kvtree_free(&note);
    ckpt__scr_from_root(&job->world, &after, sizeof after);
    if (after < 0) return CKPT_OK;

    const ckpt_step *step = ckpt__scr_newest(job, NULL, 0);
    ckpt_failure failure = {0};
    ckpt_reader *r = NULL;
    if (step && step->serial > (uint64_t)after &&
        ckpt__remember(&failure, ckpt_select_whole(job->container, step->number, &r)) == CKPT_OK) {
        (void)ckpt__remember(&failure, ckpt__scr_unpack_all(job, r, CKPT_SCR_REPLACE));
        (void)ckpt_finish(r, true);
    }
    if (failure.status != CKPT_ECORRUPT)
        CKPT_TRY(ckpt__context(ckpt__recall(&failure),
                               "cannot put the last dataset's files at their real paths"));
    ckpt__scr_end_placing(job, true);
    return CKPT_OK;
}
