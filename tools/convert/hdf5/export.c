/* to-hdf5. Rank 0 builds the whole tree with HDF5's serial driver. If there are other ranks, all
 * then open the file through MPI-IO and fill the large datasets.
 *
 * Those writes are independent, into room that is already allocated. So no rank waits for another
 * inside HDF5, and HDF5 sees a true count for each write, which collective MPI-IO does not give on
 * a full disk. */
#include "export_attrs.h"
#include "export_data.h"
#include "export_tree.h"
#include "layout.h"
#include "tiling.h"
#include "tools/common/parallel.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"
#include "tools/convert/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Open MPI overflows a buffer on a path that is not much longer. */
enum { MPI_SAFE_PATH_BYTES = 200 };

typedef struct {
    int64_t number;
    bool damaged;
} chosen_step;

typedef struct {
    exporter e;
    ckpt_container *container;
    const char *path; /* of the file being built */
    ckpt_buffer steps;
    size_t damaged;
} export_job;

typedef ckpt_status (*step_action)(exporter *e, const char *group_name);

static ckpt_status build_step(exporter *e, const char *group_name) {
    if (e->call->rank != 0) return CKPT_OK;
    e->group = H5Gcreate2(e->file, group_name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5_TRY_WRITE(e->group);
    return h5_close_written(&e->group, export_tree(e));
}

static ckpt_status fill_step(exporter *e, const char *group_name) {
    e->group = H5Gopen2(e->file, group_name, H5P_DEFAULT);
    H5_TRY_WRITE(e->group);
    return h5_close_written(&e->group, export_fill_deferred(e));
}

static ckpt_status act_on_step(export_job *job, int64_t number, step_action act) {
    char group_name[LAYOUT_NAME_BYTES];
    (void)snprintf(group_name, sizeof group_name, LAYOUT_STEP, number);
    CKPT_TRY(ckpt_select(job->container, number, &job->e.reader));
    /* Ranks that met damage in the step before have counted fewer of its tiles than the others. */
    job->e.dealt = ckpt_reader_step(job->e.reader)->serial;
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, cli_agree(act(&job->e, group_name)));
    (void)ckpt__remember(&failure, ckpt_finish(job->e.reader, true));
    return ckpt__recall(&failure);
}

/* Collective. A step that proves damaged is named, and passed over from then on. */
static ckpt_status each_sound_step(export_job *job, step_action act) {
    chosen_step *steps = CKPT_ITEMS(chosen_step, job->steps);
    for (size_t i = 0; i < CKPT_COUNT(chosen_step, job->steps); i++) {
        ckpt_status status = steps[i].damaged ? CKPT_OK : act_on_step(job, steps[i].number, act);
        if (status == CKPT_OK) continue;
        if (status != CKPT_ECORRUPT) return status;
        cli_progress_clear(&job->e.progress);
        cli_warn(job->e.call, "step %" PRId64 " is left out: %s", steps[i].number,
                 ckpt_last_error());
        steps[i].damaged = true;
        job->damaged++;
    }
    return CKPT_OK;
}

/* ---- The file, on rank 0 alone ---- */

static hid_t new_access(void) {
    hid_t access = h5_new_file_access();
    /* HDF5 1.8's format has groups that scale to millions of links, and every HDF5 in use reads
     * it. */
    if (H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) < 0) h5_release(&access);
    return access;
}

