/* What the tools make is durable, private and their own, and a refusal says what to type. */
#include "fixture.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static mode_t mode_of(const char *name) {
    struct stat info;
    cr_assert_eq(stat(scratch("%s", name), &info), 0, "%s", name);
    return info.st_mode & 0777;
}

static void assert_results_have(const char *source, mode_t mode) {
    umask(0);
    ASSERT_RAN(INSPECT("extract", source, "to/out"));
    ASSERT_RAN(RUN("ckpt-edit", "copy", source, "to/copy.%T"));
    ASSERT_RAN(RUN("ckpt-edit", "salvage", strchr(source, '%') ? "to/copy.3" : source, "to/saved"));
    const char *names[] = {"to/out/ranks/0", "to/out/grid.npy", "to/copy.1", "to/copy.3",
                           "to/saved"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        cr_assert_eq(mode_of(names[i]), mode, "%s has mode %o", names[i], mode_of(names[i]));
}

static void make_source(const char *name, mode_t mode) {
    make_sample(name);
    cr_assert_eq(chmod(scratch("%s", name), mode), 0);
    make_dirs(scratch("to"));
}

Test(access, results_are_as_open_as_their_source) {
    make_source("a", 0640);
    assert_results_have("a", 0640);
    cr_assert_eq(mode_of("to/out/ranks"), 0750);
    ASSERT_RAN(RUN("ckpt-edit", "drop", "a", "1"));
    ASSERT_RAN(RUN("ckpt-edit", "compact", "a"));
    cr_assert_eq(mode_of("a"), 0640);
}

Test(access, the_converters_keep_a_private_source_private) {
    umask(0);
    write_text(scratch("files/rank_0"), "text");
    cr_assert_eq(chmod(scratch("files"), 0700), 0);
    ASSERT_RAN(RUN("ckpt-convert", "from-dir", "files", "a"));
    ASSERT_RAN(RUN("ckpt-convert", "to-scr", "a", "prefix"));
    ASSERT_RAN(RUN("ckpt-convert", "from-scr", "prefix", "b", "--append"));
    cr_assert_eq(mode_of("a"), 0600);
    cr_assert_eq(mode_of("prefix"), 0700);
    cr_assert_eq(mode_of("b"), 0600);
}

Test(access, a_series_is_as_private_as_its_most_private_file) {
    make_sample("s.%T");
    ASSERT_RAN(RUN_SHELL("chmod 644 s.* && chmod 600 s.2 && mkdir to"));
    assert_results_have("s.%T", 0600);
}

Test(access, another_group_gets_only_what_everyone_had) {
    make_source("a", 0664);
    if (chown(scratch("a"), (uid_t)-1, getegid() + 1) != 0) cr_skip_test("no other group to give");
    assert_results_have("a", 0644);
}

/* The kernel's form of user::rw- user:77:r-- group::--- mask::r-- other::--- */
static void set_list(const char *name, const char *kind) {
    const uint32_t list[] = {2, 0x60001, ~0U, 0x40002, 77, 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U};
    if (setxattr(scratch("%s", name), text("system.posix_acl_%s", kind), list, sizeof list, 0) != 0)
        cr_skip_test("this file system has no access control lists");
}

Test(access, the_mask_of_a_list_is_not_taken_for_the_group) {
    make_source("a", 0600);
    set_list("a", "access");
    assert_results_have("a", 0600);
}

Test(access, a_default_list_lets_no_one_in) {
    make_source("a", 0640);
    set_list("to", "default");
    ASSERT_RAN(INSPECT("extract", "a", "to", "config"));
    cr_assert_eq(mode_of("to/config"), 0600);
}

static const char *trace(const char *calls, const char *command) {
    if (RUN("strace", "-o", "/dev/null", "true").status != 0)
        cr_skip_test("strace is missing, or may not trace here");
    RUN_SHELL("ASAN_OPTIONS=detect_leaks=0 strace -f -y -o trace -e %s sh -c '%s'", calls, command);
    return read_file(scratch("trace"), NULL);
}

Test(extract, names_every_one_of_many_small_files_with_few_descriptors) {
    enum { FILES = 300 };
    draft step = begin_step("a", NULL, 1, NULL);
    for (int i = 0; i < FILES; i++)
        ASSERT_OK(ckpt_put_file(step.w, text("d/%d", i), &i, sizeof i, CKPT_COPY));
    commit_step(step);
    ASSERT_RAN(RUN_SHELL(
        "ulimit -n 200; ckpt-inspect extract a out && test $(ls out/d | wc -l) = %d", FILES));
    for (int i = 0; i < FILES; i++) {
        size_t size = 0;
        const char *bytes = read_file(scratch("out/d/%d", i), &size);
        cr_assert(size == sizeof i && memcmp(bytes, &i, size) == 0);
    }
}

Test(extract, a_file_keeps_the_name_that_a_later_entry_needs_for_a_directory) {
    draft step = begin_step("a", NULL, 1, NULL);
    const char *names[] = {"x", "x.old", "x/y"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        ASSERT_OK(ckpt_put_file(step.w, names[i], names[i], strlen(names[i]), 0));
    commit_step(step);
    ASSERT_CONTAINS(INSPECT("extract", "a", "out").err, "skipped x/y");
    cr_assert_str_eq(list_dir(scratch("out")), "x x.old");
    cr_assert_str_eq(read_file(scratch("out/x"), NULL), "x");
}

Test(extract, syncs_each_file_before_its_name_and_each_directory_after) {
    make_sample("a");
    const char *at = trace("fsync,/^rename", "ckpt-inspect extract a new/out");
    const char *order[] = {"/out/ckpt-partial",
                           "/out/ckpt-partial",
                           "/ranks/ckpt-partial",
                           "/ranks/ckpt-partial",
                           "/ranks/ckpt-partial",
                           "\"config\"",
                           "\"grid.npy\"",
                           "\"0\"",
                           "\"1\"",
                           "\"2\"",
                           "/ranks>)",
                           "/out>)",
                           "/new>)",
                           text("%s>)", strrchr(scratch_dir(), '/'))};
    for (size_t i = 0; i < LENGTH_OF(order); i++) {
        ASSERT_CONTAINS(at, order[i]);
        at = strstr(at, order[i]) + 1;
    }
}

Test(descriptors, no_file_takes_the_place_of_a_closed_one) {
    make_sample("a");
    const char *opened = trace(
        "/^open",
        "exec <&- >&- 2>&-; ckpt-inspect extract a out; ckpt-edit copy a b; ckpt-edit drop b 1");
    cr_assert(file_exists(scratch("out/config")));
    ASSERT_CONTAINS(INSPECT("verify", "b").out, "2 steps checked");
    for (int fd = 0; fd <= 2; fd++)
        cr_assert_null(strstr(opened, text("= %d<%s", fd, scratch_dir())), "%s", opened);
    ASSERT_EXIT(RUN_SHELL("ckpt-inspect cat a config >&-"), 3);
}

Test(force, spares_the_files_of_the_source_and_a_container_in_use) {
    draft step = begin_step("s.%T", NULL, 1, NULL);
    put_text(step, "s.1", "text");
    put_text(step, "live", "text");
    commit_step(step);
    step = begin_step("live", NULL, 1, NULL);
    ASSERT_CONTAINS(INSPECT("extract", "s.%T", ".", "--force").err, "2 entries were not");
    commit_step(step);
    ASSERT_EXIT(RUN("ckpt-edit", "copy", "s.%T", "s.1", "--force"), 2);
    ASSERT_RAN(INSPECT("verify", "s.%T"));
    ASSERT_RAN(INSPECT("verify", "live"));
    write_text(scratch("s.1.old"), "");
    ASSERT_RAN(RUN("ckpt-edit", "copy", "s.%T", "s.1.old", "--force"));
}

Test(messages, a_wildcard_is_answered_with_the_pattern_of_the_series) {
    add_sample_step("r2_%T.ckpt", 10);
    add_sample_step("r2_%T.ckpt", 100);
    make_sample("p%04T");
    const char *commands[] = {"ckpt-inspect", "ckpt-inspect ls", "ckpt-inspect verify",
                              "ckpt-edit compact"};
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        ASSERT_CONTAINS(RUN_SHELL("%s r2_*.ckpt", commands[i]).err, "r2_%T.ckpt");
        ASSERT_CONTAINS(RUN_SHELL("%s p*", commands[i]).err, "p%04T");
    }
    ASSERT_CONTAINS(INSPECT("r2_*.ckpt").err, "write %T");
}

Test(messages, a_get_is_told_what_to_change) {
    make_sample("a");
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_select(c, 1, &r));
    ASSERT_STATUS(ckpt_get_array(r, "grid", CKPT_F64, &(ckpt_box){.ndims = 2}, NULL, 0),
                  CKPT_EMISMATCH);
    ASSERT_CONTAINS(ckpt_last_error(), "as f64[4, 6] (in C order); ask for the stored type");
    ASSERT_STATUS(ckpt_read_array(r, "grid", CKPT_I32, &(ckpt_box){.ndims = 1}, NULL),
                  CKPT_EMISMATCH);
    ASSERT_CONTAINS(ckpt_last_error(), "ndims 1; make that 2");
    ASSERT_STATUS(ckpt_finish(r, true), CKPT_EMISMATCH);
    ASSERT_OK(ckpt_close(c));
}
