/* The writer's lock by every name and after every kind of death, descriptors, and backups. */
#include "ckpt_tools.h"
#include "tests/history/fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const layouts[] = {"run.ckpt", "run_%T.ckpt"};

static void assert_busy(run_result result) {
    ASSERT_EXIT(result, 3);
    ASSERT_CONTAINS(result.err, "being written");
}

Test(lock, is_found_by_any_name_and_without_its_file) {
    const char *path = container_of("run.ckpt", 2, NULL), *other = container_of("b.ckpt", 1, NULL);
    make_dirs(scratch("elsewhere"));
    cr_assert_eq(link(path, scratch("elsewhere/hard")), 0);
    cr_assert_eq(symlink(path, scratch("soft")), 0);
    ckpt_container *c = opened(path, CKPT_APPEND, NULL), *second = NULL;
    assert_busy(RUN("ckpt-edit", "copy", other, "soft", "--force"));
    assert_busy(RUN("ckpt-edit", "copy", other, "elsewhere/hard", "--force"));
    assert_busy(RUN("ckpt-edit", "truncate", "elsewhere/hard", "--after", "1"));
    remove_tree(scratch(".run.ckpt.lock"));
    assert_busy(RUN("ckpt-edit", "truncate", path, "--after", "1"));
    ASSERT_STATUS(ckpt_open_serial(scratch("elsewhere/hard"), CKPT_APPEND, NULL, &second),
                  CKPT_EBUSY);
    add_checkpoints(c, 3, 3);
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(checked_history(path), "1 2 3*");
}

Test(lock, covers_a_file_that_its_job_has_just_made) {
    for (ckpt_mode mode = CKPT_CREATE; mode <= CKPT_OVERWRITE; mode++) {
        ckpt_container *c = opened(scratch("run.ckpt"), mode, NULL);
        add_checkpoints(c, 1, 2);
        const char *hard = scratch("hard%d", (int)mode);
        cr_assert_eq(link(scratch("run.ckpt"), hard), 0);
        assert_busy(RUN("ckpt-edit", "drop", hard, "1"));
        ASSERT_OK(ckpt_close(c));
    }
}

Test(lock, is_not_held_by_a_child_that_outlives_the_job) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = container_of(layouts[i], 1, NULL);
        int lifeline[2];
        cr_assert_eq(pipe(lifeline), 0);
        pid_t job = fork();
        if (job == 0) {
            ckpt_container *c = NULL;
            close(lifeline[1]);
            if (ckpt_open_serial(path, CKPT_APPEND, NULL, &c) != CKPT_OK) _exit(1);
            _exit(fork() == 0 && read(lifeline[0], &(char){0}, 1) != 0);
        }
        int status = -1;
        waitpid(job, &status, 0);
        cr_assert_eq(status, 0);
        ASSERT_OK(ckpt_close(opened(path, CKPT_APPEND, NULL)));
        close(lifeline[0]);
        close(lifeline[1]);
    }
}

Test(lock, of_another_host_is_waited_for) {
    const char *path = container_of("run.ckpt", 1, NULL);
    write_text(scratch(".run.ckpt.lock"), "process 1 of user 0 on host a-dead-node");
    int fd = open(scratch(".run.ckpt.lock"), O_RDWR);
    cr_assert_eq(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    run_result refused = RUN("ckpt-edit", "drop", path, "1");
    assert_busy(refused);
    ASSERT_CONTAINS(refused.err, "a-dead-node; until that job ends it can only be read. If that");
    /* The child stands for the server, which lets go of the dead node's lock in its own time. */
    pid_t server = fork();
    if (server == 0) _exit(usleep(300000));
    close(fd);
    ASSERT_OK(ckpt_close(opened(path, CKPT_APPEND, NULL)));
    waitpid(server, NULL, 0);
}

static bool log_while_writing(const char *path) {
    ckpt_container *c = NULL;
    bool sound = ckpt_open_serial(path, CKPT_APPEND, NULL, &c) == CKPT_OK;
    for (int number = 2; number <= 3 && sound; number++) {
        ckpt_writer *w = NULL;
        close(STDERR_FILENO);
        sound = content_put(c, CHECKPOINT(number), 0, &w) == CKPT_OK;
        for (int fd = 0; fd <= STDERR_FILENO; fd++) {
            struct stat info;
            sound &= fstat(fd, &info) != 0 || S_ISCHR(info.st_mode);
        }
        sound &= write(STDERR_FILENO, "log", 3) < 0 && ckpt_commit(w, true) == CKPT_OK;
    }
    return sound && ckpt_close(c) == CKPT_OK;
}

Test(descriptors, below_3_never_name_a_file_of_the_library) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = container_of(layouts[i], 1, NULL);
        pid_t job = fork();
        for (int fd = 0; job == 0 && fd <= STDERR_FILENO; fd++)
            close(fd);
        if (job == 0) _exit(!log_while_writing(path));
        int status = -1;
        waitpid(job, &status, 0);
        cr_assert_eq(status, 0);
        cr_assert_str_eq(checked_history(path), "1 2 3*");
    }
}

