/* Shows results, which are always the JSON that docs/man/ckpt-bench.1 describes. A saved file may
 * have been edited, so a missing value reads as 0 or "", and all text is escaped. */
#ifndef CKPT_BENCH_REPORT_H
#define CKPT_BENCH_REPORT_H

#include "tools/common/json.h"

/* For a terminal: the machine, then each row with all its contestants. */
void bench_print_heading(const json_t *results);
void bench_print_row(const json_t *row);
/* One line for each row. */
void bench_print_markdown(const json_t *results);
/* An SVG bar chart of each row's ratio. */
void bench_print_chart(const json_t *results);

static inline double bench_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline const char *bench_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Prints text for Markdown or XML, with what either would take as markup as character
 * references. */
void bench_print_as_text(const char *text);

#endif
