/* The tables. */
#include "report.h"

#include "tools/common/text.h"

#include <string.h>

#define SHOWN(object, key) CLI_ESCAPED(bench_text(object, key))

static cli_short size_of(const json_t *object, const char *key) {
    const json_t *bytes = json_object_get(object, key);
    return json_is_integer(bytes) ? cli_size((uint64_t)json_integer_value(bytes))
                                  : (cli_short){"?"};
}

static cli_short duration(double seconds) {
    cli_short out;
    bool brief = seconds < 0.9995;
    (void)snprintf(out.text, sizeof out.text, "%.3g %s", brief ? seconds * 1e3 : seconds,
                   brief ? "ms" : "s");
    return out;
}

/* How far apart the fastest and slowest runs were, in per cent of the median. */
static double spread(const json_t *result) {
    double median = bench_number(result, "median");
    return median > 0 ? 100 * (bench_number(result, "max") - bench_number(result, "min")) / median
                      : 0;
}

static const char *met_or_missed(const json_t *verdict) {
    return json_is_true(json_object_get(verdict, "met")) ? "met" : "missed";
}

/* ---- For a terminal ---- */

void bench_print_heading(const json_t *results) {
    printf("ckpt %s, %s\n", SHOWN(results, "version"), SHOWN(results, "mpi"));
    printf("%s, %.0f cores, %s of memory; in %s\n", SHOWN(results, "processor"),
           bench_number(results, "cores"), size_of(results, "memory_bytes").text,
           SHOWN(results, "directory"));
    if (*bench_text(results, "options")) printf("ckpt's options: %s\n", SHOWN(results, "options"));
    printf("Medians of %.0f; the spread is (slowest - fastest) / median.\n",
           bench_number(results, "repeats"));
}

static void print_result(const json_t *row, const json_t *result) {
    printf("  %-8s %-16s", SHOWN(result, "contestant"), SHOWN(result, "setting"));
    double median = bench_number(result, "median");
    if (json_object_get(result, "skipped"))
        printf(" skipped: %s\n", SHOWN(result, "skipped"));
    else if (median <= 0)
        printf(" FAILED: %s\n", SHOWN(result, "error"));
    else
        printf(" %9s %6.0f%% %8.2f %11s %11s\n", duration(median).text, spread(result),
               bench_number(row, "bytes") / median / 1e9, size_of(result, "stored_bytes").text,
               size_of(result, "memory_bytes").text);
}

void bench_print_row(const json_t *row) {
    printf("\n%s: %s (%s, %s)\n", SHOWN(row, "row"), SHOWN(row, "title"),
           size_of(row, "bytes").text,
           cli_count((uint64_t)json_integer_value(json_object_get(row, "ranks")), "rank", "ranks")
               .text);
    printf("  %-25s %9s %7s %8s %11s %11s\n", "", "median", "spread", "GB/s", "stored",
           "memory/rank");
    const json_t *results = json_object_get(row, "results"),
                 *verdict = json_object_get(row, "verdict");
    for (size_t i = 0; i < json_array_size(results); i++)
        print_result(row, json_array_get(results, i));
    if (json_is_object(verdict)) {
        printf("  ckpt is %.2fx as fast as %s", bench_number(verdict, "ratio"),
               SHOWN(verdict, "rival"));
        if (json_object_get(verdict, "size_ratio"))
            printf(", at %.1f%% of the size", 100 * bench_number(verdict, "size_ratio"));
        if (json_object_get(verdict, "limit_ratio"))
            printf(", at %.0f%% of the limit", 100 * bench_number(verdict, "limit_ratio"));
        if (json_object_get(row, "target"))
            printf("; target %gx %s", bench_number(row, "target"), met_or_missed(verdict));
        putchar('\n');
    }
    (void)fflush(stdout);
}

/* ---- Markdown ---- */

void bench_print_as_text(const char *text) {
    for (const char *at = CLI_ESCAPED(text); *at; at++) {
        if (strchr("<>&\"|*_`[]\\", *at))
            printf("&#%d;", *at);
        else
            putchar(*at);
    }
}

static const json_t *best_result(const json_t *row, const char *contestant) {
    const json_t *results = json_object_get(row, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (json_is_true(json_object_get(result, "best")) &&
            strcmp(bench_text(result, "contestant"), contestant) == 0)
            return result;
    }
    return NULL;
}

static void print_time_cell(const json_t *result) {
    if (result)
        printf("%s (%.0f%%)", duration(bench_number(result, "median")).text, spread(result));
    printf(" | ");
}

static void print_markdown_row(const json_t *row) {
    const json_t *verdict = json_object_get(row, "verdict"), *ours = best_result(row, "ckpt");
    printf("| ");
    bench_print_as_text(bench_text(row, "row"));
    printf(" | ");
    bench_print_as_text(bench_text(row, "title"));
    printf(" | %s | %.0f | ", size_of(row, "bytes").text, bench_number(row, "ranks"));
    print_time_cell(ours);
    bench_print_as_text(bench_text(verdict, "rival"));
    putchar(' ');
    print_time_cell(best_result(row, bench_text(verdict, "rival")));
    print_time_cell(best_result(row, "device"));
    if (json_is_object(verdict)) printf("**%.2fx**", bench_number(verdict, "ratio"));
    if (json_object_get(verdict, "size_ratio"))
        printf(", %.1f%% of the size", 100 * bench_number(verdict, "size_ratio"));
    if (json_object_get(verdict, "limit_ratio"))
        printf(", %.0f%% of the limit", 100 * bench_number(verdict, "limit_ratio"));
    printf(" | ");
    if (json_object_get(verdict, "met"))
        printf("%gx, %s", bench_number(row, "target"), met_or_missed(verdict));
    printf(" | %s |\n", ours ? size_of(ours, "memory_bytes").text : "");
}

void bench_print_markdown(const json_t *results) {
    bench_print_as_text(bench_text(results, "processor"));
    printf(", %.0f cores, %s of memory; ", bench_number(results, "cores"),
           size_of(results, "memory_bytes").text);
    bench_print_as_text(bench_text(results, "mpi"));
    printf(". Medians of %.0f, with the spread in brackets.\n\n", bench_number(results, "repeats"));
    puts("| Row | Workload | Data | Ranks | ckpt | Best rival | Device limit | Ratio | Target | "
         "Memory |");
    puts("|---|---|--:|--:|--:|--:|--:|--:|---|--:|");
    const json_t *rows = json_object_get(results, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_markdown_row(json_array_get(rows, i));
}
