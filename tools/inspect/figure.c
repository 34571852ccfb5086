#include "figure.h"

#include "numbers.h"
#include "util/bytes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Filling the cells ---- */

/* The first of a side's elements that falls in this cell. */
static uint64_t first_in(const inspect_side *side, size_t cell) {
    return side->count / side->cells * cell + side->count % side->cells * cell / side->cells;
}

static size_t cell_of(const inspect_side *side, uint64_t element) {
    size_t cell = (size_t)((double)element / (double)side->count * (double)side->cells);
    for (cell = ckpt__min(cell + 1, side->cells - 1); first_in(side, cell) > element;)
        cell--;
    return cell;
}

static inline void add_value(inspect_cell *cell, double value, double times) {
    if (!isfinite(value)) {
        *(isnan(value) ? &cell->nans : &cell->infs) += times;
        return;
    }
    cell->min = cell->finite > 0 && cell->min < value ? cell->min : value;
    cell->max = cell->finite > 0 && cell->max > value ? cell->max : value;
    cell->sum += (long double)value * times;
    cell->finite += times;
}

/* Adds nothing and gives false unless the values and their sum are finite. */
static bool add_finite(inspect_cell *cell, const double *values, size_t count) {
    double min = cell->finite > 0 ? cell->min : values[0], sum = 0;
    double max = cell->finite > 0 ? cell->max : values[0];
    for (size_t i = 0; i < count; i++) {
        min = min < values[i] ? min : values[i];
        max = max > values[i] ? max : values[i];
        sum += values[i];
    }
    if (!isfinite(sum)) return false;
    cell->min = min;
    cell->max = max;
    cell->sum += sum;
    cell->finite += (double)count;
    return true;
}

/* Adds a batch of one row, from the piece's element `first`, which is the side's element `x`. */
static void add_batch(const inspect_side *side, inspect_cell *row, const inspect_piece *piece,
                      size_t first, size_t count, uint64_t x) {
    double room[INSPECT_BATCH];
    const double *values =
        inspect_reals(piece->type, piece->bytes + first * ckpt_type_size(piece->type), count, room);
    bool solid = !piece->holes || !memchr(piece->holes + first, 1, count);
    for (size_t i = 0, end = 0, column = cell_of(side, x); i < count; i = end, column++) {
        end = ckpt__min(first_in(side, column + 1) - x, count);
        if (solid && add_finite(&row[column], values + i, end - i)) continue;
        for (; i < end; i++)
            if (!inspect_is_hole(piece, first + i)) add_value(&row[column], values[i], 1);
    }
}

static ckpt_status add_tile(void *context, const inspect_tile *tile) {
    const inspect_figure *figure = context;
    const inspect_side *x = &figure->x, *y = &figure->y;
    size_t width = tile->box->count[x->dimension];
    uint64_t left = tile->box->start[x->dimension] - x->start;
    uint64_t bottom = inspect_is_line(figure) ? 0 : tile->box->start[y->dimension] - y->start;
    for (size_t row = 0; row < tile->count / width; row++)
        for (size_t done = 0; done < width; done += INSPECT_BATCH)
            add_batch(x, figure->cells + cell_of(y, bottom + row) * x->cells, tile->pieces,
                      row * width + done, ckpt__min(width - done, INSPECT_BATCH), left + done);
    return CKPT_OK;
}

static double size_of(const inspect_side *side, size_t cell) {
    return (double)(first_in(side, cell + 1) - first_in(side, cell));
}

