/* to-hdf5. Rank 0 builds the whole tree with HDF5's serial driver. If there are other ranks, all
 * then open the file through MPI-IO and fill the large datasets.
 *
 * Those writes are independent, into room that is already allocated. So no rank waits for another
 * inside HDF5, and HDF5 sees a true count for each write, which collective MPI-IO does not give on
 * a full disk. With --compress the ranks send their chunks to rank 0 instead (export_chunks.h). */
#include "export_data.h"
#include "export_groups.h"
#include "export_tree.h"
#include "tools/common/globs.h"
#include "tools/common/parallel.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"
#include "tools/convert/commands.h"
#include "util/caches.h"
#include "xdmf.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Open MPI overflows a buffer on a path that is not much longer. */
enum { MPI_SAFE_PATH_BYTES = 200 };

static const cli_option compress_option = {
    .name = "compress", .help = "shuffle and deflate the datasets, which every HDF5 can read"};
static const cli_option xdmf_option = {
    .name = "xdmf", .help = "also write a .xdmf file beside OUT, for ParaView and VisIt"};
static const cli_option bare_option = {
    .name = "bare", .help = "write one step at the root, with no attributes of ckpt's own"};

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
    xdmf_series xdmf;      /* rank 0's, if it has a path */
    const char *described; /* the XDMF's final path, or NULL */
    ckpt_arena names;
    original step; /* the record of the step's own group */
} export_job;

typedef ckpt_status (*step_action)(export_job *job);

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
    CKPT_TRY(export_number(&job->e, job->e.file, LAYOUT_FORMAT, LAYOUT_VERSION));
    int64_t current = 0;
    ckpt_status status = ckpt_get_current(job->container, &current);
    if (status == CKPT_OK) return export_number(&job->e, job->e.file, LAYOUT_CURRENT, current);
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

/* HDF5 leaves the user block of a file alone. */
static ckpt_status write_user_block(const char *path, ckpt_slice block) {
    FILE *file = fopen(path, "r+be");
    bool written = file && fwrite(block.data, block.size, 1, file) == 1;
    if (file && fclose(file) != 0) written = false;
    return written ? CKPT_OK : ckpt__fail_errno(errno, "cannot write the user block");
}

/* The step's group is the root, so it is made with the file. */
static ckpt_status create_bare_file(export_job *job) {
    ckpt_slice block = job->step.parts[PART_USER_BLOCK];
    H5_SCOPED access = new_access();
    H5_SCOPED creation = H5Pcreate(H5P_FILE_CREATE);
    CKPT_TRY(export_track_order(&job->step, creation));
    H5_TRY_WRITE(H5Pset_userblock(creation, block.size));
    job->e.file = H5Fcreate(job->path, H5F_ACC_EXCL, creation, access);
    H5_TRY_WRITE(job->e.file);
    job->e.group = H5Gopen2(job->e.file, "/", H5P_DEFAULT);
    H5_TRY_WRITE(job->e.group);
    return block.size > 0 ? write_user_block(job->path, block) : CKPT_OK;
}

static ckpt_status create_step_group(export_job *job) {
    H5_SCOPED creation = H5Pcreate(H5P_GROUP_CREATE);
    CKPT_TRY(export_track_order(&job->step, creation));
    job->e.group = H5Gcreate2(job->e.file, job->e.root, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5_TRY_WRITE(job->e.group);
    return CKPT_OK;
}

static ckpt_status build_step(export_job *job) {
    exporter *e = &job->e;
    if (e->call->rank != 0) return CKPT_OK;
    CKPT_TRY(original_load(e->reader, NULL, &job->step));
    ckpt_status status = e->bare ? create_bare_file(job) : create_step_group(job);
    if (status == CKPT_OK) status = export_tree(e);
    if (status == CKPT_OK && job->xdmf.path) status = xdmf_add_step(&job->xdmf, e);
    return h5_close_written(&e->group, status);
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

static ckpt_status fill_step(export_job *job) {
    exporter *e = &job->e;
    ckpt_status status = CKPT_OK;
    if (e->file >= 0 && (e->group = H5Gopen2(e->file, e->bare ? "/" : e->root, H5P_DEFAULT)) < 0)
        status = h5_failure(CKPT_EIO);
    return h5_close_written(&e->group, export_fill_deferred(e, status));
}

static ckpt_status act_on_step(export_job *job, int64_t number, step_action act) {
    if (!job->e.bare) (void)snprintf(job->e.root, sizeof job->e.root, "/" LAYOUT_STEP, number);
    CKPT_TRY(ckpt_select(job->container, number, &job->e.reader));
    /* Ranks that met damage in the step before have counted fewer of its tiles than the others. */
    job->e.dealt = ckpt_reader_step(job->e.reader)->serial;
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, cli_agree(act(job)));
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
        xdmf_drop_step(&job->xdmf, steps[i].number);
    }
    return CKPT_OK;
}