static ckpt_status create_file(export_job *job) {
    H5_SCOPED access = new_access();
    job->e.file = H5Fcreate(job->path, H5F_ACC_EXCL, H5P_DEFAULT, access);
    H5_TRY_WRITE(job->e.file);
    CKPT_TRY(export_number(job->e.file, LAYOUT_FORMAT, LAYOUT_VERSION));
    int64_t current = 0;
    ckpt_status status = ckpt_get_current(job->container, &current);
    if (status == CKPT_OK) return export_number(job->e.file, LAYOUT_CURRENT, current);
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

static ckpt_status unlink_damaged_steps(const export_job *job) {
    H5_SCOPED access = new_access();
    H5_SCOPED file = H5Fopen(job->path, H5F_ACC_RDWR, access);
    H5_TRY_WRITE(file);
    const chosen_step *steps = CKPT_ITEMS(chosen_step, job->steps);
    for (size_t i = 0; i < CKPT_COUNT(chosen_step, job->steps); i++) {
        char group_name[LAYOUT_NAME_BYTES];
        (void)snprintf(group_name, sizeof group_name, LAYOUT_STEP, steps[i].number);
        if (steps[i].damaged && H5Lexists(file, group_name, H5P_DEFAULT) != 0)
            H5_TRY_WRITE(H5Ldelete(file, group_name, H5P_DEFAULT));
    }
    return h5_close_written(&file, CKPT_OK);
}

/* ---- The two passes, both collective ---- */

static ckpt_status build(export_job *job) {
    ckpt_status status = cli_agree(job->e.call->rank == 0 ? create_file(job) : CKPT_OK);
    if (status == CKPT_OK) status = each_sound_step(job, build_step);
    return cli_agree(h5_close_written(&job->e.file, status));
}

static ckpt_status open_on_all_ranks(export_job *job, int fd) {
    /* ROMIO takes what precedes a colon for the name of a driver. */
    char alias[LAYOUT_NAME_BYTES];
    (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", fd);
    bool awkward = strchr(job->path, ':') || strlen(job->path) > MPI_SAFE_PATH_BYTES;
    H5_SCOPED access = new_access();
    H5_TRY_WRITE(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    job->e.file = H5Fopen(awkward ? alias : job->path, H5F_ACC_RDWR, access);
    H5_TRY_WRITE(job->e.file);
    return CKPT_OK;
}

/* Our own descriptor proves that every rank can open the file, without which Open MPI would hang,
 * and syncs it, which MPI_File_sync() may not. */
static ckpt_status fill(export_job *job) {
    int fd = open(job->path, O_RDWR | O_CLOEXEC);
    ckpt_status status = cli_agree(fd < 0 ? ckpt__fail_errno(errno, "cannot open") : CKPT_OK);
    if (status == CKPT_OK) status = cli_agree(open_on_all_ranks(job, fd));
    if (status == CKPT_OK) status = h5_close_written(&job->e.file, each_sound_step(job, fill_step));
    if (status == CKPT_OK && fsync(fd) != 0) status = ckpt__fail_errno(errno, "cannot sync");
    if (fd >= 0) (void)close(fd);
    return cli_agree(status);
}

static ckpt_status write_file(export_job *job) {
    CKPT_TRY(build(job));
    MPI_Bcast(&job->e.has_deferred, 1, MPI_C_BOOL, 0, MPI_COMM_WORLD);
    if (job->e.has_deferred) CKPT_TRY(fill(job));
    if (job->damaged == 0) return CKPT_OK;
    if (job->damaged == CKPT_COUNT(chosen_step, job->steps))
        return CKPT_FAIL(CKPT_ECORRUPT, "no step is sound");
    return job->e.call->rank == 0 ? unlink_damaged_steps(job) : CKPT_OK;
}

/* ---- The command ---- */

static ckpt_status prepare(export_job *job) {
    const cli_call *call = job->e.call;
    ckpt_buffer numbers = {0};
    ckpt_status status =
        cli_choose_steps(job->container, cli_value(call, &cli_steps_option), &numbers);
    uint64_t total = 0;
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(int64_t, numbers); i++) {
        chosen_step chosen = {.number = CKPT_ITEMS(int64_t, numbers)[i]};
        ckpt_step step = {0};
        status = ckpt_find_step(job->container, chosen.number, &step);
        total += step.bytes;
        ckpt__buffer_add(&job->steps, &chosen, sizeof chosen);
    }
    ckpt__buffer_free(&numbers);
    CKPT_TRY(status);
    job->e.progress = cli_progress_start(call, "converting", total);
    job->e.tile = malloc(TILE_BYTES);
    return job->e.tile ? ckpt__buffer_status(&job->steps) : CKPT_NO_MEMORY();
}

static ckpt_status export_container(export_job *job, const char *in, const char *out) {
    CKPT_TRY(cli_agree(cli_check_distinct(in, out)));
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, in, CKPT_READ, NULL, &job->container));
    if (!cli_has(job->e.call, &cli_steps_option))
        cli_warn_of_pending_step(job->e.call, job->container);
    CKPT_TRY(cli_agree(prepare(job)));
    cli_output output;
    CKPT_TRY(cli_shared_output_begin(&output, out, cli_has(job->e.call, &cli_force_option)));
    if (job->e.call->rank == 0) output.limit = cli_access_of(in);
    job->path = output.path;
    ckpt_status status = ckpt__context(write_file(job), "%s is not written", out);
    job->path = NULL;
    return cli_shared_output_end(&output, status);
}

static cli_exit run(const cli_call *call) {
    const char *in = call->operands[0], *out = call->operands[1];
    export_job job = {.e = {.call = call, .file = H5I_INVALID_HID}};
    ckpt_status status = export_container(&job, in, out);
    cli_progress_clear(&job.e.progress);
    cli_exit result = cli_report(call, status);
    if (status == CKPT_OK) {
        size_t written = CKPT_COUNT(chosen_step, job.steps) - job.damaged;
        printf("%s: %s\n", CLI_ESCAPED(out), cli_count(written, "step", "steps").text);
    }
    if (job.damaged > 0)
        cli_warn(call, "to see what is damaged, run: ckpt-inspect verify %s", CLI_QUOTED(in));
    (void)ckpt_close(job.container);
    ckpt__buffer_free(&job.steps);
    free(job.e.tile);
    return result == CLI_SOUND && job.damaged > 0 ? CLI_DAMAGED : result;
}

const cli_command to_hdf5_command = {
    .name = "to-hdf5",
    .operands = "IN OUT",
    .summary = "write a container's steps as an HDF5 file",
    .details = "Entry NAME of step N becomes the dataset /step_N/NAME, and a file becomes a\n"
               "dataset of bytes. from-hdf5 reverses it. A damaged step is named and left out,\n"
               "and the exit status is then 1.",
    .examples = "ckpt-convert to-hdf5 run.ckpt run.h5\n"
                "mpiexec -n 8 ckpt-convert to-hdf5 run.ckpt last.h5 --steps 4000",
    .options = {&cli_steps_option, &cli_force_option},
    .run = run,
};
