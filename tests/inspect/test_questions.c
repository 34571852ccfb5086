/* stats, diff within a tolerance, CSV, attributes beside steps and following: what a model of small
 * numbers does not reach. */
#include "fixture.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static void put_list(draft step, const char *name, ckpt_type type, uint64_t count,
                     const void *values) {
    put_values(step, name, type, (ckpt_box){.ndims = 1, .shape = {count}, .count = {count}}, values,
               0);
}

static void put_strings(draft step, const char *name, uint64_t count, uint64_t width,
                        const void *values) {
    put_values(step, name, CKPT_TEXT,
               (ckpt_box){.ndims = 2, .shape = {count, width}, .count = {count, width}}, values, 0);
}

static void put_word(draft step, const char *owner, const char *key, const char *word) {
    ASSERT_OK(ckpt_put_attr(step.w, owner, key, CKPT_TEXT, word, strlen(word)));
}

Test(stats, covers_every_step_or_those_chosen_and_passes_over_files) {
    make_sample("a");
    cr_assert_str_eq(
        INSPECT("stats", "a", "--steps", "1..3:2").out,
        "      STEP            MIN            MAX           MEAN      NANS      INFS  NAME\n"
        "         1            100            123          111.5         0         0  grid\n"
        "         3            300            323          311.5         0         0  grid\n");
    json_t *all = parsed(INSPECT("stats", "a", "g*", "--json"));
    cr_assert_eq(json_array_size(all), 3);
    assert_json(json_array_get(all, 1), "{'step': 2, 'name': 'grid', 'min': 200, 'max': 223, "
                                        "'mean': 211.5, 'nans': 0, 'infs': 0}");
    run_result none = INSPECT("stats", "a", "config", "--json");
    ASSERT_EXIT(none, 3);
    assert_json(parsed(none), "[]");
    ASSERT_EXIT(INSPECT("stats", "a", "--steps", "9"), 3);
    ASSERT_EXIT(INSPECT("stats", "a", "--threads", "0"), 2);
}

Test(stats, keeps_extreme_values_exact) {
    draft step = begin_step("a", NULL, 1, NULL);
    put_list(step, "bool", CKPT_BOOL, 4, (uint8_t[]){1, 0, 1, 1});
    put_list(step, "complex", CKPT_C128, 3, (double[]){3, -4, INFINITY, NAN, 0, -INFINITY});
    put_list(step, "empty", CKPT_F32, 0, NULL);
    put_list(step, "huge", CKPT_F64, 3, (double[]){DBL_MAX, DBL_MAX, DBL_MAX});
    put_list(step, "i64", CKPT_I64, 3, (int64_t[]){INT64_MIN + 1, INT64_MAX, 3});
    put_list(step, "nan", CKPT_F32, 2, (float[]){NAN, -INFINITY});
    put_strings(step, "text", 1, 2, "ab");
    put_list(step, "u64", CKPT_U64, 2, (uint64_t[]){UINT64_MAX, UINT64_MAX - 2});
    commit_step(step);
    const char *out = INSPECT("stats", "a", "--json").out;
    const char *rows[] = {
        "\"bool\", \"min\": 0, \"max\": 1, \"mean\": 0.75,",
        "\"complex\", \"min\": 5, \"max\": 5, \"mean\": 5, \"nans\": 1, \"infs\": 1}",
        "\"empty\", \"min\": null, \"max\": null, \"mean\": null, \"nans\": 0,",
        "\"mean\": 1.7976931348623157e+308,",
        "\"min\": -9223372036854775807, \"max\": 9223372036854775807, \"mean\": 1,",
        "\"nan\", \"min\": null, \"max\": null, \"mean\": null, \"nans\": 1, \"infs\": 1}",
        "\"min\": 18446744073709551613, \"max\": 18446744073709551615,"};
    for (size_t i = 0; i < LENGTH_OF(rows); i++)
        ASSERT_CONTAINS(out, rows[i]);
    cr_assert_null(strstr(out, "text"));
}

Test(stats, names_a_damaged_array_and_goes_on) {
    for (int64_t number = 1; number <= 3; number++) {
        draft step = begin_step("a", NULL, number, NULL);
        uint8_t *values = random_bytes((uint64_t)number, 9 << 20);
        if (number == 2)
            memcpy(values + (5 << 20), "a place to damage", sizeof "a place to damage");
        put_list(step, "u", CKPT_U8, 9 << 20, values);
        put_list(step, "v", CKPT_U8, 1, "x");
        commit_step(step);
    }
    damage_text("a", "a place to damage");
    run_result result = INSPECT("stats", "a", "--json", "--threads", "3");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "a: step 2: entry \"u\": checksum mismatch");
    cr_assert_eq(json_array_size(parsed(result)), 5);
    cr_assert_null(strstr(result.out, "2, \"name\": \"u\""));
}

