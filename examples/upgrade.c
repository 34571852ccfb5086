/* Two versions of one program, of which the second restarts from either's checkpoints.
 *
 *     mpiexec -n 2 upgrade run.ckpt 1
 *     mpiexec -n 3 upgrade run.ckpt 2
 *
 * Version 2 holds the pressure in double precision, and has gained a time step and a mask. */
#include <ckpt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 4 }; /* so few that every rank holds them all */

static const ckpt_box cells = {.ndims = 1, .shape = {CELLS}, .count = {CELLS}};

typedef struct {
    double pressure[CELLS], time, dt;
    bool wet[CELLS];
} state;

static void check(ckpt_status status) {
    if (status == CKPT_OK) return;
    fprintf(stderr, "upgrade: %s\n", ckpt_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static ckpt_status save_version_1(ckpt_writer *w) {
    const float pressure[CELLS] = {1, 1.5F, 2, 2.5F}, time = 8;
    ckpt_put_array(w, "p", CKPT_F32, &cells, pressure, CKPT_SHARED);
    ckpt_put_attr(w, NULL, "time", CKPT_F32, &time, 1);
    return ckpt_commit(w, true);
}

static ckpt_status save(ckpt_writer *w, const state *s) {
    static const char species[2][8] = {"water", "argon"};
    ckpt_box names = {.ndims = 2, .shape = {2, 8}, .count = {2, 8}};
    ckpt_put_array(w, "species", CKPT_TEXT, &names, species, CKPT_SHARED);
    ckpt_put_array(w, "wet", CKPT_BOOL, &cells, s->wet, CKPT_SHARED);
    ckpt_put_array(w, "pressure", CKPT_F64, &cells, s->pressure, CKPT_SHARED);
    ckpt_put_attr(w, NULL, "time", CKPT_F64, &s->time, 1);
    ckpt_put_attr(w, NULL, "dt", CKPT_F64, &s->dt, 1);
    return ckpt_commit(w, true);
}

static ckpt_status read_step(ckpt_reader *r, state *s) {
    *s = (state){.dt = 0.5}; /* what version 1 assumed */
    ckpt_read_attr(r, NULL, "time", CKPT_F64, &s->time, 1, CKPT_CONVERT);
    ckpt_read_attr(r, NULL, "dt", CKPT_F64, &s->dt, 1, CKPT_OPTIONAL);
    ckpt_get_array(r, "wet", CKPT_BOOL, &cells, s->wet, CKPT_OPTIONAL);
    if (ckpt_get_array(r, "pressure", CKPT_F64, &cells, s->pressure, CKPT_OPTIONAL) == CKPT_ENOENT)
        ckpt_get_array(r, "p", CKPT_F64, &cells, s->pressure, CKPT_CONVERT);
    return ckpt_finish(r, true);
}

static void run_version_2(ckpt_container *c, int rank) {
    state s;
    ckpt_reader *r;
    ckpt_writer *w;
    do
        check(ckpt_restart(c, &r));
    while (read_step(r, &s) != CKPT_OK);
    if (rank == 0)
        printf("time %g, dt %g, pressure %g, %s\n", s.time, s.dt, s.pressure[1],
               s.wet[1] ? "wet" : "dry");
    s.time += s.dt;
    s.dt /= 2;
    s.wet[1] = true;
    check(ckpt_begin(c, 2, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
    check(save(w, &s));
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: upgrade FILE 1|2\n");
        return EXIT_FAILURE;
    }
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ckpt_container *c;
    check(ckpt_open(MPI_COMM_WORLD, argv[1], CKPT_APPEND, NULL, &c));
    if (strcmp(argv[2], "1") == 0) {
        ckpt_writer *w;
        check(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
        check(save_version_1(w));
    } else {
        run_version_2(c, rank);
    }
    check(ckpt_close(c));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
