/* The chart: a bar for each row, from parity with the best rival to ckpt's ratio. The scale is
 * logarithmic, so that twice as fast and half as fast are equally long. */
#include "report.h"

#include <math.h>

enum {
    LOWEST_POWER = -2,
    HIGHEST_POWER = 4,
    PER_DOUBLING = 64,
    LABELS = 400,
    RIGHT_MARGIN = 130,
    TOP = 56,
    LINE = 22,
    BAR = 14
};

static double x_of(double ratio) {
    double power = fmin(fmax(log2(ratio), LOWEST_POWER), HIGHEST_POWER);
    return LABELS + (power - LOWEST_POWER) * PER_DOUBLING;
}

static void print_line(double x, size_t top, size_t bottom, const char *colour, int width) {
    printf("<path d=\"M%.1f %zuV%zu\" stroke=\"%s\" stroke-width=\"%d\"/>\n", x, top, bottom,
           colour, width);
}

static void print_bar(const json_t *row, size_t y) {
    const json_t *verdict = json_object_get(row, "verdict");
    printf("<text x=\"10\" y=\"%zu\">", y + BAR - 3);
    bench_print_as_text(bench_text(row, "row"));
    printf("</text><text x=\"100\" y=\"%zu\">", y + BAR - 3);
    bench_print_as_text(bench_text(row, "title"));
    puts("</text>");
    double ratio = bench_number(verdict, "ratio"), target = bench_number(row, "target");
    if (ratio <= 0) return;
    printf("<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
           x_of(fmin(ratio, 1)), y, fabs(x_of(ratio) - x_of(1)), BAR,
           ratio < 1 ? "#d98a2b" : "#3b7dbf");
    if (target > 0) print_line(x_of(target), y - 2, y + BAR + 2, "#000", 2);
    printf("<text x=\"%.1f\" y=\"%zu\">%.2fx ", x_of(fmax(fmax(ratio, target), 1)) + 6, y + BAR - 3,
           ratio);
    bench_print_as_text(bench_text(verdict, "rival"));
    puts("</text>");
}

void bench_print_chart(const json_t *results) {
    const json_t *rows = json_object_get(results, "rows");
    size_t bottom = TOP + LINE * json_array_size(rows);
    printf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%zu\" "
           "font-family=\"sans-serif\" font-size=\"12\">\n",
           x_of(INFINITY) + RIGHT_MARGIN, bottom + LINE / 2);
    puts(
        "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
        "<text x=\"10\" y=\"22\" font-size=\"14\" font-weight=\"bold\">How many times as fast ckpt "
        "is as the best rival (a black mark is the target)</text>");
    for (int power = LOWEST_POWER; power <= HIGHEST_POWER; power++) {
        double ratio = exp2(power);
        print_line(x_of(ratio), TOP - 6, bottom, power == 0 ? "#666" : "#ddd", 1);
        printf("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%gx</text>\n", x_of(ratio),
               TOP - 11, ratio);
    }
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_bar(json_array_get(rows, i), TOP + LINE * i);
    puts("</svg>");
}
