/* Results appear whole or not at all, and only where they were asked for. */
#include "tests/support/test.h"
#include "tools/common/output.h"
#include "util/safe_create.h"

#include <sys/stat.h>
#include <unistd.h>

static ckpt_status produce(const char *name, bool force, ckpt_status outcome) {
    cli_output output;
    CKPT_TRY(cli_output_begin(&output, scratch("%s", name), force));
    write_text(output.path, "new");
    return cli_output_end(&output, outcome);
}

Test(output, replaces_a_file_only_when_forced_and_successful) {
    write_text(scratch("out"), "old");
    ASSERT_STATUS(produce("out", false, CKPT_OK), CKPT_EEXIST);
    ASSERT_STATUS(produce("out", true, CKPT_EIO), CKPT_EIO);
    cr_assert_str_eq(read_file(scratch("out"), NULL), "old");
    ASSERT_OK(produce("out", true, CKPT_OK));
    cr_assert_str_eq(read_file(scratch("out"), NULL), "new");
    cr_assert_str_eq(list_dir(scratch_dir()), "out");
}

Test(output, spares_a_full_directory_and_a_special_file_even_when_forced) {
    write_text(scratch("full/precious"), "old");
    cr_assert_eq(mkfifo(scratch("pipe"), 0600), 0);
    ASSERT_STATUS(produce("full", true, CKPT_OK), CKPT_EEXIST);
    ASSERT_STATUS(produce("pipe", true, CKPT_OK), CKPT_EEXIST);
}

Test(output, a_tree_takes_the_place_of_an_empty_directory) {
    make_dirs(scratch("out"));
    cli_output output;
    ASSERT_OK(cli_output_begin(&output, scratch("out/"), false));
    write_text(text("%s/a/b", output.path), "new");
    cr_assert_str_eq(list_dir(scratch("out")), "");
    ASSERT_OK(cli_output_end(&output, CKPT_OK));
    cr_assert_str_eq(read_file(scratch("out/a/b"), NULL), "new");
}

Test(output, a_series_with_one_name_taken_is_refused_whole) {
    cli_output output;
    ASSERT_OK(cli_output_begin(&output, scratch("s.%%T"), false));
    write_text(text("%s/s.1", output.temporary_dir), "new");
    write_text(text("%s/s.2", output.temporary_dir), "new");
    write_text(scratch("s.2"), "old");
    ASSERT_STATUS(cli_output_end(&output, CKPT_OK), CKPT_EEXIST);
    cr_assert_str_eq(list_dir(scratch_dir()), "s.2");
}

Test(output, the_input_is_recognised_under_another_name) {
    write_text(scratch("in"), "");
    cr_assert_eq(symlink("in", scratch("alias")), 0);
    ASSERT_STATUS(cli_check_distinct(scratch("alias"), scratch("./in")), CKPT_EARG);
    ASSERT_OK(cli_check_distinct(scratch("in"), scratch("out")));
}

static ckpt_status create_below(const char *name, bool replace, ckpt_status outcome) {
    int root = -1;
    ASSERT_OK(ckpt__open_root(scratch("root"), &root));
    ckpt_new_file file;
    ckpt_status status = ckpt__create_below(root, name, replace, &file);
    close(root);
    CKPT_TRY(status);
    cr_assert_eq(write(file.fd, "new", 3), 3);
    return ckpt__finish_below(&file, outcome);
}

Test(below, a_file_appears_only_once_it_is_whole) {
    ASSERT_STATUS(create_below("a/b/c", false, CKPT_EIO), CKPT_EIO);
    cr_assert_str_eq(list_dir(scratch("root/a/b")), "");
    ASSERT_OK(create_below("a/b/c", false, CKPT_OK));
    cr_assert_str_eq(list_dir(scratch("root/a/b")), "c");
    ASSERT_STATUS(create_below("a/b/c", false, CKPT_OK), CKPT_EEXIST);
}

Test(below, no_name_or_link_leads_outside) {
    write_text(scratch("outside/file"), "old");
    make_dirs(scratch("root"));
    cr_assert_eq(symlink("../outside", scratch("root/directory")), 0);
    cr_assert_eq(symlink("../outside/file", scratch("root/soft")), 0);
    cr_assert_eq(link(scratch("outside/file"), scratch("root/hard")), 0);
    ASSERT_STATUS(create_below("../outside/file", true, CKPT_OK), CKPT_EARG);
    ASSERT_STATUS(create_below(scratch("outside/file"), true, CKPT_OK), CKPT_EARG);
    ASSERT_STATUS(create_below("directory/file", true, CKPT_OK), CKPT_EEXIST);
    ASSERT_STATUS(create_below("soft", false, CKPT_OK), CKPT_EEXIST);
    ASSERT_OK(create_below("soft", true, CKPT_OK));
    ASSERT_OK(create_below("hard", true, CKPT_OK));
    cr_assert_str_eq(list_dir(scratch("outside")), "file");
    cr_assert_str_eq(read_file(scratch("outside/file"), NULL), "old");
}

Test(below, a_component_too_long_for_the_file_system_is_not_shortened) {
    ASSERT_STATUS(create_below(text("%0300d/file", 0), false, CKPT_OK), CKPT_ELIMIT);
    cr_assert_str_eq(list_dir(scratch("root")), "");
}
