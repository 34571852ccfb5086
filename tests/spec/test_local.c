/* The golden container with steps on nodes, and others that the library writes today. */
#include "describe.h"
#include "tests/support/test.h"
#include "util/checksum.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define GOLDEN SOURCE_DIR "/spec/golden"

static char *expected(void) {
    return read_file(GOLDEN "/local.txt", NULL);
}

/* Copies a container, and the files of each node `from` to where LOC-3 has them on the node
 * `to`. */
static void install(const char *directory, const char *from, const char *to) {
    char path[PATH_MAX];
    copy_file(text("%s/local.ckpt", directory), scratch("local.ckpt"));
    cr_assert(realpath(scratch("local.ckpt"), path));
    for (; *from; from++, to++)
        ASSERT_RAN(RUN_SHELL("umask 77; shelf=%c/ckpt-%u/%016" PRIx64 "; mkdir -p $shelf && "
                             "cp -R --no-preserve=mode '%s/local.nodes/%c/.' $shelf",
                             *to, (unsigned)geteuid(), ckpt__checksum(path, strlen(path)),
                             directory, *from));
}

static run_result second_reader(const char *option) {
    return RUN_SHELL("spec_reader --node a --node b --node c %s local.ckpt", option);
}

static void assert_second_reader_reads(const char *directory) {
    install(directory, "012", "cab");
    run_result second = second_reader("");
    ASSERT_RAN(second);
    cr_assert_str_eq(second.out, expected());
}

Test(local, the_second_reader_checks_and_reads_the_nodes_files) {
    assert_second_reader_reads(GOLDEN);
    char *wanted = text("local step,drained step,several segments in a lane,"
                        "several members of parity in a lane,subfile of several extents");
    const char *used = text("\n%s", second_reader("--features").out);
    for (const char *feature; (feature = strsep(&wanted, ",")) != NULL;)
        ASSERT_CONTAINS(used, text("\n%s\n", feature));
}

Test(local, the_second_reader_finds_the_same_in_what_the_library_writes_today) {
    ASSERT_RAN(RUN_MPI(3, "make_golden", scratch("fresh")));
    assert_second_reader_reads(scratch("fresh"));
}

Test(local, without_the_nodes_the_second_reader_says_which_steps_are_local) {
    run_result second = RUN("spec_reader", GOLDEN "/local.ckpt");
    ASSERT_RAN(second);
    ASSERT_CONTAINS(second.out, "\n1 file \"state.2\"");
    ASSERT_CONTAINS(second.out, "\n2 local\nstep 3 \"rs:2\" flags 17 ");
    ASSERT_CONTAINS(second.out, "\n3 local\ncurrent 3\n");
}

Test(local, the_second_reader_notices_damage_in_any_file_of_a_node) {
    install(GOLDEN, "012", "abc");
    char *files = RUN("find", "a", "b", "c", "-type", "f").out;
    int count = 0;
    for (const char *file; (file = strsep(&files, "\n")) != NULL && *file; count++) {
        const char *path = scratch("%s", file);
        flip_byte(path, file_size(path) - 1);
        ASSERT_CONTAINS(second_reader("").err, strstr(file, ".parity") ? "LOC-4" : "LOC-3");
        flip_byte(path, file_size(path) - 1);
    }
    cr_assert_eq(count, 12);
}

/* One process stands for all nodes that are left. */
Test(local, the_library_rebuilds_any_lost_node_from_the_golden_parity) {
    cr_assert(setenv("CKPT_OPTIONS", text("local_dir=%s", scratch("a")), 1) == 0);
    for (const char *const *left = LIST("012", "01", "02", "12", "0", "1", "2"); *left; left++) {
        remove_tree(scratch("a"));
        install(GOLDEN, *left, "aaa");
        char *content = describe_container(scratch("local.ckpt"));
        const char *from = strlen(*left) > 1 ? "step 1 " : "step 3 ";
        cr_assert_str_eq(strstr(content, from), strstr(expected(), from), "with %s:\n%s", *left,
                         content);
        free(content);
    }
}

