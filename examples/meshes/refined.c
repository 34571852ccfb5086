/* A laser crosses a plate, and the mesh is refined wherever the plate is hot. Every fifth step it
 * regrids, and deals the patches out again so that each rank has as many. The checkpoint holds one
 * sparse array for each level, and no list of patches: its blocks are that list. */
#include "driver.h"

#include <stdlib.h>

/* A patch is SIDE cells wide, and level 0 is ROOTS patches wide. */
enum { LEVELS = 4, SIDE = 8, ROOTS = 4 };

typedef struct {
    int64_t level, row, column; /* counted in patches */
} place;

typedef struct {
    place at;
    double heat[SIDE][SIDE];
} patch;

struct model {
    job job;
    place *layout; /* of all ranks' patches, in order */
    size_t total;
    patch *patches; /* this rank's */
    size_t count;
};

static int in_order(const void *a, const void *b) {
    const place *x = a, *y = b;
    if (x->level != y->level) return (int)(x->level - y->level);
    return (int)(x->row != y->row ? x->row - y->row : x->column - y->column);
}

/* The rank that a layout gives a patch to, or -1 if it has no such patch. */
static int owner_of(const place *layout, size_t total, place at, int ranks) {
    const place *found = bsearch(&at, layout, total, sizeof at, in_order);
    return found ? (int)((found - layout) * ranks / (int64_t)total) : -1;
}

/* Makes room for this rank's share of the layout. */
static void take_share(model *m) {
    int64_t first = first_of((int64_t)m->total, m->job.rank, m->job.ranks);
    m->count = (size_t)(first_of((int64_t)m->total, m->job.rank + 1, m->job.ranks) - first);
    m->patches = resize(m->patches, m->count, sizeof *m->patches);
    for (size_t i = 0; i < m->count; i++)
        m->patches[i] = (patch){.at = m->layout[first + (int64_t)i]};
}

/* ---- Checkpoints ---- */

static const char *const LEVEL_NAMES[LEVELS] = {"level/0", "level/1", "level/2", "level/3"};

static ckpt_box box_of(place at) {
    uint64_t side = (uint64_t)ROOTS * SIDE << at.level;
    return (ckpt_box){.ndims = 2,
                      .shape = {side, side},
                      .start = {at.row * SIDE, at.column * SIDE},
                      .count = {SIDE, SIDE}};
}

void model_put(const model *m, ckpt_writer *w) {
    for (const patch *p = m->patches; p < m->patches + m->count; p++) {
        ckpt_box box = box_of(p->at);
        ckpt_put_array(w, LEVEL_NAMES[p->at.level], CKPT_F64, &box, p->heat, CKPT_UNTILED);
    }
    /* An empty box creates a level that has no patches. */
    for (int level = 0; level < LEVELS && m->job.rank == 0; level++) {
        ckpt_box none = box_of((place){.level = level});
        none.count[0] = 0;
        ckpt_put_array(w, LEVEL_NAMES[level], CKPT_F64, &none, NULL, CKPT_UNTILED);
    }
}

ckpt_status model_get(model *m, ckpt_reader *r) {
    m->total = 0;
    for (int level = 0; level < LEVELS; level++) {
        const ckpt_box *blocks;
        size_t count;
        ckpt_array_blocks(r, LEVEL_NAMES[level], NULL, &blocks, &count);
        m->layout = resize(m->layout, m->total + count, sizeof *m->layout);
        for (const ckpt_box *b = blocks; count-- > 0; b++)
            m->layout[m->total++] = (place){level, b->start[0] / SIDE, b->start[1] / SIDE};
    }
    take_share(m);
    for (patch *p = m->patches; p < m->patches + m->count; p++) {
        ckpt_box box = box_of(p->at);
        ckpt_get_array(r, LEVEL_NAMES[p->at.level], CKPT_F64, &box, p->heat, 0);
    }
    return ckpt_finish(r, true);
}

/* ---- Regridding ---- */

static bool wants_children(const patch *p) {
    bool hot = false;
    for (int i = 0; i < SIDE * SIDE; i++)
        hot |= p->heat[i / SIDE][i % SIDE] > 0.5;
    return hot && p->at.level + 1 < LEVELS;
}

