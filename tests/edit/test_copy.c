#include "ckpt_tools.h"
#include "tests/history/fixture.h"
#include "tests/support/verify_whole.h"
#include "util/checksum.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { WRITERS = 5, SIZE = 3000 };

/* Every kind of entry, from five writers, with overlapping blocks put out of order. */
static void write_varied_step(ckpt_container *c, int64_t number, unsigned flags) {
    const uint8_t *bytes = random_bytes((uint64_t)number, 8 * SIZE);
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, text("label %" PRId64, number), flags, &w));
    ckpt_set_origin(w, WRITERS, 1000 + number);
    for (int writer = WRITERS - 1; writer >= 0; writer--) {
        uint64_t row = (uint64_t)writer;
        ckpt_act_as(w, writer);
        ckpt_put_file(w, text("files/%d", WRITERS - writer), bytes + row, row * SIZE, 0);
        ckpt_put_array(w, "tiled", CKPT_F32, &(ckpt_box){2, {WRITERS, SIZE}, {row}, {1, SIZE}, {0}},
                       bytes + 4 * row, 0);
        for (uint64_t back = 0; back < 3; back++)
            ckpt_put_array(w, "patches", CKPT_U8,
                           &(ckpt_box){1, {SIZE}, {200 - 50 * back + row}, {99}, {0}},
                           bytes + back + 7 * row, CKPT_UNTILED);
        ckpt_put_array(w, "joined", CKPT_I16, &(ckpt_box){.ndims = 1, .count = {row}}, bytes,
                       CKPT_JOINED);
    }
    ckpt_put_file(w, "shared", bytes, SIZE, CKPT_SHARED);
    ckpt_put_array(w, "scalar", CKPT_C128, &(ckpt_box){0}, bytes, 0);
    ckpt_put_array(w, "unset", CKPT_F64, &(ckpt_box){0}, NULL, CKPT_UNTILED);
    ckpt_put_array(w, "empty", CKPT_U8, &(ckpt_box){.ndims = 2, .shape = {0, 4}}, NULL, 0);
    ckpt_put_array(w, "holes", CKPT_U8, &(ckpt_box){.ndims = 1, .shape = {9}}, NULL, CKPT_UNTILED);
    ckpt_put_attr(w, NULL, "time", CKPT_F64, bytes, 1);
    ckpt_put_attr(w, "files", "none", CKPT_I32, NULL, 0);
    ckpt_put_attr(w, "tiled", "unit", CKPT_TEXT, "kelvin", 6);
    ASSERT_OK(ckpt_commit(w, true));
}

typedef struct {
    ckpt_reader *reader;
    const char *name, *text;
} description;

static void add_bytes(description *d, const void *bytes, size_t size) {
    d->text = text("%s %zu bytes %" PRIx64 "\n", d->text, size, ckpt__checksum(bytes, size));
}

static ckpt_status describe_block(void *context, const ckpt_block *block) {
    description *d = context;
    void *bytes = test_alloc(block->size);
    CKPT_TRY(ckpt_read_block(d->reader, d->name, block, 0, block->size, bytes));
    d->text = text("%s by %d at %" PRIu64, d->text, block->writer, block->box.start[0]);
    add_bytes(d, bytes, block->size);
    return CKPT_OK;
}

static ckpt_status describe_entry(void *context, const ckpt_entry *e) {
    description *d = context;
    d->name = e->name;
    d->text =
        text("%s%s by %d, shared %d, untiled %d, type %d, %d dimensions %" PRIu64 " %" PRIu64 ":",
             d->text, e->name, e->writer, e->shared, e->untiled, e->type, e->ndims, e->shape[0],
             e->shape[1]);
    if (e->is_array) return ckpt_each_block(d->reader, e->name, describe_block, d);
    void *bytes = test_alloc(e->size + 1);
    CKPT_TRY(ckpt_read_file(d->reader, e->name, 0, e->size, bytes));
    add_bytes(d, bytes, e->size);
    return CKPT_OK;
}

static ckpt_status describe_attr(void *context, const char *owner, const ckpt_attr *attr,
                                 const void *values) {
    description *d = context;
    d->text = text("%s%s@%s, type %d:", d->text, owner ? owner : "", attr->key, attr->type);
    add_bytes(d, values, attr->count * ckpt_type_size(attr->type));
    return CKPT_OK;
}

