/* Makes a workload's values, a stretch of a row at a time, to store them or to compare them. */
#include "data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRETCH = 1024, CHANGE_PERIOD = 10, ERASED = 0xFF };

typedef struct {
    const bench_data *data;
    bool changed, checking;
    size_t width;
    double *wave; /* the smooth field's factor for each column; NULL for noise */
} walk;

typedef struct {
    uint64_t plane, row, column;
    size_t length;
} stretch;

typedef union {
    double doubles[STRETCH];
    float floats[STRETCH];
    uint64_t words[STRETCH];
    uint8_t bytes[STRETCH * sizeof(double)];
} stretch_values;

/* The output function of SplitMix64, by Steele, Lea and Flood. */
uint64_t bench_scramble(uint64_t n) {
    n = (n + 1) * 0x9E3779B97F4A7C15U;
    n = (n ^ n >> 30) * 0xBF58476D1CE4E5B9U;
    n = (n ^ n >> 27) * 0x94D049BB133111EBU;
    return n ^ n >> 31;
}

static void make_values(const walk *w, const bench_piece *piece, stretch at, stretch_values *out) {
    bool changed = w->changed && (piece->box.ndims == 1 || at.plane % CHANGE_PERIOD == 5);
    if (w->data->ids) {
        const int64_t *ids = w->data->ids + (at.column - piece->box.start[0]);
        for (size_t i = 0; i < at.length; i++)
            out->doubles[i] = (double)ids[i] + (changed ? 0.75 : 0.25);
        return;
    }
    if (!w->wave) {
        uint64_t seed = bench_scramble(bench_scramble(2 * piece->entry + changed) + at.plane);
        seed = bench_scramble(seed + at.row) + at.column * w->width / sizeof(uint64_t);
        for (size_t i = 0; i * sizeof(uint64_t) < at.length * w->width; i++)
            out->words[i] = bench_scramble(seed + i);
        return;
    }
    double base = 300 + (double)piece->entry + (changed ? 0.5 : 0);
    double height = 20 * sin(0.0087 * (double)at.plane + 0.7) * cos(0.0101 * (double)at.row + 0.1);
    for (size_t i = 0; i < at.length; i++) {
        double value = base + height * w->wave[at.column + i];
        if (w->data->type == CKPT_F32)
            out->floats[i] = (float)value;
        else
            out->doubles[i] = value;
    }
}

static bool visit_stretch(const walk *w, const bench_piece *piece, stretch at, uint8_t *memory) {
    stretch_values values;
    make_values(w, piece, at, &values);
    size_t run = w->data->fields == 1 ? at.length * w->width : w->width;
    for (size_t done = 0; done < at.length * w->width; done += run) {
        uint8_t *place = memory + done * w->data->fields;
        if (!w->checking)
            memcpy(place, values.bytes + done, run);
        else if (memcmp(place, values.bytes + done, run) != 0)
            return false;
    }
    return true;
}

static bool visit_piece(const walk *w, const bench_piece *piece) {
    const ckpt_box *box = &piece->box;
    int last = box->ndims - 1;
    uint64_t planes = last ? box->count[0] : 1, rows = last ? box->count[1] : 1;
    uint64_t columns = box->count[last], margins = 2 * w->data->margin;
    size_t step = w->width * w->data->fields;
    for (uint64_t i = 0; i < planes * rows; i++) {
        uint64_t plane = i / rows, row = i % rows;
        uint8_t *memory =
            piece->first + (plane * (rows + margins) + row) * (columns + margins) * step;
        for (uint64_t done = 0; done < columns; done += STRETCH) {
            stretch at = {last ? box->start[0] + plane : 0, box->start[1] + row,
                          box->start[last] + done,
                          columns - done < STRETCH ? columns - done : STRETCH};
            if (!visit_stretch(w, piece, at, memory + done * step)) return false;
        }
    }
    return true;
}

static ckpt_status visit_pieces(const bench_data *data, bool changed, bool checking) {
    walk w = {data, changed, checking, ckpt_type_size(data->type), NULL};
    if (!bench_holds_files(data) && !data->kind.noise && !data->ids) {
        const ckpt_box *box = &data->pieces[0].box;
        uint64_t columns = box->shape[box->ndims - 1];
        w.wave = calloc(columns, sizeof *w.wave);
        if (!w.wave) return CKPT_NO_MEMORY();
        for (uint64_t i = 0; i < columns; i++)
            w.wave[i] = sin(0.0123 * (double)i + 0.3);
    }
    size_t sound = 0;
    while (sound < data->count && visit_piece(&w, &data->pieces[sound]))
        sound++;
    free(w.wave);
    if (sound == data->count) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "%s was read back with other values than were written",
                     data->pieces[sound].name);
}

ckpt_status bench_fill(const bench_data *data, bool changed) {
    return visit_pieces(data, changed, false);
}

void bench_erase(const bench_data *data) {
    memset(data->memory, ERASED, data->memory_size);
}

ckpt_status bench_check(const bench_data *data, bool changed) {
    return visit_pieces(data, changed, true);
}
