/* Lays out a figure on a canvas: the title on top, the axes to the left and below, the colour bar
 * to the right, and a key to NaNs, infinities and holes at the foot. */
#include "picture.h"

#include "canvas.h"

#include <math.h>
#include <stdlib.h>

/* Pixels. */
enum {
    MAP_WIDTH = 640,
    MAP_HEIGHT = 400,
    LINE_HEIGHT = 320,
    PAD = 12,
    TICK = 5,
    TEXT_ROW = INSPECT_LETTER_HEIGHT + 10,
    BAR_WIDTH = 16,
    SWATCH = 13,
    WIDEST_TITLE = 900,
    LEAST_MARK = 5 /* of a cell that holds a NaN or an infinity */
};

static const inspect_colour paper = {255, 255, 255}, ink = {30, 30, 30}, grid = {232, 232, 232},
                            line_colour = {44, 100, 170};

typedef struct {
    int left, top, width, height;
} area;

typedef struct {
    const inspect_figure *figure;
    inspect_canvas canvas;
    area plot;
} drawing;

void inspect_png_room(const inspect_figure *figure, int *width, int *height) {
    *width = MAP_WIDTH;
    *height = inspect_is_line(figure) ? LINE_HEIGHT : MAP_HEIGHT;
    inspect_fit_map(figure, width, height);
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static double x_at(area a, double place) {
    return a.left - 0.5 + place * a.width;
}

static double y_at(area a, double place) {
    return a.top - 0.5 + (1 - place) * a.height;
}

/* Holes are hatched, so that they pass for no value in grey print either. */
static void paint_look(const drawing *d, int x, int y, inspect_look look, double place) {
    bool hatch = look == INSPECT_HOLE && (x + y) % 6 == 0;
    inspect_paint(&d->canvas, x, y, 1, 1, hatch ? paper : inspect_colour_of(look, place));
}

static void draw_frame(const drawing *d, area a, inspect_colour colour) {
    inspect_paint(&d->canvas, a.left - 1, a.top - 1, a.width + 2, 1, colour);
    inspect_paint(&d->canvas, a.left - 1, a.top + a.height, a.width + 2, 1, colour);
    inspect_paint(&d->canvas, a.left - 1, a.top, 1, a.height, colour);
    inspect_paint(&d->canvas, a.left + a.width, a.top, 1, a.height, colour);
}

/* Behind a line, only the cells without a number are painted. */
static void draw_cells(const drawing *d) {
    area a = d->plot;
    for (int y = 0; y < a.height; y++) {
        for (int x = 0; x < a.width; x++) {
            const inspect_cell *cell = inspect_cell_at(d->figure, x, a.width, y, a.height);
            inspect_look look = inspect_look_of(cell);
            if (look != INSPECT_NUMBER || !inspect_is_line(d->figure))
                paint_look(d, a.left + x, a.top + a.height - 1 - y, look,
                           inspect_place_of_mean(d->figure, cell));
        }
    }
}

/* A single pixel is easily missed, so small cells of this look get a larger mark, or its rim. */
static void enlarge(const drawing *d, inspect_look look, bool rim) {
    const inspect_figure *figure = d->figure;
    size_t columns = figure->x.cells, rows = figure->y.cells;
    area a = d->plot;
    int width = a.width / (int)columns, height = a.height / (int)rows;
    if (smaller(width, height) >= LEAST_MARK || inspect_is_line(figure)) return;
    width = larger(width, LEAST_MARK) + 2 * rim;
    height = larger(height, LEAST_MARK) + 2 * rim;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            if (inspect_look_of(&figure->cells[row * columns + column]) != look) continue;
            double x = x_at(a, ((double)column + 0.5) / (double)columns) - (width - 1) / 2.0;
            double y = y_at(a, ((double)row + 0.5) / (double)rows) - (height - 1) / 2.0;
            inspect_paint(&d->canvas, (int)lround(x), (int)lround(y), width, height,
                          rim ? paper : inspect_colour_of(look, 0));
        }
    }
}

/* A stroke of no length is one element, which gets a dot if there is room. */
static void draw_stroke(void *context, const double from[2], const double to[2]) {
    const drawing *d = context;
    bool dot = from[0] == to[0] && d->figure->x.cells <= MAP_WIDTH / 10;
    inspect_stroke(&d->canvas, (double[]){x_at(d->plot, from[0]), y_at(d->plot, from[1])},
                   (double[]){x_at(d->plot, to[0]), y_at(d->plot, to[1])}, dot ? 5 : 1.6,
                   line_colour);
}

static void write_centred(const drawing *d, int x, int y, const char *text, int room,
                          bool upwards) {
    int half = smaller(inspect_text_width(text), room) / 2 - 1;
    inspect_write_text(&d->canvas, upwards ? x : x - half, upwards ? y + half : y, text, room,
                       upwards);
}

static int pixel_of(double coordinate, int first, int count) {
    return smaller(larger((int)lround(coordinate), first - 1), first + count);
}

static void draw_x_axis(const drawing *d, const inspect_ticks *ticks) {
    area a = d->plot;
    int bottom = a.top + a.height;
    for (int i = 0; i < ticks->count; i++) {
        int x = pixel_of(x_at(a, ticks->places[i]), a.left, a.width);
        if (inspect_is_line(d->figure)) inspect_paint(&d->canvas, x, a.top, 1, a.height, grid);
        inspect_paint(&d->canvas, x, bottom, 1, TICK, ink);
        write_centred(d, x, bottom + 2 * TICK, ticks->labels[i], MAP_WIDTH, false);
    }
    write_centred(d, a.left + a.width / 2, bottom + 2 * TICK + TEXT_ROW, d->figure->x.name, a.width,
                  false);
}

