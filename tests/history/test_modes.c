/* Each mode against each thing that may be at the path: the table in docs/history.md. */
#include "tests/history/fixture.h"

#include <unistd.h>

static const ckpt_mode all_modes[] = {CKPT_READ, CKPT_CREATE, CKPT_OVERWRITE, CKPT_APPEND};

static void assert_refused(const char *path, ckpt_mode mode, ckpt_status expected) {
    ckpt_container *c = NULL;
    ASSERT_STATUS(ckpt_open_serial(path, mode, NULL, &c), expected);
    ASSERT_CONTAINS(ckpt_last_error(), path);
    cr_assert_null(c);
}

static void check_modes_on(const char *path) {
    const char *before = snapshot(path);
    cr_assert_str_eq(checked_history(path), "1 2*");
    assert_refused(path, CKPT_CREATE, CKPT_EEXIST);
    cr_assert(same_content(path, before));

    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    add_checkpoints(c, 3, 3);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2 3*");

    copy_file(before, path);
    c = opened(path, CKPT_OVERWRITE, NULL);
    cr_assert_str_eq(history(c), "");
    cr_assert_str_eq(checked_history(path), "1 2*");
    add_checkpoints(c, 2, 2);
    cr_assert_str_eq(checked_history(path), "2*");
    ASSERT_OK(ckpt_close(c));
}

Test(modes, on_a_container) {
    check_modes_on(container_of("run.ckpt", 2, NULL));
}

Test(modes, on_a_crashed_container_are_the_same) {
    const char *path = container_of("crashed.ckpt", 2, NULL);
    crash_while_writing(path, CHECKPOINT(3), false);
    check_modes_on(path);
    cr_assert_str_eq(list_dir(scratch_dir()), "crashed.ckpt snapshots");
}

Test(modes, on_nothing_all_but_read_create_a_container) {
    const char *path = scratch("run.ckpt");
    assert_refused(path, CKPT_READ, CKPT_ENOENT);
    cr_assert_str_eq(list_dir(scratch_dir()), "");
    for (size_t i = 1; i < LENGTH_OF(all_modes); i++) {
        ASSERT_OK(ckpt_close(opened(path, all_modes[i], NULL)));
        cr_assert_str_eq(checked_history(path), "");
        cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt");
        remove_tree(path);
    }
}

Test(modes, none_touches_some_other_file) {
    const char *path = scratch("thesis.tex");
    static const size_t sizes[] = {1, 100, 100000};
    for (size_t s = 0; s < LENGTH_OF(sizes); s++) {
        write_file(path, random_bytes(s, sizes[s]), sizes[s]);
        const char *before = snapshot(path);
        for (size_t i = 0; i < LENGTH_OF(all_modes); i++)
            assert_refused(path, all_modes[i],
                           all_modes[i] == CKPT_CREATE ? CKPT_EEXIST : CKPT_ECORRUPT);
        ASSERT_CONTAINS(ckpt_last_error(), "not a");
        cr_assert(same_content(path, before));
        cr_assert_str_eq(list_dir(scratch_dir()), "snapshots thesis.tex");
    }
}

Test(modes, a_familiar_file_that_is_no_container_is_named) {
    const char *kinds[][2] = {{"\211HDF\r\n", "from-hdf5"},
                              {"\211CKPT\n\032", "text mode"},
                              {"\211CKPT\r\r\n", "text mode"},
                              {"\037\213", "gzip"}};
    for (size_t i = 0; i < LENGTH_OF(kinds); i++) {
        write_text(scratch("a"), kinds[i][0]);
        assert_refused(scratch("a"), CKPT_READ, CKPT_ECORRUPT);
        ASSERT_CONTAINS(ckpt_last_error(), kinds[i][1]);
    }
    make_dirs(scratch("d"));
    assert_refused(scratch("d"), CKPT_APPEND, CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "is a directory");
}

Test(modes, overwrite_without_a_commit_keeps_the_old_container) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *c = opened(path, CKPT_OVERWRITE, NULL);
    ckpt_writer *w = NULL;
    ASSERT_OK(content_put(c, CHECKPOINT(1, .version = 1), 0, &w));
    ASSERT_STATUS(ckpt_commit(w, false), CKPT_EREJECTED);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2*");
    cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt");
}

Test(modes, append_reads_earlier_steps_however_they_were_written) {
    const char *path = scratch("run.ckpt");
    static const char *const options[] = {"codec=zlib chunk=4096", "incremental=on", "align=65536",
                                          NULL};
    for (int job = 0; job < (int)LENGTH_OF(options); job++) {
        ckpt_container *c = opened(path, CKPT_APPEND, options[job]);
        add_checkpoints(c, job, job);
        for (int earlier = 0; earlier <= job; earlier++)
            ASSERT_OK(content_check(c, CHECKPOINT(earlier)));
        ASSERT_OK(ckpt_close(c));
    }
}

Test(modes, only_overwrite_takes_a_file_that_is_empty_or_cut_short) {
    static const off_t lengths[] = {0, 100, 100000};
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        const char *path = container_of(text("%zu.ckpt", i), 2, NULL);
        cr_assert_eq(truncate(path, lengths[i]), 0);
        assert_refused(path, CKPT_READ, CKPT_ECORRUPT);
        assert_refused(path, CKPT_CREATE, CKPT_EEXIST);
        assert_refused(path, CKPT_APPEND, CKPT_ECORRUPT);
        cr_assert_eq(file_size(path), (uint64_t)lengths[i]);
        ckpt_container *c = opened(path, CKPT_OVERWRITE, NULL);
        add_checkpoints(c, 5, 5);
        ASSERT_OK(ckpt_close(c));
        cr_assert_str_eq(checked_history(path), "5*");
    }
}
