#include "canvas.h"

#include "font.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#ifdef CKPT_HAVE_PNG
#include <png.h>
#endif

static uint8_t mix(uint8_t below, uint8_t above, double cover) {
    return (uint8_t)lround(below + (above - below) * cover);
}

static void blend(const inspect_canvas *c, int x, int y, inspect_colour colour, double cover) {
    if (x < 0 || y < 0 || x >= c->width || y >= c->height || cover <= 0) return;
    inspect_colour *pixel = &c->pixels[y * c->width + x];
    *pixel = cover >= 1 ? colour
                        : (inspect_colour){mix(pixel->red, colour.red, cover),
                                           mix(pixel->green, colour.green, cover),
                                           mix(pixel->blue, colour.blue, cover)};
}

void inspect_paint(const inspect_canvas *c, int x, int y, int width, int height,
                   inspect_colour colour) {
    for (int down = 0; down < height; down++)
        for (int across = 0; across < width; across++)
            blend(c, x + across, y + down, colour, 1);
}

/* How much of a pixel a stroke covers, by the distance of its centre. */
static double cover_of(int x, int y, const double from[2], const double to[2], double thickness) {
    double dx = to[0] - from[0], dy = to[1] - from[1], px = x - from[0], py = y - from[1];
    double square = dx * dx + dy * dy;
    double along = square > 0 ? fmin(fmax((px * dx + py * dy) / square, 0), 1) : 0;
    return (thickness + 1) / 2 - hypot(px - along * dx, py - along * dy);
}

void inspect_stroke(const inspect_canvas *c, const double from[2], const double to[2],
                    double thickness, inspect_colour colour) {
    int left = (int)(fmin(from[0], to[0]) - thickness),
        top = (int)(fmin(from[1], to[1]) - thickness);
    for (int y = top; y <= fmax(from[1], to[1]) + thickness; y++)
        for (int x = left; x <= fmax(from[0], to[0]) + thickness; x++)
            blend(c, x, y, colour, cover_of(x, y, from, to, thickness));
}

static double digit_of(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static double cover_of_glyph(const char *glyph, int x, int y) {
    const double thickness = 1.2;
    double cover = 0;
    for (const char *at = glyph; *at; at += at[2] == ' ' ? 3 : 2)
        if (at[2] && at[2] != ' ')
            cover = fmax(cover, cover_of(x, y, (double[]){digit_of(at[0]), digit_of(at[1])},
                                         (double[]){digit_of(at[2]), digit_of(at[3])}, thickness));
    return cover;
}

int inspect_text_width(const char *text) {
    int width = 0;
    for (; *text; width += INSPECT_LETTER_WIDTH)
        (void)inspect_next_glyph(&text);
    return width;
}

void inspect_write_text(const inspect_canvas *c, int x, int y, const char *text, int room,
                        bool upwards) {
    enum { DESCENT = 3, DOTS = 3 };
    const inspect_colour ink = {30, 30, 30};
    bool cut = inspect_text_width(text) > room;
    for (int used = 0; *text && used + INSPECT_LETTER_WIDTH <= room; used += INSPECT_LETTER_WIDTH) {
        if (cut && used + (DOTS + 1) * INSPECT_LETTER_WIDTH > room) text = ".";
        const char *glyph = inspect_next_glyph(&text);
        if (cut && !*text) text = ".";
        for (int down = -1; down <= INSPECT_LETTER_HEIGHT + DESCENT; down++)
            for (int across = -1; across < INSPECT_LETTER_WIDTH - 1; across++)
                blend(c, upwards ? x + down : x + used + across,
                      upwards ? y - used - across : y + down, ink,
                      cover_of_glyph(glyph, across, down));
    }
}

#ifdef CKPT_HAVE_PNG
_Static_assert(sizeof(inspect_colour) == 3, "libpng takes the pixels as they are");

ckpt_status inspect_save_png(const inspect_canvas *c, const char *path) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)c->width,
                       .height = (png_uint_32)c->height,
                       .format = PNG_FORMAT_RGB};
    errno = 0;
    if (png_image_write_to_file(&image, path, 0, c->pixels, 0, NULL)) return CKPT_OK;
    return errno != 0 ? ckpt__fail_errno(errno, "cannot write the picture")
                      : CKPT_FAIL(CKPT_EIO, "cannot write the picture: %s", image.message);
}
#else
ckpt_status inspect_save_png(const inspect_canvas *c, const char *path) {
    (void)c, (void)path;
    return CKPT_FAIL(CKPT_EVERSION, "this ckpt-inspect was built without libpng; install it "
                                    "(libpng-dev on Debian) and build again");
}
#endif
