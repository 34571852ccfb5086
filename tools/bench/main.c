/* ckpt-bench: times ckpt beside other ways to store the same data. */
#include "check.h"
#include "contestant.h"
#include "probe.h"
#include "report.h"
#include "run.h"
#include "tools/common/parallel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static cli_exit list(const cli_call *call) {
    (void)call;
    printf("%-13s %-46s %-7s %s\n", "ROW", "WORKLOAD", "TARGET", "RIVALS (AND YARDSTICKS)");
    for (const bench_row *row = bench_rows; row->id; row++) {
        char target[16] = "";
        if (row->target > 0) (void)snprintf(target, sizeof target, "%gx", row->target);
        printf("%-13s %-46s %-7s %s", row->id, row->title, target, row->rivals);
        if (row->yardsticks) printf(" (%s)", row->yardsticks);
        putchar('\n');
    }
    printf("\n%-13s %s\n", "CONTESTANT", "SETTINGS");
    for (const bench_contestant *const *who = bench_contestants; *who; who++) {
        printf("%-13s %s", (*who)->name,
               (*who)->open ? (*who)->settings[0] : "(not in this build)");
        for (int i = 1; i < BENCH_MAX_SETTINGS && (*who)->settings[i]; i++)
            printf(", %s", (*who)->settings[i]);
        putchar('\n');
    }
    return CLI_SOUND;
}

static const cli_option markdown_option = {"markdown", NULL, "as a Markdown table", false},
                        chart_option = {"chart", NULL, "as an SVG chart", false};

static ckpt_status load(const char *path, json_t **results) {
    FILE *file = fopen(path, "re");
    if (!file) return ckpt__fail_errno(errno, "cannot open %s", path);
    /* Some editors add a byte order mark, which Jansson refuses. */
    int next = getc(file);
    for (const char *mark = "\xEF\xBB\xBF"; *mark && next == (unsigned char)*mark; mark++)
        next = getc(file);
    (void)ungetc(next, file);
    json_error_t error;
    *results = json_loadf(file, 0, &error);
    (void)fclose(file);
    if (json_is_array(json_object_get(*results, "rows"))) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "%s is not the JSON that ckpt-bench --output saves: %s", path,
                     *results ? "it has no rows" : error.text);
}

static cli_exit show(const cli_call *call) {
    if (cli_has(call, &markdown_option) && cli_has(call, &chart_option))
        return cli_misuse(call, "give only one of --markdown and --chart");
    json_t *results = NULL;
    ckpt_status status = load(call->operands[0], &results);
    if (status == CKPT_OK && cli_has(call, &markdown_option)) {
        bench_print_markdown(results);
    } else if (status == CKPT_OK && cli_has(call, &chart_option)) {
        bench_print_chart(results);
    } else if (status == CKPT_OK) {
        bench_print_heading(results);
        const json_t *rows = json_object_get(results, "rows");
        for (size_t i = 0; i < json_array_size(rows); i++)
            bench_print_row(json_array_get(rows, i));
    }
    json_decref(results);
    return cli_report(call, status);
}

static const cli_command list_command = {.name = "list",
                                         .operands = "",
                                         .summary =
                                             "list the rows, and the contestants of this build",
                                         .examples = "ckpt-bench list",
                                         .run = list};

static const cli_command show_command = {.name = "show",
                                         .operands = "FILE",
                                         .summary = "show saved results as a table or a chart",
                                         .examples =
                                             "ckpt-bench show results.json --chart > results.svg",
                                         .options = {&markdown_option, &chart_option},
                                         .run = show};

int main(int argc, char **argv) {
    const char *victims_container = getenv(BENCH_VICTIM_VARIABLE);
    if (victims_container) return bench_write_until_killed(victims_container);
    const cli_command *const commands[] = {&bench_run_command, &bench_check_command, &list_command,
                                           &show_command, NULL};
    const cli_tool tool = {"ckpt-bench", "time ckpt beside other ways to store the same data",
                           commands, &bench_run_command};
    return (int)cli_parallel_main(&tool, argc, argv);
}
