/* verify, map and the dump of records, on sound and damaged containers. */
#include "fixture.h"
#include "src/container/container.h"

#include <inttypes.h>
#include <unistd.h>

static json_t *verified(const char *path, int status) {
    run_result result = INSPECT("verify", path, "--json");
    ASSERT_EXIT(result, status);
    return parsed(result);
}

/* One member of each element of an array, as an array. */
static json_t *column(json_t *report, const char *array, const char *key) {
    json_t *values = json_array(), *elements = json_object_get(report, array);
    for (size_t i = 0; i < json_array_size(elements); i++)
        json_array_append(values, json_object_get(json_array_get(elements, i), key));
    return values;
}

/* Where the catalog record lies, or else the record of step `number`. */
static ckpt_pointer place_of(const char *path, const int64_t *number) {
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("%s", path), CKPT_READ, NULL, &c));
    ckpt_pointer place = c->catalog->volume->header.catalog;
    if (number) {
        ASSERT_OK(ckpt_find_step(c, *number, &(ckpt_step){0}));
        place = ckpt__rows_at(&c->found, 0)->record;
    }
    ASSERT_OK(ckpt_close(c));
    return place;
}

Test(verify, goes_by_commit_order_and_passes_over_failed_steps) {
    make_sample("a");
    add_sample_step("a", 2);
    add_sample_step("a", 4);
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_APPEND, "sync=off", &c));
    ASSERT_OK(ckpt_mark_failed(c, 4));
    ASSERT_OK(ckpt_close(c));
    json_t *report = verified("a", 0);
    assert_json(column(report, "steps", "number"), "[4,2,3,1]");
    json_object_del(report, "steps");
    assert_json(report, "{'findings':[], 'advice':[], 'state':'sound', 'pending':null,"
                        "'newest_sound_checkpoint':2}");
}

Test(verify, says_what_is_broken_what_is_good_and_what_to_type) {
    make_sample("my run");
    uint64_t at = offset_of("my run", sample_text("ranks/1", 3));
    flip_byte(scratch("my run"), at);
    run_result result = INSPECT("verify", "my run");
    ASSERT_EXIT(result, 1);
    const char *lines[] = {
        text("step 3: ranks/1: checksum mismatch in the 19 bytes at byte %" PRIu64 "\n", at),
        "step 3 'label-3': DAMAGED: 1 of 5 entries lost, 4 sound\n",
        "step 2 'label-2': sound",
        "Newest sound checkpoint: step 2 'label-2'\n",
        "    ckpt-edit current 'my run' 2\n",
        "    ckpt-inspect extract 'my run' step-3 --step 3\n",
        "    ckpt-edit salvage 'my run' 'salvaged-my run'\n",
        "    ckpt-edit drop 'my run' 3\n"};
    for (size_t i = 0; i < LENGTH_OF(lines); i++)
        ASSERT_CONTAINS(result.out, lines[i]);
}

static void follow_advice(const char *path, const char *copy, const char *its_steps) {
    json_t *commands = column(verified(path, 1), "advice", "command");
    cr_assert_gt(json_array_size(commands), 0);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        run_result result =
            RUN_SHELL("'%s'/bin/%s", BUILD_DIR, json_string_value(json_array_get(commands, i)));
        /* Those that meet the damage say so. */
        cr_assert(result.status == 0 || result.status == 1, "%s", result.report);
    }
    assert_json(column(verified(copy, 0), "steps", "number"), its_steps);
}

Test(verify, the_advice_works_as_typed) {
    make_sample("it's");
    damage_text("it's", sample_text("config", 3));
    follow_advice("it's", "salvaged-it's", "[2,1]");
    cr_assert_str_eq(list_dir(scratch("step-3")), "grid.npy ranks");
    ASSERT_RAN(INSPECT("verify", "it's"));

    make_sample("s.%T");
    flip_byte(scratch("s.3"), 60);
    follow_advice("s.%T", "salvaged-s.%T", "[3,2,1]");
    remove_tree(scratch("salvaged-s.3"));
    flip_byte(scratch("s.3"), 4096 + 60);
    follow_advice("s.%T", "salvaged-s.3", "[3]");
    ASSERT_RAN(INSPECT("verify", "s.%T"));

    make_sample("cut");
    cr_assert_eq(truncate(scratch("cut"), (off_t)offset_of("cut", sample_text("config", 3))), 0);
    follow_advice("cut", "salvaged-cut", "[2,1]");
}

Test(verify, never_advises_dropping_all_that_is_left) {
    add_sample_step("a", 1);
    damage_text("a", sample_text("config", 1));
    run_result result = INSPECT("verify", "a");
    ASSERT_CONTAINS(result.out, "Newest sound checkpoint: none");
    cr_assert_null(strstr(result.out, "drop"));
    cr_assert_null(strstr(result.out, "every sound step"));
}

