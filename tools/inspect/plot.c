/* ckpt-inspect plot: chooses a slice of an array, and shows it as a heat map or a line. */
#include "commands.h"
#include "numbers.h"
#include "picture.h"
#include "tools/common/output.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/bytes.h"

#include <inttypes.h>
#include <stdlib.h>

static const cli_option png_option = {
    .name = "png", .value = "OUT", .help = "write a picture, in place of drawing in the terminal"};
static const cli_option range_option = {
    .name = "range",
    .value = "LOW:HIGH",
    .help = "the ends of the scale of values (default: the least and the greatest)"};

static ckpt_status parse_range(const char *text, inspect_scale *out) {
    char low[64];
    const char *colon = strchr(text, ':');
    double ends[2] = {0};
    if (!colon) return CKPT_FAIL(CKPT_EARG, "--range: '%s' is not LOW:HIGH", text);
    (void)snprintf(low, sizeof low, "%.*s", (int)(colon - text), text);
    CKPT_TRY(cli_parse_real("--range", low, &ends[0]));
    CKPT_TRY(cli_parse_real("--range", colon + 1, &ends[1]));
    *out = (inspect_scale){ends[0], .last = ends[1]};
    return ends[0] < ends[1] ? CKPT_OK : CKPT_FAIL(CKPT_EARG, "--range: LOW must be below HIGH");
}

/* ---- The slice ---- */

/* What the blocks that meet a box tell. */
typedef struct {
    const ckpt_box *box;
    bool any;
    uint64_t low[CKPT_MAX_DIMS], high[CKPT_MAX_DIMS]; /* enclose them */
    uint64_t nearest[CKPT_MAX_DIMS];                  /* the stored index nearest to the middle */
} block_hull;

static ckpt_status add_to_hull(void *context, const ckpt_block *block) {
    block_hull *s = context;
    ckpt_box part = cli_box_clip(&block->box, s->box);
    for (int d = 0; d < part.ndims; d++) {
        uint64_t middle = s->box->start[d] + s->box->count[d] / 2;
        uint64_t end = part.start[d] + part.count[d];
        uint64_t nearest = ckpt__min(ckpt__max(middle, part.start[d]), end - 1);
        if (!s->any || cli_distance(nearest, middle) < cli_distance(s->nearest[d], middle))
            s->nearest[d] = nearest;
        s->low[d] = s->any ? ckpt__min(s->low[d], part.start[d]) : part.start[d];
        s->high[d] = ckpt__max(s->high[d], end);
    }
    s->any = true;
    return CKPT_OK;
}

static ckpt_status find_hull(ckpt_reader *reader, const ckpt_entry *entry, const ckpt_box *box,
                             block_hull *out) {
    *out = (block_hull){.box = box};
    return entry->untiled ? ckpt_each_block_in(reader, entry->name, box, add_to_hull, out)
                          : CKPT_OK;
}

/* Leaves the two longest dimensions. Each of the others is cut at its middle, or as near to that as
 * anything is stored. */
static ckpt_status cut_to_plane(ckpt_reader *reader, const ckpt_entry *entry, ckpt_box *box) {
    for (;;) {
        int long_ones = 0, shortest = -1;
        for (int d = 0; d < box->ndims; d++) {
            if (box->count[d] == 1) continue;
            long_ones++;
            if (shortest < 0 || box->count[d] < box->count[shortest]) shortest = d;
        }
        if (long_ones <= 2) return CKPT_OK;
        block_hull s;
        CKPT_TRY(find_hull(reader, entry, box, &s));
        box->start[shortest] =
            s.any ? s.nearest[shortest] : box->start[shortest] + box->count[shortest] / 2;
        box->count[shortest] = 1;
    }
}

/* Closes in on blocks that would be specks in a picture of the whole. */
static ckpt_status crop_to_blocks(ckpt_reader *reader, const ckpt_entry *entry, ckpt_box *box) {
    enum { SPECK = 16 };
    block_hull s;
    CKPT_TRY(find_hull(reader, entry, box, &s));
    for (int d = 0; s.any && d < box->ndims; d++) {
        uint64_t used = s.high[d] - s.low[d], margin = used / SPECK + 1;
        if (used >= box->count[d] / SPECK) continue;
        box->start[d] = s.low[d] - ckpt__min(margin, s.low[d]);
        box->count[d] = ckpt__min(s.high[d] + margin, entry->shape[d]) - box->start[d];
    }
    return CKPT_OK;
}

