/* What a user must be able to read off a plot. */
#include "fixture.h"

#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROWS = 700, COLUMNS = 1400 };

/* It rises from 10 to 20 along x. The first half of the rows lacks its last quarter. One element is
 * NaN, three quarters of the way up and a quarter of the way along. */
static void write_ramp(void) {
    double(*u)[COLUMNS] = test_alloc(sizeof(double[ROWS][COLUMNS]));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        u[i / COLUMNS][i % COLUMNS] = 10 + 10.0 * (i % COLUMNS) / (COLUMNS - 1);
    u[3 * ROWS / 4][COLUMNS / 4] = NAN;
    draft step = begin_step("a", NULL, 7, NULL);
    ckpt_box box = {2, {ROWS, COLUMNS}, {0}, {ROWS / 2, 3 * COLUMNS / 4}, {8 * COLUMNS, 8}};
    put_values(step, "u", CKPT_F64, box, u, CKPT_UNTILED);
    box.start[0] = ROWS / 2;
    box.count[1] = COLUMNS;
    put_values(step, "u", CKPT_F64, box, u[ROWS / 2], CKPT_UNTILED);
    ASSERT_OK(ckpt_put_attr(step.w, "u", "dims", CKPT_TEXT, "north east\033", 11));
    ASSERT_OK(ckpt_put_attr(step.w, "u", "units", CKPT_TEXT, "m/s", 3));
    ASSERT_OK(ckpt_put_attr(step.w, "u", "origin", CKPT_F64, (double[]){0, 100}, 2));
    ASSERT_OK(ckpt_put_attr(step.w, "u", "spacing", CKPT_F64, &(double){0.01}, 1));
    ASSERT_OK(ckpt_put_attr(step.w, NULL, "time", CKPT_F64, &(double){2.5}, 1));
    commit_step(step);
}

static int count_of(const char *whole, const char *part) {
    int count = 0;
    for (; (whole = strstr(whole, part)); whole++)
        count++;
    return count;
}

Test(plot, a_map_in_ascii_has_axes_a_scale_and_marks) {
    write_ramp();
    run_result map = INSPECT("plot", "a", "u");
    ASSERT_RAN(map);
    ASSERT_CONTAINS(map.out, "u[:,:] at step 7, time 2.5\nnorth\n");
    ASSERT_CONTAINS(map.out,
                    "\n6 +.......:::::::-------=======++++++++*******#######%%%%%%%@@@@@@@\n");
    ASSERT_CONTAINS(map.out,
                    "\n0 +.......:::::::-------=======++++++++*******#####                \n");
    ASSERT_CONTAINS(map.out, ":::--N----===");
    cr_assert_eq(count_of(map.out, "-N-"), 1);
    ASSERT_CONTAINS(map.out, " 100 ");
    ASSERT_CONTAINS(map.out, " 112 ");
    ASSERT_CONTAINS(map.out, "  east\\x1b\n");
    ASSERT_CONTAINS(map.out, "10 .:-=+*#%@ 20 m/s\n");
    ASSERT_CONTAINS(map.out, "N: 1 NaN   blank: 122500 holes\n");
    ASSERT_CONTAINS(INSPECT("plot", "a", "u", "--range", "-90:10").out,
                    "+@@@@@@@@@@@@@@@@@@@@@@@@");
}

Test(plot, a_line_keeps_a_spike_that_is_narrower_than_a_column) {
    enum { LENGTH = 3 << 20 };
    int16_t *values = test_alloc(LENGTH * sizeof *values);
    values[LENGTH - 5] = 500;
    draft step = begin_step("a", NULL, 1, NULL);
    put_values(step, "u", CKPT_I16,
               (ckpt_box){.ndims = 2, .shape = {LENGTH, 1}, .count = {LENGTH, 1}}, values, 0);
    commit_step(step);
    run_result line = INSPECT("plot", "a", "u");
    ASSERT_CONTAINS(line.out, text("\n500 +%64s\n", "*"));
    ASSERT_CONTAINS(line.out, "\n  0 +*****************************");
}