Test(verify, step_and_first_sound_narrow_the_work) {
    make_sample("a");
    damage_text("a", sample_text("config", 1));
    ASSERT_RAN(INSPECT("verify", "a", "--step", "label-2"));
    ASSERT_RAN(INSPECT("verify", "a", "--first-sound"));
    ASSERT_EXIT(INSPECT("verify", "a", "--step", "1"), 1);
    ASSERT_EXIT(INSPECT("verify", "a", "--step", "1", "--first-sound"), 2);
    damage_text("a", sample_text("config", 3));
    run_result result = INSPECT("verify", "a", "--first-sound", "--json");
    ASSERT_EXIT(result, 1);
    assert_json(column(parsed(result), "steps", "state"), "['damaged','sound']");
}

Test(verify, an_abandoned_checkpoint_is_the_last_resort) {
    make_sample("a");
    ASSERT_RAN(RUN("ckpt-edit", "current", "a", "2"));
    damage_text("a", sample_text("config", 2));
    run_result quick = INSPECT("verify", "a", "--first-sound");
    ASSERT_EXIT(quick, 1);
    ASSERT_CONTAINS(quick.out, "ckpt-edit current a 1\n");
    ASSERT_CONTAINS(INSPECT("verify", "a").out, "ckpt-edit current a 1\n");
    damage_text("a", sample_text("config", 1));
    ASSERT_CONTAINS(INSPECT("verify", "a", "--first-sound").out, "ckpt-edit current a 3\n");
}

Test(verify, finds_the_loss_of_any_one_header_or_catalog_copy) {
    for (int number = 1; number <= 12; number++)
        commit_step(begin_step("a", NULL, number, text("%0900d", number)));
    ckpt_pointer record = place_of("a", NULL);
    const char *page = strstr(INSPECT("dump", "a").out, "  page at ");
    cr_assert_not_null(page);
    uint64_t page_at = strtoull(page + strlen("  page at "), NULL, 10);
    const struct {
        uint64_t at;
        const char *message;
    } copies[] = {{0, "header A"},
                  {4096, "header B"},
                  {record.at, "first copy: catalog record"},
                  {record.at + ckpt__padded(record.length), "second copy: catalog record"},
                  {page_at, "first copy: catalog page"},
                  {page_at + 4096, "second copy: catalog page"}};
    for (size_t i = 0; i < LENGTH_OF(copies); i++) {
        flip_byte(scratch("a"), copies[i].at + 60);
        run_result result = INSPECT("verify", "a");
        ASSERT_EXIT(result, 1);
        ASSERT_CONTAINS(result.out, copies[i].message);
        ASSERT_CONTAINS(result.out, "12 steps checked, 12 sound");
        ASSERT_CONTAINS(result.out, "ckpt-edit repair a\n");
        copy_file(scratch("a"), scratch("copy%zu", i));
        ASSERT_CONTAINS(RUN("ckpt-edit", "repair", text("copy%zu", i)).out, "is sound again");
        ASSERT_RAN(INSPECT("verify", text("copy%zu", i)));
        flip_byte(scratch("a"), copies[i].at + 60);
    }
    ASSERT_RAN(INSPECT("verify", "a"));
}

Test(verify, a_lost_step_record_costs_that_step_alone) {
    make_sample("a");
    flip_byte(scratch("a"), place_of("a", &(int64_t){2}).at + 70);
    json_t *report = verified("a", 1);
    assert_json(column(report, "steps", "state"), "['sound','damaged','sound']");
    assert_json(column(report, "findings", "step"), "[2]");
    run_result map = INSPECT("map", "a");
    ASSERT_EXIT(map, 1);
    ASSERT_CONTAINS(map.out, "?  unknown");
}

Test(verify, tells_which_steps_of_a_cut_file_are_whole) {
    make_sample("a");
    cr_assert_eq(truncate(scratch("a"), (off_t)offset_of("a", sample_text("config", 3))), 0);
    json_t *report = verified("a", 1);
    assert_json(column(report, "steps", "state"), "['damaged','sound','sound']");
    assert_json(column(report, "advice", "command"), "['ckpt-edit salvage a salvaged-a']");
    ASSERT_EXIT(INSPECT("verify", "a", "--step", "1"), 1);
    ASSERT_EXIT(INSPECT("ls", "a", "--step", "1"), 1);
}

Test(verify, a_container_that_does_not_open_still_gets_a_report) {
    make_sample("a");
    flip_byte(scratch("a"), 60);
    flip_byte(scratch("a"), 4096 + 60);
    json_t *report = verified("a", 1);
    assert_json(json_object_get(report, "state"), "'damaged'");
    assert_json(column(report, "advice", "command"), "['ckpt-edit salvage a salvaged-a']");
    ASSERT_CONTAINS(INSPECT("dump", "a").out, "header A\n  not valid: checksum mismatch");
}

