/* Seeded random histories: `history_worker PATH SEED JOBS`. Each job has its own rank count and
 * options. After every operation the writing handle, a fresh one and a long-lived reader are
 * compared with the model, and the container is verified. Rank 0 prints what it does. */
#include "ckpt_tools.h"
#include "tests/history/model.h"
#include "tests/support/stray_subfiles.h"
#include "tests/support/verify_whole.h"
#include "tests/support/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPERATIONS = 12 };

typedef struct {
    const char *path;
    rng random;
    model model;
    uint64_t versions;
} story;

typedef struct {
    story *story;
    MPI_Comm comm;
    int rank, size, keep;
    const char *options;
    ckpt_container *c, *follower;
} job;

static int below(const job *j, int bound) {
    return (int)rng_below(&j->story->random, (uint64_t)bound);
}

#define ONE_OF(j, ...)                                                                             \
    one_of(j, (const char *[]){__VA_ARGS__}, LENGTH_OF(((const char *[]){__VA_ARGS__})))

static const char *one_of(const job *j, const char *const *choices, size_t count) {
    return choices[below(j, (int)count)];
}

static void note(const job *j, const char *line) {
    if (j->rank == 0) puts(line);
}

static const char *random_options(const job *j) {
    const char *codec = ONE_OF(j, "", "", "codec=none", "codec=zlib:1");
    const char *chunk = ONE_OF(j, "chunk=4096", "chunk=4096", "chunk=16K", "");
    const char *align = ONE_OF(j, "align=4096", "align=16K", "");
    const char *io = ONE_OF(j, "io=posix", "io=mpiio", "aggregators=1");
    bool incremental = !ckpt_is_series(j->story->path) && below(j, 3) > 0;
    const char *subfiles =
        ONE_OF(j, "", "", "", "subfiles=0", "subfiles=node", "subfiles=2", "subfiles=4");
    return text("sync=off %s %s %s %s %s incremental=%s", codec, chunk, align, io, subfiles,
                incremental ? "on" : "off");
}

static void check_contents(const model *m, ckpt_container *c) {
    CHECK_OK(model_compare(m, c));
    for (int number = 0; number < MODEL_NUMBERS; number++)
        if (m->present[number]) CHECK_OK(content_check(c, &m->steps[number]));
}

static void check_afresh(const model *m, const char *path) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open_serial(path, CKPT_READ, NULL, &c));
    check_contents(m, c);
    CHECK_OK(verify_whole(c, &(ckpt_verify_hooks){.threads = 1}));
    const char *field = strchr(path, '%');
    CHECK_OK(check_no_stray_subfiles(
        c, field ? text("%.*s*%s.d", (int)(field - path), path, strchr(field, 'T') + 1)
                 : text("%s.d", path)));
    CHECK_OK(ckpt_close(c));
}

static void check(const job *j) {
    const model *m = &j->story->model;
    CHECK_OK(model_compare(m, j->c));
    CHECK_OK(ckpt_refresh(j->follower, NULL));
    CHECK_OK(model_compare(m, j->follower));
    int number = below(j, MODEL_NUMBERS);
    /* A checkpoint that a job with no state reads by number becomes its state. */
    if (m->present[number] && m->has_state) CHECK_OK(content_check(j->c, &m->steps[number]));
    if (j->rank == 0) check_afresh(m, j->story->path);
}

static content random_step(const job *j) {
    static const unsigned flags[] = {CKPT_CHECKPOINT,
                                     CKPT_CHECKPOINT,
                                     CKPT_CHECKPOINT,
                                     CKPT_CHECKPOINT,
                                     CKPT_CHECKPOINT | CKPT_OUTPUT,
                                     CKPT_CHECKPOINT | CKPT_FAILED,
                                     CKPT_OUTPUT,
                                     0};
    content step = {.number = below(j, MODEL_NUMBERS), .version = ++j->story->versions};
    step.flags = flags[below(j, LENGTH_OF(flags))];
    if (below(j, 4) > 0) step.flags |= CKPT_REPLACE;
    step.writers = j->size;
    step.rows = below(j, 4) > 0 ? 32 : 1 + below(j, 100);
    return step;
}

static void commit(job *j, bool in_background) {
    content step = random_step(j);
    bool valid = below(j, 10) > 0;
    note(j, text("commit %s, flags %u, valid %d, background %d", content_label(&step), step.flags,
                 valid, in_background));
    ckpt_writer *w = NULL;
    bool taken = model_refuses(&j->story->model, &step);
    CHECK_STATUS(content_put(j->c, &step, j->rank, &w), taken ? CKPT_EEXIST : CKPT_OK);
    if (taken) return;
    if (below(j, 4) == 0) CHECK_OK(ckpt_flush(w));
    bool vote = valid || j->rank < j->size - 1;
    CHECK_STATUS(in_background ? ckpt_commit_async(w, vote) : ckpt_commit(w, vote),
                 valid ? CKPT_OK : CKPT_EREJECTED);
    if (valid) model_commit(&j->story->model, &step, j->keep);
}

static void commit_now(job *j) {
    commit(j, false);
}

static void truncate_steps(job *j) {
    int last_kept = below(j, MODEL_NUMBERS + 1) - 1;
    note(j, text("truncate after %d", last_kept));
    CHECK_OK(ckpt_truncate(j->c, last_kept));
    model_remove(&j->story->model, last_kept + 1, MODEL_NUMBERS - 1);
}