Test(local, without_the_nodes_the_tools_call_no_step_damaged) {
    install(GOLDEN, "", "");
    ASSERT_CONTAINS(RUN("ckpt-inspect", "local.ckpt").out, "3 checkpoints, 2 only on the nodes\n");
    run_result verify = RUN("ckpt-inspect", "verify", "local.ckpt");
    ASSERT_RAN(verify);
    ASSERT_CONTAINS(verify.out, "3 steps checked, 1 sound, 2 local\n");
    ASSERT_CONTAINS(verify.out, "ckpt-edit drain local.ckpt");
    cr_assert(!strstr(verify.out, "lost") && !strstr(verify.out, "ckpt-edit current"), "%s",
              verify.out);

    run_result copy = RUN("ckpt-edit", "copy", "local.ckpt", "copy.ckpt");
    ASSERT_RAN(copy);
    ASSERT_CONTAINS(copy.err, "leaves out 2 steps that are only on the nodes");
    ASSERT_CONTAINS(RUN("ckpt-inspect", "verify", "copy.ckpt").out, "1 step checked, 1 sound\n");
    ASSERT_CONTAINS(RUN("ckpt-edit", "copy", "local.ckpt", "last.ckpt", "--steps", "3").err,
                    "only on the nodes that wrote it");

    ASSERT_RAN(RUN("ckpt-edit", "drop", "local.ckpt", "1"));
    copy = RUN("ckpt-edit", "copy", "local.ckpt", "copy.ckpt", "--force");
    ASSERT_EXIT(copy, 3);
    ASSERT_CONTAINS(copy.err, "every step is only on the nodes");
    ASSERT_CONTAINS(RUN("ckpt-inspect", "verify", "copy.ckpt").out, "1 step checked, 1 sound\n");
}

Test(local, a_mistyped_local_dir_is_refused_unless_it_is_quoted) {
    for (const char *const *value = LIST("~/ssd", "$TMPDIR", "'/ssd'", "/ssd,drain=2", "/ssd;");
         *value; value++) {
        ckpt_container *c = NULL;
        const char *path = scratch("a.ckpt");
        cr_assert_eq(ckpt_open_serial(path, CKPT_APPEND, text("local_dir=%s", *value), &c),
                     CKPT_EARG, "%s", *value);
        ASSERT_CONTAINS(ckpt_last_error(), "double quotes");
        ASSERT_OK(ckpt_open_serial(path, CKPT_APPEND, text("local_dir=\"%s\"", *value), &c));
        ASSERT_OK(ckpt_close(c));
    }
}

/* Version 1.0 knows no bit of `to_read`. */
Test(local, the_drain_command_leaves_a_container_that_any_reader_opens) {
    install(GOLDEN, "1", "a");
    run_result drain = RUN("ckpt-edit", "drain", "local.ckpt", "--options", "local_dir=a");
    ASSERT_RAN(drain);
    ASSERT_CONTAINS(drain.out, "removed the older local step 2\ndrained step 3");
    run_result second = RUN("spec_reader", "local.ckpt");
    ASSERT_RAN(second);
    ASSERT_CONTAINS(second.out, strstr(expected(), "\n3 file "));
    cr_assert_arr_eq(read_file(scratch("local.ckpt"), NULL) + 20, (char[4]){0}, 4);
}

Test(local, the_second_reader_agrees_with_the_sum_of_a_lane_of_several_files) {
    enum { BYTES = (4 << 20) + 5 };
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    const char *path = NULL, *node = scratch("a");
    make_dirs(node);
    ASSERT_OK(ckpt_open_serial(scratch("local.ckpt"), CKPT_CREATE,
                               text("sync=off drain=0 local_dir=%s stage_dir=%s", node, node), &c));
    ASSERT_OK(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_file(w, "small", "!", 1, 0));
    ASSERT_OK(ckpt_route_write(w, "large", 0, &path));
    write_file(path, random_bytes(1, BYTES), BYTES);
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    run_result second = second_reader("--features");
    ASSERT_RAN(second);
    ASSERT_CONTAINS(second.out, "lane of several files");
}
