/* The tools on containers that have subfiles. */
#include "ckpt_tools.h"
#include "tests/history/fixture.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUBFILES "subfiles=1 sync=off "

static int occurrences(const char *whole, const char *part) {
    int count = 0;
    for (const char *at = whole; (at = strstr(at, part)) != NULL; at++)
        count++;
    return count;
}

/* Steps 1 to 3, each in two subfiles that hold many entries. */
static const char *in_two_lanes(const char *name) {
    const char *plain = container_of("plain.ckpt", 3, "chunk=4k");
    ASSERT_RAN(RUN_MPI(3, "ckpt-edit", "copy", plain, name, "--options", "subfiles=2 chunk=4k"));
    remove_tree(plain);
    return scratch("%s", name);
}

Test(tools_on_subfiles, verify_names_a_lost_subfile_once_and_blames_only_its_step) {
    const char *path = container_of("run.ckpt", 4, SUBFILES "chunk=4k");
    ASSERT_RAN(RUN("ckpt-inspect", "verify", path));
    const char *missing = subfile_of(path, 2, 0), *cut = subfile_of(path, 4, 0);
    remove_tree(missing);
    cr_assert_eq(truncate(cut, 5000), 0);
    run_result verdict = RUN("ckpt-inspect", "verify", path);
    ASSERT_EXIT(verdict, 1);
    cr_assert_eq(occurrences(verdict.out, text("%s is missing", missing)), 1, "%s", verdict.out);
    cr_assert_eq(occurrences(verdict.out, text("%s has been cut short", cut)), 1);
    cr_assert_eq(occurrences(verdict.out, "run.ckpt.d"), 2, "%s", verdict.out);
    cr_assert_eq(occurrences(verdict.out, "DAMAGED: a subfile is missing or short"), 2);
    ASSERT_CONTAINS(verdict.out, "2 sound, 2 damaged");
    ASSERT_CONTAINS(verdict.out, "Newest sound checkpoint: step 3");
}

Test(tools_on_subfiles, verify_of_a_renamed_container_advises_only_to_rename_its_subfiles) {
    cr_assert_eq(rename(container_of("old.ckpt", 2, SUBFILES "chunk=4k"), scratch("new.ckpt")), 0);
    run_result verdict = RUN("ckpt-inspect", "verify", "new.ckpt");
    ASSERT_EXIT(verdict, 1);
    const char *advice = strstr(verdict.out, "mv OLD_NAME.d ");
    cr_assert(advice && !strstr(verdict.out, "ckpt-edit"), "%s", verdict.out);
    ASSERT_RAN(RUN_SHELL("mv old.ckpt.d %s", advice + strlen("mv OLD_NAME.d ")));
    ASSERT_RAN(RUN("ckpt-inspect", "verify", "new.ckpt"));
}

#ifdef CKPT_HAVE_ISAL
Test(tools_on_subfiles, parity_makes_up_for_a_lost_one_if_it_can_and_survives_folding) {
    const char *plain = container_of("plain.ckpt", 3, "chunk=4k"), *path = scratch("run.ckpt");
    ASSERT_RAN(RUN_MPI(3, "ckpt-edit", "copy", plain, path, "--options",
                       "subfiles=2 chunk=4k parity=4+1"));
    const char *missing = subfile_of(path, 2, 0);
    remove_tree(subfile_of(path, 1, 0));
    remove_tree(missing);
    remove_tree(subfile_of(path, 2, 1));
    run_result verdict = RUN("ckpt-inspect", "verify", path, "--step", "2");
    cr_assert_eq(occurrences(verdict.out, missing), 1, "%s", verdict.out);
    ASSERT_CONTAINS(verdict.out, "parity cannot rebuild");
    ASSERT_RAN(RUN("ckpt-edit", "drop", path, "2"));
    cr_assert_str_eq(checked_history(path), "1 3*");
    ASSERT_RAN(RUN("ckpt-edit", "drop", path, "1"));
    ASSERT_RAN(RUN("ckpt-edit", "compact", path, "--options", "subfiles=0"));
    flip_byte(path, offset_of_step(path, CHECKPOINT(3)));
    cr_assert_str_eq(checked_history(path), "3*");
}
#endif

