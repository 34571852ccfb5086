/* The MPI-IO driver's collective calls, for io=collective. Their results are never trusted: a read
 * past the end of the file reports its full count, and a failed read or write may show on no rank
 * or on another. Checksums judge what they deliver. */
#include "mpi_driver.h"
#include "mpi_group.h"

#include <stdlib.h>
#include <time.h>

/* How long a rank whose call has failed waits for the others to return from theirs. */
enum { PATIENCE_SECONDS = 15 };

typedef struct {
    MPI_File handle;
    ckpt_group *group;
} joint_file;

/* Open MPI hangs if a name fails on some ranks only, so all must have one that leads to the
 * file. */
static ckpt_agreed open_by_name(const ckpt_descriptor *file, joint_file *joint,
                                ckpt_agreed refusal) {
    ckpt_mpi_path path;
    uint64_t nameless = !ckpt__mpi_name_of(file, &path);
    ckpt__reduce(joint->group, &nameless, 1, CKPT_SUM);
    if (nameless) return refusal;
    return ckpt__agree(joint->group, ckpt__mpi_open(ckpt__mpi_comm(joint->group), path.text, file,
                                                    &joint->handle));
}

/* As for independent calls, the alias comes first, and a refusal matters only if there are
 * hints. */
ckpt_agreed ckpt__mpi_join(const ckpt_driver *d, ckpt_descriptor *file, ckpt_group *g) {
    (void)d;
    joint_file joint = {MPI_FILE_NULL, g}, *kept = malloc(sizeof *kept);
    ckpt_agreed all = ckpt__agree(g, kept ? CKPT_OK : CKPT_NO_MEMORY());
    if (all.status != CKPT_OK || !kept) {
        free(kept);
        return all;
    }
    all = ckpt__agree(
        g, ckpt__mpi_open(ckpt__mpi_comm(g), ckpt__alias_of(file->fd).text, file, &joint.handle));
    if (all.status != CKPT_OK) all = open_by_name(file, &joint, all);
    *kept = joint;
    if (all.status == CKPT_OK)
        file->joint = kept;
    else
        free(kept);
    return ckpt__mpi_has_hints(file->options, false) ? all : CKPT_ALL_OK;
}

void ckpt__mpi_leave(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d;
    joint_file *joint = file->joint;
    if (!joint->group->broken) MPI_File_close(&joint->handle);
    free(joint);
    file->joint = NULL;
}

/* When an aggregator's transfer fails, MPI-IO returns on that rank and leaves the others waiting
 * for it. Nothing can free them, so this is an MPI error, which the communicator's handler gets. */
static void await_the_others(ckpt_group *g, int code) {
    double deadline = MPI_Wtime() + PATIENCE_SECONDS;
    g->ops->arrive(g);
    while (!g->ops->all_arrived(g)) {
        if (code == MPI_SUCCESS || MPI_Wtime() < deadline) continue;
        MPI_Comm_call_errhandler(ckpt__mpi_comm(g), code);
        g->broken = true;
    }
}

bool ckpt__mpi_read_all(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset, void *data,
                        size_t size) {
    (void)d;
    const joint_file *joint = file->joint;
    char nothing = 0;
    MPI_Status status;
    int code = MPI_File_read_at_all(joint->handle, (MPI_Offset)offset, size > 0 ? data : &nothing,
                                    (int)size, MPI_BYTE, &status);
    await_the_others(joint->group, code);
    return code == MPI_SUCCESS;
}

bool ckpt__mpi_write_all(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                         const void *data, size_t size) {
    (void)d;
    const joint_file *joint = file->joint;
    MPI_Status status;
    int code = MPI_File_write_at_all(joint->handle, (MPI_Offset)offset, size > 0 ? data : "",
                                     (int)size, MPI_BYTE, &status);
    await_the_others(joint->group, code);
    return code == MPI_SUCCESS;
}
