/* What a user of the tools sees of parity. */
#include "ckpt_tools.h"
#include "tests/support/test.h"

#include <unistd.h>

enum { BYTES = 800000, CELL = 102400, SECTOR = 4096 };

static const char *make_run(const char *name, const char *options) {
    const char *path = scratch("%s", name);
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path, CKPT_CREATE, text("sync=off align=4096 %s", options), &c));
    for (int64_t number = 1; number <= 2; number++) {
        ckpt_writer *w = NULL;
        ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
        ASSERT_OK(ckpt_put_file(w, "state", random_bytes((uint64_t)number, BYTES), BYTES, 0));
        ASSERT_OK(ckpt_commit(w, true));
    }
    ASSERT_OK(ckpt_close(c));
    return path;
}

static uint64_t last_place_of(const char *path, const void *bytes, size_t size) {
    size_t length = 0;
    const char *file = read_file(path, &length), *last = NULL;
    for (const char *at = file; (at = memmem(at, length - (size_t)(at - file), bytes, size)); at++)
        last = at;
    cr_assert(last);
    return (uint64_t)(last - file);
}

static uint64_t spoil_data(const char *path) {
    uint64_t at = last_place_of(path, random_bytes(2, BYTES), 64);
    flip_byte(path, at);
    return at;
}

static void assert_holds_step_2(const char *path) {
    run_result shown = RUN("ckpt-inspect", "cat", path, "state", "--step", "2");
    ASSERT_RAN(shown);
    cr_assert(shown.out_size == BYTES && memcmp(shown.out, random_bytes(2, BYTES), BYTES) == 0);
}

Test(tools, verify_says_repairable_and_repair_mends_it) {
    const char *path = make_run("run.ckpt", "parity=8+1");
    ASSERT_CONTAINS(RUN("ckpt-edit", "repair", path).out, "nothing needed mending");
    spoil_data(path);
    assert_holds_step_2(path);
    for (int ranks = 0; ranks <= 2; ranks += 2) {
        run_result checked = RUN_MPI(ranks, "ckpt-inspect", "verify", path);
        ASSERT_EXIT(checked, 1);
        ASSERT_CONTAINS(checked.out, "step 2: REPAIRABLE");
        ASSERT_CONTAINS(checked.out, "Newest sound checkpoint: step 2");
        ASSERT_CONTAINS(checked.out, text("ckpt-edit repair %s", path));
        cr_assert(!strstr(checked.out, "ckpt-edit drop") && !strstr(checked.out, "salvage"));
    }
    const char *json = RUN("ckpt-inspect", "verify", path, "--json").out;
    ASSERT_CONTAINS(json, "\"state\": \"repairable\"\n");
    run_result mended = RUN_MPI(2, "ckpt-edit", "repair", path);
    ASSERT_RAN(mended);
    ASSERT_CONTAINS(mended.out, "mending step 2: checksum mismatch");
    ASSERT_RAN(RUN("ckpt-inspect", "verify", path));
}

Test(tools, damaged_parity_is_noticed_under_a_launcher_too) {
    const char *path = make_run("run.ckpt", "parity=8+1");
    flip_byte(path, last_place_of(path, "CKPTSTEP", 8) - 1);
    run_result checked = RUN_MPI(3, "ckpt-inspect", "verify", path);
    ASSERT_EXIT(checked, 1);
    ASSERT_CONTAINS(checked.out, "step 2: 4096 bytes of parity do not match");
}

Test(tools, too_much_damage_is_lost_and_repair_says_so) {
    const char *path = make_run("run.ckpt", "parity=8+1");
    flip_byte(path, spoil_data(path) + CELL);
    run_result checked = RUN("ckpt-inspect", "verify", path),
               mended = RUN("ckpt-edit", "repair", path);
    ASSERT_EXIT(checked, 1);
    ASSERT_CONTAINS(checked.out, "step 2: DAMAGED");
    ASSERT_EXIT(mended, 1);
    ASSERT_CONTAINS(mended.out, "cannot mend step 2: state: ");
}

Test(tools, repair_mends_a_copy_of_the_catalog_and_reports_a_step_without_parity) {
    const char *path = make_run("run.ckpt", "");
    size_t size = 0;
    uint64_t catalog = 0;
    memcpy(&catalog, read_file(path, &size) + 64, sizeof catalog);
    flip_byte(path, catalog + 60);
    flip_byte(path, 50);
    ASSERT_EXIT(RUN("ckpt-inspect", "verify", path), 1);
    ASSERT_RAN(RUN("ckpt-edit", "repair", path));
    ASSERT_RAN(RUN("ckpt-inspect", "verify", path));
    spoil_data(path);
    ASSERT_EXIT(RUN("ckpt-edit", "repair", path), 1);
}

Test(tools, repair_makes_no_container_and_waits_for_no_writer) {
    ASSERT_EXIT(RUN("ckpt-edit", "repair", scratch("absent.ckpt")), 3);
    cr_assert_str_eq(list_dir(scratch_dir()), "");
    const char *path = make_run("run.ckpt", "parity=8+1");
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path, CKPT_APPEND, NULL, &c));
    ASSERT_EXIT(RUN("ckpt-edit", "repair", path), 3);
    ASSERT_OK(ckpt_close(c));
}

Test(tools, copy_heals_and_keeps_the_parity_unless_told_otherwise) {
    const char *path = make_run("run.ckpt", "parity=8+1");
    const char *kept = scratch("kept.ckpt"), *bare = scratch("bare.ckpt");
    spoil_data(path);
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, kept));
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, bare, "--options", "parity=off"));
    ASSERT_RAN(RUN("ckpt-inspect", "verify", kept));
    spoil_data(kept);
    spoil_data(bare);
    assert_holds_step_2(kept);
    ASSERT_EXIT(RUN("ckpt-inspect", "cat", bare, "state"), 1);
}

static void assert_salvages(const char *path, int status) {
    const char *out = text("%s.out", path);
    ASSERT_EXIT(RUN("ckpt-edit", "salvage", path, out), status);
    ASSERT_RAN(RUN("ckpt-inspect", "verify", out));
    assert_holds_step_2(out);
}

Test(tools, salvage_gives_a_sound_container_from_twins_and_parity) {
    const char *path = make_run("cut.ckpt", "parity=8+1");
    cr_assert_eq(truncate(path, (off_t)(file_size(path) - (uint64_t)3 * SECTOR)), 0);
    assert_salvages(path, 0);

    path = make_run("subfiles.ckpt", "parity=8+1 subfiles=1");
    remove_tree(text("%s.d", path));
    assert_salvages(path, 0);

    /* No catalog is left to name the twin. */
    path = make_run("headless.ckpt", "parity=8+1");
    spoil_data(path);
    flip_byte(path, last_place_of(path, "CKPTSTEP", 8));
    while (memmem(read_file(path, NULL), file_size(path), "CKPTCATL", 8))
        flip_byte(path, last_place_of(path, "CKPTCATL", 8));
    assert_salvages(path, 1);
}

Test(tools, a_routed_file_is_healed) {
    const char *path = make_run("run.ckpt", "parity=8+1"), *routed = NULL;
    spoil_data(path);
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_open_serial(path, CKPT_READ, text("stage_dir=\"%s\"", scratch_dir()), &c));
    ASSERT_OK(ckpt_restart(c, &r));
    ASSERT_OK(ckpt_route_read(r, "state", &routed));
    cr_assert(memcmp(read_file(routed, NULL), random_bytes(2, BYTES), BYTES) == 0);
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
}