Test(overwrite, keeps_the_mode_and_the_group) {
    const char *path = container_of("run.ckpt", 1, NULL);
    gid_t groups[64], group = 12345;
    if (geteuid() != 0) group = getgroups(LENGTH_OF(groups), groups) > 0 ? groups[0] : getegid();
    cr_assert(chown(path, (uid_t)-1, group) == 0 && chmod(path, 0640) == 0);
    ckpt_container *c = opened(path, CKPT_OVERWRITE, NULL);
    add_checkpoints(c, 5, 5);
    ASSERT_OK(ckpt_close(c));
    struct stat info;
    cr_assert_eq(stat(path, &info), 0);
    cr_assert(info.st_gid == group && (info.st_mode & 0777) == 0640);
}

Test(backup, holds_its_steps_in_place_however_fast_the_job_commits) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = scratch("%s", layouts[i]);
        ckpt_container *job = opened(path, CKPT_CREATE, "keep=2 sync=off");
        add_checkpoints(job, 1, 5);
        ckpt_container *backup = opened(path, CKPT_READ, NULL);
        ASSERT_OK(ckpt_hold_steps(backup));
        add_checkpoints(job, 6, 12);
        uint64_t length = i == 0 ? file_size(path) : 0;
        add_checkpoints(job, 13, 30);
        ASSERT_OK(content_check(backup, CHECKPOINT(4)));
        ASSERT_OK(content_check(backup, CHECKPOINT(5)));
        if (i == 0) cr_assert_leq(file_size(path), length);
        if (i == 1) cr_assert_str_eq(history(job), "4 5 29 30*");
        ASSERT_OK(ckpt_close(backup));
        add_checkpoints(job, 31, 31);
        cr_assert_str_eq(history(job), "30 31*");
        ASSERT_OK(ckpt_close(job));
    }
}

Test(backup, by_ckpt_edit_copy_of_a_busy_job_is_sound) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = scratch("%s", layouts[i]);
        pid_t child = fork();
        ckpt_container *c = NULL;
        if (child == 0 && ckpt_open_serial(path, CKPT_APPEND, "keep=1 sync=off", &c) != CKPT_OK)
            _exit(1);
        for (int number = 1; child == 0; number++) {
            if (content_write(c, CHECKPOINT(number, .rows = 512), 0) != CKPT_OK || getppid() == 1)
                _exit(1);
            if (number == 1) write_text(scratch("started%zu", i), "");
        }
        while (!file_exists(scratch("started%zu", i)))
            usleep(1000);
        run_result copies[3];
        for (size_t n = 0; n < LENGTH_OF(copies); n++)
            copies[n] = RUN("ckpt-edit", "copy", path, text("copy%zu%zu", i, n), "--options",
                            "codec=zlib:9");
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        for (size_t n = 0; n < LENGTH_OF(copies); n++) {
            ASSERT_RAN(copies[n]);
            ASSERT_CONTAINS(checked_history(scratch("copy%zu%zu", i, n)), "*");
        }
    }
}