static ckpt_status choose_slice(const inspect_view *view, const ckpt_entry *entry, ckpt_box *box) {
    const char *what = !entry->is_array                ? "a file"
                       : !ckpt_is_numeric(entry->type) ? "text"
                       : entry->ndims == 0             ? "a scalar"
                                                       : NULL;
    if (what)
        return CKPT_FAIL(CKPT_EMISMATCH, "entry \"%s\" is %s; `ckpt-inspect dump` prints it",
                         entry->name, what);
    CKPT_TRY(inspect_chosen_box(view->call, entry, box));
    bool given = cli_has(view->call, &inspect_box_option);
    if (cli_box_elements(box) == 0)
        return CKPT_FAIL(given ? CKPT_EARG : CKPT_EMISMATCH, "the %s is empty",
                         given ? "box" : "array");
    CKPT_TRY(cut_to_plane(view->reader, entry, box));
    return given ? CKPT_OK : crop_to_blocks(view->reader, entry, box);
}

/* ---- The figure ---- */

static inspect_side side_of(const ckpt_box *box, const inspect_axes *axes, int d) {
    if (d < 0) return (inspect_side){d, .count = 1, .name = ""};
    const inspect_axis *axis = &axes->along[d];
    long double first = (long double)box->start[d] - 0.5L;
    return (inspect_side){d, box->start[d], box->count[d], .name = axis->name,
                          .scale = {inspect_coordinate(axis, first),
                                    inspect_coordinate(axis, first + (long double)box->count[d]),
                                    !axis->has_coordinates}};
}

/* "u[3,:,0:8] at step 40, time 1.5" */
static void write_title(inspect_figure *figure, const inspect_view *view, const ckpt_entry *entry,
                        const ckpt_box *box, const inspect_axes *axes) {
    char ranges[CKPT_MAX_DIMS * 44] = "";
    for (int d = 0; d < box->ndims; d++) {
        char *end = ranges + strlen(ranges);
        const char *format = box->count[d] == 1               ? "%s%" PRIu64
                             : box->count[d] == box->shape[d] ? "%s:"
                                                              : "%s%" PRIu64 ":%" PRIu64;
        (void)snprintf(end, sizeof ranges - (size_t)(end - ranges), format, d > 0 ? "," : "",
                       box->start[d], box->start[d] + box->count[d]);
    }
    const char *bar = inspect_is_complex(entry->type) ? "|" : "";
    (void)snprintf(figure->title, sizeof figure->title, "%s%s[%s]%s at step %" PRId64 "%s%s", bar,
                   entry->name, ranges, bar, ckpt_reader_step(view->reader)->number,
                   *axes->time ? ", time " : "", axes->time);
}

/* Draws in the terminal if `path` is NULL. */
static ckpt_status draw(const inspect_view *view, const char *path) {
    const char *range = cli_value(view->call, &range_option);
    inspect_scale values = {0};
    if (range) CKPT_TRY(parse_range(range, &values));
    ckpt_entry entry;
    ckpt_box box;
    inspect_axes axes;
    CKPT_TRY(ckpt_find_entry(view->reader, view->call->operands[1], &entry));
    CKPT_TRY(choose_slice(view, &entry, &box));
    CKPT_TRY(inspect_find_axes(view->reader, &entry, &axes));
    int x = -1, y = -1, width = 0, height = 0;
    for (int d = 0; d < box.ndims; d++) {
        if (box.count[d] == 1) continue;
        y = x;
        x = d;
    }
    inspect_figure figure = {.units = axes.units,
                             .x = side_of(&box, &axes, x < 0 ? box.ndims - 1 : x),
                             .y = side_of(&box, &axes, y)};
    write_title(&figure, view, &entry, &box, &axes);
    (path ? inspect_png_room : inspect_terminal_room)(&figure, &width, &height);
    ckpt_status status = inspect_fill_figure(&figure, view, &entry, &box, width, height);
    if (range) figure.values = values;
    if (status == CKPT_OK && path) status = inspect_draw_png(&figure, path);
    if (status == CKPT_OK && !path) inspect_draw_in_terminal(&figure);
    free(figure.cells);
    return status;
}

static ckpt_status plot(inspect_view *view) {
    const char *path = cli_value(view->call, &png_option);
    if (!path) return draw(view, NULL);
    cli_output output;
    CKPT_TRY(cli_check_distinct(view->path, path));
    CKPT_TRY(cli_output_begin(&output, path, cli_has(view->call, &cli_force_option)));
    output.limit = cli_access_of(view->path);
    return cli_output_end(&output, draw(view, output.path));
}

static cli_exit run(const cli_call *call) {
    return inspect_with_step(call, plot);
}

const cli_command inspect_plot = {
    .name = "plot",
    .operands = "FILE NAME",
    .summary = "draw a slice of an array as a heat map, or a line",
    .details = "A box with one long dimension gives a line, and one with two a heat map. With\n"
               "more, the shortest are cut at their middle. NaNs, infinities and holes have\n"
               "marks of their own. The attributes dims, origin, spacing and units label it.",
    .examples = "ckpt-inspect plot run.ckpt temperature\n"
                "ckpt-inspect plot run.ckpt temperature --box :,8,8 --step 100 --png line.png",
    .options = {&cli_step_option, &inspect_box_option, &png_option, &range_option,
                &cli_force_option, &inspect_threads_option},
    .run = run};
