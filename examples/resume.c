/* Output every 100 steps, a checkpoint every 1000, and a crash in between: two ways to resume
 * without duplicates.
 *
 *     resume FILE replace|truncate LAST_STEP [CRASH_AT] */
#include <ckpt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(ckpt_status status) {
    if (status == CKPT_OK) return;
    fprintf(stderr, "%s\n", ckpt_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Gives the step to go on from: 0 on the first start. */
static int64_t restore(ckpt_container *c, int64_t *sum) {
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK) {
        int64_t step = ckpt_reader_step(r)->number;
        ckpt_get_file(r, "sum", 0, sizeof *sum, sum);
        if (ckpt_finish(r, true) == CKPT_OK) return step;
    }
    if (status != CKPT_ENOENT) check(status);
    return 0;
}

static void simulate(const char *path, bool by_truncating, int64_t last, int64_t crash_at) {
    ckpt_container *c;
    check(ckpt_open(MPI_COMM_WORLD, path, CKPT_APPEND, NULL, &c));
    int64_t sum = 0, step = restore(c, &sum);
    if (by_truncating) check(ckpt_truncate(c, step));

    while (++step <= last) {
        sum += step;
        if (step % 100 != 0) continue;
        unsigned flags = step % 1000 == 0 ? CKPT_OUTPUT | CKPT_CHECKPOINT : CKPT_OUTPUT;
        ckpt_writer *w;
        check(ckpt_begin(c, step, NULL, by_truncating ? flags : flags | CKPT_REPLACE, &w));
        ckpt_put_file(w, "sum", &sum, sizeof sum, CKPT_SHARED);
        check(ckpt_commit(w, true));
        if (step == crash_at) _Exit(EXIT_FAILURE);
    }
    check(ckpt_close(c));
}

int main(int argc, char **argv) {
    if (argc < 4 || (strcmp(argv[2], "replace") != 0 && strcmp(argv[2], "truncate") != 0)) {
        fputs("usage: resume FILE replace|truncate LAST_STEP [CRASH_AT]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    simulate(argv[1], strcmp(argv[2], "truncate") == 0, strtoll(argv[3], NULL, 10),
             argc > 4 ? strtoll(argv[4], NULL, 10) : 0);
    return MPI_Finalize();
}