static ckpt_status sum_up(void *context, inspect_subject *subject, ckpt_status status) {
    inspect_figure *figure = context;
    const inspect_fill *fill = subject->fills;
    double value = (double)inspect_exact(subject->request.entries->type, fill->value);
    long double *counts = figure->counts;
    inspect_cell all = {0};
    for (size_t i = 0; i < figure->x.cells * figure->y.cells; i++) {
        inspect_cell *cell = &figure->cells[i];
        double holes =
            size_of(&figure->x, i % figure->x.cells) * size_of(&figure->y, i / figure->x.cells) -
            (cell->finite + cell->nans + cell->infs);
        if (fill->given && holes > 0) add_value(cell, value, holes);
        if (cell->finite > 0) add_value(&all, cell->min, 1);
        if (cell->finite > 0) add_value(&all, cell->max, 1);
        counts[INSPECT_NUMBER] += cell->finite;
        counts[INSPECT_NAN] += cell->nans;
        counts[INSPECT_INFINITY] += cell->infs;
    }
    if (!fill->given)
        counts[INSPECT_HOLE] = inspect_volume(&subject->request.box) - counts[INSPECT_NUMBER] -
                               counts[INSPECT_NAN] - counts[INSPECT_INFINITY];
    /* A scale needs some length, and a line some room above and below it. */
    long double span = (long double)all.max - all.min;
    long double margin = span == 0                 ? (all.max == 0 ? 1 : fabs(all.max) / 10)
                         : inspect_is_line(figure) ? span / 25
                                                   : 0;
    bool whole = inspect_is_whole(subject->request.entries->type) && span > 0;
    figure->values = (inspect_scale){all.min - margin, all.max + margin, whole};
    return status;
}

ckpt_status inspect_fill_figure(inspect_figure *figure, const inspect_view *view,
                                const ckpt_entry *entry, const ckpt_box *box, int width,
                                int height) {
    figure->x.cells = ckpt__min(figure->x.count, (uint64_t)width);
    figure->y.cells = ckpt__min(figure->y.count, (uint64_t)height);
    figure->cells = calloc(figure->x.cells * figure->y.cells, sizeof *figure->cells);
    if (!figure->cells) return CKPT_NO_MEMORY();
    cli_progress progress = cli_progress_start(view->call, "reading", inspect_bytes_in(entry, box));
    inspect_scan scan = {view, 1, .progress = &progress};
    inspect_request request = {
        .job = {.take = add_tile, .end = sum_up, .context = figure, .maps_holes = true},
        .entries = {*entry},
        .box = *box};
    return inspect_scan_end(&scan, inspect_scan_add(&scan, &request));
}

/* ---- For drawing ---- */

static long double length_of(const inspect_scale *scale) {
    return fabsl(scale->last - scale->first);
}

void inspect_fit_map(const inspect_figure *figure, int *width, int *height) {
    const double thinnest = 3;
    if (inspect_is_line(figure)) return;
    double ratio = (double)(length_of(&figure->x.scale) / length_of(&figure->y.scale));
    ratio = fmin(fmax(ratio, 1 / thinnest), thinnest);
    if (*width > *height * ratio)
        *width = (int)ceil(*height * ratio);
    else
        *height = (int)ceil(*width / ratio);
}

const inspect_cell *inspect_cell_at(const inspect_figure *figure, int x, int width, int y,
                                    int height) {
    size_t column = (size_t)(2 * x + 1) * figure->x.cells / (size_t)(2 * width);
    size_t row = (size_t)(2 * y + 1) * figure->y.cells / (size_t)(2 * height);
    return &figure->cells[row * figure->x.cells + column];
}

inspect_look inspect_look_of(const inspect_cell *cell) {
    if (cell->nans > 0) return INSPECT_NAN;
    if (cell->infs > 0) return INSPECT_INFINITY;
    return cell->finite > 0 ? INSPECT_NUMBER : INSPECT_HOLE;
}

double inspect_place(const inspect_scale *scale, long double value) {
    return (double)fminl(fmaxl((value - scale->first) / (scale->last - scale->first), 0), 1);
}

double inspect_place_of_mean(const inspect_figure *figure, const inspect_cell *cell) {
    return cell->finite > 0 ? inspect_place(&figure->values, cell->sum / cell->finite) : 0;
}

