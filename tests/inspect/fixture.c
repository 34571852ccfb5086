#include "fixture.h"

#include <inttypes.h>

draft begin_step(const char *path, const char *options, int64_t number, const char *label) {
    draft step;
    ASSERT_OK(ckpt_open_serial(scratch("%s", path), CKPT_APPEND,
                               text("sync=off %s", options ? options : ""), &step.c));
    ASSERT_OK(ckpt_begin(step.c, number, label, CKPT_CHECKPOINT | CKPT_REPLACE, &step.w));
    ckpt_set_origin(step.w, 8, INT64_C(86400000000000));
    return step;
}

void commit_step(draft step) {
    ASSERT_OK(ckpt_commit(step.w, true));
    ASSERT_OK(ckpt_close(step.c));
}

void put_text(draft step, const char *name, const char *content) {
    ASSERT_OK(ckpt_put_file(step.w, name, content, strlen(content), CKPT_COPY));
}

void put_values(draft step, const char *name, ckpt_type type, ckpt_box box, const void *values,
                unsigned flags) {
    ASSERT_OK(ckpt_put_array(step.w, name, type, &box, values, flags | CKPT_COPY));
}

const char *sample_text(const char *name, int64_t number) {
    return text("<%s of step %" PRId64 ">", name, number);
}

void add_sample_step(const char *path, int64_t number) {
    draft step = begin_step(path, NULL, number, text("label-%" PRId64, number));
    const char *config = sample_text("config", number);
    ASSERT_OK(ckpt_put_file(step.w, "config", config, strlen(config), CKPT_SHARED));
    ASSERT_OK(ckpt_put_attr(step.w, NULL, "time", CKPT_F64, &(double){0.1}, 1));
    ASSERT_OK(ckpt_put_attr(step.w, "grid", "units", CKPT_TEXT, "K", 1));
    ASSERT_OK(ckpt_put_attr(step.w, "ranks", "count", CKPT_I32, &(int32_t){3}, 1));
    int32_t grid[4][6];
    for (int i = 0; i < 24; i++)
        grid[i / 6][i % 6] = 100 * (int32_t)number + i;
    for (int writer = 0; writer < 3; writer++) {
        ckpt_act_as(step.w, writer);
        const char *name = text("ranks/%d", writer);
        put_text(step, name, sample_text(name, number));
        ckpt_box half = {2, {4, 6}, {0, 3 * (uint64_t)writer}, {4, 3}, {24, 4}};
        if (writer < 2) put_values(step, "grid", CKPT_I32, half, &grid[0][3 * writer], 0);
    }
    commit_step(step);
}

void make_sample(const char *path) {
    for (int64_t number = 1; number <= 3; number++)
        add_sample_step(path, number);
}

uint64_t offset_of(const char *path, const char *content) {
    size_t size = 0;
    const char *bytes = read_file(scratch("%s", path), &size);
    const char *found = memmem(bytes, size, content, strlen(content));
    cr_assert_not_null(found, "%s is not in %s", content, path);
    return (uint64_t)(found - bytes);
}

void damage_text(const char *path, const char *content) {
    flip_byte(scratch("%s", path), offset_of(path, content));
}

static void keep(void *memory) {
    (void)memory;
}

json_t *parsed(run_result result) {
    /* Like all that the test helpers return, values live until the process ends. */
    json_set_alloc_funcs(test_alloc, keep);
    json_error_t error;
    json_t *value = json_loads(result.out, JSON_REJECT_DUPLICATES, &error);
    cr_assert_not_null(value, "%s: %s", error.text, result.report);
    return value;
}

void assert_json(json_t *value, const char *expected) {
    /* Single quotes keep the tests readable. */
    char *quoted = text("%s", expected);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    cr_assert(json_equal(value, json_loads(quoted, JSON_DECODE_ANY, NULL)), "%s is not %s",
              json_dumps(value, JSON_ENCODE_ANY), quoted);
}
