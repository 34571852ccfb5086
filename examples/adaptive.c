/* A program whose time step changes, so a checkpoint must hold the time and the time step as well
 * as the state. `adaptive END` resumes from run.ckpt, and runs until the time END. */
#include <ckpt.h>
#include <stdio.h>
#include <stdlib.h>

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
    double u[N], time = 0, dt = 0.001, end = argc > 1 ? strtod(argv[1], NULL) : 1;
    for (int i = 0; i < count; i++)
        u[i] = first + i;

    ckpt_box mine = {.ndims = 1, .shape = {N}, .start = {first}, .count = {count}};
    ckpt_container *c;
    check(ckpt_open(MPI_COMM_WORLD, "run.ckpt", CKPT_APPEND, "keep=2 every=30m signal=USR1", &c));

    int64_t step = 0;
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK) {
        step = ckpt_reader_step(r)->number;
        ckpt_read_attr(r, NULL, "time", CKPT_F64, &time, 1, 0);
        ckpt_read_attr(r, NULL, "dt", CKPT_F64, &dt, 1, 0);
        ckpt_get_array(r, "u", CKPT_F64, &mine, u, 0);
        if (ckpt_finish(r, true) == CKPT_OK) break;
    }
    if (status != CKPT_ENOENT) check(status);

    for (bool due, stop = false; time < end && !stop;) {
        for (int i = 0; i < count; i++)
            u[i] /= 1 + dt;
        step++;
        time += dt;
        if (dt < 0.1) dt *= 1.1;

        check(ckpt_due(c, &due, &stop));
        if (!due && time < end) continue;
        ckpt_writer *w;
        check(ckpt_begin(c, step, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
        ckpt_put_attr(w, NULL, "time", CKPT_F64, &time, 1);
        ckpt_put_attr(w, NULL, "dt", CKPT_F64, &dt, 1);
        ckpt_put_array(w, "u", CKPT_F64, &mine, u, 0);
        check(ckpt_commit(w, true));
    }
    check(ckpt_close(c));

    if (rank == ranks - 1)
        printf("step %d, time %.17g: u[%d] = %.17g\n", (int)step, time, N - 1, u[count - 1]);
    return MPI_Finalize();
}
