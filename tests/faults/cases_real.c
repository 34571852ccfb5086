/* Faults that are not simulated: SIGKILL, a full or read-only file system, and jobs that race. */
#include "tests/api/sample.h"
#include "tests/support/verify_whole.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <time.h>
#include <unistd.h>

/* Every step holds its own number's version, and the container verifies. Gives the last. */
static int check_every_step(const job *j, ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        check_sample(j, c, steps[i].number, (int)steps[i].number);
    if (j->rank == 0) CHECK_OK(verify_whole(c, NULL));
    return count > 0 ? (int)steps[count - 1].number : 0;
}

/* ---- SIGKILL ---- */

/* What the launches of the one case hand on: each rank has a slot for its last acknowledged
 * step. */
static const char acknowledgements[] = "acknowledged";

static int last_acknowledged(void) {
    size_t size = 0;
    const int *slots = (const int *)(void *)read_file(acknowledgements, &size);
    int last = 0;
    for (size_t i = 0; i < size / sizeof *slots; i++)
        if (slots[i] > last) last = slots[i];
    return last;
}

static void die_in(long microseconds) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {.tv_nsec = 1000 * microseconds}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, NULL) == 0);
}

static void commit_somehow(const job *j, ckpt_container *c, int number, rng *dice) {
    ckpt_writer *w = begin_checkpoint(c, number);
    put_sample(j, w, number);
    const char *path = NULL;
    CHECK_OK(ckpt_route_write(w, text("routed/%d", j->rank), 0, &path));
    write_text(path, "routed");
    CHECK_OK(rng_below(dice, 2) ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
    CHECK_OK(ckpt_wait(c));
}

/* The argument is a seed. Without one, the case checks and ends well. */
CASE(killed, resume_check_and_write_until_killed) {
    rng dice = {j->arguments[0] ? strtoull(j->arguments[0], NULL, 10) : 0};
    int fd = open(acknowledgements, O_WRONLY | O_CREAT, 0600), acknowledged = last_acknowledged();
    make_dirs("stage");
    const char *options =
        text("keep=3 stage_dir=stage chunk=4096 incremental=%s", dice.state % 2 ? "on" : "off");
    ckpt_container *c = open_container(j, CKPT_APPEND, options);
    int number = 0;
    ckpt_status status = restart_sample(j, c, &number);
    CHECK_STATUS(status, acknowledged || number ? CKPT_OK : CKPT_ENOENT);
    CHECK_THAT(number == acknowledged || number == acknowledged + 1,
               "resumed from %d, but %d was acknowledged", number, acknowledged);
    CHECK_EQ(check_every_step(j, c), number);

    int victim = (int)rng_below(&dice, (uint64_t)j->size);
    long delay = 1 + (long)rng_below(&dice, 150000);
    if (j->rank == victim && j->arguments[0]) {
        puts("armed");
        fflush(stdout);
        die_in(delay);
    }
    do {
        CHECK(pwrite(fd, &number, sizeof number, j->rank * (off_t)sizeof number) > 0);
        commit_somehow(j, c, ++number, &dice);
        if (rng_below(&dice, 4) > 0) continue;
        /* A step that is written and taken back must not be the one that goes on. */
        CHECK(pwrite(fd, &number, sizeof number, j->rank * (off_t)sizeof number) > 0);
        commit_somehow(j, c, number + 1, &dice);
        CHECK_OK(ckpt_truncate(c, number));
    } while (j->arguments[0]);
    CHECK_OK(ckpt_close(c));
    meet(j);
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");
    CHECK_TEXT(list_dir("stage"), "");
}

/* ---- Small file systems: the launch is in a mount namespace of its own ---- */

static void mount_small(const job *j, unsigned long flags) {
    if (leads(j)) CHECK(mount("tmpfs", j->dir, "tmpfs", flags, "size=2m") == 0);
    meet(j);
}

static void take_all_free_space(const job *j) {
    if (leads(j)) {
        int fd = open(text("%s/filler", j->dir), O_WRONLY | O_CREAT | O_APPEND, 0600);
        while (write(fd, (char[4096]){1}, 4096) > 0)
            continue;
        close(fd);
    }
    meet(j);
}

static void fill_and_recover(const job *j, const char *options, bool background) {
    mount_small(j, 0);
    ckpt_container *c = open_container(j, CKPT_CREATE, options);
    int last = 0;
    for (ckpt_status status = CKPT_OK; status == CKPT_OK; last += status == CKPT_OK) {
        ckpt_writer *w = begin_checkpoint(c, last + 1);
        put_sample(j, w, last + 1);
        status = AGREED(j, (background ? ckpt_commit_async : ckpt_commit)(w, true));
        if (status == CKPT_OK) status = AGREED(j, ckpt_wait(c));
        if (status != CKPT_OK) CHECK_STATUS(status, CKPT_ENOSPC);
    }
    CHECK_EQ(check_every_step(j, c), last);
    CHECK_OK(ckpt_close(c));

    take_all_free_space(j);
    c = open_container(j, CKPT_APPEND, options);
    check_restart(j, c, last);
    for (int number = 2; number < last - 4; number += 2) {
        take_all_free_space(j);
        CHECK_OK(ckpt_drop(c, number));
    }
    take_all_free_space(j);
    CHECK_OK(ckpt_truncate(c, last - 4));
    CHECK_OK(write_sample(j, c, last, last, 0));
    CHECK_EQ(check_every_step(j, c), last);
    CHECK_OK(ckpt_close(c));
}

CASE(mounted, a_full_disk_fails_the_commit_and_still_lets_steps_be_removed) {
    fill_and_recover(j, "io=mpiio", false);
    fill_and_recover(j, "io=posix", false);
    fill_and_recover(j, "io=collective align=4096 mpi.romio_cb_write=enable", false);
    fill_and_recover(j, "io=mpiio align=4096 aggregators=8", true);
}

/* The catalog has outgrown its root, so committing that step takes new pages. */
CASE(mounted, a_dead_jobs_step_does_not_block_removals_on_a_full_disk) {
    enum { STEPS = 150 };
    job dead = with_file(j, "../dead.ckpt");
    ckpt_container *c = open_container(&dead, CKPT_CREATE, "sync=off");
    for (int number = 1; number <= STEPS; number++)
        CHECK_OK(
            (number < STEPS ? ckpt_commit : ckpt_commit_async)(begin_checkpoint(c, number), true));
    mount_small(j, 0);
    if (leads(j)) copy_file(dead.path, j->path);
    CHECK_OK(ckpt_close(c));
    take_all_free_space(j);
    c = open_container(j, CKPT_APPEND, NULL);
    CHECK_EQ(find_step(c, STEPS).number, STEPS);
    take_all_free_space(j);
    CHECK_OK(ckpt_truncate(c, 2));
    CHECK_TEXT(step_numbers(c), "1 2");
    CHECK_OK(verify_whole(c, NULL));
    CHECK_OK(ckpt_close(c));
}

CASE(mounted, creating_on_a_full_disk_leaves_no_file) {
    mount_small(j, 0);
    take_all_free_space(j);
    ckpt_container *c = NULL;
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, NULL, &c), CKPT_ENOSPC);
    CHECK_TEXT(list_dir(j->dir), "filler");
}

