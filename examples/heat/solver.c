/* The numerics and the communication of the heat solver. */
#include "solver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double DIFFUSIVITY = 0.125; /* stable below 1/6 */
static const double MOBILITY = 0.25;     /* temperatures lie in [0, 1], so a move is under a cell */
static const double WIND = 0.125;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) {
        fputs("heat: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 31)) * 0x9E3779B97F4A7C15U + 1;
    x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9U;
    return x ^ (x >> 32);
}

/* In [0, 1). */
static double noise(uint64_t seed) {
    return (double)(mix(seed) >> 11) * 0x1p-53;
}

/* ---- The grid ---- */

/* Where part `index` begins when `total` things are cut into `parts`. */
static int64_t cut(int64_t total, int parts, int index) {
    return total * index / parts;
}

static size_t cells_in_box(const solver *s) {
    return (size_t)s->count[0] * s->count[1] * s->count[2];
}

/* From an array's start to a cell, given by its place in the whole cube. */
static ptrdiff_t offset_of(const solver *s, const int cell[3]) {
    ptrdiff_t offset = 0;
    for (int d = 0; d < 3; d++)
        offset += (cell[d] - s->start[d] + 1) * s->stride[d];
    return offset;
}

/* Finds the box's nth cell, and gives its number in the whole cube. */
static uint64_t nth_cell(const solver *s, size_t n, int cell[3]) {
    for (int d = 2; d >= 0; d--) {
        cell[d] = s->start[d] + (int)(n % s->count[d]);
        n /= s->count[d];
    }
    return ((uint64_t)cell[0] * s->size + cell[1]) * s->size + cell[2];
}

double *solver_interior(const solver *s) {
    return s->temperature + offset_of(s, s->start);
}

int solver_create(solver *s, int size) {
    *s = (solver){.size = size};
    MPI_Comm_size(MPI_COMM_WORLD, &s->ranks);
    MPI_Dims_create(s->ranks, 3, s->ranks_along);
    if (size < s->ranks_along[0]) return -1; /* the first is the largest */

    int place[3], ghosted[3];
    MPI_Cart_create(MPI_COMM_WORLD, 3, s->ranks_along, (int[]){1, 1, 1}, 0, &s->grid);
    MPI_Comm_rank(s->grid, &s->rank);
    MPI_Cart_coords(s->grid, s->rank, 3, place);
    ptrdiff_t cells = 1;
    for (int d = 2; d >= 0; d--) {
        s->start[d] = (int)cut(size, s->ranks_along[d], place[d]);
        s->count[d] = (int)cut(size, s->ranks_along[d], place[d] + 1) - s->start[d];
        s->stride[d] = cells;
        ghosted[d] = s->count[d] + 2;
        cells *= ghosted[d];
    }
    s->temperature = allocate(cells, sizeof(double));
    s->next = allocate(cells, sizeof(double));

    for (int d = 0; d < 3; d++) {
        int extent[3] = {s->count[0], s->count[1], s->count[2]}, corner[3] = {1, 1, 1};
        extent[d] = 1;
        corner[d] = 0;
        MPI_Type_create_subarray(3, ghosted, extent, corner, MPI_ORDER_C, MPI_DOUBLE, &s->face[d]);
        MPI_Type_commit(&s->face[d]);
    }
    MPI_Type_contiguous(sizeof(particle), MPI_BYTE, &s->particle_type);
    MPI_Type_commit(&s->particle_type);
    return 0;
}

void solver_destroy(solver *s) {
    for (int d = 0; d < 3; d++)
        MPI_Type_free(&s->face[d]);
    MPI_Type_free(&s->particle_type);
    MPI_Comm_free(&s->grid);
    free(s->temperature);
    free(s->next);
    free(s->particles);
}

static void pass_layer(const solver *s, int d, int direction, int from_layer, int to_layer) {
    int source, target;
    MPI_Cart_shift(s->grid, d, direction, &source, &target);
    MPI_Sendrecv(s->temperature + from_layer * s->stride[d], 1, s->face[d], target, 0,
                 s->temperature + to_layer * s->stride[d], 1, s->face[d], source, 0, s->grid,
                 MPI_STATUS_IGNORE);
}

static void fill_ghosts(const solver *s) {
    for (int d = 0; d < 3; d++) {
        pass_layer(s, d, +1, s->count[d], 0);
        pass_layer(s, d, -1, 1, s->count[d] + 1);
    }
}

static void diffuse(solver *s) {
    double *u = s->temperature;
    ptrdiff_t x = s->stride[0], y = s->stride[1];
    for (int i = 1; i <= s->count[0]; i++) {
        for (int j = 1; j <= s->count[1]; j++) {
            for (int k = 1; k <= s->count[2]; k++) {
                ptrdiff_t at = i * x + j * y + k;
                double around =
                    u[at - x] + u[at + x] + u[at - y] + u[at + y] + u[at - 1] + u[at + 1];
                s->next[at] = u[at] + DIFFUSIVITY * (around - 6 * u[at]);
            }
        }
    }
    s->temperature = s->next;
    s->next = u;
}

/* ---- Particles ---- */

static void drift(const solver *s, particle *p) {
    int cell[3] = {(int)p->position[0], (int)p->position[1], (int)p->position[2]};
    const double *here = s->temperature + offset_of(s, cell);
    p->dose += *here;
    for (int d = 0; d < 3; d++) {
        double moved =
            p->position[d] + WIND + MOBILITY * (here[-s->stride[d]] - here[s->stride[d]]);
        if (moved < 0) moved += s->size;
        if (moved >= s->size) moved -= s->size;
        p->position[d] = moved;
    }
}

static int owner_of(const solver *s, const particle *p) {
    int rank = 0;
    for (int d = 0; d < 3; d++) {
        int place = (((int)p->position[d] + 1) * s->ranks_along[d] - 1) / s->size; /* undoes cut */
        rank = rank * s->ranks_along[d] + place;
    }
    return rank;
}

/* Gives the sum of all counts. */
static size_t prefix_sums(const int *counts, int *offsets, int length) {
    int sum = 0;
    for (int i = 0; i < length; i++) {
        offsets[i] = sum;
        sum += counts[i];
    }
    return (size_t)sum;
}

void solver_migrate(solver *s) {
    int *sent = allocate(4 * (size_t)s->ranks, sizeof(int));
    int *sent_at = sent + s->ranks, *got = sent_at + s->ranks, *got_at = got + s->ranks;
    for (size_t i = 0; i < s->particle_count; i++)
        sent[owner_of(s, &s->particles[i])]++;
    MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, s->grid);

    particle *by_owner = allocate(prefix_sums(sent, sent_at, s->ranks), sizeof(particle));
    for (size_t i = 0; i < s->particle_count; i++)
        by_owner[sent_at[owner_of(s, &s->particles[i])]++] = s->particles[i];
    prefix_sums(sent, sent_at, s->ranks);

    free(s->particles);
    s->particle_count = prefix_sums(got, got_at, s->ranks);
    s->particles = allocate(s->particle_count, sizeof(particle));
    MPI_Alltoallv(by_owner, sent, sent_at, s->particle_type, s->particles, got, got_at,
                  s->particle_type, s->grid);
    free(by_owner);
    free(sent);
}