/* All that a copy must keep. */
static const char *describe(const char *path) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    ASSERT_OK(verify_whole(c, NULL));
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    description d = {.text = history(c)};
    for (const ckpt_step *s = steps; s < steps + count; s++) {
        d.text = text("%s\n%s, serial %" PRIu64 ", flags %u, %d writers, time %" PRId64 "\n",
                      d.text, s->label, s->serial, s->flags, s->writers, s->time_ns);
        ASSERT_OK(ckpt_select(c, s->number, &d.reader));
        ASSERT_OK(ckpt_each_entry(d.reader, NULL, describe_entry, &d));
        ASSERT_OK(ckpt_each_attr(d.reader, describe_attr, &d));
        ASSERT_OK(ckpt_finish(d.reader, true));
    }
    ASSERT_OK(ckpt_close(c));
    return d.text;
}

Test(copy, keeps_everything_through_other_rank_counts_codecs_and_a_series) {
    ckpt_container *c = opened(scratch("in.ckpt"), CKPT_CREATE, NULL);
    write_varied_step(c, 30, CKPT_OUTPUT);
    write_varied_step(c, -10, CKPT_CHECKPOINT);
    write_varied_step(c, 40, CKPT_CHECKPOINT | CKPT_FAILED);
    write_varied_step(c, 20, CKPT_CHECKPOINT | CKPT_OUTPUT);
    ASSERT_OK(ckpt_close(c));
    const char *original = describe(scratch("in.ckpt"));
    ASSERT_RAN(RUN_MPI(3, "ckpt-edit", "copy", "in.ckpt", "step_%T.ckpt", "--options",
                       "codec=zlib chunk=4096"));
    cr_assert_str_eq(describe(scratch("step_%%T.ckpt")), original);
    ASSERT_RAN(RUN("ckpt-edit", "copy", "step_%T.ckpt", "out.ckpt", "--options", "incremental=on"));
    cr_assert_str_eq(describe(scratch("out.ckpt")), original);
}

Test(copy, keeps_the_current_checkpoint_or_takes_the_next_lower) {
    const char *path = container_of("in.ckpt", 4, NULL);
    ASSERT_RAN(RUN("ckpt-edit", "current", path, "2"));
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, "all.ckpt"));
    cr_assert_str_eq(checked_history(scratch("all.ckpt")), "1 2* 3 4");
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, "some.ckpt", "--steps", "1,3.."));
    cr_assert_str_eq(checked_history(scratch("some.ckpt")), "1* 3 4");
}

static ckpt_status list_owner(void *context, const char *owner, const ckpt_attr *attr,
                              const void *values) {
    (void)values;
    description *d = context;
    d->text = text("%s %s@%s", d->text, owner ? owner : "", attr->key);
    return CKPT_OK;
}

static ckpt_status list_name(void *context, const ckpt_entry *entry) {
    description *d = context;
    d->text = text("%s %s", d->text, entry->name);
    return CKPT_OK;
}

static const char *names_in(const char *name, int64_t number) {
    ckpt_container *c = opened(scratch("%s", name), CKPT_READ, NULL);
    description d = {.text = ""};
    ASSERT_OK(verify_whole(c, NULL));
    ASSERT_OK(ckpt_select(c, number, &d.reader));
    ASSERT_OK(ckpt_each_entry(d.reader, NULL, list_name, &d));
    ASSERT_OK(ckpt_each_attr(d.reader, list_owner, &d));
    ASSERT_OK(ckpt_finish(d.reader, true));
    ASSERT_OK(ckpt_close(c));
    return d.text;
}

Test(copy, only_keeps_the_matching_entries_and_the_attributes_that_describe_them) {
    ckpt_container *c = opened(scratch("in.ckpt"), CKPT_CREATE, NULL);
    for (int64_t number = 0; number < 5; number++)
        write_varied_step(c, number, CKPT_CHECKPOINT);
    ASSERT_OK(ckpt_close(c));
    ASSERT_RAN(RUN_MPI(3, "ckpt-edit", "copy", "in.ckpt", "a", "--only", "files/[12]", "--only",
                       "patches", "--steps", "0..4:2"));
    cr_assert_str_eq(history(c = opened(scratch("a"), CKPT_READ, NULL)), "0 2 4*");
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(names_in("a", 2), " files/1 files/2 patches @time files@none");
    ASSERT_RAN(RUN("ckpt-edit", "copy", "in.ckpt", "b", "--only", "til*"));
    cr_assert_str_eq(names_in("b", 3), " tiled @time tiled@unit");
    ASSERT_RAN(RUN("ckpt-edit", "copy", "in.ckpt", "all", "--only", "*"));
    cr_assert_str_eq(describe(scratch("all")), describe(scratch("in.ckpt")));

    run_result typo =
        RUN("ckpt-edit", "copy", "in.ckpt", "c", "--only", "tiled", "--only", "tlied");
    ASSERT_EXIT(typo, 3);
    ASSERT_CONTAINS(typo.err, "no entry matches 'tlied'");
    cr_assert_not(file_exists(scratch("c")));
}

