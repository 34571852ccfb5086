#include "lifecycle.h"

#include "cache.h"
#include "datasets.h"
#include "launch.h"
#include "scripts.h"
#include "settings.h"
#include "takeover.h"
#include "util/paths.h"

static ckpt_status open_container(ckpt_scr_job *job) {
    const ckpt_scr_settings *settings = &job->settings;
    ckpt_status status = CKPT_OK;
    if (job->world.rank == 0)
        status = ckpt__make_directories(ckpt__scr_join(settings->prefix, CKPT_SCR_HIDDEN).text);
    CKPT_TRY(ckpt__scr_agree(&job->world, status));
    CKPT_TRY(ckpt__scr_takeover_open(job));
    CKPT_TRY(ckpt__scr_launch_open(job));
    return ckpt__scr_agree(&job->world, ckpt__scr_steps_load(job));
}

static void resume_counters(ckpt_scr_job *job) {
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    job->next_id = ckpt__scr_fresh_id(job);
    for (size_t i = 0; i < count; i++)
        job->checkpoints += (steps[i].flags & CKPT_CHECKPOINT) != 0;
}

static ckpt_status apply_current(ckpt_scr_job *job) {
    const char *name = job->settings.current;
    if (!*name) return CKPT_OK;
    ckpt_status status = ckpt__scr_make_current(job, name);
    if (status != CKPT_ENOENT) return status;
    CKPT_SCR_SAY_ONCE(&job->world, "SCR_CURRENT is ignored: %s", ckpt_last_error());
    *job->settings.current = '\0';
    return CKPT_OK;
}

ckpt_status ckpt__scr_job_open(ckpt_scr_job *job, ckpt_scr_config *config) {
    MPI_Comm all = MPI_COMM_NULL, node = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    *job = (ckpt_scr_job){.world = ckpt__scr_world(all), .highest_offer = INT64_MAX};
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    job->node = ckpt__scr_world(node);
    CKPT_TRY(ckpt__scr_read_settings(config, &job->world, &job->settings));
    if (!job->settings.enabled) return CKPT_OK;

    CKPT_TRY(open_container(job));
    if (job->world.rank == 0) ckpt__scr_sweep_prefix(&job->settings);
    if (job->node.rank == 0) ckpt__scr_sweep_node(&job->settings);
    CKPT_TRY(ckpt__scr_resume_placing(job));
    ckpt__scr_note_imported(job);
    ckpt__scr_launch_resume(job);
    if (job->settings.purge) CKPT_TRY(ckpt__scr_purge(job));
    CKPT_TRY(apply_current(job));
    CKPT_TRY(ckpt__scr_import_newer(job));
    CKPT_TRY(ckpt__scr_launch_record(job));
    resume_counters(job);
    int nodes = job->node.rank == 0;
    MPI_Allreduce(MPI_IN_PLACE, &nodes, 1, MPI_INT, MPI_SUM, all);
    if (job->world.rank == 0) {
        ckpt__scr_tell_nodes(&job->settings, nodes);
        ckpt__scr_halt_record(&job->settings, CKPT_SCR_RUN_BEGAN);
    }
    job->schedule.ended = ckpt__clock();
    return CKPT_OK;
}

ckpt_status ckpt__scr_job_close(ckpt_scr_job *job) {
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, ckpt__scr_flush_last(job));
    (void)ckpt__remember(&failure, ckpt_close(job->container));
    ckpt__buffer_free(&job->steps);
    ckpt__buffer_free(&job->scr_files);
    ckpt__kvtree_free(&job->labels);
    ckpt__kvtree_free(&job->launch);
    ckpt__scr_prefix_close(&job->scr);
    MPI_Comm_free(&job->node.comm);
    MPI_Comm_free(&job->world.comm);
    *job = (ckpt_scr_job){0};
    return ckpt__recall(&failure);
}