Test(verify, names_the_damaged_files_of_a_series) {
    make_sample("s.%T");
    cr_assert_eq(truncate(scratch("s.3"), 10000), 0);
    flip_byte(scratch("s.1"), 60);
    run_result result = INSPECT("verify", "s.%T");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.out, "s.1: header A");
    ASSERT_CONTAINS(result.out, "step 3: s.3: has been cut short");
    ASSERT_CONTAINS(result.out, "Newest sound checkpoint: step 2");
    ASSERT_EXIT(INSPECT("steps", "s.%T"), 1);
}

Test(verify, a_pending_step_is_reported_only_while_it_is_whole) {
    add_sample_step("a", 1);
    draft step = begin_step("a", NULL, 2, NULL);
    put_text(step, "file", "in the background");
    ASSERT_OK(ckpt_commit_async(step.w, true));
    size_t size = 0;
    for (const char *bytes = ""; !memmem(bytes, size, "in the background", 17);)
        bytes = read_file(scratch("a"), &size);
    ASSERT_CONTAINS(INSPECT("a").out, "pending  step 2 is being committed");
    copy_file(scratch("a"), scratch("orphan"));
    ASSERT_OK(ckpt_close(step.c));
    ASSERT_CONTAINS(INSPECT("orphan").out, "did not close it");
    ASSERT_CONTAINS(INSPECT("diff", "a", "orphan").err, "orphan: this leaves out a step");
    ASSERT_CONTAINS(INSPECT("steps", "orphan").err, "orphan: this leaves out a step");
    cr_assert_str_empty(INSPECT("ls", "orphan", "--step", "1").err);
    assert_json(json_object_get(verified("orphan", 0), "pending"), "2");
    damage_text("orphan", "in the background");
    assert_json(json_object_get(verified("orphan", 0), "pending"), "null");
}

Test(verify, a_writer_at_work_is_not_taken_for_damage) {
    add_sample_step("a", 0);
    const char *loop =
        text("for i in $(seq 25); do %s verify a || exit; done", built("ckpt-inspect"));
    process reader = run_start((run_options){0},
                               LIST("sh", "-c", text("(%s); s=$?; touch done; exit $s", loop)));
    for (int64_t number = 1; !file_exists(scratch("done")); number++) {
        draft step = begin_step("a", "keep=2", number, NULL);
        size_t size = 5000 * (size_t)(1 + number % 7);
        ASSERT_OK(ckpt_put_file(step.w, "file", text("%0*" PRId64, (int)size, number), size, 0));
        commit_step(step);
        usleep(500);
    }
    ASSERT_RAN(run_wait(&reader));
}

Test(map, accounts_for_every_byte) {
    for (int number = 1; number <= 3; number++) {
        draft step = begin_step("a", NULL, number, NULL);
        for (int i = 0; i < 2000; i++)
            put_text(step, text("file-%d", i), "sixteen bytes...");
        commit_step(step);
    }
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_APPEND, "sync=off", &c));
    ASSERT_OK(ckpt_drop(c, 2));
    ASSERT_OK(ckpt_close(c));
    cr_assert_eq(truncate(scratch("a"), (off_t)file_size(scratch("a")) + 8192), 0);
    run_result map = INSPECT("map", "a");
    ASSERT_RAN(map);
    const char *parts[] = {"0 B  HHCCCCCCCCCCCCCCCCCCCCCCaaaaaaaa#",
                           "#|~~\n",
                           "98304    31.2 KiB  a  data of step 1\n",
                           "  #  index of step 3\n",
                           "  .  dead space\n",
                           "In all: headers 8.0 KiB, catalog 88.0 KiB, data 62.5 KiB,",
                           "uncommitted 8.0 KiB."};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        ASSERT_CONTAINS(map.out, parts[i]);
}

Test(dump, without_a_name_shows_every_kind_of_record) {
    make_sample("a");
    run_result dump = INSPECT("dump", "a", "--step", "2");
    ASSERT_RAN(dump);
    const char *parts[] = {"header B\n  the same\n",
                           "steps 3, next_serial 4,",
                           "record of step 2 'label-2': serial 2,",
                           "  extent: address ",
                           "  A (step): time = 0.1 (f64)\n",
                           "  B grid: box 0:4,3:6, writer 1,",
                           "  E ranks/2: file, writer 2, size 19\n    chunk at ",
                           "  F config: file, shared",
                           "  W grid: box 0:4,0:3, writer 0,"};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        ASSERT_CONTAINS(dump.out, parts[i]);
}