static uint64_t stored_bytes(const char *name, int64_t number) {
    ckpt_container *c = opened(scratch("%s", name), CKPT_READ, NULL);
    ckpt_step step;
    ASSERT_OK(ckpt_find_step(c, number, &step));
    ASSERT_OK(ckpt_close(c));
    return step.stored_bytes;
}

Test(copy, keeps_each_steps_codec_unless_one_is_named) {
    ckpt_container *c = opened(container_of("in.ckpt", 1, "codec=zlib"), CKPT_APPEND, NULL);
    add_checkpoints(c, 2, 2);
    ASSERT_OK(ckpt_close(c));
    uint64_t packed = stored_bytes("in.ckpt", 1), plain = stored_bytes("in.ckpt", 2);
    cr_assert_lt(packed, plain);
    ASSERT_RAN(RUN("ckpt-edit", "copy", "in.ckpt", "same.ckpt"));
    cr_assert_eq(stored_bytes("same.ckpt", 1), packed);
    cr_assert_eq(stored_bytes("same.ckpt", 2), plain);
    ASSERT_RAN(RUN("ckpt-edit", "copy", "in.ckpt", "plain.ckpt", "--options", "codec=none"));
    cr_assert_eq(stored_bytes("plain.ckpt", 1), plain);
    ASSERT_RAN(RUN("ckpt-edit", "copy", "in.ckpt", "packed.ckpt", "--options", "codec=zlib"));
    cr_assert_lt(stored_bytes("packed.ckpt", 2), plain);
}

Test(copy, an_incremental_step_stands_alone_and_plain_steps_become_incremental) {
    const char *path = container_of("in.ckpt", 3, "incremental=on chunk=4096");
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, "plain.ckpt", "--steps", "2,3"));
    cr_assert_str_eq(checked_history(scratch("plain.ckpt")), "2 3*");
    ASSERT_RAN(RUN_MPI(2, "ckpt-edit", "copy", "plain.ckpt", "again.ckpt", "--options",
                       "incremental=on chunk=4096"));
    cr_assert_str_eq(checked_history(scratch("again.ckpt")), "2 3*");
    cr_assert_lt(stored_bytes("again.ckpt", 3), stored_bytes("plain.ckpt", 3));
}

Test(copy, damage_is_named_and_leaves_no_output) {
    const char *path = container_of("in.ckpt", 3, NULL);
    flip_byte(path, offset_of_step(path, CHECKPOINT(2)));
    run_result result = RUN_MPI(2, "ckpt-edit", "copy", path, "out.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "in.ckpt: step 2: entry \"grid\"");
    cr_assert_str_eq(list_dir(scratch_dir()), "in.ckpt");
}

Test(copy, replaces_an_output_only_by_force_and_never_the_input) {
    const char *path = container_of("in.ckpt", 2, NULL), *out = scratch("out.ckpt");
    write_text(out, "mine");
    ASSERT_EXIT(RUN("ckpt-edit", "copy", path, out), 3);
    cr_assert_str_eq(read_file(out, NULL), "mine");
    ASSERT_EXIT(RUN("ckpt-edit", "copy", path, "./in.ckpt", "--steps", "1", "--force"), 2);
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, out, "--force"));
    cr_assert_str_eq(checked_history(out), "1 2*");
}

Test(copy, never_replaces_a_container_that_is_being_written) {
    const char *path = container_of("in.ckpt", 1, NULL), *out = container_of("out.ckpt", 2, NULL);
    ckpt_container *c = opened(out, CKPT_APPEND, NULL);
    ASSERT_CONTAINS(RUN("ckpt-edit", "copy", path, out, "--force").err, "is being written");
    ASSERT_EXIT(RUN("ckpt-edit", "salvage", path, out, "--force"), 3);
    add_checkpoints(c, 3, 3);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(out), "1 2 3*");
}

Test(copy, tells_of_a_dead_jobs_background_commit_which_compaction_keeps) {
    const char *path = container_of("in.ckpt", 1, NULL);
    crash_while_writing(path, CHECKPOINT(2), true);
    ASSERT_CONTAINS(RUN("ckpt-edit", "copy", path, "out.ckpt").err, "background commit");
    ASSERT_CONTAINS(RUN("ckpt-edit", "compact", path, "--dry-run").err, "background commit");
    ASSERT_RAN(RUN("ckpt-edit", "compact", path));
    cr_assert_str_eq(checked_history(path), "1 2*");
}

Test(copy, of_a_private_file_is_private) {
    const char *path = container_of("in.ckpt", 1, NULL);
    umask(0);
    cr_assert_eq(chmod(path, 0440), 0);
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, "out.ckpt"));
    struct stat info;
    cr_assert_eq(stat(scratch("out.ckpt"), &info), 0);
    cr_assert_eq(info.st_mode & ACCESSPERMS, 0640);
}