static ckpt_status build(export_job *job) {
    ckpt_status status =
        cli_agree(job->e.call->rank == 0 && !job->e.bare ? create_file(job) : CKPT_OK);
    if (status == CKPT_OK) status = each_sound_step(job, build_step);
    MPI_Bcast(&job->e.has_deferred, 1, MPI_C_BOOL, 0, MPI_COMM_WORLD);
    if (status == CKPT_OK && job->e.has_deferred && job->e.compress)
        status = each_sound_step(job, fill_step);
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

/* Each rank also opens the file itself, for two reasons: Open MPI hangs if only some ranks fail to
 * open it, and MPI_File_sync() does not always reach fsync(). */
static ckpt_status fill(export_job *job) {
    int fd = ckpt__open_afresh(job->path, O_RDWR, 0);
    ckpt_status status = cli_agree(fd < 0 ? ckpt__fail_errno(errno, "cannot open") : CKPT_OK);
    if (status == CKPT_OK) status = cli_agree(open_on_all_ranks(job, fd));
    if (status == CKPT_OK) status = h5_close_written(&job->e.file, each_sound_step(job, fill_step));
    if (status == CKPT_OK && fsync(fd) != 0) status = ckpt__fail_errno(errno, "cannot sync");
    status = cli_agree(status);
    /* This node may hold pages of which others have since written a part. */
    if (status == CKPT_OK) ckpt__revalidate(fd, 0, 0);
    if (fd >= 0) (void)close(fd);
    return status;
}

static ckpt_status write_file(export_job *job) {
    CKPT_TRY(build(job));
    if (job->e.has_deferred && !job->e.compress) CKPT_TRY(fill(job));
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
        cli_choose_steps(call, job->container, cli_value(call, &cli_steps_option), &numbers);
    uint64_t total = 0;
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(int64_t, numbers); i++) {
        chosen_step chosen = {.number = CKPT_ITEMS(int64_t, numbers)[i]};
        ckpt_step step = {0};
        status = ckpt_find_step(job->container, chosen.number, &step);
        total += step.bytes;
        ckpt__buffer_add(&job->steps, &chosen, sizeof chosen);
    }
    if (status == CKPT_OK && call->rank == 0 && cli_has(call, &cli_only_option)) {
        total = 0;
        status = cli_measure_chosen(call, job->container, &numbers, &total);
    }
    ckpt__buffer_free(&numbers);
    CKPT_TRY(status);
    if (job->e.bare && CKPT_COUNT(chosen_step, job->steps) != 1)
        return CKPT_FAIL(CKPT_EARG, "--bare writes exactly one step; choose it with --steps");
    job->e.progress = cli_progress_start(call, "converting", total);
    return ckpt__buffer_status(&job->steps);
}

/* Publishing would refuse it too, but only after all the work. */
static ckpt_status check_xdmf_path(export_job *job, const char *in, const char *out) {
    job->described = xdmf_path(&job->names, out);
    if (!job->described) return CKPT_NO_MEMORY();
    CKPT_TRY(cli_check_distinct(in, job->described));
    if (cli_has(job->e.call, &cli_force_option) || access(job->described, F_OK) != 0)
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST, "%s exists; --force replaces it", job->described);
}

static ckpt_status export_container(export_job *job, const char *in, const char *out) {
    CKPT_TRY(cli_agree(cli_check_distinct(in, out)));
    if (cli_has(job->e.call, &xdmf_option)) CKPT_TRY(cli_agree(check_xdmf_path(job, in, out)));
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, in, CKPT_READ, NULL, &job->container));
    if (!cli_has(job->e.call, &cli_steps_option))
        cli_warn_of_pending_step(job->e.call, job->container);
    CKPT_TRY(cli_agree(prepare(job)));
    cli_output output;
    CKPT_TRY(cli_shared_output_begin(&output, out, cli_has(job->e.call, &cli_force_option)));
    if (job->e.call->rank == 0) output.limit = cli_access_of(in);
    job->path = output.path;
    if (job->described && job->e.call->rank == 0) job->xdmf.path = output.path;
    ckpt_status status = write_file(job);
    if (job->xdmf.path) status = xdmf_end(&job->xdmf, job->e.call, status);
    job->path = job->xdmf.path = NULL;
    return cli_shared_output_end(&output, ckpt__context(status, "%s is not written", out));
}

static cli_exit run(const cli_call *call) {
    const char *in = call->operands[0], *out = call->operands[1];
    export_job job = {.e = {.call = call,
                            .compress = cli_has(call, &compress_option),
                            .bare = cli_has(call, &bare_option),
                            .file = H5I_INVALID_HID,
                            .group = H5I_INVALID_HID}};
    ckpt_status status = export_container(&job, in, out);
    cli_progress_clear(&job.e.progress);
    cli_exit result = cli_report(call, status);
    if (status == CKPT_OK) {
        size_t written = CKPT_COUNT(chosen_step, job.steps) - job.damaged;
        printf("%s: %s\n", CLI_ESCAPED(out), cli_count(written, "step", "steps").text);
        if (job.described)
            printf("%s: open this in ParaView or VisIt\n", CLI_ESCAPED(job.described));
    }
    if (job.damaged > 0)
        cli_warn(call, "to see what is damaged, run: ckpt-inspect verify %s", CLI_QUOTED(in));
    (void)ckpt_close(job.container);
    ckpt__buffer_free(&job.steps);
    ckpt__arena_free(&job.names);
    original_free(&job.step);
    exporter_free(&job.e);
    return result == CLI_SOUND && job.damaged + job.e.left_out > 0 ? CLI_DAMAGED : result;
}

const cli_command to_hdf5_command = {
    .name = "to-hdf5",
    .operands = "IN OUT",
    .summary = "write a container's steps as an HDF5 file",
    .details = "Entry NAME of step N becomes the dataset /step_N/NAME, and a file becomes a\n"
               "dataset of bytes. from-hdf5 reverses it. A damaged step is named and left out,\n"
               "and the exit status is then 1. What from-hdf5 took from another program's file\n"
               "gets its types, dimensions and links back.",
    .examples = "ckpt-convert to-hdf5 run.ckpt run.h5\n"
                "mpiexec -n 8 ckpt-convert to-hdf5 run.ckpt last.h5 --steps 4000\n"
                "ckpt-convert to-hdf5 run.ckpt movie.h5 --only 'fields/*' --compress --xdmf",
    .options = {&cli_steps_option, &cli_only_option, &compress_option, &xdmf_option, &bare_option,
                &cli_force_option},
    .run = run,
};
