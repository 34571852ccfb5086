/* A character is twice as tall as it is wide. In colour it shows two pixels of a map, as half
 * blocks, or eight of a line, as Braille dots. In ASCII it shows one. */
#include "picture.h"

#include "tools/common/text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LABEL_COLUMNS = 14, /* kept for the labels on the left */
    TEXT_ROWS = 8,      /* above and below the picture, with the next prompt */
    MOST_COLUMNS = 200,
    MOST_ROWS = 60,
    BAR_COLUMNS = 30
};

typedef enum { ASCII, COLOURS_256, TRUE_COLOUR } palette;

typedef struct {
    const inspect_figure *figure;
    palette palette;
    int columns, rows; /* of the picture */
    int across, down;  /* pixels in a character */
    int margin;
    uint8_t dots[MOST_ROWS][MOST_COLUMNS]; /* a line's, as Unicode numbers them in Braille */
} screen;

static const char ramp[] = ".:-=+*#%@", marks[] = {[INSPECT_NAN] = 'N', 'I', ' '};

static palette choose_palette(void) {
    const char *terminal = getenv("TERM"), *depth = getenv("COLORTERM");
    const char *refusal = getenv("NO_COLOR");
    if (!isatty(STDOUT_FILENO) || !terminal || strcmp(terminal, "dumb") == 0 ||
        (refusal && *refusal))
        return ASCII;
    bool deep = depth && (strcmp(depth, "truecolor") == 0 || strcmp(depth, "24bit") == 0);
    return deep ? TRUE_COLOUR : COLOURS_256;
}

static int clamp(int value, int least, int most) {
    return value < least ? least : value > most ? most : value;
}

static screen lay_out(const inspect_figure *figure) {
    struct winsize window = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0)
        window = (struct winsize){.ws_row = 32, .ws_col = 80};
    screen s = {figure, choose_palette(), .across = 1, .down = 1};
    s.columns = clamp(window.ws_col - LABEL_COLUMNS - 2, 8, MOST_COLUMNS);
    int halves = 2 * clamp(window.ws_row - TEXT_ROWS, 4, MOST_ROWS);
    if (inspect_is_line(figure)) halves = clamp(halves, 0, 2 * (s.columns / 4 + 2));
    inspect_fit_map(figure, &s.columns, &halves);
    s.rows = (halves + 1) / 2;
    if (s.palette != ASCII) s.across = inspect_is_line(figure) ? 2 : 1;
    if (s.palette != ASCII) s.down = 2 * s.across;
    return s;
}

void inspect_terminal_room(const inspect_figure *figure, int *width, int *height) {
    screen s = lay_out(figure);
    *width = s.columns * s.across;
    *height = s.rows * s.down;
}

/* The nearest of the six levels, 0 and 95 to 255 by 40, in xterm's cube of colours. */
static int cube_level(int value) {
    return value < 48 ? 0 : value < 115 ? 1 : (value - 35) / 40;
}

static void set_colour(const screen *s, bool background, inspect_colour c) {
    printf("\033[%d8;", background ? 4 : 3);
    if (s->palette == TRUE_COLOUR)
        printf("2;%d;%d;%dm", c.red, c.green, c.blue);
    else
        printf("5;%dm", 16 + 36 * cube_level(c.red) + 6 * cube_level(c.green) + cube_level(c.blue));
}

static void reset_colour(const screen *s) {
    if (s->palette != ASCII) fputs("\033[0m", stdout);
}

/* Fills one character. */
static void print_swatch(const screen *s, inspect_look look, double place) {
    enum { SHADES = sizeof ramp - 1 };
    if (s->palette != ASCII) set_colour(s, true, inspect_colour_of(look, place));
    putchar(s->palette != ASCII      ? ' '
            : look == INSPECT_NUMBER ? ramp[clamp((int)(place * SHADES), 0, SHADES - 1)]
                                     : marks[look]);
}

/* `row` counts upwards. */
static void print_map_character(const screen *s, int column, int row) {
    const inspect_figure *figure = s->figure;
    int height = s->rows * s->down;
    const inspect_cell *lower = inspect_cell_at(figure, column, s->columns, row * s->down, height);
    if (s->palette == ASCII) {
        print_swatch(s, inspect_look_of(lower), inspect_place_of_mean(figure, lower));
        return;
    }
    const inspect_cell *upper = inspect_cell_at(figure, column, s->columns, 2 * row + 1, height);
    set_colour(s, true,
               inspect_colour_of(inspect_look_of(lower), inspect_place_of_mean(figure, lower)));
    set_colour(s, false,
               inspect_colour_of(inspect_look_of(upper), inspect_place_of_mean(figure, upper)));
    fputs("\u2580", stdout);
}

static int pixel_at(double place, int pixels) {
    return clamp((int)(place * pixels), 0, pixels - 1);
}

static void draw_dots(void *context, const double from[2], const double to[2]) {
    static const uint8_t bits[4][2] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    screen *s = context;
    int width = s->columns * s->across, height = s->rows * s->down;
    int steps = 1 + (int)fmax(fabs(to[0] - from[0]) * width, fabs(to[1] - from[1]) * height);
    for (int i = 0; i <= steps; i++) {
        int x = pixel_at(from[0] + (to[0] - from[0]) * i / steps, width);
        int y = pixel_at(from[1] + (to[1] - from[1]) * i / steps, height);
        s->dots[y / s->down][x / s->across] |= bits[y % s->down][x % s->across];
    }
}

