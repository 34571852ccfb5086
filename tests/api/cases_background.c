/* Background commits. The `dying` cases end in SIGKILL; the `survivor` ones follow them in a later
 * launch, in the same directory. */
#include "tests/api/sample.h"

#include <unistd.h>

static void start_sample(const job *j, ckpt_container *c, int number) {
    ckpt_writer *w = begin_checkpoint(c, number);
    put_sample(j, w, number);
    CHECK_OK(ckpt_commit_async(w, true));
}

CASE(background, polling_ends_with_the_same_answer_on_every_rank) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    bool done = false;
    CHECK_OK(ckpt_test(c, &done));
    CHECK(done);
    start_sample(j, c, 1);
    do {
        CHECK_OK(ckpt_test(c, &done));
        CHECK_EQ(sum_over(j, done), done ? j->size : 0);
    } while (!done);
    CHECK_TEXT(step_numbers(c), "1");
    check_restart(j, c, 1);
    CHECK_OK(ckpt_close(c));
}

CASE(background, any_change_or_close_completes_the_commit_first) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    start_sample(j, c, 1);
    CHECK_STATUS(write_sample(j, c, 1, 9, 0), CKPT_EEXIST);
    start_sample(j, c, 2);
    start_sample(j, c, 3);
    CHECK_OK(ckpt_drop(c, 3));
    start_sample(j, c, 4);
    CHECK_OK(ckpt_close(c));
    c = open_container(j, CKPT_READ, NULL);
    CHECK_TEXT(step_numbers(c), "1 2 4");
    check_sample(j, c, 2, 2);
    check_restart(j, c, 4);
    CHECK_OK(ckpt_close(c));
}

CASE(background, older_steps_can_be_read_meanwhile_and_keep_still_holds) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "keep=2");
    start_sample(j, c, 1);
    for (int number = 2; number <= 6; number++) {
        start_sample(j, c, number);
        check_sample(j, c, number - 1, number - 1);
    }
    CHECK_OK(ckpt_wait(c));
    CHECK_TEXT(step_numbers(c), "5 6");
    CHECK_OK(ckpt_close(c));
}

/* What a restart would find if the job died now. */
static int version_on_storage(const job *j) {
    job one = alone(j);
    one = with_file(&one, "snapshot.ckpt");
    copy_file(j->path, one.path);
    int version = 0;
    ckpt_container *c = open_container(&one, CKPT_READ, NULL);
    CHECK_OK(restart_sample(&one, c, &version));
    CHECK_OK(ckpt_close(c));
    return version;
}

CASE(dying, unpolled) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    CHECK_OK(write_sample(j, c, 1, 1, 0));
    start_sample(j, c, 2);
    for (int tries = 0; j->rank == 0 && version_on_storage(j) != 2; tries++) {
        CHECK_THAT(tries < 1000, "the step never reached storage");
        usleep(20000);
    }
    die_together(j);
}

static void inherit_container(const job *j) {
    if (leads(j)) copy_file("unpolled/run.ckpt", j->path);
    meet(j);
}

static void resume_and_go_on(const job *j, int version, const char *steps_after) {
    for (int writing = 0; writing < 2; writing++) {
        ckpt_container *c = open_container(j, writing ? CKPT_APPEND : CKPT_READ, NULL);
        check_restart(j, c, version);
        if (writing) CHECK_OK(write_sample(j, c, version + 1, 7, 0));
        CHECK_OK(ckpt_close(c));
    }
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    CHECK_TEXT(step_numbers(c), steps_after);
    check_sample(j, c, version, version);
    check_restart(j, c, 7);
    CHECK_OK(ckpt_close(c));
}

CASE(survivor, a_complete_step_is_offered_though_its_job_never_polled) {
    inherit_container(j);
    resume_and_go_on(j, 2, "1 2 3");
}

CASE(survivor, an_incomplete_step_is_passed_over) {
    inherit_container(j);
    damage_sample(j, 2);
    resume_and_go_on(j, 1, "1 2");
}