/* To the left of `a`, or to its `right`. */
static void draw_y_axis(const drawing *d, area a, const inspect_ticks *ticks, const char *name,
                        bool right) {
    int edge = right ? a.left + a.width : a.left - 1;
    for (int i = 0; i < ticks->count; i++) {
        int y = pixel_of(y_at(a, ticks->places[i]), a.top, a.height);
        int width = inspect_text_width(ticks->labels[i]);
        if (inspect_is_line(d->figure)) inspect_paint(&d->canvas, a.left, y, a.width, 1, grid);
        inspect_paint(&d->canvas, right ? edge : edge - TICK + 1, y, TICK, 1, ink);
        inspect_write_text(&d->canvas, right ? edge + 2 * TICK : edge - TICK - 2 - width,
                           y - INSPECT_LETTER_HEIGHT / 2, ticks->labels[i], width, false);
    }
    int labels = 2 * TICK + ticks->widest * INSPECT_LETTER_WIDTH;
    write_centred(d, right ? edge + labels + TICK : edge - labels - TEXT_ROW + TICK,
                  a.top + a.height / 2, name, a.height, true);
}

static void draw_bar(const drawing *d, const inspect_ticks *ticks) {
    area bar = {d->plot.left + d->plot.width + 2 * PAD, d->plot.top, BAR_WIDTH, d->plot.height};
    for (int y = 0; y < bar.height; y++)
        inspect_paint(&d->canvas, bar.left, bar.top + y, bar.width, 1,
                      inspect_colour_of(INSPECT_NUMBER, 1 - (y + 0.5) / bar.height));
    draw_frame(d, bar, ink);
    draw_y_axis(d, bar, ticks, d->figure->units, true);
}

/* Gives the width. On a canvas of no size, it only measures. */
static int draw_key(const drawing *d, int top) {
    int x = d->plot.left;
    for (inspect_look look = INSPECT_NAN; look <= INSPECT_HOLE; look++) {
        if (d->figure->counts[look] == 0) continue;
        for (int i = 0; i < SWATCH * SWATCH; i++)
            paint_look(d, x + i % SWATCH, top - 1 + i / SWATCH, look, 0);
        draw_frame(d, (area){x, top - 1, SWATCH, SWATCH}, ink);
        inspect_caption caption = inspect_caption_of(d->figure, look);
        int width = inspect_text_width(caption.text);
        inspect_write_text(&d->canvas, x + SWATCH + 7, top, caption.text, width, false);
        x += SWATCH + 7 + width + PAD;
    }
    return x - d->plot.left;
}

/* For the ticks, labels and name of a vertical axis. */
static int axis_width(const inspect_ticks *ticks, const char *name) {
    return 2 * TICK + ticks->widest * INSPECT_LETTER_WIDTH + (*name ? TEXT_ROW - TICK : 0);
}

ckpt_status inspect_draw_png(const inspect_figure *figure, const char *path) {
    drawing d = {figure, .plot.top = PAD + TEXT_ROW + 2};
    area *a = &d.plot;
    inspect_png_room(figure, &a->width, &a->height);
    bool line = inspect_is_line(figure), bar = !line && figure->counts[INSPECT_NUMBER] > 0;
    const char *y_name = line ? figure->units : figure->y.name;
    inspect_ticks values = inspect_choose_ticks(&figure->values, a->height, 2 * TEXT_ROW, 0);
    inspect_ticks y =
        line ? values : inspect_choose_ticks(&figure->y.scale, a->height, 2 * TEXT_ROW, 0);
    inspect_ticks x =
        inspect_choose_ticks(&figure->x.scale, a->width, 3 * PAD, INSPECT_LETTER_WIDTH);

    int overhang = x.widest * INSPECT_LETTER_WIDTH / 2;
    a->left = PAD + larger(axis_width(&y, y_name), overhang);
    int right =
        larger(bar ? 2 * PAD + BAR_WIDTH + axis_width(&values, figure->units) : 0, overhang);
    int key_top = a->top + a->height + 2 * TICK + 2 * TEXT_ROW + 2, key = draw_key(&d, key_top);
    int title = smaller(inspect_text_width(figure->title), WIDEST_TITLE);
    d.canvas = (inspect_canvas){a->left + larger(a->width + right, larger(key, title)) + PAD,
                                .height = key_top + (key > 0 ? TEXT_ROW + 4 : 0)};
    d.canvas.pixels = malloc((size_t)d.canvas.width * (size_t)d.canvas.height * sizeof paper);
    if (!d.canvas.pixels) return CKPT_NO_MEMORY();

    inspect_paint(&d.canvas, 0, 0, d.canvas.width, d.canvas.height, paper);
    inspect_write_text(&d.canvas, a->left, PAD, figure->title, title, false);
    draw_x_axis(&d, &x);
    draw_y_axis(&d, *a, &y, y_name, false);
    draw_cells(&d);
    if (line) inspect_trace_line(figure, draw_stroke, &d);
    draw_frame(&d, *a, ink);
    for (int rim = 1; rim >= 0; rim--) {
        enlarge(&d, INSPECT_INFINITY, rim);
        enlarge(&d, INSPECT_NAN, rim);
    }
    if (bar) draw_bar(&d, &values);
    (void)draw_key(&d, key_top);
    ckpt_status status = inspect_save_png(&d.canvas, path);
    free(d.canvas.pixels);
    return status;
}
