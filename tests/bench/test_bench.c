/* ckpt-bench as users run it, on sizes so small that its times mean nothing. */
#include "tests/support/test.h"
#include "tools/bench/rows.h"

#include <jansson.h>

#define SMALL "--size", "300k", "--files", "40", "--steps", "5", "--blocks", "30"

static json_t *parsed(const char *json) {
    json_t *value = json_loads(json, 0, NULL);
    cr_assert(value, "not JSON: %s", json);
    return value;
}

static const json_t *nth(const json_t *object, const char *key, size_t index) {
    return json_array_get(json_object_get(object, key), index);
}

static double number(const json_t *object, const char *key) {
    cr_assert(json_is_number(json_object_get(object, key)), "no number called %s", key);
    return json_number_value(json_object_get(object, key));
}

Test(bench, every_row_runs_reads_back_and_leaves_no_file) {
    run_result run =
        run_with((run_options){.ranks = 2, .env = LIST("SCR_CACHE_BASE=.")},
                 LIST("ckpt-bench", "--rows", "all", SMALL, "--repeats", "1", "--json"));
    ASSERT_RAN(run);
    json_t *results = parsed(run.out);
    for (size_t i = 0; bench_rows[i].id; i++) {
        const json_t *row = nth(results, "rows", i), *ours = nth(row, "results", 0);
        cr_assert_str_eq(json_string_value(json_object_get(row, "row")), bench_rows[i].id);
        bool may_skip = bench_rows[i].codec || bench_rows[i].loses_node;
        if (bench_rows[i].redundancy && json_array_size(json_object_get(row, "results")) == 1)
            continue; /* the build lacks ISA-L */
        cr_assert((may_skip && json_object_get(ours, "skipped")) ||
                  number(ours, "stored_bytes") > 0);
    }
    json_decref(results);
    cr_assert_str_empty(list_dir(scratch_dir()));
}

Test(bench, the_ratio_is_of_medians_on_each_rank_count_asked_for) {
    run_result run = RUN_MPI(3, "ckpt-bench", "--rows", "5", SMALL, "--ranks", "1,3",
                             "--contestants", "CKPT, plain", "--json");
    ASSERT_RAN(run);
    json_t *results = parsed(run.out);
    for (size_t i = 0; i < 2; i++) {
        const json_t *row = nth(results, "rows", i), *ours = nth(row, "results", 0);
        cr_assert_eq(number(row, "ranks"), 1 + 2 * (double)i);
        double sum = 0, median = number(ours, "median");
        for (size_t j = 0; j < 3; j++)
            sum += json_number_value(nth(ours, "seconds", j));
        cr_assert_float_eq(median, sum - number(ours, "min") - number(ours, "max"), sum * 1e-4);
        double ratio = number(nth(row, "results", 1), "median") / median;
        cr_assert_float_eq(number(json_object_get(row, "verdict"), "ratio"), ratio, ratio * 1e-4);
    }
    json_decref(results);
}

Test(bench, saved_results_show_again_and_are_not_overwritten) {
    ASSERT_RAN(RUN("ckpt-bench", "--rows", "4", SMALL, "--output", "r.json"));
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json").out, "target 6x");
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json", "--markdown").out,
                    "| 4 | Write many small");
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json", "--chart").out, "<rect x=");
    const char *before = read_file(scratch("r.json"), NULL);
    ASSERT_EXIT(RUN("ckpt-bench", "--rows", "5", SMALL, "--output", "r.json"), 3);
    cr_assert_str_eq(read_file(scratch("r.json"), NULL), before);
}

Test(bench, a_row_meets_its_target_by_its_ratio_or_at_the_limit_of_the_device) {
    run_result run = RUN("ckpt-bench", "--rows", "4", SMALL, "--json");
    ASSERT_RAN(run);
    json_t *results = parsed(run.out);
    const json_t *verdict = json_object_get(nth(results, "rows", 0), "verdict");
    bool has_device = json_object_get(verdict, "limit_ratio") != NULL;
    if (has_device)
        cr_assert_eq(json_is_true(json_object_get(verdict, "met")),
                     number(verdict, "ratio") >= 6 || number(verdict, "limit_ratio") >= 0.95);
    json_decref(results);
    if (!has_device) cr_skip_test("this file system has no direct I/O");
}

Test(bench, text_in_saved_results_stays_text) {
    write_text(scratch("r.json"), "\xEF\xBB\xBF{\"rows\": [{\"title\": \"<b>|\\u001b\"}]}\r\n");
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json").out, "<b>|\\x1");
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json", "--chart").out, "&#60;b&#62;");
    ASSERT_CONTAINS(RUN("ckpt-bench", "show", "r.json", "--markdown").out, "&#124;");
    write_text(scratch("r.json"), "[]");
    ASSERT_EXIT(RUN("ckpt-bench", "show", "r.json"), 1);
}

Test(bench, bad_requests_are_refused_by_name_and_leave_no_file) {
    const struct {
        const char *option, *value, *message;
        int status;
    } cases[] = {{"--rows", "0", "no row '0'", 2},        {"--contestants", "tar", "no 'tar'", 2},
                 {"--ranks", "4", "mpiexec -n 4", 2},     {"--repeats", "0", "--repeats", 2},
                 {"--options", "speed=high", "speed", 2}, {"--dir", "absent", "absent", 3}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        run_result run = RUN("ckpt-bench", SMALL, cases[i].option, cases[i].value);
        ASSERT_EXIT(run, cases[i].status);
        ASSERT_CONTAINS(run.err, cases[i].message);
    }
    run_result run = RUN("ckpt-bench", "--rows", "1", "--size", "900000G");
    ASSERT_EXIT(run, 3);
    ASSERT_CONTAINS(run.err, "lower --size");
    cr_assert_str_empty(list_dir(scratch_dir()));
}

Test(bench, the_cluster_rows_stand_apart_and_a_write_is_held_to_the_limit) {
    const char *ids = "";
    for (const bench_row *row = bench_rows; row->id; row++) {
        if (!bench_row_matches(row, "cluster")) continue;
        cr_assert_not(bench_row_matches(row, "main") || bench_row_matches(row, "wide"));
        ids = text("%s%s ", ids, row->id);
    }
    cr_assert_str_eq(ids, "11 12 13 ");

    run_result run = RUN_MPI(2, "ckpt-bench", "--rows", "11", SMALL, "--json");
    ASSERT_RAN(run);
    json_t *results = parsed(run.out);
    const json_t *verdict = json_object_get(nth(results, "rows", 0), "verdict");
    bool has_rival = json_is_object(verdict);
    if (has_rival)
        cr_assert_eq(json_is_true(json_object_get(verdict, "met")),
                     number(verdict, "ratio") >= 1 && number(verdict, "limit_ratio") >= 0.95);
    json_decref(results);
    if (!has_rival) cr_skip_test("this build has neither HDF5 nor ADIOS2");
}
