#include "tests/support/test.h"
#include "util/paths.h"
#include "util/stage.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *stage_file(ckpt_stage *stage, const char *base, const char *name) {
    ckpt_arena arena = {0};
    const char *path = NULL;
    ASSERT_OK(ckpt__stage_path(stage, base, name, &arena, &path));
    cr_assert(file_exists(ckpt__path_directory(&arena, path)));
    write_text(path, "staged");
    path = text("%s", path);
    ckpt__arena_free(&arena);
    return path;
}

/* What a crash leaves: the directory, with its lock free. */
static const char *abandoned_stage(const char *base) {
    ckpt_stage stage = {0};
    stage_file(&stage, base, "a/b");
    const char *directory = text("%s", stage.directory);
    close(stage.lock);
    free(stage.directory);
    return directory;
}

Test(stage, is_private_and_leaves_nothing) {
    ckpt_stage stage = {0};
    umask(0);
    const char *path = stage_file(&stage, scratch("new/base"), "deep/er/file");
    cr_assert_str_eq(path, text("%s/deep/er/file", stage.directory));
    struct stat info;
    cr_assert_eq(stat(stage.directory, &info), 0);
    cr_assert_eq(info.st_mode & ACCESSPERMS, S_IRWXU);
    ckpt__stage_remove(&stage);
    cr_assert_null(stage.directory);
    cr_assert_str_eq(list_dir(scratch("new/base")), "");
}

Test(stage, a_relative_tmpdir_gives_absolute_paths) {
    cr_assert_eq(chdir(scratch_dir()), 0);
    setenv("TMPDIR", "relative", true);
    ckpt_stage stage = {0};
    const char *path = stage_file(&stage, NULL, "file");
    cr_assert_eq(path[0], '/');
    ASSERT_CONTAINS(path, "/relative/ckpt-");
    ckpt__stage_remove(&stage);
}

Test(stage, a_sweep_removes_the_dead_and_spares_the_living) {
    ckpt_stage living = {0};
    const char *in_use = stage_file(&living, scratch_dir(), "file");
    const char *dead = abandoned_stage(scratch_dir());
    ckpt__stage_sweep(scratch_dir());
    cr_assert(file_exists(in_use));
    cr_assert_not(file_exists(dead));
    ckpt__stage_remove(&living);
}

Test(stage, a_sweep_spares_other_hosts_and_follows_no_link) {
    const char *ours = abandoned_stage(scratch_dir());
    int stem = (int)(strlen(ours) - strlen("-XXXXXX"));
    const char *spared[] = {text("%.*s-2-abcdef/file", stem, ours),
                            text("%.*s?-abcdef/file", stem - 1, ours), scratch("outside/file")};
    for (size_t i = 0; i < LENGTH_OF(spared); i++)
        write_text(spared[i], "x");
    cr_assert_eq(symlink(scratch("outside"), text("%.*s-linked", stem, ours)), 0);
    cr_assert_eq(symlink(scratch("outside"), text("%s/link", ours)), 0);
    ckpt__stage_sweep(scratch_dir());
    cr_assert_not(file_exists(ours));
    for (size_t i = 0; i < LENGTH_OF(spared); i++)
        cr_assert(file_exists(spared[i]), "%s", spared[i]);
}

typedef struct {
    const char *base;
    atomic_bool stop;
} sweeper;

static void *sweep_until_stopped(void *context) {
    sweeper *s = context;
    while (!s->stop)
        ckpt__stage_sweep(s->base);
    return NULL;
}

Test(stage, a_sweep_never_takes_one_that_is_being_made) {
    sweeper s = {.base = scratch_dir()};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, sweep_until_stopped, &s), 0);
    for (int i = 0; i < 1000; i++) {
        ckpt_stage stage = {0};
        const char *path = stage_file(&stage, s.base, "file");
        cr_assert(file_exists(path));
        ckpt__stage_remove(&stage);
    }
    s.stop = true;
    pthread_join(thread, NULL);
}

Test(stage, an_unusable_base_or_name_is_explained) {
    write_text(scratch("file"), "x");
    ckpt_stage stage = {0};
    ckpt_arena arena = {0};
    const char *path = NULL;
    ASSERT_STATUS(ckpt__stage_path(&stage, scratch("file"), "a", &arena, &path), CKPT_EIO);
    ASSERT_CONTAINS(ckpt_last_error(), "stage_dir");
    const char *longest = text("%0*d", CKPT_MAX_NAME, 0);
    ASSERT_STATUS(ckpt__stage_path(&stage, scratch_dir(), longest, &arena, &path), CKPT_ELIMIT);
    ckpt__stage_remove(&stage);
    ckpt__arena_free(&arena);
}