Test(plot, cuts_the_shortest_dimensions_where_something_is_stored) {
    const uint64_t side = 1 << 18;
    draft step = begin_step("a", NULL, 1, NULL);
    put_values(step, "vector", CKPT_U8,
               (ckpt_box){.ndims = 3, .shape = {5, 4, 3}, .count = {5, 4, 3}}, random_bytes(1, 60),
               0);
    put_values(step, "sparse", CKPT_U8,
               (ckpt_box){3, {side, side, side}, {9, 100, 200}, {4, 4, 4}, {0}},
               random_bytes(1, 64), CKPT_UNTILED);
    commit_step(step);
    ASSERT_CONTAINS(INSPECT("plot", "a", "vector").out, "vector[:,:,1] at step 1\n");
    ASSERT_CONTAINS(INSPECT("plot", "a", "sparse").out, "sparse[12,99:105,199:205] at step 1\n");
    ASSERT_CONTAINS(INSPECT("plot", "a", "sparse", "--box", "0").out, "blank: 6.87e+10 holes");
}

Test(plot, draws_values_that_have_no_usual_scale) {
    const double cases[][4] = {{0, 0, 0, 0},
                               {-DBL_MAX, DBL_MAX, DBL_MAX, 0},
                               {1, 1 + DBL_EPSILON, 1, 1},
                               {DBL_TRUE_MIN, 0, 0, 0},
                               {NAN, INFINITY, NAN, NAN}};
    const char *scales[] = {"-1 .:-=+*#%@ 1\n", "-1.79769e+308 .:-=+*#%@ 1.79769e+308\n",
                            " 1 .:-=+*#%@ 1.00000000000000022", " 0 .:-=+*#%@ 4.94066e-324\n",
                            "N: 3 NaNs   I: 1 infinity\n"};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        draft step = begin_step("a", NULL, 1, NULL);
        put_values(step, "u", CKPT_F64, (ckpt_box){.ndims = 2, .shape = {2, 2}, .count = {2, 2}},
                   cases[i], 0);
        commit_step(step);
        ASSERT_CONTAINS(INSPECT("plot", "a", "u").out, scales[i]);
        ASSERT_RAN(INSPECT("plot", "a", "u", "--box", "0"));
        ASSERT_RAN(INSPECT("plot", "a", "u", "--box", "0,0"));
#ifdef CKPT_HAVE_PNG
        ASSERT_RAN(INSPECT("plot", "a", "u", "--png", "p", "--force"));
        ASSERT_RAN(INSPECT("plot", "a", "u", "--png", "p", "--force", "--box", "0"));
#endif
    }
}

Test(plot, says_what_it_cannot_draw) {
    make_sample("a");
    run_result file = INSPECT("plot", "a", "config");
    ASSERT_EXIT(file, 3);
    ASSERT_CONTAINS(file.err, "is a file; `ckpt-inspect dump` prints it");
    ASSERT_EXIT(INSPECT("plot", "a", "grid", "--box", "2:2"), 2);
    ASSERT_EXIT(INSPECT("plot", "a", "grid", "--range", "3:3"), 2);
    ASSERT_EXIT(INSPECT("plot", "a", "grid", "--range", "3"), 2);
}

/* What a terminal receives from a command whose output is small. */
static const char *on_terminal(const char *command) {
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0 || grantpt(master) != 0 || unlockpt(master) != 0)
        cr_skip_test("there is no pseudo-terminal");
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    const char *script = text("exec >%s; unset NO_COLOR COLORTERM; export TERM=xterm; "
                              "stty rows 14 cols 40 <&1; %s; printf '$'",
                              ptsname(master), command);
    process shell = run_start((run_options){0}, LIST("sh", "-c", script));
    char *seen = test_alloc(1 << 16);
    for (size_t size = 0; size == 0 || seen[size - 1] != '$'; size++)
        cr_assert(size + 1 < 1 << 16 && read(master, seen + size, 1) == 1);
    ASSERT_RAN(run_wait(&shell));
    close(terminal);
    close(master);
    return seen;
}

