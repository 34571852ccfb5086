/* All that the heat solver needs to know of ckpt. The puts and gets go unchecked: if one fails, so
 * does the commit or finish that follows it, on every rank. */
#include "checkpoint.h"

/* This rank's cells, without the ghosts round them. */
static ckpt_box cell_box(const solver *s) {
    ckpt_box box = {.ndims = 3};
    for (int d = 0; d < 3; d++) {
        box.shape[d] = s->size;
        box.start[d] = s->start[d];
        box.count[d] = s->count[d];
        box.stride[d] = s->stride[d] * (int64_t)sizeof(double);
    }
    return box;
}

/* One field of this rank's particles: a scalar of each, or with `ndims` 2 a vector. */
static ckpt_box particle_box(const solver *s, int64_t first, int ndims) {
    return (ckpt_box){.ndims = ndims,
                      .shape = {0, 3},
                      .start = {first, 0},
                      .count = {s->particle_count, 3},
                      .stride = {sizeof(particle), sizeof(double)}};
}

ckpt_status save_checkpoint(ckpt_container *c, const solver *s) {
    ckpt_writer *w;
    ckpt_status status = ckpt_begin(c, s->step, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w);
    if (status != CKPT_OK) return status;

    ckpt_box cells = cell_box(s);
    ckpt_put_array(w, "temperature", CKPT_F64, &cells, solver_interior(s), 0);
    ckpt_put_attr(w, "temperature", "units", CKPT_TEXT, "K", 1);
    ckpt_put_attr(w, "temperature", "dims", CKPT_TEXT, "x y z", 5);

    const particle *p = s->particles;
    ckpt_box scalars = particle_box(s, 0, 1), vectors = particle_box(s, 0, 2);
    ckpt_put_array(w, "particles/id", CKPT_I64, &scalars, &p->id, CKPT_JOINED);
    ckpt_put_array(w, "particles/dose", CKPT_F64, &scalars, &p->dose, CKPT_JOINED);
    ckpt_put_array(w, "particles/position", CKPT_F64, &vectors, p->position, CKPT_JOINED);
    return ckpt_commit(w, true);
}

static ckpt_status read_step(ckpt_reader *r, solver *s) {
    s->step = ckpt_reader_step(r)->number;
    ckpt_box cells = cell_box(s);
    ckpt_get_array(r, "temperature", CKPT_F64, &cells, solver_interior(s), 0);

    ckpt_entry ids;
    bool found = ckpt_stat(r, "particles/id", &ids) == CKPT_OK;
    int64_t first = solver_share_particles(s, found ? (int64_t)ids.shape[0] : 0);
    particle *p = s->particles;
    ckpt_box scalars = particle_box(s, first, 1), vectors = particle_box(s, first, 2);
    ckpt_get_array(r, "particles/id", CKPT_I64, &scalars, &p->id, 0);
    ckpt_get_array(r, "particles/dose", CKPT_F64, &scalars, &p->dose, 0);
    ckpt_get_array(r, "particles/position", CKPT_F64, &vectors, p->position, 0);
    return ckpt_finish(r, true);
}

ckpt_status load_checkpoint(ckpt_container *c, solver *s) {
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK)
        if (read_step(r, s) == CKPT_OK) break;
    if (status == CKPT_OK) solver_migrate(s);
    return status;
}
