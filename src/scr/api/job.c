#include "src/scr/api/job.h"

#include "src/base/directory.h"
#include "src/mpi/mpi_group.h"
#include "src/scr/api/datasets.h"
#include "src/scr/api/takeover.h"

#include <stdio.h>

static ckpt_status open_container(ckpt_scr_job *job) {
    const ckpt_scr_settings *settings = &job->settings;
    ckpt_status status = CKPT_OK;
    if (job->world.rank == 0)
        status = ckpt__make_directories(ckpt__scr_join(settings->prefix, CKPT_SCR_HIDDEN).text);
    CKPT_TRY(ckpt__scr_agree(&job->world, status));
    if (!settings->purge) CKPT_TRY(ckpt__scr_take_over(&job->world, settings));

    /* An option's value cannot hold a blank. */
    char options[sizeof "stage_dir=" + SCR_MAX_FILENAME] = "";
    if (*settings->cache_base && !strpbrk(settings->cache_base, " \t\r\n,"))
        (void)snprintf(options, sizeof options, "stage_dir=%s", settings->cache_base);
    return ckpt_open(job->world.comm, ckpt__scr_join(settings->prefix, CKPT_SCR_CONTAINER).text,
                     CKPT_APPEND, options, &job->container);
}

static void count_on(ckpt_scr_job *job) {
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    job->next_id = count > 0 && steps[count - 1].number > 0 ? steps[count - 1].number + 1 : 1;
    job->inherited_serial = ckpt__scr_newest_serial(job);
    for (size_t i = 0; i < count; i++)
        job->checkpoints += (steps[i].flags & CKPT_CHECKPOINT) != 0;
}

static ckpt_status apply_current(ckpt_scr_job *job) {
    const char *name = job->settings.current;
    if (!*name) return CKPT_OK;
    ckpt_status status = ckpt__scr_make_current(job, name);
    if (status != CKPT_ENOENT) return status;
    CKPT_SCR_SAY_ONCE(&job->world, "SCR_CURRENT is ignored: %s", ckpt_last_error());
    return CKPT_OK;
}

ckpt_status ckpt__scr_job_open(ckpt_scr_job *job, ckpt_scr_config *config) {
    MPI_Comm all = MPI_COMM_NULL, node = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    *job = (ckpt_scr_job){.world = ckpt__scr_world(all), .highest_offer = INT64_MAX};
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    job->node = ckpt__scr_world(node);
    CKPT_TRY(ckpt__mpi_group(all, &job->group));
    job->world.group = &job->group;
    CKPT_TRY(ckpt__scr_settle(config, &job->world, &job->settings));
    if (!job->settings.enabled) return CKPT_OK;

    CKPT_TRY(open_container(job));
    if (job->world.rank == 0) ckpt__scr_sweep_prefix(&job->settings);
    if (job->node.rank == 0) ckpt__scr_sweep_node(&job->settings);
    CKPT_TRY(ckpt__scr_resume_placing(job));
    if (job->settings.purge) CKPT_TRY(ckpt__scr_purge(job));
    CKPT_TRY(apply_current(job));
    count_on(job);
    if (job->world.rank == 0) ckpt__scr_halt_record(&job->settings, CKPT_SCR_RUN_BEGAN);
    job->schedule.ended = ckpt__scr_clock();
    return CKPT_OK;
}

ckpt_status ckpt__scr_job_close(ckpt_scr_job *job) {
    ckpt_status status = ckpt_close(job->container);
    ckpt__group_free(&job->group);
    MPI_Comm_free(&job->node.comm);
    MPI_Comm_free(&job->world.comm);
    *job = (ckpt_scr_job){0};
    return status;
}
