/* storage_worker PATH OPTIONS [WORD...] writes a step, reads it back, and prints what it met. The
 * words give MPI a fault, through its profiling interface:
 *   no-alias  MPI_File_open refuses paths in /proc, and the program has made file errors fatal
 *   no-name   it refuses all other paths
 *   error     once the step is begun, MPI_Allreduce fails on rank 1
 * or change the job:
 *   handler   the communicator has an error handler that ends the job with status 42
 *   async     the commit is in the background */
#include "src/storage/lustre.h"
#include "src/write/writer.h"
#include "tests/support/worker.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { BYTES = (20 << 20) + 5000, STRIPE = 1 << 20, TARGETS = 4 };

static char **words;
static int mpi_writes, hinted_opens;
static unsigned targets; /* a bit for each that whole stripes went to, of TARGETS */
static bool is_doomed, is_begun;

static bool has_word(const char *word) {
    for (char **given = words; *given; given++)
        if (strcmp(*given, word) == 0) return true;
    return false;
}

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    bool refuses = has_word(strncmp(filename, "/proc/", 6) == 0 ? "no-alias" : "no-name");
    int length = 0, hinted = 0;
    MPI_Info_get_valuelen(info, "access_style", &length, &hinted);
    hinted_opens += hinted && !refuses;
    return PMPI_File_open(comm, refuses ? "absent/file" : filename, amode, info, fh);
}

int MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                      MPI_Datatype datatype, MPI_Status *status) {
    mpi_writes++;
    if (count == STRIPE) targets |= 1U << offset / STRIPE % TARGETS;
    return PMPI_File_write_at(fh, offset, buf, count, datatype, status);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype,
                          is_doomed && is_begun ? MPI_OP_NULL : op, comm);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the type. */
static void end_job(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    MPI_Abort(MPI_COMM_WORLD, 42);
}

static void write_step(const char *path, const char *options, const char *name, const void *data) {
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path, CKPT_CREATE, options, &c));
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    is_begun = true;
    printf("align %llu;\n", (unsigned long long)w->record.align);
    CHECK_OK(ckpt_put_file(w, name, data, BYTES, 0));
    ckpt_status status = (has_word("async") ? ckpt_commit_async : ckpt_commit)(w, true);
    /* A program that ignores the failure, and leaves the others waiting. */
    while (is_doomed)
        pause();
    CHECK_OK(status);
    CHECK_OK(ckpt_close(c));
}

static void check_step(const char *path, const char *options, const char *name, const void *data) {
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    void *found = test_alloc(BYTES);
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path, CKPT_READ, options, &c));
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(ckpt_get_file(r, name, 0, BYTES, found));
    CHECK_OK(ckpt_fetch(r));
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    CHECK(memcmp(found, data, BYTES) == 0);
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    words = argv + 3;
    static char line[BUFSIZ]; /* MPICH leaves stdout with a buffer of one byte */
    (void)setvbuf(stdout, line, _IOLBF, sizeof line);
    MPI_Errhandler before = has_word("no-alias") ? MPI_ERRORS_ARE_FATAL : MPI_ERRORS_RETURN;
    MPI_Errhandler after = MPI_ERRHANDLER_NULL;
    MPI_File_set_errhandler(MPI_FILE_NULL, before);
    is_doomed = has_word("error") && me.rank == 1;
    if (has_word("handler")) {
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_create_errhandler(end_job, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    }
    const char *name = text("data.%d", me.rank);
    const void *data = random_bytes((uint64_t)me.rank, BYTES);
    write_step(argv[1], argv[2], name, data);
    int fd = open(argv[1], O_RDONLY);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    check_step(argv[1], argv[2], name, data);
    MPI_File_get_errhandler(MPI_FILE_NULL, &after);
    CHECK(after == before);
    ckpt_stripes stripes = ckpt__lustre_stripes(fd);
    close(fd);
    printf("%u stripes of %u; written by %s; hinted opens %d;\n", stripes.count, stripes.size,
           mpi_writes > 0 ? "MPI" : "POSIX", hinted_opens);
    printf("rank %d wrote to %d targets;\n", me.rank, __builtin_popcount(targets));
    return worker_finish();
}