static patch child_of(const patch *p, int quarter) {
    int down = quarter / 2, across = quarter % 2;
    patch child = {.at = {p->at.level + 1, 2 * p->at.row + down, 2 * p->at.column + across}};
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            child.heat[i][k] = p->heat[(down * SIDE + i) / 2][(across * SIDE + k) / 2];
    return child;
}

/* Gives every rank the new layout: level 0, and the children of the hot patches that stay. */
static place *choose_layout(const model *m, size_t *total) {
    size_t most = 5 * m->count * (size_t)m->job.ranks, count = 0;
    place *wanted = resize(NULL, most, sizeof *wanted);
    int *to = resize(NULL, most, sizeof *to);
    for (const patch *p = m->patches; p < m->patches + m->count; p++)
        for (int k = p->at.level == 0 ? -1 : 0; k < (wants_children(p) ? 4 : 0); k++)
            for (int rank = 0; rank < m->job.ranks; to[count++] = rank++)
                wanted[count] = k < 0 ? p->at : child_of(p, k).at;
    place *layout = send_records(wanted, sizeof *wanted, to, &count);
    qsort(layout, count, sizeof *layout, in_order);
    *total = 0;
    for (size_t i = 0; i < count; i++) {
        place parent = {layout[i].level - 1, layout[i].row / 2, layout[i].column / 2};
        if (parent.level < 0 || owner_of(layout, *total, parent, 1) == 0)
            layout[(*total)++] = layout[i];
    }
    free(to);
    free(wanted);
    return layout;
}

/* A patch that stays goes to its new owner. One that is new is filled from its parent. */
static void regrid(model *m) {
    size_t total, count = 0;
    place *layout = choose_layout(m, &total);
    patch *leaving = resize(NULL, 5 * m->count, sizeof *leaving);
    int *to = resize(NULL, 5 * m->count, sizeof *to);
    for (const patch *p = m->patches; p < m->patches + m->count; p++)
        for (int k = -1; k < 4; k++) {
            leaving[count] = k < 0 ? *p : child_of(p, k);
            to[count] = owner_of(layout, total, leaving[count].at, m->job.ranks);
            bool is_new = owner_of(m->layout, m->total, leaving[count].at, 1) < 0;
            if (to[count] >= 0 && (k < 0 || is_new)) count++;
        }
    free(m->patches);
    free(m->layout);
    *m = (model){m->job, layout, total, send_records(leaving, sizeof *leaving, to, &count), 0};
    m->count = count;
    free(to);
    free(leaving);
}

/* ---- The solver ---- */

void model_start(model *m) {
    m->total = (size_t)ROOTS * ROOTS;
    m->layout = resize(m->layout, m->total, sizeof *m->layout);
    for (int i = 0; i < ROOTS * ROOTS; i++)
        m->layout[i] = (place){0, i / ROOTS, i % ROOTS};
    take_share(m);
}

void model_advance(model *m, int64_t step) {
    double laser = (double)(step % 80) / 80;
    for (patch *p = m->patches; p < m->patches + m->count; p++) {
        ckpt_box box = box_of(p->at);
        for (int i = 0; i < SIDE; i++)
            for (int k = 0; k < SIDE; k++) {
                double y = ((double)box.start[0] + i + 0.5) / (double)box.shape[0] - laser;
                double x = ((double)box.start[1] + k + 0.5) / (double)box.shape[1] - laser;
                p->heat[i][k] = 0.9 * p->heat[i][k] + 0.3 / (1 + 400 * (x * x + y * y));
            }
    }
    if (step % 5 == 0) regrid(m);
}

uint64_t model_digest(const model *m) {
    uint64_t sum = 0;
    for (size_t i = 0; i < m->count; i++)
        sum += hash_bytes(0, &m->patches[i], sizeof(patch));
    return sum;
}

model *model_new(job j) {
    model *m = resize(NULL, 1, sizeof *m);
    *m = (model){.job = j};
    return m;
}

void model_free(model *m) {
    free(m->layout);
    free(m->patches);
    free(m);
}
