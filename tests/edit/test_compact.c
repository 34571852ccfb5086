#include "ckpt_tools.h"
#include "src/container/container.h"
#include "tests/history/fixture.h"
#include "tests/support/verify_whole.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Checkpoints 2, 4 and 5, with holes between them. */
static const char *holey_container(const char *name, const char *options) {
    const char *path = container_of(name, 6, options);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ASSERT_OK(ckpt_drop_steps(c, (int64_t[]){1, 3, 6}, 3));
    ASSERT_OK(ckpt_set_current(c, 4));
    ASSERT_OK(ckpt_close(c));
    return path;
}

static struct stat facts_of(const char *path) {
    struct stat info;
    cr_assert_eq(lstat(path, &info), 0);
    return info;
}

Test(compact, keeps_identity_and_order_and_never_reuses_a_serial) {
    const char *path = holey_container("run.ckpt", NULL);
    uint64_t length = file_size(path);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL);
    ckpt_header old = c->catalog->volume->header;
    ASSERT_OK(ckpt_compact(c, (ckpt_meter){0}));
    cr_assert_lt(file_size(path), length);
    cr_assert_arr_eq(c->catalog->volume->header.uuid, old.uuid, sizeof old.uuid);
    cr_assert_str_eq(checked_history(path), "2 4* 5");
    add_checkpoints(c, 7, 7);
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(steps[i].serial, (uint64_t)steps[i].number);
    ASSERT_OK(verify_whole(c, NULL));
    ASSERT_OK(ckpt_close(c));
}

Test(compact, follows_a_link_and_keeps_mode_and_owner) {
    const char *path = holey_container("run.ckpt", NULL);
    make_dirs(scratch("links"));
    cr_assert_eq(symlink("../run.ckpt", scratch("links/latest")), 0);
    cr_assert_eq(chmod(path, 0606), 0);
    if (geteuid() == 0) (void)!chown(path, 1234, 5678);
    struct stat old = facts_of(path);
    ASSERT_RAN(RUN("ckpt-edit", "compact", "links/latest"));
    struct stat new = facts_of(path);
    cr_assert_lt(new.st_size, old.st_size);
    cr_assert(new.st_mode == old.st_mode &&new.st_uid == old.st_uid &&new.st_gid == old.st_gid);
    cr_assert(S_ISLNK(facts_of(scratch("links/latest")).st_mode));
    cr_assert_str_eq(list_dir(scratch_dir()), "links run.ckpt");
}

Test(compact, keeps_the_access_control_list_and_gains_none) {
    /* Version 2, then tag, rights and id for the owner, user 1234, the group, the mask and
     * others. */
    static const uint8_t list[] = {2,   0,   0,   0,   1,  0, 6, 0, 255, 255, 255, 255, 2,  0, 4, 0,
                                   210, 4,   0,   0,   4,  0, 0, 0, 255, 255, 255, 255, 16, 0, 4, 0,
                                   255, 255, 255, 255, 32, 0, 0, 0, 255, 255, 255, 255};
    const char *name = "system.posix_acl_access";
    const char *with = holey_container("with.ckpt", NULL),
               *without = holey_container("no.ckpt", NULL);
    if (setxattr(with, name, list, sizeof list, 0) != 0)
        cr_skip_test("this file system has no access control lists");
    ASSERT_RAN(RUN("ckpt-edit", "compact", with));
    uint8_t found[2 * sizeof list];
    cr_assert_eq(getxattr(with, name, found, sizeof found), sizeof list);
    cr_assert_arr_eq(found, list, sizeof list);
    cr_assert_eq(setxattr(scratch_dir(), "system.posix_acl_default", list, sizeof list, 0), 0);
    ASSERT_RAN(RUN("ckpt-edit", "compact", without));
    cr_assert_lt(getxattr(without, name, found, sizeof found), 0);
}

Test(compact, copies_what_steps_share_once) {
    const char *path = scratch("run.ckpt");
    ckpt_container *c = opened(path, CKPT_CREATE, "incremental=on sync=off");
    enum { SIZE = 1 << 20 };
    const void *same = random_bytes(1, SIZE);
    for (int number = 1; number <= 6; number++) {
        ckpt_writer *w = NULL;
        ASSERT_OK(content_put(c, CHECKPOINT(number), 0, &w));
        ASSERT_OK(ckpt_put_file(w, "mesh", same, SIZE, 0));
        ASSERT_OK(ckpt_commit(w, true));
        if (number != 5) continue;
        ASSERT_OK(ckpt_drop(c, 1));
        ASSERT_OK(ckpt_compact(c, (ckpt_meter){0}));
        cr_assert_lt(file_size(path), 2 * SIZE);
    }
    ASSERT_OK(ckpt_truncate(c, 4));
    ASSERT_OK(ckpt_drop(c, 2));
    add_checkpoints(c, 5, 9);
    ASSERT_OK(verify_whole(c, NULL));
    ASSERT_OK(ckpt_close(c));
}

Test(compact, gives_the_same_bytes_on_any_number_of_ranks) {
    const char *alone = holey_container("alone.ckpt", "codec=zlib"),
               *shared = scratch("shared.ckpt");
    copy_file(alone, shared);
    ASSERT_RAN(RUN("ckpt-edit", "compact", alone));
    ASSERT_RAN(run_with((run_options){.ranks = 3, .env = LIST("CKPT_OPTIONS=align=4096")},
                        LIST("ckpt-edit", "compact", shared)));
    cr_assert_eq(file_size(alone), file_size(shared));
    cr_assert_arr_eq(read_file(alone, NULL) + CKPT_HEADERS_BYTES,
                     read_file(shared, NULL) + CKPT_HEADERS_BYTES,
                     file_size(alone) - CKPT_HEADERS_BYTES);
    cr_assert_str_eq(checked_history(shared), "2 4* 5");
}

Test(compact, a_dry_run_changes_nothing) {
    const char *path = holey_container("run.ckpt", NULL), *before = snapshot(path);
    ASSERT_CONTAINS(RUN("ckpt-edit", "compact", path, "--dry-run").out, "would give back ");
    cr_assert(same_content(path, before));
}

static ckpt_status write_within_quota(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                      const void *data, size_t size) {
    int *writes_left = d->context;
    if ((*writes_left)-- == 0) return CKPT_FAIL(CKPT_ENOSPC, "the quota is full");
    return ckpt__posix_driver.write(d, file, offset, data, size);
}

Test(compact, a_failure_at_any_write_leaves_the_old_file_and_no_other) {
    const char *path = holey_container("run.ckpt", NULL), *before = snapshot(path);
    int writes_left = 0;
    ckpt_driver driver = ckpt__posix_driver;
    driver.write = write_within_quota;
    driver.context = &writes_left;
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt__open(CKPT_ALONE, &driver, path, CKPT_APPEND, "sync=off", &c));
    int failures = 0;
    for (ckpt_status status; (status = ckpt_compact(c, (ckpt_meter){0})) != CKPT_OK;) {
        cr_assert_eq(status, CKPT_ENOSPC);
        cr_assert(same_content(path, before));
        cr_assert_str_eq(list_dir(scratch_dir()), ".run.ckpt.lock run.ckpt snapshots");
        writes_left = ++failures;
    }
    cr_assert_gt(failures, 6);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "2 4* 5");
}