Test(stats, names_a_step_that_is_only_on_the_nodes_and_goes_on) {
    ckpt_container *c = NULL;
    make_dirs(scratch("node"));
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_CREATE,
                               text("sync=off drain=100 local_dir=%s", scratch("node")), &c));
    for (int64_t number = 1; number <= 3; number++) {
        draft step = {c, NULL};
        ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &step.w));
        put_list(step, "u", CKPT_U8, 1 << 20, random_bytes((uint64_t)number, 1 << 20));
        ASSERT_OK(ckpt_commit(step.w, true));
    }
    run_result result = INSPECT("stats", "a", "--json");
    ASSERT_OK(ckpt_close(c));
    ASSERT_EXIT(result, 3);
    ASSERT_CONTAINS(result.err, "only on the nodes");
    ASSERT_CONTAINS(result.err, "a: step 2: ");
    ASSERT_CONTAINS(result.err, "a: step 3: ");
}

Test(fill, one_that_does_not_fit_is_named_and_leaves_holes_without_a_value) {
    draft step = begin_step("a", NULL, 1, NULL);
    put_values(step, "u", CKPT_U8, (ckpt_box){.ndims = 1, .shape = {2}, .count = {1}}, "\5",
               CKPT_UNTILED);
    ASSERT_OK(ckpt_put_attr(step.w, "u", "_FillValue", CKPT_I32, &(int32_t){-999}, 1));
    put_values(step, "v", CKPT_F32, (ckpt_box){.ndims = 1, .shape = {3}, .count = {1}}, &(float){2},
               CKPT_UNTILED);
    ASSERT_OK(ckpt_put_attr(step.w, "v", "_FillValue", CKPT_F64, &(double){NAN}, 1));
    commit_step(step);
    run_result result = INSPECT("stats", "a", "--json");
    ASSERT_CONTAINS(result.err, "u: its _FillValue is not one u8");
    ASSERT_CONTAINS(result.out, "\"u\", \"min\": 5, \"max\": 5,");
    ASSERT_CONTAINS(result.out, "\"mean\": 2, \"nans\": 2,");
    ASSERT_CONTAINS(INSPECT("dump", "a", "u").out, "[0] 5 -\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "v").out, "[0] 2 nan nan\n");
}

static void write_pair(void) {
    for (int side = 0; side < 2; side++) {
        draft step = begin_step(side ? "b" : "a", NULL, 1, NULL);
        put_list(step, "f/u", CKPT_F64, 4,
                 (double[]){NAN, side ? -0.0 : 0.0, side ? 100 : 100.5, side ? 1 : 1.25});
        put_list(step, "ids", CKPT_I64, 1, (int64_t[]){INT64_MAX - side});
        put_list(step, "mask", CKPT_BOOL, 1, (uint8_t[]){(uint8_t)side});
        put_strings(step, "names", 3, 4, side ? "ab\0\0wxyzsame" : "abc\0WXYZsame");
        put_text(step, "note", side ? "1" : "2");
        ASSERT_OK(ckpt_put_attr(step.w, "f", "dt", CKPT_F64, &(double){1 + side * 1e-9}, 1));
        ASSERT_OK(ckpt_put_attr(step.w, NULL, "cycle", CKPT_I32, &side, 1));
        if (side) put_text(step, "only", "");
        commit_step(step);
    }
}

Test(tolerance, passes_small_errors_and_names_the_largest) {
    write_pair();
    run_result close = INSPECT("diff", "a", "b", "f", "--atol", "0.5");
    ASSERT_RAN(close);
    cr_assert_str_eq(close.out, "f/u: within tolerance, largest error 0.5 (relative 0.005) at [2]: "
                                "100.5 in A, 100 in B\n");
    run_result far = INSPECT("diff", "a", "b", "f", "--rtol", "1e-2");
    ASSERT_EXIT(far, 1);
    cr_assert_str_eq(far.out, "f/u: differs in 1 of 4 elements, first at [3]: 1.25 in A, 1 in B\n"
                              "f/u: largest error 0.25 (relative 0.25) at [3]: 1.25 in A, 1 in B\n"
                              "1 difference between step 1 of a (A) and step 1 of b (B)\n");
    ASSERT_CONTAINS(INSPECT("diff", "a", "b", "f").out, "f: attribute 'dt' differs");
    ASSERT_EXIT(INSPECT("diff", "a", "b", "ids", "--atol", "0.5"), 1);
    ASSERT_RAN(INSPECT("diff", "a", "b", "ids", "--atol", "1"));
}

Test(tolerance, does_not_apply_to_files_strings_or_booleans) {
    write_pair();
    run_result result = INSPECT("diff", "a", "b", "[mn]*", "--atol", "1e9");
    ASSERT_EXIT(result, 1);
    cr_assert_str_eq(result.out,
                     "mask: differs in 1 of 1 elements, first at [0]: false in A, true in B\n"
                     "names: differs in 2 of 3 strings, first at [0]: \"abc\" in A, \"ab\" in B\n"
                     "note: differs in 1 of 1 bytes, first at [0]: 50 in A, 49 in B\n"
                     "3 differences between step 1 of a (A) and step 1 of b (B)\n");
}

Test(tolerance, a_bad_one_or_a_glob_that_matches_nothing_never_passes_for_equality) {
    write_pair();
    const char *bad[] = {"-1", "nan", "inf", "1e-3x", "", "0,5"};
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        ASSERT_EXIT(INSPECT("diff", "a", "a", "--rtol", bad[i]), 2);
    ASSERT_EXIT(INSPECT("diff", "a", "b", "typo"), 3);
    ASSERT_CONTAINS(INSPECT("diff", "a", "b", "only").out, "only: only in B\n1 difference");
    ASSERT_CONTAINS(INSPECT("diff", "b", "a", "only").out, "only: only in A\n1 difference");
}

Test(csv, gives_values_over_time_at_their_coordinates) {
    for (int64_t number = 0; number <= 40; number += 10) {
        draft step = begin_step("s%T", NULL, number, NULL);
        double u[2][3] = {{0}, {1, (double)number + 0.1, -(double)NAN}};
        if (number != 20)
            put_values(step, "f/u", CKPT_F64,
                       (ckpt_box){.ndims = 2, .shape = {2, 3}, .count = {2, 3}}, u, 0);
        ASSERT_OK(ckpt_put_attr(step.w, NULL, "time", CKPT_F32, &(float){(float)number / 100}, 1));
        put_word(step, "f/u", "dims", "y, x");
        ASSERT_OK(ckpt_put_attr(step.w, "f/u", "origin", CKPT_I32, (int32_t[]){5, 0}, 2));
        ASSERT_OK(ckpt_put_attr(step.w, "f/u", "spacing", CKPT_F64, (double[]){-2, 0.1}, 2));
        commit_step(step);
    }
    cr_assert_str_eq(
        INSPECT("dump", "s%T", "f/u", "--box", "1,1:", "--steps", "..:20", "--csv").out,
        "step,time,y,x,f/u\n0,0,3,0.1,0.1\n0,0,3,0.2,nan\n"
        "40,0.4,3,0.1,40.1\n40,0.4,3,0.2,nan\n");
    cr_assert_str_eq(INSPECT("dump", "s%T", "f/u", "--box", "1,1", "--csv").out,
                     "step,time,y,x,f/u\n40,0.4,3,0.1,40.1\n");
    run_result plain = INSPECT("dump", "s%T", "f/u", "--box", "1,1", "--steps", "10,30");
    ASSERT_CONTAINS(plain.out, "values:\n  [1,1] 10.1\nstep 30:\nf/u: f64 2x3");
    ASSERT_EXIT(INSPECT("dump", "s%T", "f/u", "--steps", "20", "--csv"), 3);
    ASSERT_EXIT(INSPECT("dump", "s%T", "f/u", "--steps", "10", "--step", "10"), 2);
    ASSERT_EXIT(INSPECT("dump", "s%T", "--csv"), 2);
}

Test(csv, names_and_strings_stay_text) {
    draft step = begin_step("a", NULL, 1, NULL);
    put_strings(step, "=HYPERLINK(\"x\",1)", 5, 4, "a,b\0 +1\0@\"\n\033-2\0\0\0\0\0\0");
    put_word(step, "=HYPERLINK(\"x\",1)", "dims", "-x");
    put_word(step, NULL, "time", "=1+1");
    put_list(step, "time", CKPT_I8, 1, (int8_t[]){-3});
    put_word(step, "time", "dims", "time");
    commit_step(step);
    cr_assert_str_eq(INSPECT("dump", "a", "=HYPERLINK(\"x\",1)", "--csv").out,
                     "step,time,\"'-x\",\"'=HYPERLINK(\"\"x\"\",1)\"\n"
                     "1,\"'=1+1\",0,\"a,b\"\n"
                     "1,\"'=1+1\",1,\"' +1\"\n"
                     "1,\"'=1+1\",2,\"'@\"\"\\x0a\\x1b\"\n"
                     "1,\"'=1+1\",3,\"'-2\"\n"
                     "1,\"'=1+1\",4,\"\"\n");
    cr_assert_str_eq(INSPECT("dump", "a", "time", "--csv").out,
                     "step,time,time_,time__\n1,\"'=1+1\",0,-3\n");
}

Test(csv, an_entry_that_changes_its_dimensions_is_refused) {
    for (int number = 0; number < 2; number++) {
        draft step = begin_step("a", NULL, number, NULL);
        put_values(step, "u", CKPT_U8, (ckpt_box){.ndims = number, .shape = {1}, .count = {1}}, "x",
                   0);
        commit_step(step);
    }
    run_result result = INSPECT("dump", "a", "u", "--csv", "--steps", "0..");
    ASSERT_EXIT(result, 3);
    cr_assert_str_eq(result.out, "step,time,u\n0,,120\n");
    ASSERT_CONTAINS(result.err, "step 1: entry \"u\" needs other columns");
}

Test(box, cuts_a_file_for_cat_but_only_arrays_for_extract) {
    make_sample("a");
    cr_assert_str_eq(INSPECT("cat", "a", "config", "--box", "1:7").out, "config");
    ASSERT_RAN(INSPECT("extract", "a", "out", "--box", "1:3,2"));
    cr_assert_str_eq(read_file(scratch("out/config"), NULL), sample_text("config", 3));
    cr_assert_arr_eq(read_file(scratch("out/grid.npy"), NULL) + 128, ((int32_t[]){308, 314}), 8);
    run_result outside = INSPECT("extract", "a", "other", "--box", "9");
    ASSERT_EXIT(outside, 2);
    ASSERT_CONTAINS(outside.err, "skipped grid: --box");
    ASSERT_EXIT(INSPECT("extract", "a", "never", "--box", "x"), 2);
    cr_assert_not(file_exists(scratch("never")));
}

Test(steps, lists_attributes_beside_each_step) {
    add_sample_step("a", 1);
    draft step = begin_step("a", NULL, 2, "last");
    ASSERT_OK(ckpt_put_attr(step.w, NULL, "v", CKPT_F64, (double[]){0.5, INFINITY}, 2));
    ASSERT_OK(ckpt_put_attr(step.w, NULL, "z", CKPT_C64, (float[]){1, -2}, 1));
    put_word(step, NULL, "who", "\033me");
    commit_step(step);
    run_result table = INSPECT("steps", "a", "--attr", "time", "--attr", "v", "--attr", "who");
    ASSERT_RAN(table);
    ASSERT_CONTAINS(table.out, "          time             v           who  LABEL\n");
    ASSERT_CONTAINS(table.out, "Z           0.1             -             -  label-1\n");
    ASSERT_CONTAINS(table.out, "Z             -       0.5,inf        \\x1bme  last\n");
    json_t *steps = parsed(INSPECT("steps", "a", "--json", "--attr", "time", "--attr", "v",
                                   "--attr", "z", "--attr", "who", "--attr", "time"));
    assert_json(json_object_get(json_array_get(steps, 0), "attrs"),
                "{'time': 0.1, 'v': null, 'z': null, 'who': null}");
    assert_json(json_object_get(json_array_get(steps, 1), "attrs"),
                "{'time': null, 'v': [0.5, 'inf'], 'z': [1, -2], 'who': '\\u001bme'}");
}

static void commit_at(ckpt_container *c, int64_t number, double time) {
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
    ASSERT_OK(ckpt_put_attr(w, NULL, "time", CKPT_F64, &time, 1));
    ASSERT_OK(ckpt_commit(w, true));
}

Test(steps, follows_a_job_until_it_ends_and_lists_each_commit_once) {
    const char *paths[] = {"a", "s%T"};
    for (size_t i = 0; i < LENGTH_OF(paths); i++) {
        ckpt_container *c = NULL;
        ASSERT_OK(ckpt_open_serial(scratch("%s", paths[i]), CKPT_APPEND, "sync=off keep=2", &c));
        commit_at(c, 1, 0.5);
        process follower =
            run_start((run_options){0}, LIST("ckpt-inspect", "steps", paths[i], "--follow",
                                             "--json", "--attr", "time"));
        const int64_t numbers[] = {2, 2, 3, 4};
        for (size_t k = 0; k < LENGTH_OF(numbers); k++) {
            cr_assert_not_null(run_await_output(&follower, text("{\"time\": %zu.5}}\n", k)));
            commit_at(c, numbers[k], (double)k + 1.5);
        }
        ASSERT_OK(ckpt_close(c));
        run_result result = run_wait(&follower);
        ASSERT_RAN(result);
        const char *seen = "";
        for (char *line, *rest = result.out; *(line = strsep(&rest, "\n"));) {
            json_t *row = parsed((run_result){.out = line, .report = line});
            seen = text("%s%lld;", seen, json_integer_value(json_object_get(row, "number")));
        }
        cr_assert_str_eq(seen, "1;2;2;3;4;");
        cr_assert_str_eq(INSPECT("steps", paths[i], "--follow").out,
                         INSPECT("steps", paths[i]).out);
    }
}
