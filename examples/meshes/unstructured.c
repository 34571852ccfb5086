/* Heat spreads over an unstructured mesh with ghost cells. The checkpoint holds the mesh too, so a
 * restart partitions it afresh for its own ranks. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { BITS = 6, EDGE = 1 << BITS, CELLS = EDGE * EDGE, MOST_NEIGHBOURS = 6 };

struct model {
    job job;
    size_t owned, held; /* cells: the ghosts follow the owned ones */
    int64_t *ids;       /* ascending, among the owned and among the ghosts */
    double (*centres)[2];
    double *temperature;
    int64_t *offsets, *neighbours; /* of the owned cells: where each one's list of ids starts */
};

/* Stands for a partitioner. */
static int owner_of(const model *m, const double centre[2]) {
    return (int)((centre[0] + centre[1]) / 2 * m->job.ranks);
}

static int by_id(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Gives `held` for a cell that this rank does not hold. */
static size_t index_of(const model *m, int64_t id) {
    const int64_t *found = bsearch(&id, m->ids, m->owned, sizeof id, by_id);
    if (!found) found = bsearch(&id, m->ids + m->owned, m->held - m->owned, sizeof id, by_id);
    return found ? (size_t)(found - m->ids) : m->held;
}

/* Takes the centres of the cells from `first` on, and sends each one's id to its owner. */
static void partition(model *m, int64_t first, size_t count) {
    int64_t *ids = resize(NULL, count, sizeof *ids);
    int *to = resize(NULL, count, sizeof *to);
    for (size_t i = 0; i < count; i++) {
        ids[i] = first + (int64_t)i;
        to[i] = owner_of(m, m->centres[i]);
    }
    free(m->ids);
    m->ids = send_records(ids, sizeof *ids, to, &count);
    m->owned = m->held = count;
    m->offsets = resize(m->offsets, count + 1, sizeof *m->offsets);
    free(ids);
    free(to);
}

/* Makes a ghost of each neighbour that another rank owns. */
static void add_ghosts(model *m) {
    size_t links = (size_t)m->offsets[m->owned], end = m->owned;
    m->ids = resize(m->ids, m->owned + links, sizeof *m->ids);
    for (size_t k = 0; k < links; k++)
        if (index_of(m, m->neighbours[k]) == m->held) m->ids[end++] = m->neighbours[k];
    qsort(m->ids + m->owned, end - m->owned, sizeof *m->ids, by_id);
    for (size_t i = m->owned; i < end; i++)
        if (i == m->owned || m->ids[i] != m->ids[m->held - 1]) m->ids[m->held++] = m->ids[i];
    m->centres = resize(m->centres, m->held, sizeof *m->centres);
    m->temperature = resize(m->temperature, m->held, sizeof *m->temperature);
}

/* ---- Checkpoints ---- */

void model_put(const model *m, ckpt_writer *w) {
    ckpt_put_rows(w, "centres", CKPT_F64, CELLS, 2, m->ids, m->owned, m->centres, 0);
    ckpt_put_rows(w, "temperature", CKPT_F64, CELLS, 1, m->ids, m->owned, m->temperature, 0);
    ckpt_put_ragged(w, "neighbours", CKPT_I64, CELLS, m->ids, m->owned, m->offsets, m->neighbours,
                    0);
}

/* After a failed fetch the buffers mean nothing, so each stage ends the attempt then. */
ckpt_status model_get(model *m, ckpt_reader *r) {
    int64_t first = first_of(CELLS, m->job.rank, m->job.ranks);
    size_t count = (size_t)(first_of(CELLS, m->job.rank + 1, m->job.ranks) - first);
    m->centres = resize(m->centres, count, sizeof *m->centres);
    ckpt_box share = {.ndims = 2, .shape = {CELLS, 2}, .start = {first}, .count = {count, 2}};
    ckpt_get_array(r, "centres", CKPT_F64, &share, m->centres, 0);
    if (ckpt_fetch(r) != CKPT_OK) return ckpt_finish(r, false);
    partition(m, first, count);

    ckpt_get_ragged(r, "neighbours", CKPT_I64, m->ids, m->owned, m->offsets, NULL, 0, 0);
    if (ckpt_fetch(r) != CKPT_OK) return ckpt_finish(r, false);
    uint64_t links = (uint64_t)m->offsets[m->owned];
    m->neighbours = resize(m->neighbours, links, sizeof *m->neighbours);
    ckpt_get_ragged(r, "neighbours", CKPT_I64, m->ids, m->owned, m->offsets, m->neighbours, links,
                    0);
    if (ckpt_fetch(r) != CKPT_OK) return ckpt_finish(r, false);
    add_ghosts(m);

    ckpt_get_rows(r, "centres", CKPT_F64, 2, m->ids, m->held, m->centres, 0);
    ckpt_get_rows(r, "temperature", CKPT_F64, 1, m->ids, m->held, m->temperature, 0);
    return ckpt_finish(r, true);
}

/* ---- The first start. Like a mesh generator, it numbers its cells in no order. ---- */

/* Turns an id into a place in a lattice, and back, by reversing its bits. */
static int64_t scramble(int64_t id) {
    int64_t place = 0;
    for (int bit = 0; bit < 2 * BITS; bit++)
        place = place << 1 | (id >> bit & 1);
    return place;
}

static void locate(int64_t id, double centre[2]) {
    int64_t row = scramble(id) / EDGE, column = scramble(id) % EDGE;
    centre[0] = ((double)row + 0.5) / EDGE;
    centre[1] = ((double)column + 0.5) / EDGE;
}

/* Cells meet along the lattice, and across some of its squares. */
static int64_t list_neighbours(int64_t id, int64_t *out) {
    static const int steps[MOST_NEIGHBOURS][2] = {{-1, 0}, {1, 0},   {0, -1},
                                                  {0, 1},  {-1, -1}, {1, 1}};
    int64_t place = scramble(id), count = 0;
    for (int k = 0; k < MOST_NEIGHBOURS; k++) {
        int64_t row = place / EDGE + steps[k][0], column = place % EDGE + steps[k][1];
        if (row < 0 || row >= EDGE || column < 0 || column >= EDGE) continue;
        int64_t other = scramble(row * EDGE + column);
        if (k < 4 || (id + other) % 3 == 0) out[count++] = other;
    }
    return count;
}

void model_start(model *m) {
    int64_t first = first_of(CELLS, m->job.rank, m->job.ranks);
    size_t count = (size_t)(first_of(CELLS, m->job.rank + 1, m->job.ranks) - first);
    m->centres = resize(m->centres, count, sizeof *m->centres);
    for (size_t i = 0; i < count; i++)
        locate(first + (int64_t)i, m->centres[i]);
    partition(m, first, count);
    m->neighbours = resize(m->neighbours, m->owned * MOST_NEIGHBOURS, sizeof *m->neighbours);
    m->offsets[0] = 0;
    for (size_t i = 0; i < m->owned; i++)
        m->offsets[i + 1] =
            m->offsets[i] + list_neighbours(m->ids[i], m->neighbours + m->offsets[i]);
    add_ghosts(m);
    for (size_t i = 0; i < m->held; i++) {
        locate(m->ids[i], m->centres[i]);
        m->temperature[i] = 300 + (double)(m->ids[i] % 97);
    }
}

/* ---- The solver ---- */

typedef struct {
    int64_t id;
    double temperature;
} update;

void model_advance(model *m, int64_t step) {
    (void)step;
    size_t links = (size_t)m->offsets[m->owned], count = 0;
    double *next = resize(NULL, m->owned, sizeof *next);
    update *updates = resize(NULL, links, sizeof *updates);
    int *to = resize(NULL, links, sizeof *to);
    for (size_t i = 0; i < m->owned; i++) {
        next[i] = m->temperature[i];
        size_t first_update = count;
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
            size_t other = index_of(m, m->neighbours[k]);
            next[i] += 0.05 * (m->temperature[other] - m->temperature[i]);
            /* The owner of a ghost has this cell as a ghost in turn. */
            if (other >= m->owned) to[count++] = owner_of(m, m->centres[other]);
        }
        for (size_t k = first_update; k < count; k++)
            updates[k] = (update){m->ids[i], next[i]};
    }
    memcpy(m->temperature, next, m->owned * sizeof *next);
    update *arrived = send_records(updates, sizeof *updates, to, &count);
    for (size_t k = 0; k < count; k++)
        m->temperature[index_of(m, arrived[k].id)] = arrived[k].temperature;
    free(arrived);
    free(to);
    free(updates);
    free(next);
}

uint64_t model_digest(const model *m) {
    uint64_t sum = 0;
    for (size_t i = 0; i < m->owned; i++)
        sum += hash_bytes((uint64_t)m->ids[i], &m->temperature[i], sizeof(double));
    return sum;
}

model *model_new(job j) {
    model *m = resize(NULL, 1, sizeof *m);
    *m = (model){.job = j};
    return m;
}

void model_free(model *m) {
    free(m->ids);
    free(m->centres);
    free(m->temperature);
    free(m->offsets);
    free(m->neighbours);
    free(m);
}