inspect_colour inspect_colour_of(inspect_look look, double place) {
    static const inspect_colour others[] = {[INSPECT_NAN] = {235, 20, 40},
                                            [INSPECT_INFINITY] = {255, 110, 255},
                                            [INSPECT_HOLE] = {222, 222, 222}};
    /* Points of the viridis scale, which grows evenly lighter, also for colour-blind readers. */
    static const uint8_t stops[][3] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                                       {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                                       {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
    if (look != INSPECT_NUMBER) return others[look];
    const size_t last = sizeof stops / sizeof *stops - 1;
    size_t below = ckpt__min((size_t)(place * (double)last), last - 1);
    double part = place * (double)last - (double)below;
    uint8_t mixed[3];
    for (int i = 0; i < 3; i++)
        mixed[i] = (uint8_t)lround(stops[below][i] * (1 - part) + stops[below + 1][i] * part);
    return (inspect_colour){mixed[0], mixed[1], mixed[2]};
}

void inspect_trace_line(const inspect_figure *figure, inspect_pen draw, void *context) {
    double before[2] = {0};
    for (size_t i = 0; i < figure->x.cells; i++) {
        const inspect_cell *cell = &figure->cells[i];
        if (cell->finite == 0) continue;
        double x = ((double)i + 0.5) / (double)figure->x.cells;
        double mean[2] = {x, inspect_place_of_mean(figure, cell)};
        draw(context, (double[]){x, inspect_place(&figure->values, cell->min)},
             (double[]){x, inspect_place(&figure->values, cell->max)});
        if (i > 0 && cell[-1].finite > 0) draw(context, before, mean);
        memcpy(before, mean, sizeof before);
    }
}

/* The multiples of `step`. The count is negative if there are too many. */
static inspect_ticks ticks_at(const inspect_scale *scale, long double step) {
    inspect_ticks ticks = {0};
    long double low = fminl(scale->first, scale->last), high = fmaxl(scale->first, scale->last);
    long double largest = fmaxl(fabsl(low), fabsl(high)), slack = 1e-9L;
    long double first = ceill(low / step - slack), count = floorl(high / step + slack) - first + 1;
    if (!(count <= INSPECT_MOST_TICKS)) return (inspect_ticks){.count = -1};
    /* Enough digits to tell neighbours apart, and to spell out numbers of a usual size. */
    int digits = (int)fminl(fmaxl(ceill(log10l(largest / step)) + 1, 6), 20);
    for (; ticks.count < count; ticks.count++) {
        long double value = (first + ticks.count) * step;
        ticks.places[ticks.count] = inspect_place(scale, value);
        int length =
            snprintf(ticks.labels[ticks.count], sizeof ticks.labels[0], "%.*Lg", digits, value);
        if (length > ticks.widest) ticks.widest = length;
    }
    return ticks;
}

inspect_ticks inspect_choose_ticks(const inspect_scale *scale, double length, double gap,
                                   double letter) {
    static const int multiples[] = {1, 2, 5};
    enum { MULTIPLES = sizeof multiples / sizeof *multiples, DECADES = 3 };
    long double span = length_of(scale);
    inspect_ticks best = {0};
    for (int i = 0; span > 0 && i < DECADES * MULTIPLES; i++) {
        int decade = i / MULTIPLES - 1;
        long double step = multiples[i % MULTIPLES] * powl(10, floorl(log10l(span)) + decade);
        inspect_ticks ticks = ticks_at(scale, step);
        if (ticks.count <= 0 || (scale->is_whole && step < 0.9L)) continue;
        best = ticks;
        if (step / span * length >= gap + letter * ticks.widest) break;
    }
    return best;
}

inspect_caption inspect_caption_of(const inspect_figure *figure, inspect_look look) {
    static const char *const words[][2] = {
        {"number", "numbers"}, {"NaN", "NaNs"}, {"infinity", "infinities"}, {"hole", "holes"}};
    long double count = figure->counts[look];
    inspect_caption out;
    (void)snprintf(out.text, sizeof out.text, "%.*Lg %s", count < 1e10 ? 10 : 3, count,
                   words[look][count != 1]);
    return out;
}
