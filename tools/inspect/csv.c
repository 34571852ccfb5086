#include "csv.h"

#include "axes.h"
#include "describe.h"
#include "numbers.h"
#include "tools/common/text.h"

#include <inttypes.h>

/* Quotes by RFC 4180. A spreadsheet takes a field that starts like a formula for one even then, but
 * not after an apostrophe. Escaping has dealt with tabs and line ends. */
static void print_text(const char *text, size_t size) {
    size_t first = 0;
    while (first < size && text[first] == ' ')
        first++;
    fputs(first < size && text[first] && strchr("=+-@", text[first]) ? "\"'" : "\"", stdout);
    for (const char *quote; (quote = memchr(text, '"', size)); text = quote + 1) {
        cli_print_escaped(stdout, text, (size_t)(quote - text));
        fputs("\"\"", stdout);
        size -= (size_t)(quote + 1 - text);
    }
    cli_print_escaped(stdout, text, size);
    putchar('"');
}

enum { MOST_COLUMNS = CKPT_MAX_DIMS + 4 };

typedef struct {
    char names[MOST_COLUMNS][CKPT_MAX_NAME + sizeof ".real" + MOST_COLUMNS];
    int count;
} heading;

/* A name that is taken gets an underscore, since readers find columns by name. */
static void print_column(heading *h, const char *name, const char *suffix) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./";
    char *text = h->names[h->count];
    size_t size = (size_t)snprintf(text, sizeof h->names[0], "%s%s", name, suffix);
    for (int i = 0; i < h->count;) {
        if (strcmp(text, h->names[i++]) != 0) continue;
        text[size++] = '_';
        text[size] = '\0';
        i = 0;
    }
    if (h->count++ > 0) putchar(',');
    if (strspn(text, plain) == size)
        fputs(text, stdout);
    else
        print_text(text, size);
}

static void print_heading(const inspect_csv *csv, const char *name, const inspect_axes *axes) {
    heading h = {.count = 0};
    print_column(&h, "step", "");
    print_column(&h, "time", "");
    for (int d = 0; d < axes->count; d++)
        print_column(&h, axes->along[d].name, "");
    print_column(&h, name, csv->is_complex ? ".real" : "");
    if (csv->is_complex) print_column(&h, name, ".imag");
    putchar('\n');
}

static inspect_number format_position(const inspect_axis *axis, uint64_t index) {
    if (!axis->has_coordinates) return inspect_format_number(CKPT_U64, &index);
    /* More digits would show only that the spacing is not exact in binary. */
    inspect_number out;
    (void)snprintf(out.text, sizeof out.text, "%.15g",
                   axis->origin + (double)index * axis->spacing);
    return out;
}

static void put_field(const char *text, char end) {
    fputs_unlocked(text, stdout);
    putchar_unlocked(end);
}

/* Few readers of tables take a NaN with a sign. */
static void put_number(ckpt_type type, const uint8_t *value, char end) {
    inspect_number number = inspect_format_number(type, value);
    put_field(strcmp(number.text, "-nan") == 0 ? "nan" : number.text, end);
}

static void print_last_fields(ckpt_type type, const uint8_t *value, size_t size) {
    if (type == CKPT_TEXT) {
        print_text((const char *)value, inspect_unpadded(value, size));
        putchar('\n');
    } else if (inspect_is_complex(type)) {
        ckpt_type part = type == CKPT_C64 ? CKPT_F32 : CKPT_F64;
        put_number(part, value, ',');
        put_number(part, value + size / 2, '\n');
    } else {
        put_number(type, value, '\n');
    }
}

static ckpt_status print_rows(void *context, const inspect_tile *tile) {
    (void)context;
    const inspect_axes *axes = tile->subject->state;
    const inspect_piece *piece = tile->pieces;
    ckpt_box rows = *tile->box;
    rows.ndims = axes->count;
    size_t each = tile->count / cli_box_elements(&rows), width = ckpt_type_size(piece->type);
    inspect_number step = inspect_format_number(CKPT_I64, &tile->subject->steps->number);
    inspect_number positions[CKPT_MAX_DIMS];
    uint64_t at[CKPT_MAX_DIMS], shown[CKPT_MAX_DIMS];
    memcpy(at, rows.start, sizeof at);
    memset(shown, 0xff, sizeof shown);
    for (size_t i = 0; i < tile->count; i += each, cli_box_advance(&rows, at)) {
        if (inspect_lacks_values(piece, i, each)) continue;
        put_field(step.text, ',');
        if (axes->time_is_text) print_text(axes->time, strlen(axes->time));
        put_field(axes->time_is_text ? "" : axes->time, ',');
        for (int d = 0; d < axes->count; d++) {
            if (shown[d] != at[d]) positions[d] = format_position(&axes->along[d], at[d]);
            shown[d] = at[d];
            put_field(positions[d].text, ',');
        }
        print_last_fields(piece->type, piece->bytes + i * width, each * width);
    }
    return inspect_check_output();
}

ckpt_status inspect_add_to_csv(inspect_csv *csv, const ckpt_entry *entry, const ckpt_box *box) {
    inspect_axes axes;
    CKPT_TRY(inspect_find_axes(csv->tour->view->reader, entry, &axes));
    bool is_complex = inspect_is_complex(inspect_element_type(entry));
    if (!csv->has_heading) {
        *csv = (inspect_csv){csv->tour, true, is_complex, axes.count};
        print_heading(csv, entry->name, &axes);
    }
    if (is_complex != csv->is_complex || axes.count != csv->axes)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "entry \"%s\" needs other columns than in the steps before; dump them "
                         "apart, with --steps",
                         entry->name);
    inspect_request request = {.job = {.take = print_rows,
                                       .end = inspect_end_on_tour,
                                       .context = csv->tour,
                                       .in_order = true,
                                       .covers = INSPECT_VALUES,
                                       .maps_holes = true},
                               .entries = {*entry},
                               .box = *box,
                               .state = &axes,
                               .state_size = sizeof axes};
    return inspect_scan_add(csv->tour->scan, &request);
}
