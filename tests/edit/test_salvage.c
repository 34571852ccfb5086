#include "ckpt_tools.h"
#include "src/container/container.h"
#include "src/volume/draft.h"
#include "src/volume/usage.h"
#include "tests/history/fixture.h"
#include "tests/support/verify_whole.h"

#include <unistd.h>

static void wipe(const char *path, uint64_t offset, uint64_t size) {
    size_t length = 0;
    char *bytes = read_file(path, &length);
    memset(bytes + offset, 0, size);
    write_file(path, bytes, length);
}

/* The history that salvage recovers, and which must verify; "none" if it finds no sound step. */
static const char *salvaged_with(const ckpt_driver *driver, const char *path) {
    const char *out = scratch("rescued.ckpt");
    remove_tree(out);
    ckpt_container *to = NULL;
    ASSERT_OK(ckpt__open(CKPT_ALONE, driver, out, CKPT_CREATE, "sync=off", &to));
    ckpt_status status = ckpt_salvage(path, to, &(ckpt_salvage_hooks){0});
    if (status != CKPT_ECORRUPT) ASSERT_OK(status);
    ASSERT_OK(verify_whole(to, &(ckpt_verify_hooks){.threads = 1}));
    ASSERT_OK(ckpt_close(to));
    return status == CKPT_OK ? checked_history(out) : "none";
}

static const char *salvaged(const char *path) {
    return salvaged_with(&ckpt__posix_driver, path);
}

/* Checkpoints 1, 3 and 4, of which 3 is current, and the whole remains of a dropped 2. */
static const char *edited_container(void) {
    const char *path = container_of("run.ckpt", 4, "sync=off");
    ckpt_container *c = opened(path, CKPT_APPEND, "sync=off");
    ASSERT_OK(ckpt_drop(c, 2));
    ASSERT_OK(ckpt_set_current(c, 3));
    ASSERT_OK(ckpt_close(c));
    return path;
}

Test(salvage, follows_the_catalog_and_marks_any_other_step_as_failed) {
    cr_assert_str_eq(salvaged(edited_container()), "1 2! 3* 4");
}

Test(salvage, finds_the_newest_catalog_without_a_header) {
    const char *path = edited_container();
    wipe(path, 0, CKPT_HEADERS_BYTES);
    cr_assert_str_eq(salvaged(path), "1 2! 3* 4");
}

Test(salvage, says_so_when_it_falls_back_on_an_older_catalog) {
    const char *path = container_of("run.ckpt", 3, NULL);
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    ckpt_range newest = ckpt__twin_range(&c->catalog->volume->header.catalog);
    ASSERT_OK(ckpt_close(c));
    wipe(path, newest.offset, newest.length / 2);
    cr_assert_str_eq(salvaged(path), "1 2 3*");
    wipe(path, newest.offset, newest.length);
    run_result result = RUN("ckpt-edit", "salvage", path, "out.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "catalog is lost");
    cr_assert_str_eq(checked_history(scratch("out.ckpt")), "1 2* 3!");
}

Test(salvage, without_any_catalog_offers_nothing_until_the_user_chooses) {
    const char *path = edited_container();
    wipe(path, 0, CKPT_ZONE_END);
    const char *before = snapshot(path);
    run_result result = RUN_MPI(3, "ckpt-edit", "salvage", path, "out.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "catalog is lost");
    ASSERT_CONTAINS(result.out, "ckpt-edit current out.ckpt STEP");
    cr_assert(same_content(path, before));
    cr_assert_str_eq(checked_history(scratch("out.ckpt")), "1! 2! 3! 4!");
    ASSERT_RAN(RUN("ckpt-edit", "current", "out.ckpt", "4"));
    ckpt_container *c = opened(scratch("out.ckpt"), CKPT_APPEND, NULL);
    add_checkpoints(c, 5, 5);
    ASSERT_OK(verify_whole(c, NULL));
    ASSERT_OK(ckpt_close(c));
}

Test(salvage, names_each_lost_step_and_falls_back_to_the_next_lower) {
    const char *path = edited_container();
    flip_byte(path, offset_of_step(path, CHECKPOINT(3)));
    flip_byte(path, offset_of_step(path, CHECKPOINT(2)));
    run_result result = RUN_MPI(2, "ckpt-edit", "salvage", path, "out.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.out, "recovered step 1 (s1v0)\nlost step 3 (s3v0): ");
    cr_assert_str_eq(checked_history(scratch("out.ckpt")), "1* 4");
    ASSERT_RAN(RUN("ckpt-edit", "salvage", path, "last.ckpt", "--steps", "4.."));
    cr_assert_str_eq(checked_history(scratch("last.ckpt")), "4*");
}

Test(salvage, takes_a_replaced_version_only_if_the_newer_is_lost_and_then_as_failed) {
    const char *path = container_of("run.ckpt", 2, NULL);
    content again = {.number = 1, .version = 1, .flags = CKPT_CHECKPOINT | CKPT_REPLACE};
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(content_write(c, &again, 0));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(salvaged(path), "1* 2");
    offset_of_step(scratch("rescued.ckpt"), &again);
    flip_byte(path, offset_of_step(path, &again));
    cr_assert_str_eq(salvaged(path), "1! 2*");
}

Test(salvage, loses_only_the_rows_of_a_lost_catalog_page) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, "sync=off align=4096");
    enum { STEPS = 200 };
    for (int number = 1; number <= STEPS; number++)
        ASSERT_OK(content_write(c, CHECKPOINT(number, .rows = 1), 0));
    ckpt_buffer pages = {0};
    ASSERT_OK(ckpt__catalog_usage(c->catalog->volume, &pages));
    ckpt_range first = *CKPT_ITEMS(ckpt_range, pages);
    ckpt__buffer_free(&pages);
    ASSERT_OK(ckpt_close(c));
    wipe(path, first.offset, first.length);
    const char *found = salvaged(path);
    cr_assert_eq(strstr(found, "1! 2! "), found);
    ASSERT_CONTAINS(found, " 198 199 200*");
    for (int number = 2; number < STEPS; number++)
        cr_assert(strstr(found, text(" %d ", number)) || strstr(found, text(" %d! ", number)));
}

Test(salvage, is_not_fooled_by_a_container_stored_in_a_step) {
    const char *inner = container_of("inner.ckpt", 3, NULL), *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, NULL);
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, 8, NULL, CKPT_OUTPUT, &w));
    ASSERT_OK(ckpt_put_path(w, "inner", inner, 0));
    ASSERT_OK(ckpt_commit(w, true));
    add_checkpoints(c, 9, 9);
    ASSERT_OK(ckpt_close(c));
    flip_byte(path, record_of(path, 8).at);
    wipe(path, 0, CKPT_ZONE_END);
    cr_assert_str_eq(salvaged(path), "9!");
}

