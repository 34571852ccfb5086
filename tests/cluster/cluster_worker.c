/* A job that acts on one container as its arguments say, and prints what it sees:
 *
 *     cluster_worker PATH append commit=1 await=go commit=2 restart
 *
 * A step holds one array, which the ranks share evenly. Its values follow from the step's number
 * and label, so any job on any ranks can check any other's step. */
#include "tests/support/worker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { ELEMENTS = 800000, NAP_US = 10000, LOCK_NAPS = 1000 };

typedef struct {
    worker me;
    const char *path, *options, *label;
    ckpt_container *c;
} job;

/* Prints a line that all ranks must agree on. */
static void say(const job *j, const char *line) {
    char first[256];
    snprintf(first, sizeof first, "%s", line);
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK_THAT(strcmp(first, line) == 0, "sees \"%s\", but rank 0 sees \"%s\"", line, first);
    if (j->me.rank == 0) puts(line);
    fflush(stdout);
}

static ckpt_box share_of(int rank, int ranks) {
    uint64_t start = (uint64_t)ELEMENTS * (uint64_t)rank / (uint64_t)ranks;
    uint64_t end = (uint64_t)ELEMENTS * (uint64_t)(rank + 1) / (uint64_t)ranks;
    return (ckpt_box){1, {ELEMENTS}, {start}, .count = {end - start}};
}

static const uint64_t *values_of(int64_t number, const char *label) {
    return random_bytes((uint64_t)number << 8 | (uint8_t)label[0], ELEMENTS * sizeof(uint64_t));
}

static ckpt_status commit(const job *j, int64_t number) {
    ckpt_writer *w = NULL;
    CKPT_TRY(ckpt_begin(j->c, number, j->label, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
    ckpt_box box = share_of(j->me.rank, j->me.size);
    CHECK_OK(ckpt_put_array(w, "a", CKPT_U64, &box, values_of(number, j->label) + box.start[0], 0));
    return ckpt_commit(w, true);
}

/* Each rank reads its neighbour's share, which another node wrote. */
static void restart(const job *j) {
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(j->c, &r));
    const ckpt_step *step = ckpt_reader_step(r);
    const char *line = text("restarted from %" PRId64 "%s", step->number, step->label);
    ckpt_box box = share_of((j->me.rank + 1) % j->me.size, j->me.size);
    const uint64_t *expected = values_of(step->number, step->label) + box.start[0];
    uint64_t *got = test_alloc(box.count[0] * sizeof *got);
    CHECK_OK(ckpt_get_array(r, "a", CKPT_U64, &box, got, 0));
    CHECK_OK(ckpt_finish(r, true));
    CHECK(memcmp(got, expected, box.count[0] * sizeof *got) == 0);
    say(j, line);
}

static void list(const job *j) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_list_steps(j->c, &steps, &count));
    const char *line = "steps";
    for (size_t i = 0; i < count; i++)
        line = text("%s %" PRId64 "%s%s", line, steps[i].number, steps[i].label,
                    steps[i].flags & CKPT_LOCAL ? "*" : "");
    say(j, line);
}

/* A killed job's lock lasts until its client has told the server. */
static ckpt_status take_over(job *j) {
    ckpt_status status = CKPT_EBUSY;
    for (int naps = 0; status == CKPT_EBUSY && naps < LOCK_NAPS; naps++) {
        if (naps > 0) usleep(NAP_US);
        status = ckpt_open(MPI_COMM_WORLD, j->path, CKPT_APPEND, j->options, &j->c);
    }
    return status;
}

static void await(const job *j, const char *cue) {
    say(j, text("awaiting %s", cue));
    const char *path = text("%s/%s", getenv("CKPT_TEST_CUES"), cue);
    while (!file_exists(path))
        usleep(NAP_US);
}

/* The last rank dies with part of a step on storage. */
static void die_writing(const job *j, int64_t number) {
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(j->c, number, j->label, CKPT_CHECKPOINT, &w));
    CHECK_OK(ckpt_put_file(w, text("%d", j->me.rank), values_of(number, j->label), ELEMENTS, 0));
    CHECK_OK(ckpt_flush(w));
    if (j->me.rank == j->me.size - 1) raise(SIGKILL);
    CHECK_OK(ckpt_commit(w, true));
}

static void refresh(const job *j) {
    bool active = false;
    CHECK_OK(ckpt_refresh(j->c, &active));
    say(j, active ? "a writer is active" : "no writer is active");
}

static void act(job *j, const char *verb, const char *value) {
    int64_t number = value ? strtoll(value, NULL, 10) : 0;
    if (strcmp(verb, "options") == 0) {
        j->options = value;
    } else if (strcmp(verb, "label") == 0 && value) {
        j->label = value;
    } else if (strcmp(verb, "append") == 0 || strcmp(verb, "read") == 0) {
        ckpt_mode mode = strcmp(verb, "read") == 0 ? CKPT_READ : CKPT_APPEND;
        CHECK_OK(ckpt_open(MPI_COMM_WORLD, j->path, mode, j->options, &j->c));
    } else if (strcmp(verb, "try-append") == 0) {
        ckpt_status status = ckpt_open(MPI_COMM_WORLD, j->path, CKPT_APPEND, j->options, &j->c);
        say(j, ckpt_status_name(status));
        if (status != CKPT_OK) fprintf(stderr, "%s\n", ckpt_last_error());
    } else if (strcmp(verb, "take-over") == 0) {
        CHECK_OK(take_over(j));
    } else if (strcmp(verb, "commit") == 0) {
        CHECK_OK(commit(j, number));
        say(j, text("committed %" PRId64, number));
    } else if (strcmp(verb, "try-commit") == 0) {
        say(j, ckpt_status_name(commit(j, number)));
    } else if (strcmp(verb, "die-writing") == 0) {
        die_writing(j, number);
    } else if (strcmp(verb, "restart") == 0) {
        restart(j);
    } else if (strcmp(verb, "list") == 0) {
        list(j);
    } else if (strcmp(verb, "refresh") == 0) {
        refresh(j);
    } else if (strcmp(verb, "close") == 0) {
        CHECK_OK(ckpt_close(j->c));
        j->c = NULL;
    } else {
        CHECK_THAT(strcmp(verb, "await") == 0 && value, "no such action: %s", verb);
        await(j, value);
    }
}

int main(int argc, char **argv) {
    job j = {worker_start(&argc, &argv), argv[1], .label = "a"};
    /* Held until this process is gone, so that a test can wait for that: see await_all_ranks(). */
    const char *cues = getenv("CKPT_TEST_CUES");
    CHECK(!cues || flock(open(cues, O_RDONLY), LOCK_SH) == 0);
    for (int i = 2; i < argc; i++) {
        char *value = text("%s", argv[i]);
        const char *verb = strsep(&value, "=");
        act(&j, verb, value);
    }
    (void)ckpt_close(j.c);
    return worker_finish();
}
