/* A field that lives in a device's memory, and never has a whole copy on the host. So that it runs
 * anywhere, the device is simulated: with CUDA, copy() would be cudaMemcpy(), and the loops would
 * be kernels. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 1200, COLUMNS = 1000 };

struct model {
    ckpt_box box;  /* this rank's rows */
    double *field; /* on the device */
};

/* Gives 0, or the device's error code. */
static int copy(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
    return 0;
}

/* ---- Checkpoints ---- */

static ckpt_status from_device(void *field, uint64_t offset, size_t size, void *bytes) {
    return copy(bytes, (char *)field + offset, size) == 0 ? CKPT_OK : CKPT_EIO;
}

static ckpt_status to_device(void *field, uint64_t offset, size_t size, void *bytes) {
    return copy((char *)field + offset, bytes, size) == 0 ? CKPT_OK : CKPT_EIO;
}

void model_put(const model *m, ckpt_writer *w) {
    ckpt_put_array_from(w, "field", CKPT_F64, &m->box, from_device, m->field, 0);
}

ckpt_status model_get(model *m, ckpt_reader *r) {
    ckpt_get_array_to(r, "field", CKPT_F64, &m->box, to_device, m->field, 0);
    return ckpt_finish(r, true);
}

/* ---- The solver ---- */

static size_t cells_of(const model *m) {
    return m->box.count[0] * COLUMNS;
}

void model_start(model *m) {
    for (size_t i = 0; i < cells_of(m); i++)
        m->field[i] = (double)(m->box.start[0] * COLUMNS + i + 1) / (ROWS * COLUMNS + 1);
}

void model_advance(model *m, int64_t step) {
    (void)step;
    for (size_t i = 0; i < cells_of(m); i++)
        m->field[i] *= 3.9 * (1 - m->field[i]);
}

uint64_t model_digest(const model *m) {
    uint64_t sum = 0;
    for (size_t row = 0; row < m->box.count[0]; row++)
        sum +=
            hash_bytes(m->box.start[0] + row, m->field + row * COLUMNS, COLUMNS * sizeof(double));
    return sum;
}

model *model_new(job j) {
    int64_t first = first_of(ROWS, j.rank, j.ranks), end = first_of(ROWS, j.rank + 1, j.ranks);
    model *m = resize(NULL, 1, sizeof *m);
    m->box = (ckpt_box){2, {ROWS, COLUMNS}, {first, 0}, .count = {end - first, COLUMNS}};
    m->field = resize(NULL, cells_of(m), sizeof *m->field);
    return m;
}

void model_free(model *m) {
    free(m->field);
    free(m);
}
