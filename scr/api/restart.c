#include "restart.h"

#include "cache.h"
#include "ckpt_tools.h"
#include "datasets.h"
#include "scr/metadata/descriptor.h"
#include "scripts.h"
#include "takeover.h"

#include <inttypes.h>
#include <stdlib.h>

static int bitmap_bytes(int bits) {
    return bits / CHAR_BIT + 1;
}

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

static ckpt_status stage_own_files(const ckpt_scr_job *job, ckpt_scr_restart *restart) {
    ckpt_buffer list = {0};
    ckpt_status status = ckpt__scr_files_to_unpack(job, restart->reader, &list);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_entry, list) && status == CKPT_OK; i++) {
        ckpt_scr_stored file = {restart->reader, &CKPT_ITEMS(ckpt_entry, list)[i],
                                &restart->privacy};
        status = (restart->on_node ? ckpt__scr_area_create_once : ckpt__scr_area_create)(
            &restart->area, file.entry->name, ckpt__scr_content_to_read(&file));
    }
    ckpt__buffer_free(&list);
    if (status == CKPT_ENOSPC && restart->on_node)
        return ckpt__context(status, "the nodes have no room, so set SCR_FETCH_BYPASS=1");
    return status;
}

static ckpt_status unpack(ckpt_scr_job *job, ckpt_scr_restart *restart, int64_t id) {
    restart->at_real_paths = job->settings.unpack_at_init;
    restart->privacy = ckpt__scr_container_privacy(job);
    restart->on_node = job->settings.read_on_node;
    ckpt__scr_flush_for_restart(job, id);
    CKPT_TRY(ckpt_select_whole(job->container, id, &restart->reader));
    ckpt__scr_steps_follow(job); /* on another layout of ranks, that has drained it */
    int writers = ckpt_reader_step(restart->reader)->writers;
    if (writers != job->world.size)
        restart->writers_read = ckpt__scr_allocated(calloc((size_t)bitmap_bytes(writers), 1));
    size_t count = 0;
    for (const ckpt_step *step = ckpt__scr_steps(job, &count); count-- > 0; step++)
        restart->counts_differ |=
            (step->flags & CKPT_CHECKPOINT) && step->writers != job->world.size;
    CKPT_TRY(ckpt__scr_area_open(&restart->area, &job->settings, &job->world,
                                 restart->on_node ? &job->node : NULL));
    if (restart->at_real_paths)
        return ckpt__scr_unpack_all(job, restart->reader, CKPT_SCR_DISPLACE);
    return ckpt__scr_agree(&job->world, stage_own_files(job, restart));
}

void ckpt__scr_withdraw(ckpt_scr_restart *restart) {
    (void)ckpt__scr_area_close(&restart->area, NULL, NULL);
    if (restart->reader) (void)ckpt_finish(restart->reader, true);
    ckpt__scr_history_close(&restart->history);
    free(restart->writers_read);
    ckpt__buffer_free(&restart->broadcasts);
    ckpt__buffer_free(&restart->by_base);
    *restart = (ckpt_scr_restart){0};
}

static void give_up_on(ckpt_scr_job *job, int64_t id, bool for_good) {
    job->highest_offer = id - 1;
    job->refused_ns = ckpt__scr_step(job, id)->time_ns;
    if (for_good && ckpt_mark_failed(job->container, id) != CKPT_OK)
        CKPT_SCR_SAY_ONCE(&job->world, "cannot mark it failed: %s", ckpt_last_error());
    if (for_good) ckpt__scr_steps_update(job, id);
}

ckpt_status ckpt__scr_offer(ckpt_scr_job *job, ckpt_scr_restart *restart, uint64_t too_old) {
    CKPT_TRY(ckpt__recall(&job->machine_failure));
    ckpt__scr_tend(job, true);
    while (!restart->reader) {
        CKPT_TRY(ckpt__scr_import_older(job, next_candidate(job, too_old)));
        const ckpt_step *step = next_candidate(job, too_old);
        if (!step) break;
        int64_t id = step->number;
        ckpt_scr_path name = ckpt__scr_join("", step->label);
        if (job->world.rank == 0) ckpt__scr_tell_latest(&job->settings, step);
        ckpt_failure failure = {0};
        if (ckpt__remember(&failure, unpack(job, restart, id)) == CKPT_OK) break;
        ckpt__scr_withdraw(restart);
        if (failure.status != CKPT_ECORRUPT)
            return ckpt__context(ckpt__recall(&failure), "cannot unpack \"%s\"", name.text);
        /* A later job may have the nodes that this one lacks. */
        bool for_good = !ckpt__scr_is_local(job, id);
        CKPT_SCR_SAY_ONCE(&job->world, "checkpoint \"%s\" %s: %s", name.text,
                          for_good ? "is damaged, and is marked failed"
                                   : "is passed over, since these nodes do not have it",
                          failure.message);
        give_up_on(job, id, for_good);
    }
    return CKPT_OK;
}

