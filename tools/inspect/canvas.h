/* A picture in memory, with the few marks that a figure needs. Pixel (0, 0) is the top left one,
 * and whatever falls outside is cut off. */
#ifndef CKPT_INSPECT_CANVAS_H
#define CKPT_INSPECT_CANVAS_H

#include "figure.h"

/* Pixels of a character: from one to the next, and from the top of a capital to the baseline. */
enum { INSPECT_LETTER_WIDTH = 9, INSPECT_LETTER_HEIGHT = 11 };

typedef struct {
    int width, height;
    inspect_colour *pixels;
} inspect_canvas;

void inspect_paint(const inspect_canvas *c, int x, int y, int width, int height,
                   inspect_colour colour);
/* A smooth line with round ends. Whole coordinates are the centres of pixels. */
void inspect_stroke(const inspect_canvas *c, const double from[2], const double to[2],
                    double thickness, inspect_colour colour);

/* In pixels. */
int inspect_text_width(const char *text);
/* Writes UTF-8 from the top left of its first capital, to the right or else `upwards`. It ends in
 * dots if it is wider than `room`. A character that the font lacks is a box. */
void inspect_write_text(const inspect_canvas *c, int x, int y, const char *text, int room,
                        bool upwards);

/* CKPT_EVERSION in a build without libpng. */
ckpt_status inspect_save_png(const inspect_canvas *c, const char *path);

#endif
