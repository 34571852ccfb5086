/* Particles drift round a ring of cells, and slow down in a crowd. A rank counts only the crowds in
 * its own cells, so after a restart every particle must first go to its owner. */
#include "driver.h"

#include <stdlib.h>

enum { PARTICLES = 5000, CELLS = 256 };

typedef struct {
    int64_t id;
    double position[2]; /* round the ring, from 0 up to 1; and across it */
} particle;

struct model {
    job job;
    particle *particles;
    size_t count;
};

static int cell_of(const particle *p) {
    return (int)(p->position[0] * CELLS);
}

static void send_to_owners(model *m) {
    int *to = resize(NULL, m->count, sizeof *to);
    for (size_t i = 0; i < m->count; i++)
        to[i] = cell_of(&m->particles[i]) * m->job.ranks / CELLS;
    particle *arrived = send_records(m->particles, sizeof(particle), to, &m->count);
    free(m->particles);
    m->particles = arrived;
    free(to);
}

/* Makes room for an even share of `total` particles, and gives the number of its first. */
static int64_t take_share(model *m, int64_t total) {
    int64_t first = first_of(total, m->job.rank, m->job.ranks);
    m->count = (size_t)(first_of(total, m->job.rank + 1, m->job.ranks) - first);
    m->particles = resize(m->particles, m->count, sizeof(particle));
    return first;
}

/* ---- Checkpoints ---- */

/* One field of this rank's particles: a scalar of each, or with `ndims` 2 a vector. */
static ckpt_box field_box(const model *m, int64_t first, int ndims) {
    return (ckpt_box){.ndims = ndims,
                      .shape = {0, 2},
                      .start = {first, 0},
                      .count = {m->count, 2},
                      .stride = {sizeof(particle), sizeof(double)}};
}

void model_put(const model *m, ckpt_writer *w) {
    ckpt_box scalars = field_box(m, 0, 1), vectors = field_box(m, 0, 2);
    ckpt_put_array(w, "id", CKPT_I64, &scalars, &m->particles->id, CKPT_JOINED);
    ckpt_put_array(w, "position", CKPT_F64, &vectors, m->particles->position, CKPT_JOINED);
}

ckpt_status model_get(model *m, ckpt_reader *r) {
    ckpt_entry ids;
    bool found = ckpt_stat(r, "id", &ids) == CKPT_OK;
    int64_t first = take_share(m, found ? (int64_t)ids.shape[0] : 0);
    ckpt_box scalars = field_box(m, first, 1), vectors = field_box(m, first, 2);
    ckpt_get_array(r, "id", CKPT_I64, &scalars, &m->particles->id, 0);
    ckpt_get_array(r, "position", CKPT_F64, &vectors, m->particles->position, 0);
    ckpt_status status = ckpt_finish(r, true);
    if (status == CKPT_OK) send_to_owners(m);
    return status;
}

/* ---- The solver ---- */

void model_start(model *m) {
    int64_t id = take_share(m, PARTICLES);
    for (particle *p = m->particles; p < m->particles + m->count; p++, id++)
        *p = (particle){id, {(double)(hash_bytes(0, &id, sizeof id) % 10000) / 10000, 0}};
    send_to_owners(m);
}

void model_advance(model *m, int64_t step) {
    (void)step;
    int crowd[CELLS] = {0};
    for (size_t i = 0; i < m->count; i++)
        crowd[cell_of(&m->particles[i])]++;
    for (particle *p = m->particles; p < m->particles + m->count; p++) {
        double speed = (double)(1 + p->id % 5) / 10 / (1 + crowd[cell_of(p)]);
        p->position[0] += speed;
        if (p->position[0] >= 1) p->position[0] -= 1;
        p->position[1] += speed * speed;
    }
    send_to_owners(m);
}

uint64_t model_digest(const model *m) {
    uint64_t sum = 0;
    for (size_t i = 0; i < m->count; i++)
        sum += hash_bytes(0, &m->particles[i], sizeof(particle));
    return sum;
}

model *model_new(job j) {
    model *m = resize(NULL, 1, sizeof *m);
    *m = (model){.job = j};
    return m;
}

void model_free(model *m) {
    free(m->particles);
    free(m);
}