Test(plot, a_terminal_gets_colour_that_fits_its_window) {
    write_ramp();
    const char *map = on_terminal("COLORTERM=truecolor ckpt-inspect plot a u");
    cr_assert_eq(count_of(map, "\u2580"), 24 * 6);
    cr_assert_eq(count_of(map, "2;235;20;40m"), 2, "the NaN, and its key");
    cr_assert_leq(count_of(map, "\n"), 13);
    ASSERT_CONTAINS(on_terminal("ckpt-inspect plot a u"), "\033[48;5;");
    ASSERT_CONTAINS(on_terminal("ckpt-inspect plot a u --box 699"), "\xe2\xa0");
    cr_assert_null(strchr(on_terminal("NO_COLOR=1 ckpt-inspect plot a u"), '\033'));
}

#ifdef CKPT_HAVE_PNG
#include <png.h>

typedef struct {
    int width, height;
    uint8_t (*pixels)[3];
} picture;

static picture read_png(const char *name) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&image, scratch("%s", name)));
    image.format = PNG_FORMAT_RGB;
    picture p = {(int)image.width, (int)image.height, test_alloc(PNG_IMAGE_SIZE(image))};
    cr_assert(png_image_finish_read(&image, NULL, p.pixels, 0, NULL));
    return p;
}

static bool is_colour(picture p, int x, int y, const uint8_t colour[3]) {
    return memcmp(p.pixels[y * p.width + x], colour, 3) == 0;
}

Test(plot, a_png_shows_the_values_a_single_nan_and_the_holes_where_they_are) {
    enum { WIDTH = 640, HEIGHT = 320 };
    const uint8_t lowest[] = {68, 1, 84}, highest[] = {253, 231, 37}, nan[] = {235, 20, 40};
    const uint8_t hole[] = {222, 222, 222};
    write_ramp();
    ASSERT_RAN(INSPECT("plot", "a", "u", "--png", "p.png", "--range", "11:19"));
    picture p = read_png("p.png");
    int corner = 0;
    while (corner < p.width * p.height && !is_colour(p, corner, 0, lowest))
        corner++;
    int left = corner % p.width, top = corner / p.width;
    cr_assert(left + WIDTH < p.width && top + HEIGHT < p.height);
    cr_assert(is_colour(p, left, top + HEIGHT - 1, lowest));
    cr_assert(is_colour(p, left + WIDTH - 1, top, highest));
    int nans = 0, holes = 0, misplaced = 0, lighter = 0;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            bool is_nan = is_colour(p, left + x, top + y, nan);
            bool is_hole = is_colour(p, left + x, top + y, hole);
            nans += is_nan;
            holes += is_hole;
            misplaced += is_nan && (abs(x - WIDTH / 4) > 3 || abs(y - HEIGHT / 4) > 3);
            misplaced += is_hole && (x < 3 * WIDTH / 4 || y < HEIGHT / 2);
        }
        /* The colour bar, whose green falls from top to bottom. */
        const uint8_t *bar = p.pixels[(top + y) * p.width + left + WIDTH + 30];
        lighter += y > 0 && bar[1] < bar[1 - 3 * p.width];
    }
    cr_assert(nans >= 16 && holes > WIDTH * HEIGHT / 10 && misplaced == 0 && lighter > 200,
              "%d %d %d %d", nans, holes, misplaced, lighter);
}

Test(plot, a_png_replaces_nothing_unasked_and_is_as_private_as_its_source) {
    make_sample("a");
    cr_assert_eq(chmod(scratch("a"), 0600), 0);
    write_text(scratch("p.png"), "mine");
    ASSERT_EXIT(INSPECT("plot", "a", "grid", "--png", "p.png"), 3);
    ASSERT_EXIT(INSPECT("plot", "a", "config", "--png", "p.png", "--force"), 3);
    cr_assert_str_eq(read_file(scratch("p.png"), NULL), "mine");
    ASSERT_EXIT(INSPECT("plot", "a", "grid", "--png", "a", "--force"), 2);
    ASSERT_RAN(INSPECT("plot", "a", "grid", "--png", "p.png", "--force"));
    struct stat info;
    cr_assert(stat(scratch("p.png"), &info) == 0 && (info.st_mode & 077) == 0);
    cr_assert_str_eq(list_dir(scratch_dir()), "a p.png");
}
#endif
