/* The two ways to show a figure: in the terminal, and as a PNG file. Each first says how many cells
 * it has room for. */
#ifndef CKPT_INSPECT_PICTURE_H
#define CKPT_INSPECT_PICTURE_H

#include "figure.h"

void inspect_terminal_room(const inspect_figure *figure, int *width, int *height);
/* In colour if stdout is a terminal that takes it, and otherwise in ASCII. */
void inspect_draw_in_terminal(const inspect_figure *figure);

void inspect_png_room(const inspect_figure *figure, int *width, int *height);
ckpt_status inspect_draw_png(const inspect_figure *figure, const char *path);

#endif
