/* The other job in tests of sharing: `sharing_worker hold|simulate|follow PATH`. */
#include "tests/history/content.h"
#include "tests/support/worker.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SIMULATION_RANKS = 3, STEPS_TO_FOLLOW = 15 };

static content step_at(int64_t number, int writers) {
    return (content){.number = number, .flags = CKPT_CHECKPOINT, .writers = writers};
}

static void announce(worker me, const char *line) {
    if (me.rank == 0) puts(line);
    fflush(stdout);
}

static void hold(worker me, const char *path) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path, CKPT_CREATE, NULL, &c));
    content step = step_at(1, me.size);
    CHECK_OK(content_write(c, &step, me.rank));
    announce(me, text("%ld", (long)getpid()));
    pause();
}

/* Commits and removes steps as fast as it can, until PATH.stop exists. */
static void simulate(worker me, const char *path) {
    const char *stop_file = text("%s.stop", path);
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path, CKPT_CREATE, "keep=3 sync=off", &c));
    for (int number = 0, stop = 0; !stop; number++) {
        content step = step_at(number, me.size);
        CHECK_OK(content_write(c, &step, me.rank));
        if (number % 5 == 4) CHECK_OK(ckpt_truncate(c, number - 1));
        if (number == 0) announce(me, "started");
        stop = file_exists(stop_file);
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    CHECK_OK(ckpt_close(c));
}

/* Each step is exact or stale. */
static void follow(const char *path) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, path, CKPT_READ, NULL, &c));
    int64_t last = -1;
    for (int exact = 0; exact < STEPS_TO_FOLLOW;) {
        bool active = false;
        CHECK_OK(ckpt_refresh(c, &active));
        CHECK(active);
        ckpt_reader *r = NULL;
        ckpt_status status = ckpt_restart(c, &r);
        if (status == CKPT_ESTALE) continue;
        CHECK_OK(status);
        content step = step_at(ckpt_reader_step(r)->number, SIMULATION_RANKS);
        status = content_finish(r, &step);
        if (status == CKPT_ESTALE) continue;
        CHECK_OK(status);
        exact += step.number != last;
        last = step.number;
    }
    CHECK(ckpt_refused(c, NULL) == 0);
    CHECK_OK(ckpt_close(c));
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK(argc == 3);
    if (strcmp(argv[1], "hold") == 0) hold(me, argv[2]);
    if (strcmp(argv[1], "simulate") == 0) simulate(me, argv[2]);
    if (strcmp(argv[1], "follow") == 0) follow(argv[2]);
    return worker_finish();
}