Test(tools_on_subfiles, a_short_subfile_does_not_harm_a_step_that_uses_only_its_start) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, SUBFILES "incremental=on chunk=4k");
    for (int64_t number = 1; number <= 2; number++) {
        ckpt_writer *w = NULL;
        size_t size = number == 1 ? 40960 : 36864;
        ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
        ckpt_put_file(w, "state", random_bytes(7, 40960), size, 0);
        ASSERT_OK(ckpt_commit(w, true));
    }
    cr_assert_eq(truncate(subfile_of(path, 1, 0), 36864), 0);
    ASSERT_STATUS(ckpt_verify_step(c, 1, NULL), CKPT_ECORRUPT);
    ASSERT_OK(ckpt_verify_step(c, 2, NULL));
    ASSERT_OK(ckpt_close(c));
    ASSERT_EXIT(RUN("ckpt-edit", "salvage", path, "out.ckpt"), 1);
    ASSERT_RAN(RUN("ckpt-inspect", "verify", "out.ckpt", "--step", "2"));
}

Test(tools_on_subfiles, a_copy_without_the_directory_says_so) {
    const char *path = in_two_lanes("run.ckpt"), *bare = scratch("bare.ckpt");
    copy_file(path, bare);
    const char *const *commands[] = {LIST("ckpt-inspect", bare),
                                     LIST("ckpt-inspect", "steps", bare),
                                     LIST("ckpt-inspect", "map", bare),
                                     LIST("ckpt-inspect", "cat", bare, "rank/0"),
                                     LIST("ckpt-inspect", "verify", bare, "--step", "2"),
                                     LIST("ckpt-edit", "copy", bare, "out.ckpt"),
                                     LIST("ckpt-edit", "salvage", bare, "out.ckpt", "--steps", "1"),
                                     LIST("ckpt-edit", "compact", bare, "--options", "subfiles=0")};
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        run_result result = run_with((run_options){0}, commands[i]);
        ASSERT_EXIT(result, 1);
        cr_assert_eq(occurrences(text("%s%s", result.out, result.err),
                                 "bare.ckpt.d, which must be copied or moved with the container"),
                     1, "%s", result.report);
    }
    cr_assert_str_eq(list_dir(scratch_dir()), "bare.ckpt run.ckpt run.ckpt.d");
}

Test(tools_on_subfiles, listings_show_them) {
    const char *path = in_two_lanes("run.ckpt");
    run_result summary = RUN("ckpt-inspect", path), map = RUN("ckpt-inspect", "map", path);
    ASSERT_RAN(summary);
    ASSERT_CONTAINS(summary.out, "subfiles step 3 has 2 subfiles");
    ASSERT_RAN(map);
    cr_assert_eq(occurrences(map.out, "has 2 subfiles"), 3, "%s", map.out);
    cr_assert_eq(occurrences(map.out, "unknown"), 0);
    const char *name = strstr(subfile_of(path, 3, 1), ".d/") + 3;
    ASSERT_CONTAINS(RUN("ckpt-inspect", "dump", path).out, text(", subfile %s, offset 0,", name));
}

Test(tools_on_subfiles, a_dry_run_counts_what_only_the_removed_steps_list) {
    const char *const names[] = {"run.ckpt", "run_%T.ckpt"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const char *path = container_of(names[i], 2, SUBFILES);
        const char *own = i == 0 ? path : scratch("run_1.ckpt");
        uint64_t subfile = file_size(subfile_of(own, 1, 0));
        ckpt_container *c = opened(path, CKPT_APPEND, NULL);
        ckpt_dry_run_result plan, after;
        ASSERT_OK(ckpt_dry_run(c, (int64_t[]){1}, 1, &plan));
        cr_assert_eq(plan.freed, subfile + (i == 0 ? 4096 : file_size(own)));
        ASSERT_OK(ckpt_drop(c, 1));
        ASSERT_OK(ckpt_dry_run(c, NULL, 0, &after));
        cr_assert_eq(after.length, plan.length_after);
        ASSERT_OK(ckpt_close(c));
    }
}

Test(tools_on_subfiles, compact_folds_them_only_when_asked) {
    const char *const names[] = {"run.ckpt", "run_%T.ckpt"};
    for (size_t i = 0; i < 2 * LENGTH_OF(names); i++) {
        make_dirs(scratch("%zu", i));
        const char *path = in_two_lanes(text("%zu/%s", i, names[i % 2]));
        ASSERT_RAN(RUN("ckpt-edit", "current", path, "2"));
        ASSERT_CONTAINS(RUN("ckpt-inspect", "dump", path).out, "to_read 0x200");
        const char *before = list_dir(scratch("%zu", i));
        ASSERT_RAN(RUN("ckpt-edit", "compact", path));
        cr_assert_str_eq(list_dir(scratch("%zu", i)), before);
        ASSERT_RAN(RUN_MPI(i < 2 ? 0 : 3, "ckpt-edit", "compact", path, "--options", "subfiles=0"));
        cr_assert_str_eq(list_dir(scratch("%zu", i)),
                         i % 2 ? "run_1.ckpt run_2.ckpt run_3.ckpt" : "run.ckpt");
        cr_assert_str_eq(checked_history(path), "1 2* 3");
        ASSERT_RAN(RUN("ckpt-inspect", "verify", path));
        /* No feature bit is left that version 1.0 would refuse. */
        cr_assert_eq(occurrences(RUN("ckpt-inspect", "dump", path).out, "to_read 0x200"), 0);
    }
}

