/* A whole checkpoint and restart. Each run resumes from run.ckpt, on any number of ranks, and takes
 * ten more steps. */
#include <ckpt.h>
#include <stdio.h>

static void check(ckpt_status status) {
    if (status == CKPT_OK) return;
    fprintf(stderr, "%s\n", ckpt_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    enum { N = 1000 };
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int first = N * rank / ranks, count = N * (rank + 1) / ranks - first;
    double u[N] = {0};

    ckpt_box mine = {.ndims = 1, .shape = {N}, .start = {first}, .count = {count}};
    ckpt_container *c;
    check(ckpt_open(MPI_COMM_WORLD, "run.ckpt", CKPT_APPEND, "keep=2", &c));

    int64_t step = 0;
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK) { /* newest first, until one is sound */
        step = ckpt_reader_step(r)->number;
        ckpt_get_array(r, "u", CKPT_F64, &mine, u, 0);
        if (ckpt_finish(r, true) == CKPT_OK) break;
    }
    if (status != CKPT_ENOENT) check(status); /* CKPT_ENOENT: the first start */

    for (int64_t last = step + 10; step < last;) {
        for (int i = 0; i < count; i++)
            u[i] += first + i;
        ckpt_writer *w;
        check(ckpt_begin(c, ++step, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
        ckpt_put_array(w, "u", CKPT_F64, &mine, u, 0);
        check(ckpt_commit(w, true)); /* on disk and whole, or absent */
    }
    check(ckpt_close(c));

    if (rank == ranks - 1) printf("step %d: u[%d] = %g\n", (int)step, N - 1, u[count - 1]);
    return MPI_Finalize();
}
