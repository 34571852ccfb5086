#include "src/scr/api/restart.h"

#include "src/scr/api/datasets.h"
#include "src/scr/metadata/descriptor.h"
#include "src/tooling.h"

#include <inttypes.h>

/* The current checkpoint or, once this run has given up on it, the next valid one below. */
static const ckpt_step *next_candidate(ckpt_scr_job *job, uint64_t too_old) {
    int64_t highest = job->highest_offer, current = 0;
    if (ckpt_get_current(job->container, &current) == CKPT_OK && current < highest)
        highest = current;
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    while (count-- > 0) {
        const ckpt_step *step = &steps[count];
        if (step->number <= highest && step->serial > too_old &&
            (step->flags & (CKPT_CHECKPOINT | CKPT_FAILED)) == CKPT_CHECKPOINT)
            return step;
    }
    return NULL;
}

static ckpt_status stage_portion(const ckpt_scr_job *job, ckpt_scr_restart *restart) {
    ckpt_buffer list = {0};
    ckpt_status status = ckpt__scr_portion(job, restart->reader, &list);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_entry, list) && status == CKPT_OK; i++) {
        ckpt_scr_stored file = {restart->reader, &CKPT_ITEMS(ckpt_entry, list)[i]};
        status = (restart->on_node ? ckpt__scr_area_create_once : ckpt__scr_area_create)(
            &restart->area, file.entry->name, ckpt__scr_stored_content(&file));
    }
    ckpt__buffer_free(&list);
    if (status == CKPT_ENOSPC && restart->on_node)
        return ckpt__context(status, "the nodes have no room, so set SCR_FETCH_BYPASS=1");
    return status;
}

static ckpt_status unpack(ckpt_scr_job *job, ckpt_scr_restart *restart, int64_t id) {
    restart->at_real_paths = job->settings.unpack_at_init;
    restart->on_node = job->settings.read_on_node;
    CKPT_TRY(ckpt_select(job->container, id, &restart->reader));
    CKPT_TRY(ckpt__scr_area_open(&restart->area, &job->settings, &job->world,
                                 restart->on_node ? &job->node : NULL));
    if (restart->at_real_paths)
        return ckpt__scr_unpack_all(job, restart->reader, CKPT_SCR_DISPLACE);
    return ckpt__scr_agree(&job->world, stage_portion(job, restart));
}

void ckpt__scr_withdraw(ckpt_scr_restart *restart) {
    (void)ckpt__scr_area_close(&restart->area, NULL, NULL);
    if (restart->reader) (void)ckpt_finish(restart->reader, true);
    (void)ckpt_close(restart->history);
    ckpt__buffer_free(&restart->broadcasts);
    ckpt__buffer_free(&restart->by_base);
    *restart = (ckpt_scr_restart){0};
}

static void give_up_on(ckpt_scr_job *job, int64_t id, bool for_good) {
    job->highest_offer = id - 1;
    if (for_good && ckpt__mark_failed(job->container, id) != CKPT_OK)
        CKPT_SCR_SAY_ONCE(&job->world, "cannot mark it failed: %s", ckpt_last_error());
}

ckpt_status ckpt__scr_offer(ckpt_scr_job *job, ckpt_scr_restart *restart, uint64_t too_old) {
    CKPT_TRY(ckpt__recall(&job->trouble));
    for (const ckpt_step *step = NULL; !restart->reader && (step = next_candidate(job, too_old));) {
        int64_t id = step->number;
        ckpt_scr_path name = ckpt__scr_join("", step->label);
        ckpt_failure failure = {0};
        if (ckpt__remember(&failure, unpack(job, restart, id)) == CKPT_OK) break;
        ckpt__scr_withdraw(restart);
        if (failure.status != CKPT_ECORRUPT)
            return ckpt__context(ckpt__recall(&failure), "cannot unpack \"%s\"", name.text);
        CKPT_SCR_SAY_ONCE(&job->world, "checkpoint \"%s\" is damaged, and is marked failed: %s",
                          name.text, failure.message);
        give_up_on(job, id, true);
    }
    return CKPT_OK;
}

ckpt_status ckpt__scr_list_share(ckpt_scr_restart *restart) {
    if (!restart->share_is_known)
        CKPT_TRY(ckpt_assigned_files(restart->reader, &restart->share, &restart->share_count));
    restart->share_is_known = true;
    return CKPT_OK;
}

/* Says why the restart failed, and gives whether the checkpoint is to blame. */
static bool explain(const ckpt_scr_job *job, const ckpt_step *step, ckpt_status status) {
    bool resized = step->writers != job->world.size;
    bool blamed = status == CKPT_ECORRUPT || (status == CKPT_EREJECTED && !resized);
    if (!blamed && resized)
        (void)ckpt__context(status,
                            "\"%s\" was written by %d ranks, not %d, and stays valid for later "
                            "runs (SCR_Restart_file gives each rank its share of the files)",
                            step->label, step->writers, job->world.size);
    else
        (void)ckpt__context(status, "\"%s\" %s", step->label,
                            blamed ? "is marked failed (`ckpt-edit current` clears that)"
                                   : "stays valid for later runs");
    return blamed;
}

/* SCR offers nothing on fewer ranks, so a program that was only relinked may read just a part. */
static void warn_of_unread_files(ckpt_scr_job *job, const ckpt_scr_restart *restart) {
    const ckpt_step *step = ckpt_reader_step(restart->reader);
    if (step->writers <= job->world.size || restart->at_real_paths) return;
    uint64_t routed = restart->routed;
    ckpt__reduce(&job->group, &routed, 1, CKPT_SUM);
    if (routed < ckpt__min(step->entries, (uint64_t)step->writers))
        CKPT_SCR_SAY_ONCE(&job->world,
                          "%d ranks wrote \"%s\", but this run routed only %" PRIu64
                          " of its files; SCR_Restart_file gives each rank its share",
                          step->writers, step->label, routed);
}

ckpt_status ckpt__scr_complete_restart(ckpt_scr_job *job, ckpt_scr_restart *restart, bool valid) {
    const ckpt_scr_world *world = &job->world;
    const ckpt_step *step = ckpt_reader_step(restart->reader);
    int64_t id = step->number;
    /* A file that was not delivered is the cause of any rejection, and outranks it. If no rank
     * missed the file, only damage counts. */
    bool rejected = ckpt__scr_any(world, !valid);
    ckpt_status status = ckpt__recall(&restart->failure);
    if (!rejected && status != CKPT_ECORRUPT) status = CKPT_OK;
    if (status == CKPT_OK && !valid)
        status =
            CKPT_FAIL(CKPT_EREJECTED, "rank %d passed valid = 0%s%s", world->rank,
                      *restart->missed.text ? ", having found no file " : "", restart->missed.text);
    status = ckpt__scr_agree(world, status);
    if (status == CKPT_OK) {
        ckpt_scr_descriptor descriptor;
        if (world->rank == 0 && ckpt__scr_get_descriptor(restart->reader, &descriptor) == CKPT_OK &&
            descriptor.checkpoint > 0)
            job->checkpoints = descriptor.checkpoint;
        job->next_id = id + 1;
        warn_of_unread_files(job, restart);
        CKPT_SCR_DEBUG(job, "restarted from \"%s\"", step->label);
        ckpt__scr_withdraw(restart);
        return CKPT_OK;
    }
    bool blamed = explain(job, step, status);
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    ckpt__scr_withdraw(restart);
    if (status == CKPT_ECORRUPT || status == CKPT_EREJECTED)
        give_up_on(job, id, blamed);
    else
        job->trouble = failure;
    return ckpt__recall(&failure);
}
