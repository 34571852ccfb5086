/* A font of strokes, so that a picture needs no font file. */
#ifndef CKPT_INSPECT_FONT_H
#define CKPT_INSPECT_FONT_H

/* Gives the glyph of the first character of `*text`, which is UTF-8, and moves past it. A glyph is
 * a list of polylines, parted by spaces. A point is two hexadecimal digits: x from 0 to 6, and y
 * from 0 at the top of a capital, by 3 at that of an "x" and 10 at the baseline, to 13. */
const char *inspect_next_glyph(const char **text);

#endif
