/* What a later version of the format may write, and how this one must take it. */
#include "craft.h"
#include "describe.h"
#include "tests/support/test.h"
#include "tests/support/verify_whole.h"

#include <stdlib.h>

static const char *path(void) {
    return scratch("a.ckpt");
}

static const char *described(void) {
    char *description = describe_container(path());
    const char *kept = text("%s", description);
    free(description);
    return kept;
}

static const char *craft(craft_options options) {
    craft_container(path(), options);
    return described();
}

static ckpt_container *open_as(ckpt_mode mode) {
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path(), mode, "sync=off", &c));
    return c;
}

static void assert_verifies(ckpt_status expected) {
    ckpt_container *c = open_as(CKPT_READ);
    ASSERT_STATUS(verify_whole(c, NULL), expected);
    ASSERT_OK(ckpt_close(c));
}

static void append_step(ckpt_container *c, int64_t number) {
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_file(w, "new", random_bytes(1, 20000), 20000, 0));
    ASSERT_OK(ckpt_commit(w, true));
}

static void assert_reads_as_plain(craft_options options) {
    const char *plain = craft((craft_options){0});
    cr_assert_str_eq(craft(options), plain);
    cr_assert_str_eq(RUN("spec_reader", path()).out, plain);
    assert_verifies(CKPT_OK);
}

static void assert_is_ignored(craft_options options) {
    assert_reads_as_plain(options);
    ckpt_container *c = open_as(CKPT_APPEND);
    append_step(c, 3);
    ASSERT_OK(ckpt_drop(c, 2));
    ASSERT_OK(ckpt_close(c));
    assert_verifies(CKPT_OK);
    cr_assert_str_eq(RUN("spec_reader", path()).out, described());
}

static void assert_is_refused_untouched(ckpt_mode mode) {
    ckpt_container *c = NULL;
    copy_file(path(), scratch("before"));
    ASSERT_STATUS(ckpt_open_serial(path(), mode, NULL, &c), CKPT_EVERSION);
    ASSERT_CONTAINS(ckpt_last_error(), "newer ckpt");
    cr_assert(same_content(path(), scratch("before")));
}

/* Step 1 still reads, and a restart does not go back to it. */
static void assert_only_step_2_is_too_new(craft_options options, const char *entry) {
    const char *content = craft(options);
    ASSERT_CONTAINS(content, "1 file \"f\" writer 0 5:6669727374\n");
    ASSERT_CONTAINS(content, "! CKPT_EVERSION");
    cr_assert_null(strstr(content, "CKPT_ECORRUPT"), "%s", content);
    ASSERT_EXIT(RUN("spec_reader", path()), 3);
    ASSERT_EXIT(RUN("ckpt-inspect", "cat", path(), entry), 3);
    assert_verifies(CKPT_EVERSION);
    ckpt_container *c = open_as(CKPT_READ);
    ckpt_reader *r = NULL;
    if (ckpt_restart(c, &r) == CKPT_OK) {
        char byte = 0;
        (void)ckpt_get_file(r, entry, 0, 1, &byte);
        ASSERT_STATUS(ckpt_finish(r, true), CKPT_EVERSION);
    }
    ASSERT_STATUS(ckpt_restart(c, &r), CKPT_EVERSION);
    ASSERT_OK(ckpt_close(c));
}

Test(evolution, a_container_written_from_the_specification_reads_and_grows) {
    const char *content = craft((craft_options){0});
    ASSERT_CONTAINS(content, "2 file \"f\" writer 0 5:6c61746572\n");
    ASSERT_CONTAINS(content, "2 array \"u\" i16 [2,3] tiled 12:010002000300040005000600\n");
    ASSERT_CONTAINS(content, "2 file \"long\" writer 1 shared 16387:");
    assert_is_ignored((craft_options){.long_varints = true});
}

Test(evolution, extensions_unknown_flags_and_unknown_records_are_ignored) {
    assert_is_ignored((craft_options){.extensions = true});
    assert_is_ignored((craft_options){.other_flags = true});
    assert_is_ignored((craft_options){.other_records = true});
}

Test(evolution, ignorable_bits_are_ignored) {
    assert_is_ignored(
        (craft_options){.of_container.ignorable = 1U << 31, .of_step_2.ignorable = 1});
}

Test(evolution, a_container_with_an_unknown_bit_to_write_is_read_only) {
    assert_reads_as_plain((craft_options){.of_container.to_write = 4});
    assert_is_refused_untouched(CKPT_APPEND);
    ASSERT_EXIT(RUN("ckpt-edit", "compact", path()), 3);
}

Test(evolution, a_container_with_an_unknown_bit_to_read_is_too_new) {
    craft_container(path(), (craft_options){.of_container.to_read = 1U << 31});
    assert_is_refused_untouched(CKPT_READ);
    assert_is_refused_untouched(CKPT_APPEND);
    ASSERT_EXIT(RUN("spec_reader", path()), 3);
    ASSERT_EXIT(RUN("ckpt-edit", "salvage", path(), "out.ckpt"), 3);
}

Test(evolution, one_header_of_a_newer_version_makes_the_container_too_new) {
    craft_container(path(), (craft_options){.version_of_b = 2});
    assert_is_refused_untouched(CKPT_READ);
    assert_is_refused_untouched(CKPT_APPEND);
    ASSERT_EXIT(RUN("spec_reader", path()), 3);
    ASSERT_EXIT(RUN("ckpt-inspect", "verify", path()), 3);
    ASSERT_EXIT(RUN("ckpt-edit", "salvage", path(), "out.ckpt"), 3);
}

Test(evolution, an_unknown_step_bit_codec_or_type_makes_only_its_user_too_new) {
    assert_only_step_2_is_too_new((craft_options){.of_step_2.to_read = 2}, "f");
    assert_only_step_2_is_too_new((craft_options){.codec = 5}, "f");
    assert_only_step_2_is_too_new((craft_options){.type = 18}, "u");
}

Test(evolution, a_step_with_an_unknown_bit_to_write_is_never_moved_but_can_be_removed) {
    enum { STEP_2_AT = 12 * 4096, FIRST_EXTENT_BYTES = 40 };
    assert_reads_as_plain((craft_options){.of_step_2.to_write = 1});
    const char *before = read_file(path(), NULL);
    ckpt_container *c = open_as(CKPT_APPEND);
    ASSERT_OK(ckpt_drop(c, 1));
    append_step(c, 3);
    ASSERT_OK(ckpt_close(c));
    ASSERT_EXIT(RUN("ckpt-edit", "compact", path()), 3);
    const char *after = read_file(path(), NULL);
    cr_assert(memcmp(before + STEP_2_AT, after + STEP_2_AT, FIRST_EXTENT_BYTES) == 0);
    c = open_as(CKPT_APPEND);
    ASSERT_OK(ckpt_drop(c, 2));
    append_step(c, 4);
    ASSERT_OK(ckpt_close(c));
    assert_verifies(CKPT_OK);
}

Test(evolution, a_pending_step_that_is_too_new_is_not_thrown_away) {
    ASSERT_CONTAINS(craft((craft_options){.pending = true}), "pending step 2");
    craft_container(path(), (craft_options){.pending = true, .of_step_2.to_read = 1});
    assert_is_refused_untouched(CKPT_APPEND);
    craft_container(path(), (craft_options){.pending = true, .of_step_2.to_write = 1});
    assert_is_refused_untouched(CKPT_APPEND);
}
