/* A figure: a slice of an array, reduced to as many cells as a picture can show. */
#ifndef CKPT_INSPECT_FIGURE_H
#define CKPT_INSPECT_FIGURE_H

#include "axes.h"
#include "scan.h"

/* The elements that fall in one cell. */
typedef struct {
    long double sum; /* of the finite ones, as are the next three */
    double min, max, finite;
    double nans, infs;
} inspect_cell;

/* What a cell shows. One NaN or infinity decides it, so that none is averaged away. */
typedef enum { INSPECT_NUMBER, INSPECT_NAN, INSPECT_INFINITY, INSPECT_HOLE } inspect_look;
enum { INSPECT_LOOKS = INSPECT_HOLE + 1 };

/* Runs from one end of a picture's side to the other; `first` may be the greater. */
typedef struct {
    long double first, last;
    bool is_whole; /* its ticks are integers */
} inspect_scale;

typedef struct {
    int dimension; /* of the array; -1 for the y of a line */
    uint64_t start, count;
    size_t cells; /* at most `count` */
    const char *name;
    inspect_scale scale;
} inspect_side;

typedef struct {
    char title[CKPT_MAX_NAME + 512];
    const char *units;
    inspect_side x, y;
    inspect_scale values;
    inspect_cell *cells;               /* by y, and then x */
    long double counts[INSPECT_LOOKS]; /* elements */
} inspect_figure;

static inline bool inspect_is_line(const inspect_figure *figure) {
    return figure->y.dimension < 0;
}

/* Reads `box`, which has one index in all but the sides' dimensions, into at most `width` by
 * `height` cells. Sets the counts, and the scale of values. Free `figure->cells` afterwards. */
ckpt_status inspect_fill_figure(inspect_figure *figure, const inspect_view *view,
                                const ckpt_entry *entry, const ckpt_box *box, int width,
                                int height);

/* ---- For drawing ---- */

/* Shrinks the room for a map to the proportions of its coordinates, but to no thin strip. */
void inspect_fit_map(const inspect_figure *figure, int *width, int *height);
/* The cell at a pixel of a picture of that size, where y runs upwards. */
const inspect_cell *inspect_cell_at(const inspect_figure *figure, int x, int width, int y,
                                    int height);
inspect_look inspect_look_of(const inspect_cell *cell);
/* Where a value lies on a scale, from 0 to 1. */
double inspect_place(const inspect_scale *scale, long double value);
double inspect_place_of_mean(const inspect_figure *figure, const inspect_cell *cell);

typedef struct {
    uint8_t red, green, blue;
} inspect_colour;

/* `place` counts only for a number. */
inspect_colour inspect_colour_of(inspect_look look, double place);

/* Gives a line's strokes, from one place on the two scales to another. */
typedef void (*inspect_pen)(void *context, const double from[2], const double to[2]);
void inspect_trace_line(const inspect_figure *figure, inspect_pen draw, void *context);

enum { INSPECT_MOST_TICKS = 12 };

typedef struct {
    int count, widest; /* `widest` is the length of the longest label */
    double places[INSPECT_MOST_TICKS];
    char labels[INSPECT_MOST_TICKS][40];
} inspect_ticks;

/* Round values on a scale that is `length` long. A label takes `gap`, and `letter` for each of its
 * characters. */
inspect_ticks inspect_choose_ticks(const inspect_scale *scale, double length, double gap,
                                   double letter);

typedef struct {
    char text[192];
} inspect_caption;

/* "3 NaNs", "1 hole". */
inspect_caption inspect_caption_of(const inspect_figure *figure, inspect_look look);

#endif
