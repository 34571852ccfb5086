/* ckpt-bench check on one node. tests/cluster runs it on several. */
#include "tests/support/test.h"
#include "tools/bench/duel.h"

#include <jansson.h>

static run_result check_with(int ranks, const char *setting, const char *seconds) {
    return run_with((run_options){.ranks = ranks, .env = LIST(setting)},
                    LIST("ckpt-bench", "check", "--size", "300k", "--seconds", seconds, "--json"));
}

/* One text member of each object in a list, with a space after each. */
static const char *column(run_result run, const char *list, const char *key) {
    json_t *results = json_loads(run.out, 0, NULL);
    cr_assert(results, "not JSON: %s", run.report);
    const json_t *items = json_object_get(results, list);
    const char *all = "";
    for (size_t i = 0; i < json_array_size(items); i++)
        all = text("%s%s ", all, json_string_value(json_object_get(json_array_get(items, i), key)));
    json_decref(results);
    return all;
}

Test(check, a_local_directory_passes_and_the_best_options_are_those_that_were_kept) {
    run_result run = check_with(3, "CKPT_OPTIONS=chunk=64K", "600");
    ASSERT_RAN(run);
    cr_assert_str_eq(column(run, "checks", "name"), "shared restart series locks visibility kill ");
    cr_assert_str_eq(column(run, "checks", "outcome"),
                     "passed passed passed passed passed passed ");
    ASSERT_CONTAINS(column(run, "settings", "setting"),
                    "io=posix direct=on direct=off aggregators=1 ");

    json_t *results = json_loads(run.out, 0, NULL);
    const json_t *settings = json_object_get(results, "settings");
    const char *best = "chunk=64K";
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *each = json_array_get(settings, i);
        cr_assert_gt(json_number_value(json_object_get(each, "ratio")), 0, "%s", run.out);
        if (json_is_true(json_object_get(each, "kept")))
            best = text("%s %s", best, json_string_value(json_object_get(each, "setting")));
    }
    cr_assert_str_eq(json_string_value(json_object_get(results, "best")), best);
    json_decref(results);
    cr_assert_str_empty(list_dir(scratch_dir()));
}

Test(check, locks_that_other_jobs_do_not_meet_fail_it_and_nothing_is_tuned) {
    run_result run = check_with(2, "LD_PRELOAD=" WEAK_STORAGE, "600");
    ASSERT_EXIT(run, 1);
    cr_assert_str_eq(column(run, "checks", "outcome"),
                     "passed passed passed failed passed passed ");
    ASSERT_CONTAINS(run.out, "rank 1 could open for writing");
    cr_assert_str_empty(column(run, "settings", "setting"));
    cr_assert_str_empty(list_dir(scratch_dir()));
}

Test(check, one_process_skips_what_needs_two_and_says_how_little_it_shows) {
    cr_assert_str_eq(column(check_with(0, "CKPT_OPTIONS=", "0"), "checks", "outcome"),
                     "passed passed passed skipped skipped passed ");
    run_result run = RUN("ckpt-bench", "check", "--seconds", "0");
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.out, "run this as a job on two or more");
}

Test(check, bad_requests_are_not_blamed_on_the_file_system) {
    run_result run = check_with(2, "CKPT_OPTIONS=speed=high", "0");
    ASSERT_EXIT(run, 2);
    ASSERT_CONTAINS(run.err, "speed");
    ASSERT_EXIT(check_with(0, "CKPT_OPTIONS=", "soon"), 2);
    ASSERT_EXIT(RUN("ckpt-bench", "check", "--dir", "absent"), 3);
    cr_assert_str_empty(list_dir(scratch_dir()));
}

Test(check, a_setting_wins_only_by_a_tenth_in_every_round) {
    bench_duel duel = {2, .with = {5, 8, 1}, .without = {10, 10, 10}};
    cr_assert(bench_duel_is_open(&duel));
    duel.rounds = 3;
    cr_assert(bench_duel_is_won(&duel));
    cr_assert_float_eq(bench_duel_ratio(&duel), 1.25, 1e-9);
    duel.with[1] = 9.5;
    cr_assert_not(bench_duel_is_won(&duel));
    duel.rounds = 2;
    cr_assert_not(bench_duel_is_open(&duel));
}
