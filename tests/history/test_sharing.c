/* One writer, any readers. */
#include "tests/history/fixture.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>

static const char *const layouts[] = {"run.ckpt", "run_%T.ckpt"};

/* Starts another job that commits checkpoint 1, prints its process id and waits. */
static process start_holder(const char *path, long *pid) {
    process holder = run_start((run_options){0}, LIST("sharing_worker", "hold", path));
    const char *out = run_await_output(&holder, "\n");
    cr_assert_not_null(out);
    *pid = strtol(out, NULL, 10);
    return holder;
}

Test(second_writer, is_told_who_holds_the_container_until_that_one_dies) {
    struct utsname host;
    cr_assert_eq(uname(&host), 0);
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = scratch("%s", layouts[i]);
        long pid = 0;
        process holder = start_holder(path, &pid);
        ckpt_container *c = NULL;
        ASSERT_STATUS(ckpt_open_serial(path, CKPT_APPEND, NULL, &c), CKPT_EBUSY);
        ASSERT_CONTAINS(ckpt_last_error(), host.nodename);
        ASSERT_CONTAINS(ckpt_last_error(), text("%ld", pid));
        cr_assert_str_eq(checked_history(path), "1*");

        kill(holder.pid, SIGKILL);
        run_wait(&holder);
        c = opened(path, CKPT_APPEND, NULL);
        add_checkpoints(c, 2, 2);
        ASSERT_OK(ckpt_close(c));
        cr_assert_str_eq(checked_history(path), "1 2*");
    }
    cr_assert_str_eq(list_dir(scratch_dir()), "run.ckpt run_1.ckpt run_2.ckpt");
}

Test(second_writer, is_refused_through_a_link_too) {
    const char *path = container_of("run.ckpt", 1, NULL);
    ASSERT_RAN(RUN("ln", "-s", path, "link.ckpt"));
    ckpt_container *first = opened(path, CKPT_APPEND, NULL), *second = NULL;
    ASSERT_STATUS(ckpt_open_serial(scratch("link.ckpt"), CKPT_APPEND, NULL, &second), CKPT_EBUSY);
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_CREATE, NULL, &second), CKPT_EBUSY);
    ASSERT_STATUS(ckpt_open_serial(path, CKPT_OVERWRITE, NULL, &second), CKPT_EBUSY);
    add_checkpoints(first, 2, 2);
    ASSERT_OK(ckpt_close(first));
}

Test(live_reader, sees_committed_steps_once_it_refreshes) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = container_of(layouts[i], 1, NULL);
        ckpt_container *writer = opened(path, CKPT_APPEND, NULL);
        ckpt_container *reader = opened(path, CKPT_READ, NULL);
        add_checkpoints(writer, 2, 2);
        ckpt_writer *w = NULL;
        ASSERT_OK(content_put(writer, CHECKPOINT(3), 0, &w));
        ASSERT_OK(ckpt_flush(w));
        bool active = false;
        ASSERT_OK(ckpt_refresh(reader, &active));
        cr_assert(active);
        cr_assert_str_eq(history(reader), "1 2*");

        ASSERT_OK(ckpt_commit(w, true));
        ASSERT_OK(ckpt_close(writer));
        ASSERT_OK(ckpt_refresh(reader, &active));
        cr_assert_not(active);
        cr_assert_str_eq(history(reader), "1 2 3*");
        ASSERT_OK(content_check(reader, CHECKPOINT(3)));
        ASSERT_OK(ckpt_close(reader));
    }
}

Test(live_reader, does_not_wait_for_a_dead_writer) {
    long pid = 0;
    process holder = start_holder(scratch("run.ckpt"), &pid);
    ckpt_container *reader = opened(scratch("run.ckpt"), CKPT_READ, NULL);
    kill(holder.pid, SIGKILL);
    run_wait(&holder);
    bool active = true;
    ASSERT_OK(ckpt_refresh(reader, &active));
    cr_assert_not(active);
    ASSERT_OK(ckpt_close(reader));
}