Test(tools_on_subfiles, folding_stores_what_steps_share_once_and_a_reader_follows) {
    const char *plain = container_of("plain.ckpt", 3, "incremental=on chunk=4k align=4k");
    const char *path = container_of("run.ckpt", 3, SUBFILES "incremental=on chunk=4k");
    ckpt_container *viewer = opened(path, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_select(viewer, 3, &r));
    ASSERT_RAN(RUN("ckpt-edit", "compact", path, "--options", "subfiles=0"));
    ASSERT_OK(content_finish(r, CHECKPOINT(3)));
    ASSERT_OK(ckpt_close(viewer));
    cr_assert_leq(file_size(path), file_size(plain) + (uint64_t)3 * 4096);
}

Test(tools_on_subfiles, salvage_and_copy_stand_alone) {
    const char *path = in_two_lanes("run.ckpt");
    ASSERT_RAN(RUN("ckpt-edit", "copy", path, "copy.ckpt"));
    remove_tree(subfile_of(path, 2, 1));
    flip_byte(path, 30);
    flip_byte(path, 4096 + 30);
    cr_assert_eq(symlink("run.ckpt", scratch("link.ckpt")), 0);
    run_result result = RUN_MPI(2, "ckpt-edit", "salvage", "link.ckpt", "rescued.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.out, "lost step 2");
    remove_tree(scratch("run.ckpt.d"));
    cr_assert_str_eq(list_dir(scratch_dir()), "copy.ckpt link.ckpt rescued.ckpt run.ckpt");
    cr_assert_str_eq(checked_history(scratch("copy.ckpt")), "1 2 3*");
    cr_assert_str_eq(checked_history(scratch("rescued.ckpt")), "1 3*");
}

Test(tools_on_subfiles, a_result_takes_those_of_what_it_replaces_and_no_others) {
    const char *out = container_of("out.ckpt", 1, SUBFILES);
    cr_assert_eq(rename(out, scratch("old.ckpt")), 0);
    container_of("out.ckpt", 4, SUBFILES "keep=1");
    const char *source = container_of("in.ckpt", 2, NULL);
    cr_assert_eq(chmod(source, 0600), 0);
    ASSERT_RAN(RUN("ckpt-edit", "copy", source, out, "--force", "--steps", "2", "--options",
                   "subfiles=1"));
    cr_assert_str_eq(subfile_serials(out), "1 2");
    cr_assert_str_eq(checked_history(out), "2*");
    struct stat info;
    cr_assert(stat(subfile_of(out, 2, 0), &info) == 0 && (info.st_mode & 077) == 0);
    ASSERT_RAN(RUN("ckpt-edit", "copy", source, out, "--force"));
    cr_assert_str_eq(subfile_serials(out), "1");
}

Test(tools_on_subfiles, a_series_that_is_replaced_leaves_none_behind) {
    const char *out = container_of("out_%T.ckpt", 2, SUBFILES);
    crash_with_options(out, CKPT_APPEND, SUBFILES, CHECKPOINT(3), true);
    ASSERT_RAN(RUN("ckpt-edit", "copy", container_of("in.ckpt", 2, NULL), out, "--force"));
    cr_assert_not(strstr(list_dir(scratch_dir()), ".d"), "%s", list_dir(scratch_dir()));
    cr_assert_str_eq(checked_history(out), "1 2*");
}

Test(tools_on_subfiles, a_move_takes_them_along_or_changes_nothing) {
    const char *path = container_of("run.ckpt", 2, SUBFILES), *to = scratch("old.ckpt");
    make_dirs(scratch("old.ckpt/taken"));
    ASSERT_STATUS(ckpt_rename(path, to, false), CKPT_EEXIST);
    cr_assert_neq(ckpt_rename(path, to, true), CKPT_OK);
    cr_assert_str_eq(list_dir(scratch_dir()), "old.ckpt run.ckpt run.ckpt.d");
    cr_assert_str_eq(checked_history(path), "1 2*");
    remove_tree(to);
    ASSERT_OK(ckpt_rename(path, to, false));
    cr_assert_str_eq(list_dir(scratch_dir()), "old.ckpt old.ckpt.d");
    cr_assert_str_eq(checked_history(to), "1 2*");
}