/* NaNs, infinities and holes fill their column behind the line. */
static void print_line_character(const screen *s, int column, int row) {
    inspect_look look = INSPECT_NUMBER;
    for (int x = column * s->across; x < (column + 1) * s->across; x++) {
        inspect_look here =
            inspect_look_of(inspect_cell_at(s->figure, x, s->columns * s->across, 0, 1));
        if (look == INSPECT_NUMBER || (here != INSPECT_NUMBER && here < look)) look = here;
    }
    uint8_t dots = s->dots[row][column];
    if (dots && s->palette != ASCII)
        printf("\xe2%c%c", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f));
    else if (dots || look == INSPECT_NUMBER)
        putchar(dots ? '*' : ' ');
    else if (look == INSPECT_HOLE && s->palette == ASCII)
        putchar('/');
    else
        print_swatch(s, look, 0);
    if (look != INSPECT_NUMBER) reset_colour(s);
}

static void print_row(const screen *s, const inspect_ticks *ticks, int row) {
    const char *label = "";
    for (int i = 0; i < ticks->count; i++)
        if (pixel_at(ticks->places[i], s->rows) == row) label = ticks->labels[i];
    printf("%*s %s", s->margin, label,
           s->palette == ASCII ? (*label ? "+" : "|") : (*label ? "\u2524" : "\u2502"));
    for (int column = 0; column < s->columns; column++)
        (inspect_is_line(s->figure) ? print_line_character : print_map_character)(s, column, row);
    reset_colour(s);
    putchar('\n');
}

static void print_x_axis(const screen *s) {
    inspect_ticks ticks = inspect_choose_ticks(&s->figure->x.scale, s->columns, 3, 1);
    const char *labels[MOST_COLUMNS] = {0};
    for (int i = 0; i < ticks.count; i++)
        labels[pixel_at(ticks.places[i], s->columns)] = ticks.labels[i];
    printf("%*s %s", s->margin, "", s->palette == ASCII ? "+" : "\u2514");
    for (int x = 0; x < s->columns; x++)
        fputs(s->palette == ASCII ? (labels[x] ? "+" : "-") : (labels[x] ? "\u252c" : "\u2500"),
              stdout);
    putchar('\n');
    int used = 0;
    for (int x = 0; x < s->columns; x++) {
        if (!labels[x]) continue;
        int start = s->margin + 2 + x - (int)strlen(labels[x]) / 2;
        used += printf("%*s%s", start > used ? start - used : used > 0, "", labels[x]);
    }
    int end = s->margin + 2 + s->columns;
    printf("%*s  %s\n", end > used ? end - used : 0, "", CLI_ESCAPED(s->figure->x.name));
}

static void print_key(const screen *s) {
    const inspect_figure *figure = s->figure;
    if (!inspect_is_line(figure) && figure->counts[INSPECT_NUMBER] > 0) {
        /* Enough digits to tell the ends apart. */
        long double first = figure->values.first, last = figure->values.last;
        int digits = (int)fminl(6 + log10l(fmaxl(fabsl(last) / (last - first), 1)), 19);
        int columns = s->palette == ASCII ? (int)sizeof ramp - 1 : BAR_COLUMNS;
        printf("%*s  %.*Lg ", s->margin, "", digits, first);
        for (int x = 0; x < columns; x++)
            print_swatch(s, INSPECT_NUMBER, (x + 0.5) / columns);
        reset_colour(s);
        printf(" %.*Lg%s%s\n", digits, last, *figure->units ? " " : "", CLI_ESCAPED(figure->units));
    }
    int shown = 0;
    for (inspect_look look = INSPECT_NAN; look <= INSPECT_HOLE; look++) {
        if (figure->counts[look] == 0) continue;
        printf("%*s  ", shown++ > 0 ? 1 : s->margin, "");
        if (s->palette == ASCII && look == INSPECT_HOLE)
            fputs(inspect_is_line(figure) ? "/" : "blank", stdout);
        else
            print_swatch(s, look, 0);
        reset_colour(s);
        printf("%s %s", s->palette == ASCII ? ":" : "", inspect_caption_of(figure, look).text);
    }
    if (shown > 0) putchar('\n');
}

void inspect_draw_in_terminal(const inspect_figure *figure) {
    screen s = lay_out(figure);
    bool line = inspect_is_line(figure);
    inspect_ticks ticks =
        inspect_choose_ticks(line ? &figure->values : &figure->y.scale, s.rows, 2.5, 0);
    s.margin = ticks.widest;
    if (line) inspect_trace_line(figure, draw_dots, &s);
    puts(CLI_ESCAPED(figure->title));
    const char *name = line ? figure->units : figure->y.name;
    if (*name) printf("%*s\n", s.margin + 2, CLI_ESCAPED(name));
    for (int row = s.rows - 1; row >= 0; row--)
        print_row(&s, &ticks, row);
    print_x_axis(&s);
    print_key(&s);
}