static void drop(job *j) {
    int number = below(j, MODEL_NUMBERS);
    note(j, text("drop %d", number));
    CHECK_STATUS(ckpt_drop(j->c, number), j->story->model.present[number] ? CKPT_OK : CKPT_ENOENT);
    model_remove(&j->story->model, number, number);
}

static void set_current(job *j) {
    model *m = &j->story->model;
    int number = below(j, MODEL_NUMBERS);
    note(j, text("set current %d", number));
    ckpt_status expected = m->steps[number].flags & CKPT_CHECKPOINT ? CKPT_OK : CKPT_EARG;
    if (!m->present[number]) expected = CKPT_ENOENT;
    CHECK_STATUS(ckpt_set_current(j->c, number), expected);
    if (expected == CKPT_OK) model_set_current(m, number, j->story->versions + 1);
}

static void pin(job *j) {
    model *m = &j->story->model;
    int number = below(j, MODEL_NUMBERS);
    unsigned *flags = &m->steps[number].flags;
    note(j, text("toggle the pin of %d", number));
    CHECK_STATUS(ckpt_pin(j->c, number, !(*flags & CKPT_PINNED)),
                 m->present[number] ? CKPT_OK : CKPT_ENOENT);
    *flags ^= CKPT_PINNED;
}

static void compact(job *j) {
    note(j, "compact");
    CHECK_OK(ckpt_compact(j->c, (ckpt_meter){0}));
}

/* Any change first completes a background commit. */
static void commit_in_background(job *j) {
    static void (*const changes[])(job *) = {commit_now, truncate_steps, drop, compact};
    commit(j, true);
    if (below(j, 2) == 0) changes[below(j, LENGTH_OF(changes))](j);
    CHECK_OK(ckpt_wait(j->c));
}

static void restart(job *j) {
    model *m = &j->story->model;
    note(j, "restart");
    ckpt_reader *r = NULL;
    ckpt_status status = ckpt_restart(j->c, &r);
    model_restart(m, j->story->versions + 1);
    if (m->current == MODEL_NONE) {
        CHECK(status == CKPT_ENOENT || status == CKPT_EREJECTED);
        return;
    }
    CHECK_OK(status);
    CHECK_OK(content_finish(r, &m->steps[m->current]));
}

/* The follower opens a step, anything happens, and only then does it read. */
static void read_across(job *j, void (*operation)(job *)) {
    const model *m = &j->story->model;
    int number = below(j, MODEL_NUMBERS);
    content opened = m->steps[number];
    ckpt_reader *r = NULL;
    if (m->present[number]) CHECK_OK(ckpt_select(j->follower, number, &r));
    operation(j);
    if (!r) return;
    bool stays = m->present[number] && m->steps[number].version == opened.version;
    ckpt_status status = content_finish(r, &opened);
    if (stays || status != CKPT_ESTALE) CHECK_OK(status);
}

static void copy(job *j) {
    const char *path = text("%s.copy", j->story->path), *options = random_options(j);
    note(j, text("copy with %s", options));
    int64_t numbers[MODEL_NUMBERS];
    size_t count = 0;
    for (int number = 0; number < MODEL_NUMBERS; number++)
        if (j->story->model.present[number]) numbers[count++] = number;
    ckpt_container *to = NULL;
    CHECK_OK(ckpt_open(j->comm, path, CKPT_APPEND, options, &to));
    CHECK_OK(ckpt_truncate(to, INT64_MIN));
    CHECK_OK(ckpt_copy_steps(j->follower, to, numbers, count, (ckpt_meter){0}));
    if (j->rank == 0) check_afresh(&j->story->model, path);
    CHECK_OK(ckpt_close(to));
}

static void run_job(job *j) {
    static void (*const operations[])(job *) = {
        commit_now,           commit_now,           commit_now,     commit_now, commit_now,
        commit_now,           commit_in_background, truncate_steps, drop,       drop,
        commit_in_background, set_current,          compact,        restart,    pin};
    j->keep = below(j, 2) == 0 ? 0 : 1 + below(j, 4);
    j->options = text("%s keep=%d", random_options(j), j->keep);
    note(j, text("open on %d ranks with %s", j->size, j->options));
    CHECK_OK(ckpt_open(j->comm, j->story->path, CKPT_APPEND, j->options, &j->c));
    CHECK_OK(ckpt_open(j->comm, j->story->path, CKPT_READ, NULL, &j->follower));
    restart(j);
    for (int i = 0; i < OPERATIONS; i++) {
        read_across(j, operations[below(j, LENGTH_OF(operations))]);
        check(j);
    }
    if (below(j, 4) == 0) copy(j);
    if (below(j, 4) == 0) commit(j, true);
    CHECK_OK(ckpt_close(j->follower));
    CHECK_OK(ckpt_close(j->c));
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK(argc == 4);
    static char line[BUFSIZ]; /* MPICH leaves stdout with a buffer of one byte */
    (void)setvbuf(stdout, line, _IOLBF, sizeof line);
    story s = {.random = {strtoull(argv[2], NULL, 10)}, .model = {.current = MODEL_NONE}};
    for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
        s.path = argv[1];
        job j = {.story = &s, .rank = me.rank};
        j.size = 1 + below(&j, me.size);
        MPI_Comm_split(MPI_COMM_WORLD, me.rank < j.size, me.rank, &j.comm);
        if (me.rank < j.size) run_job(&j);
        MPI_Comm_free(&j.comm);
        MPI_Bcast(&s, sizeof s, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    return worker_finish();
}
