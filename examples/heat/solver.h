/* Heat diffusion in a periodic cube, with particles that drift from hot to cold.
 *
 * Each cell and each particle sees the same arithmetic however the cube is split, so the state is
 * bit-identical on any number of ranks. Nothing here knows about checkpoints. */
#ifndef HEAT_SOLVER_H
#define HEAT_SOLVER_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t id;
    double position[3]; /* in cells, from 0 up to the cube's size */
    double dose;        /* the sum of the temperatures that it has met */
} particle;

typedef struct {
    MPI_Comm grid;
    int rank, ranks, ranks_along[3];
    MPI_Datatype face[3], particle_type;

    int size;               /* cells along each edge of the cube */
    int start[3], count[3]; /* this rank's box of it */
    ptrdiff_t stride[3];    /* in cells; the box has one layer of ghost cells round it */
    double *temperature, *next;

    particle *particles; /* those inside the box, in no particular order */
    size_t particle_count;

    int64_t step;
} solver;

/* Collective. Splits the cube, which needs at least a cell a rank along each edge; 0 if it can. */
int solver_create(solver *s, int size);
void solver_destroy(solver *s);
/* Collective. Sets the state of step 0. */
void solver_initialize(solver *s, int64_t particles);
/* Collective. */
void solver_advance(solver *s);

/* The box's first cell that is not a ghost. */
double *solver_interior(const solver *s);
/* Replaces the particles with room for this rank's even share of `total`. Gives the index of its
 * first among them all. */
int64_t solver_share_particles(solver *s, int64_t total);
/* Collective. Sends each particle to the rank whose box it is in. */
void solver_migrate(solver *s);

/* Collective. A hash of every bit of the state, which does not depend on how it is split. */
uint64_t solver_digest(const solver *s);

#endif