typedef struct {
    const char *path;
    uint64_t offset;
} bad_sector;

static ckpt_status read_round_bad_sector(const ckpt_driver *d, ckpt_descriptor *file,
                                         uint64_t offset, void *data, size_t size, size_t *got) {
    const bad_sector *bad = d->context;
    ckpt_file opened = {d, .descriptor = *file, .is_open = true};
    if (ckpt__file_is_at(&opened, bad->path) && bad->offset - offset < size)
        return CKPT_FAIL(CKPT_EIO, "bad sector");
    return ckpt__posix_driver.read(d, file, offset, data, size, got);
}

Test(salvage, an_unreadable_sector_costs_only_what_lies_in_it) {
    const char *path = edited_container();
    bad_sector bad = {path, offset_of_step(path, CHECKPOINT(3))};
    ckpt_driver driver = ckpt__posix_driver;
    driver.read = read_round_bad_sector;
    driver.context = &bad;
    cr_assert_str_eq(salvaged_with(&driver, path), "1* 2! 4");
    bad.offset = 0;
    cr_assert_str_eq(salvaged_with(&driver, path), "1 2! 3* 4");
}

Test(salvage, damage_to_a_shared_extent_spares_the_steps_that_do_not_use_that_part) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, "incremental=on chunk=4096");
    add_checkpoints(c, 1, 2);
    ASSERT_OK(ckpt_close(c));
    flip_byte(path, offset_of_step(path, CHECKPOINT(1)));
    cr_assert_str_eq(salvaged(path), "2*");
}

enum { SWEPT_STEPS = 3 };

static const char *small_container(void) {
    const char *path = scratch("whole.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, "sync=off align=4096 chunk=4096 codec=zlib");
    for (int number = 1; number <= SWEPT_STEPS; number++)
        ASSERT_OK(content_write(c, CHECKPOINT(number, .rows = 2), 0));
    ASSERT_OK(ckpt_close(c));
    return path;
}

Test(salvage, a_cut_file_gives_exactly_the_steps_that_end_before_the_cut) {
    static const char *const histories[] = {"none", "1*", "1 2*", "1 2 3*"};
    const char *path = small_container();
    uint64_t ends[SWEPT_STEPS];
    for (int i = 0; i < SWEPT_STEPS; i++)
        ends[i] = record_of(path, i + 1).at + record_of(path, i + 1).length;
    int whole = SWEPT_STEPS;
    for (uint64_t length = file_size(path); length-- > 0;) {
        whole -= whole > 0 && length < ends[whole - 1];
        bool at_edge = (whole > 0 && length == ends[whole - 1]) ||
                       (whole < SWEPT_STEPS && length + 1 == ends[whole]);
        if (!at_edge && length % (soaking() ? 7 : 1021) != 0) continue;
        cr_assert_eq(truncate(path, (off_t)length), 0);
        cr_assert_str_eq(salvaged(path), histories[whole], "cut at %d", (int)length);
    }
}

/* The steps that the library's own reader still gives. */
static const char *readable_steps(const char *path) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    const char *found = "";
    for (int number = 1; number <= SWEPT_STEPS; number++)
        if (ckpt_verify_step(c, number, &(ckpt_verify_hooks){.threads = 1}) == CKPT_OK)
            found = text("%s%s%d", found, found[0] ? " " : "", number);
    ASSERT_OK(ckpt_close(c));
    return text("%s*", found);
}

Test(salvage, a_flipped_byte_costs_only_the_step_that_it_spoils) {
    const char *path = small_container();
    int losses = 0;
    for (uint64_t at = 0; at < file_size(path); at += soaking() ? 7 : 1021) {
        flip_byte(path, at);
        const char *expected = readable_steps(path);
        cr_assert_geq(strlen(expected), strlen("1 2*"));
        cr_assert_str_eq(salvaged(path), expected, "flip at %d", (int)at);
        losses += strcmp(expected, "1 2 3*") != 0;
        flip_byte(path, at);
    }
    cr_assert_gt(losses, SWEPT_STEPS);
}