CASE(mounted, a_read_only_disk_can_be_read) {
    mount_small(j, 0);
    append_samples(j, NULL, 1, 2);
    mount_small(j, MS_REMOUNT | MS_RDONLY);
    ckpt_container *c = NULL;
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, NULL, &c), CKPT_EIO);
    CHECK_ERROR_HAS("Read-only");
    c = open_container(j, CKPT_READ, NULL);
    check_restart(j, c, 2);
    CHECK_OK(ckpt_close(c));
}

/* ---- Two jobs: the even ranks and the odd ranks ---- */

CASE(racing, two_jobs_that_race_to_create_and_append_lose_no_step) {
    const int rounds = soaking() ? 300 : 15;
    job half = split_job(j, j->rank % 2);
    for (int round = 0; round < rounds;) {
        ckpt_container *c = NULL;
        ckpt_status status = AGREED(&half, ckpt_open(half.comm, j->path, CKPT_APPEND, NULL, &c));
        if (status == CKPT_EBUSY) continue;
        CHECK_OK(status);
        int number = 1 + 2 * round++ + j->rank % 2;
        CHECK_OK(write_sample(&half, c, number, number, 0));
        CHECK_OK(ckpt_close(c));
    }
    meet(j);
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    for (int number = 1; number <= 2 * rounds; number++)
        find_step(c, number);
    check_every_step(j, c);
    CHECK_OK(ckpt_close(c));
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");
}

static void truncate_and_rewrite(const job *j) {
    ckpt_container *c = open_container(j, CKPT_APPEND, "sync=off");
    for (int version = 4; version < (soaking() ? 6000 : 300); version++) {
        CHECK_OK(version % 3 ? ckpt_truncate(c, 1) : ckpt_drop(c, 2));
        CHECK_OK(write_sample(j, c, 2, version, 0));
        CHECK_OK(write_sample(j, c, 3, version, CKPT_REPLACE));
    }
    CHECK_OK(ckpt_close(c));
    if (j->rank == 0) write_text(text("%s/done", j->dir), "");
}

static void read_until_done(const job *j) {
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    for (int turn = 0; sum_over(j, file_exists(text("%s/done", j->dir))) == 0; turn++) {
        int number = 1 + turn % 3;
        if (turn % 2) CHECK_OK(ckpt_refresh(c, NULL));
        ckpt_reader *r = NULL;
        ckpt_status status = AGREED(j, ckpt_select(c, number, &r));
        if (status == CKPT_OK) status = read_sample(j, r, &(int){0});
        if (number == 1 || (status != CKPT_ESTALE && status != CKPT_ENOENT)) CHECK_OK(status);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(racing, a_reader_gets_right_bytes_or_stale_while_a_writer_reuses_space) {
    append_samples(j, NULL, 1, 3);
    meet(j);
    job half = split_job(j, j->rank % 2);
    (j->rank % 2 ? read_until_done : truncate_and_rewrite)(&half);
}

/* ---- Under strace: the argument is the options ---- */

CASE(traced, commit_twice_and_mark_each_acknowledgement) {
    enum { BYTES = 3 << 20 };
    const void *data = random_bytes((uint64_t)j->rank, BYTES);
    ckpt_container *c = open_container(j, CKPT_CREATE, j->arguments[0]);
    for (int number = 1; number <= 2; number++) {
        ckpt_writer *w = begin_checkpoint(c, number);
        ckpt_put_file(w, text("%d", j->rank), data, BYTES, 0);
        CHECK_OK(number == 1 ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
        CHECK_OK(ckpt_wait(c));
        CHECK(access("acknowledgement", F_OK) != 0);
    }
    CHECK_OK(ckpt_close(c));
}