Test(live_reader, a_removed_step_is_stale_whether_cut_off_or_written_over) {
    for (int written_over = 0; written_over <= 1; written_over++) {
        const char *path = container_of(text("%d.ckpt", written_over), 3, NULL);
        ckpt_container *reader = opened(path, CKPT_READ, NULL);
        ckpt_container *writer = opened(path, CKPT_APPEND, NULL);
        ckpt_reader *r = NULL;
        ASSERT_OK(ckpt_select(reader, 3, &r));
        ASSERT_OK(ckpt_truncate(writer, 1));
        for (int number = 2; number <= 5 && written_over; number++)
            ASSERT_OK(content_write(writer, CHECKPOINT(number, .version = 1), 0));
        ASSERT_STATUS(content_finish(r, CHECKPOINT(3)), CKPT_ESTALE);
        ASSERT_OK(ckpt_refresh(reader, NULL));
        cr_assert_str_eq(history(reader), history(writer));
        ASSERT_OK(ckpt_close(writer));
        ASSERT_OK(ckpt_close(reader));
    }
}

Test(live_reader, a_step_that_stays_is_never_stale) {
    const char *path = scratch("run.ckpt");
    ckpt_container *writer = opened(path, CKPT_CREATE, "keep=1 sync=off");
    content output = {.number = 0, .flags = CKPT_OUTPUT};
    ASSERT_OK(content_write(writer, &output, 0));
    add_checkpoints(writer, 1, 1);
    ckpt_container *reading = opened(path, CKPT_READ, NULL), *idle = opened(path, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_select(reading, 0, &r));
    add_checkpoints(writer, 2, 20);
    ASSERT_OK(content_finish(r, &output));
    ASSERT_OK(content_check(idle, &output));
    ASSERT_OK(ckpt_close(idle));
    ASSERT_OK(ckpt_close(reading));
    ASSERT_OK(ckpt_close(writer));
}

Test(live_reader, damage_is_not_mistaken_for_a_removal) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *reader = opened(path, CKPT_READ, NULL);
    ckpt_container *writer = opened(path, CKPT_APPEND, NULL);
    add_checkpoints(writer, 3, 3);
    flip_byte(path, offset_of_step(path, CHECKPOINT(1)));
    ASSERT_STATUS(content_check(reader, CHECKPOINT(1)), CKPT_ECORRUPT);
    ASSERT_OK(ckpt_close(writer));
    ASSERT_OK(ckpt_close(reader));
}

Test(live_reader, overtaken_in_a_series_is_not_told_to_start_afresh) {
    const char *path = container_of("run_%T.ckpt", 1, NULL);
    ckpt_container *reader = opened(path, CKPT_READ, NULL);
    ckpt_container *writer = opened(path, CKPT_APPEND, "keep=1");
    add_checkpoints(writer, 2, 2);
    ckpt_reader *r = NULL;
    ASSERT_STATUS(ckpt_restart(reader, &r), CKPT_ESTALE);
    ASSERT_OK(ckpt_refresh(reader, NULL));
    ASSERT_OK(ckpt_restart(reader, &r));
    ASSERT_OK(content_finish(r, CHECKPOINT(2)));
    ASSERT_OK(ckpt_close(writer));
    ASSERT_OK(ckpt_close(reader));
}

Test(live_reader, follows_an_overwrite) {
    const char *path = container_of("run.ckpt", 2, NULL);
    ckpt_container *reader = opened(path, CKPT_READ, NULL);
    ckpt_container *writer = opened(path, CKPT_OVERWRITE, NULL);
    add_checkpoints(writer, 7, 7);
    ASSERT_OK(ckpt_refresh(reader, NULL));
    cr_assert_str_eq(history(reader), "7*");
    ASSERT_OK(ckpt_close(writer));
    ASSERT_OK(ckpt_close(reader));
}

Test(live_reader, follows_a_running_job_of_another_size) {
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        const char *path = scratch("%s", layouts[i]);
        process simulation =
            run_start((run_options){.ranks = 3}, LIST("sharing_worker", "simulate", path));
        cr_assert_not_null(run_await_output(&simulation, "started"));
        run_result follower = RUN_MPI(2, "sharing_worker", "follow", path);
        write_text(text("%s.stop", path), "");
        ASSERT_RAN(run_wait(&simulation));
        ASSERT_RAN(follower);
    }
}