ckpt_status ckpt__scr_list_share(ckpt_scr_restart *restart) {
    if (!restart->share_is_known)
        CKPT_TRY(ckpt_assigned_files(restart->reader, &restart->share, &restart->share_count));
    restart->share_is_known = true;
    return CKPT_OK;
}

/* Prints why the restart failed, and gives whether the checkpoint is the cause. */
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

/* Collective. SCR offers nothing on another rank count, so a program that was only relinked may
 * take a part of the data for the whole. It shows in a writer whose files no rank routed, or in a
 * rank that asked for a file and got none. */
static ckpt_status check_whole_was_read(ckpt_scr_job *job, ckpt_scr_restart *restart) {
    uint8_t *read = restart->writers_read;
    MPI_Allreduce(MPI_IN_PLACE, read, bitmap_bytes(ckpt_reader_step(restart->reader)->writers),
                  MPI_BYTE, MPI_BOR, job->world.comm);
    ckpt_status status = ckpt__scr_list_share(restart);
    for (size_t i = 0; i < restart->share_count && status == CKPT_OK; i++) {
        const ckpt_entry *file = &restart->share[i];
        if (!(read[file->writer / CHAR_BIT] >> file->writer % CHAR_BIT & 1))
            status = CKPT_FAIL(CKPT_EREJECTED, "no rank routed %s, or any other file of writer %d",
                               file->name, file->writer);
    }
    if (status == CKPT_OK && *restart->missed.text && !restart->routed)
        status = CKPT_FAIL(CKPT_EREJECTED, "it has no file %s", restart->missed.text);
    return ckpt__scr_agree(&job->world, status);
}

static _Noreturn void stop_partial_restart(ckpt_scr_job *job, ckpt_scr_restart *restart) {
    const ckpt_step *step = ckpt_reader_step(restart->reader);
    ckpt_failure failure = {0};
    (void)ckpt__remember(
        &failure,
        CKPT_FAIL(CKPT_EREJECTED,
                  "the job stops, since it would resume from a part of \"%s\", which was written "
                  "by %d ranks, not %d (%s). Run on %d ranks, or have the program read what "
                  "SCR_Restart_file lists; if it needs no more than it read, set "
                  "SCR_RESTART_PARTIAL=1",
                  step->label, step->writers, job->world.size, ckpt_last_error(), step->writers));
    ckpt__scr_withdraw(restart);
    (void)ckpt__recall(&failure);
    ckpt__scr_stop(&job->world);
}

void ckpt__scr_forbid_fresh_start(const ckpt_scr_job *job) {
    if (job->resize_refusal.status == CKPT_OK) return;
    ckpt__set_error(
        "the job stops, so as not to write over a checkpoint that it rejected: %s. Run "
        "on the ranks that wrote it, or name another in SCR_CURRENT; " CKPT_SCR_HOW_TO_START_AFRESH,
        job->resize_refusal.message);
    ckpt__scr_stop(&job->world);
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
    bool resized = step->writers != world->size,
         maps_ranks = resized && ckpt__scr_any(world, job->maps_ranks);
    if (status == CKPT_OK && resized && !maps_ranks && !job->settings.restart_partial &&
        check_whole_was_read(job, restart) != CKPT_OK)
        stop_partial_restart(job, restart);
    if (status == CKPT_OK) {
        ckpt_scr_descriptor descriptor;
        if (world->rank == 0 && ckpt__scr_get_descriptor(restart->reader, &descriptor) == CKPT_OK &&
            descriptor.checkpoint > 0)
            job->checkpoints = descriptor.checkpoint;
        ckpt__scr_from_root(world, &job->checkpoints, sizeof job->checkpoints);
        job->next_id = id + 1;
        job->latest_is_unplaced &= job->latest == id;
        job->latest = id;
        job->resize_refusal.status = CKPT_OK;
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
        job->machine_failure = failure;
    if (status == CKPT_EREJECTED && resized) {
        job->resize_refusal = failure;
        /* Only a program that knows of rank counts can mean to go back to an older checkpoint. */
        if (!maps_ranks) ckpt__scr_forbid_fresh_start(job);
    }
    return ckpt__recall(&failure);
}
