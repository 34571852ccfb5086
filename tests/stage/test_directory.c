#include "tests/support/test.h"
#include "util/paths.h"

#include <unistd.h>

Test(directory, a_path_splits_and_joins) {
    static const char *const cases[][4] = {
        {"a/b/c", "a/b", "c", "a/b/c"}, {"/c", "/", "c", "/c"}, {"c", ".", "c", "./c"}};
    ckpt_arena arena = {0};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        cr_assert_str_eq(ckpt__path_directory(&arena, cases[i][0]), cases[i][1]);
        cr_assert_str_eq(ckpt__path_base(cases[i][0]), cases[i][2]);
        cr_assert_str_eq(ckpt__path_join(&arena, cases[i][1], cases[i][2]), cases[i][3]);
    }
    ckpt__arena_free(&arena);
}

Test(directory, making_it_twice_is_no_failure) {
    ASSERT_OK(ckpt__make_directories(scratch("a//b/c/")));
    ASSERT_OK(ckpt__make_directories(scratch("a/b/c")));
    ASSERT_OK(ckpt__make_parents(scratch("a/b/d/file")));
    cr_assert_str_eq(list_dir(scratch("a/b")), "c d");
    cr_assert_str_eq(list_dir(scratch("a/b/d")), "");
}

Test(directory, a_file_in_the_way_is_named) {
    write_text(scratch("a"), "file");
    ASSERT_STATUS(ckpt__make_directories(scratch("a/b")), CKPT_EIO);
    ASSERT_CONTAINS(ckpt_last_error(), scratch("a: Not a directory"));
}

Test(directory, removal_follows_no_link) {
    write_text(scratch("outside/precious"), "x");
    write_text(scratch("tree/a/b"), "x");
    cr_assert_eq(symlink(scratch("outside"), scratch("tree/a/link")), 0);
    cr_assert_eq(symlink(scratch("outside"), scratch("link")), 0);
    ASSERT_OK(ckpt__remove_tree(scratch("tree")));
    ASSERT_OK(ckpt__remove_tree(scratch("link")));
    ASSERT_OK(ckpt__remove_tree(scratch("absent")));
    cr_assert_str_eq(list_dir(scratch_dir()), "outside");
    cr_assert_str_eq(list_dir(scratch("outside")), "precious");
}
