/* collective_worker OPTIONS [WORD] writes an array, restarts from it in two layouts with those
 * options, and prints how MPI-IO was used. The words are:
 *   short     the file is cut short once the restart has begun
 *   writing   the options are for the commit too
 *   lying     they are, and MPI_File_write_at_all loses the last rank's bytes, but reports success
 *   no-alias  MPI_File_open refuses paths in /proc
 *   refused   it refuses all paths
 *   hurried   MPI's clock runs ten times as fast */
#include "tests/support/worker.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 10000, COLUMNS = 1001, BYTES = 4 * ROWS * COLUMNS };

static const char *word = "";
static long long collective_bytes, collective_calls, independent_bytes;

double MPI_Wtime(void) {
    return PMPI_Wtime() * (strcmp(word, "hurried") == 0 ? 10 : 1);
}

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    bool refuses = strcmp(word, "refused") == 0 ||
                   (strcmp(word, "no-alias") == 0 && strncmp(filename, "/proc/", 6) == 0);
    return PMPI_File_open(comm, refuses ? "absent/file" : filename, amode, info, fh);
}

int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status) {
    MPI_Group group = MPI_GROUP_NULL, world = MPI_GROUP_NULL;
    int same = MPI_UNEQUAL;
    MPI_File_get_group(fh, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &same);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    CHECK(same == MPI_IDENT);
    collective_calls++;
    collective_bytes += count;
    return PMPI_File_read_at_all(fh, offset, buf, count, datatype, status);
}

int MPI_File_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                          MPI_Datatype datatype, MPI_Status *status) {
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool loses = strcmp(word, "lying") == 0 && rank == size - 1;
    collective_bytes += count;
    int code = PMPI_File_write_at_all(fh, offset, buf, loses ? 0 : count, datatype, status);
    MPI_Status_set_elements(status, datatype, count);
    return code;
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status) {
    independent_bytes += count;
    return PMPI_File_read_at(fh, offset, buf, count, datatype, status);
}

static ckpt_box part_along(worker me, int axis) {
    ckpt_box box = {2, {ROWS, COLUMNS}, .count = {ROWS, COLUMNS}};
    box.start[axis] = box.shape[axis] * me.rank / me.size;
    box.count[axis] = box.shape[axis] * (me.rank + 1) / me.size - box.start[axis];
    return box;
}

static uint32_t value_at(const ckpt_box *box, uint64_t i) {
    return (uint32_t)((box->start[0] + i / box->count[1]) * COLUMNS + box->start[1] +
                      i % box->count[1] + 1);
}

static ckpt_status write_step(worker me, const char *options, uint32_t *u) {
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    ckpt_box box = part_along(me, 0);
    for (uint64_t i = 0; i < box.count[0] * box.count[1]; i++)
        u[i] = value_at(&box, i);
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, "a.ckpt", CKPT_OVERWRITE, text("sync=off %s", options), &c));
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ckpt_put_array(w, "u", CKPT_U32, &box, u, 0);
    ckpt_status status = ckpt_commit(w, true);
    MPI_Allreduce(MPI_IN_PLACE, &collective_bytes, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (status != CKPT_OK)
        printf("rank %d failed: %s\n", me.rank, ckpt_last_error());
    else if (me.rank == 0)
        printf("written: %lld%% collective;\n", (100 * collective_bytes + BYTES / 2) / BYTES);
    CHECK_OK(ckpt_close(c));
    return status;
}

static ckpt_status restart(worker me, const char *options, int axis, uint32_t *u) {
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    ckpt_box box = part_along(me, axis);
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, "a.ckpt", CKPT_READ, options, &c));
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(ckpt_get_array(r, "u", CKPT_U32, &box, memset(u, 0, BYTES / me.size), 0));
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(word, "short") == 0 && me.rank == 0) CHECK(truncate("a.ckpt", BYTES / 2) == 0);
    collective_bytes = collective_calls = independent_bytes = 0;
    ckpt_status status = ckpt_finish(r, true);
    if (status != CKPT_OK && me.rank == 0) printf("failed: %s\n", ckpt_last_error());
    for (uint64_t i = 0; status == CKPT_OK && i < box.count[0] * box.count[1]; i++)
        CHECK(u[i] == value_at(&box, i));
    long long sums[] = {collective_bytes, independent_bytes};
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (me.rank == 0)
        printf("axis %d: %lld%% collective in %lld calls, %lld%% independent;\n", axis,
               (100 * sums[0] + BYTES / 2) / BYTES, collective_calls, 100 * sums[1] / BYTES);
    CHECK_OK(ckpt_close(c));
    return status;
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    static char line[BUFSIZ]; /* MPICH leaves stdout with a buffer of one byte */
    (void)setvbuf(stdout, line, _IOLBF, sizeof line);
    uint32_t *u = test_alloc(BYTES / me.size + 4 * (ROWS + COLUMNS));
    const char *given = argc > 2 ? argv[2] : "";
    bool writes = strcmp(given, "writing") == 0 || strcmp(given, "lying") == 0;
    if (writes) word = given;
    ckpt_status status = write_step(me, writes ? argv[1] : "io=posix", u);
    word = given;
    for (int axis = 0; axis < 2 && status == CKPT_OK; axis++)
        status = restart(me, argv[1], axis, u);
    return worker_finish();
}