int64_t solver_share_particles(solver *s, int64_t total) {
    int64_t first = cut(total, s->ranks, s->rank);
    s->particle_count = (size_t)(cut(total, s->ranks, s->rank + 1) - first);
    free(s->particles);
    s->particles = allocate(s->particle_count, sizeof(particle));
    return first;
}

/* ---- The whole state ---- */

void solver_initialize(solver *s, int64_t particles) {
    for (size_t n = 0; n < cells_in_box(s); n++) {
        int cell[3];
        uint64_t number = nth_cell(s, n, cell);
        double warmth = cell[0] < s->size / 2 ? 0.75 : 0;
        s->temperature[offset_of(s, cell)] = warmth + 0.25 * noise(number);
    }
    int64_t first = solver_share_particles(s, particles);
    for (size_t i = 0; i < s->particle_count; i++) {
        particle *p = &s->particles[i];
        p->id = first + (int64_t)i;
        for (int d = 0; d < 3; d++)
            p->position[d] = s->size * noise(~(uint64_t)(3 * p->id + d));
    }
    solver_migrate(s);
}

void solver_advance(solver *s) {
    fill_ghosts(s);
    for (size_t i = 0; i < s->particle_count; i++)
        drift(s, &s->particles[i]);
    diffuse(s);
    solver_migrate(s);
    s->step++;
}

static uint64_t hash_with(uint64_t hash, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return mix(mix(hash) ^ bits);
}

uint64_t solver_digest(const solver *s) {
    uint64_t mine = 0, all; /* a sum, since a sum has no order */
    for (size_t n = 0; n < cells_in_box(s); n++) {
        int cell[3];
        uint64_t number = nth_cell(s, n, cell);
        mine += hash_with(number, s->temperature[offset_of(s, cell)]);
    }
    for (size_t i = 0; i < s->particle_count; i++) {
        const particle *p = &s->particles[i];
        uint64_t hash = hash_with(~(uint64_t)p->id, p->dose);
        for (int d = 0; d < 3; d++)
            hash = hash_with(hash, p->position[d]);
        mine += hash;
    }
    MPI_Allreduce(&mine, &all, 1, MPI_UINT64_T, MPI_SUM, s->grid);
    return all;
}
