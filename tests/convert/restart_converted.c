/* restart_converted CONTAINER PREFIX: restarts, and compares each rank's share of the files, and
 * every file on the last rank, with the originals. Prints the step's label. */
#include "tests/support/worker.h"

#include <stdio.h>
#include <string.h>

static void compare(ckpt_reader *r, const char *prefix, const ckpt_entry *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *copy;
        CHECK_OK(ckpt_route_read(r, files[i].name, &copy));
        CHECK(same_content(copy, text("%s/%s", prefix, files[i].name)));
    }
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    ckpt_container *c;
    ckpt_reader *r;
    const ckpt_entry *files;
    size_t count;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, argv[1], CKPT_READ, NULL, &c));
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(ckpt_assigned_files(r, &files, &count));
    compare(r, argv[2], files, count);
    uint64_t mine = count, all = 0;
    MPI_Allreduce(&mine, &all, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    CHECK(all == ckpt_reader_step(r)->entries);
    if (me.rank == me.size - 1) {
        CHECK_OK(ckpt_list(r, NULL, &files, &count));
        compare(r, argv[2], files, count);
        puts(ckpt_reader_step(r)->label);
    }
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    return worker_finish();
}
