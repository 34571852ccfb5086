/* A power loss, or one failure, at each storage call of a commit, a drain and a rebuild. */
#include "allocation.h"
#include "ckpt_tools.h"
#include "crash.h"

static const char machines[] = "aabc";

static const char *const layouts[] = {"keep=1", "keep=1 subfiles=node redundancy=partner",
#ifdef CKPT_HAVE_ISAL
                                      "keep=1 parity=2+1 redundancy=rs:2"
#endif
};

/* The quick form takes every so many calls, and another one each time. */
static int64_t stride(rng *r) {
    return soaking() ? 1 : 1 + (int64_t)rng_below(r, 24);
}

typedef struct {
    int committed, drained; /* the newest steps of which the job was told so */
    int begun;
} progress;

static ckpt_status commit(const allocation *a, int number, progress *p) {
    ckpt_writer *w = NULL;
    CKPT_TRY(AGREED(&a->job, ckpt_begin(a->c, number, NULL, CKPT_CHECKPOINT, &w)));
    put_step(a, w, number, number == 3 ? SMALL_FILES : ONLY_ARRAY);
    p->begun = number;
    CKPT_TRY(AGREED(&a->job, ckpt_commit(w, true)));
    p->committed = number;
    return CKPT_OK;
}

/* Steps 2 and 4 are drained: one while the job waits, and one by its close. */
static progress run_until_it_fails(const job *j, const char *options) {
    progress p = {1, 1, 1};
    allocation a = try_open_on(j, machines, CKPT_APPEND, text("%s local_keep=1", options));
    ckpt_status status = a.c ? commit(&a, 2, &p) : CKPT_EIO;
    if (status == CKPT_OK) status = AGREED(&a.job, ckpt_wait(a.c));
    if (status == CKPT_OK) p.drained = 2;
    if (status == CKPT_OK) status = commit(&a, 3, &p);
    if (status == CKPT_OK) status = commit(&a, 4, &p);
    if (try_close_on(j, &a) == CKPT_OK && status == CKPT_OK) p.drained = 4;
    MPI_Bcast(&p, sizeof p, MPI_BYTE, 0, j->comm);
    return p;
}

/* The next job restarts from a step in this range, and leaves a sound container and tidy nodes. */
static void check_next_job(const job *j, const char *on, const char *options, int least, int most) {
    allocation a = open_on(j, on, CKPT_APPEND, options);
    ckpt_reader *r = NULL;
    if (a.c) {
        CHECK_ALL(&a.job, ckpt_restart(a.c, &r), CKPT_OK);
        int64_t found = ckpt_reader_step(r)->number;
        CHECK_THAT(found >= least && found <= most, "step %d is not from %d to %d", (int)found,
                   least, most);
        CHECK_OK(read_step(&a, r));
    }
    write_step(&a, 5, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    for (const char *machine = on; *machine; machine++)
        CHECK_BELOW((uint64_t)count_files(local_dir(j, *machine)), 3);
    if (!leads(j)) return;
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open_serial(j->path, CKPT_READ, NULL, &c));
    CHECK_TEXT(step_numbers(c), "5");
    CHECK_OK(ckpt_verify_step(c, 5, NULL));
    CHECK_OK(ckpt_close(c));
    if (strstr(options, "subfiles")) CHECK_EQ(count_files(text("%s.d", j->path)), 2);
}

static void write_first(const job *j, const char *options) {
    start_afresh(j);
    allocation a = open_on(j, machines, CKPT_CREATE, options);
    write_step(&a, 1, CKPT_CHECKPOINT, SMALL_FILES);
    close_on(j, &a);
}

CASE(crashes, no_acknowledged_step_is_lost_in_a_commit_or_a_drain) {
    rng r = {4};
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        bool came = true;
        int64_t calls = stride(&r) - 1;
        for (; came; calls += stride(&r)) {
            mishap what = rng_below(&r, 3) ? POWER_LOSS : ONE_FAILURE;
            static const char *const survivors[] = {machines, "ssbc", "cb", "xxyz"};
            const char *next = survivors[rng_below(&r, LENGTH_OF(survivors))];
            note_case("[%s] mishap %d after %d calls, then on %s", layouts[i], what, (int)calls,
                      next);
            write_first(j, layouts[i]);
            arm(j, what, calls);
            progress p = run_until_it_fails(j, layouts[i]);
            came = disarm(j);
            check_next_job(j, next, layouts[i], next[0] == 'x' ? p.drained : p.committed, p.begun);
        }
        CHECK_THAT(calls > 100, "the job made only %d calls", (int)calls);
    }
}

CASE(crashes, an_interrupted_rebuild_can_be_done_again) {
    rng r = {5};
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        bool came = true;
        for (int64_t calls = 0; came; calls += 1 + stride(&r) / 4) {
            note_case("[%s] a rebuild that ends after %d calls", layouts[i], (int)calls);
            write_first(j, text("%s drain=0", layouts[i]));
            arm(j, POWER_LOSS, calls);
            allocation a = try_open_on(j, "ccsb", CKPT_APPEND, layouts[i]);
            ckpt_reader *reader = NULL;
            if (a.c && AGREED(&a.job, ckpt_restart(a.c, &reader)) == CKPT_OK)
                (void)read_step(&a, reader);
            (void)try_close_on(j, &a);
            came = disarm(j);
            check_next_job(j, "bbsc", layouts[i], 1, 1);
        }
    }
}
