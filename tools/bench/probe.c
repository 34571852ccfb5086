/* Between collective calls, ranks agree on any failure, so that none is left waiting. */
#include "probe.h"

#include "contestant.h"
#include "tools/common/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 3 << 16, STEPS = 3, PATIENCE_S = 10, NAP_US = 20000 };

static bench_path path_in(const bench_site *site, const char *name) {
    return bench_path_of(&(bench_session){.directory = site->directory}, name);
}

/* Naps, unless the time since `start` is up. */
static bool may_try_again(bench_site *site, double start) {
    if (MPI_Wtime() - start > PATIENCE_S) return false;
    (void)usleep(NAP_US);
    site->waited += NAP_US * 1e-6;
    return true;
}

/* ---- Steps with a file from each writer, whose bytes follow from the two ---- */

typedef struct {
    char name[16];
    uint64_t words[WORDS];
} rank_file;

static uint64_t word_at(int64_t step, int writer, size_t index) {
    return bench_scramble(bench_scramble((uint64_t)step << 32 | (uint64_t)writer) + index);
}

static rank_file *new_rank_file(int writer) {
    rank_file *file = malloc(sizeof *file);
    if (file) (void)snprintf(file->name, sizeof file->name, "%d", writer);
    return file;
}

/* A failed put or get is remembered by the library, and fails the collective call after it. */
static ckpt_status commit_step(ckpt_container *c, int64_t step, int writer) {
    ckpt_writer *w = NULL;
    CKPT_TRY(ckpt_begin(c, step, NULL, CKPT_CHECKPOINT, &w));
    rank_file *file = new_rank_file(writer);
    for (size_t i = 0; file && i < WORDS; i++)
        file->words[i] = word_at(step, writer, i);
    if (file) (void)ckpt_put_file(w, file->name, file->words, sizeof file->words, 0);
    ckpt_status status = ckpt_commit(w, file != NULL);
    free(file);
    return status;
}

/* Restarts, which must be from `step`, and checks one writer's file. */
static ckpt_status check_restart(ckpt_container *c, int64_t step, int writer) {
    ckpt_reader *r = NULL;
    CKPT_TRY(ckpt_restart(c, &r));
    int64_t offered = ckpt_reader_step(r)->number;
    rank_file *file = new_rank_file(writer);
    if (file) (void)ckpt_get_file(r, file->name, 0, sizeof file->words, file->words);
    ckpt_status status = ckpt_finish(r, file != NULL);
    if (status == CKPT_OK && offered != step)
        status = CKPT_FAIL(CKPT_ESTALE, "the restart was from step %" PRId64 ", not %" PRId64,
                           offered, step);
    for (size_t i = 0; file && status == CKPT_OK && i < WORDS; i++) {
        if (file->words[i] != word_at(step, writer, i))
            status = CKPT_FAIL(CKPT_ECORRUPT, "step %" PRId64 " came back with other bytes", step);
    }
    free(file);
    return status;
}

/* Closes `c`, and gives the earlier failure if there was one. */
static ckpt_status close_after(ckpt_status status, ckpt_container *c) {
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    (void)ckpt__remember(&failure, ckpt_close(c));
    return ckpt__recall(&failure);
}

/* ---- One job on all nodes ---- */

static ckpt_status probe_sharing(bench_site *site) {
    if (access(site->directory, W_OK) == 0) return CKPT_OK;
    return ckpt__fail_errno(errno, "rank %d cannot use %s", site->rank, site->directory);
}

/* Each rank reads what the rank half the job away wrote, and so as a rule another node. */
static ckpt_status write_and_restart(const bench_site *site, const char *name) {
    int far = (site->rank + site->ranks / 2) % site->ranks;
    bench_path path = path_in(site, name);
    ckpt_container *c = NULL;
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, path.text, CKPT_CREATE, "keep=1", &c));
    ckpt_status status = CKPT_OK;
    for (int64_t step = 1; step <= STEPS && status == CKPT_OK; step++) {
        status = commit_step(c, step, site->rank);
        if (status == CKPT_OK) status = cli_agree(check_restart(c, step, far));
    }
    CKPT_TRY(close_after(status, c));
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, path.text, CKPT_READ, NULL, &c));
    return close_after(check_restart(c, STEPS, far), c);
}

static ckpt_status probe_restart(bench_site *site) {
    return write_and_restart(site, "restart.ckpt");
}

static ckpt_status probe_series(bench_site *site) {
    return write_and_restart(site, "series_%T.ckpt");
}

/* ---- Rank 0 writes, and other nodes play other jobs ---- */

static ckpt_status start_writer(const bench_site *site, const char *path, ckpt_container **c) {
    return cli_agree(site->rank == 0 ? ckpt_open(MPI_COMM_SELF, path, CKPT_CREATE, "keep=1", c)
                                     : CKPT_OK);
}

static ckpt_status expect_refusal(const bench_site *site, const char *path) {
    ckpt_container *c = NULL;
    ckpt_status status = ckpt_open(MPI_COMM_SELF, path, CKPT_APPEND, NULL, &c);
    if (status != CKPT_OK) return status == CKPT_EBUSY ? CKPT_OK : status;
    (void)ckpt_close(c);
    return CKPT_FAIL(CKPT_EBUSY, "rank %d could open for writing what rank 0 was writing",
                     site->rank);
}

static ckpt_status probe_locks(bench_site *site) {
    bench_path path = path_in(site, "locks.ckpt");
    ckpt_container *c = NULL;
    CKPT_TRY(start_writer(site, path.text, &c));
    return close_after(cli_agree(site->other_job ? expect_refusal(site, path.text) : CKPT_OK), c);
}

static ckpt_status look_for(const char *path, int64_t step, ckpt_container **c) {
    CKPT_TRY(*c ? ckpt_refresh(*c, NULL) : ckpt_open(MPI_COMM_SELF, path, CKPT_READ, NULL, c));
    return check_restart(*c, step, 0);
}

static ckpt_status probe_visibility(bench_site *site) {
    bench_path path = path_in(site, "visibility.ckpt");
    ckpt_container *c = NULL;
    ckpt_status status = start_writer(site, path.text, &c);
    for (int64_t step = 1; step <= STEPS && status == CKPT_OK; step++) {
        status = cli_agree(site->rank == 0 ? commit_step(c, step, 0) : CKPT_OK);
        if (status != CKPT_OK) break;
        for (double start = MPI_Wtime(); site->other_job;) {
            status = look_for(path.text, step, &c);
            if (status == CKPT_OK || !may_try_again(site, start)) break;
            /* A handle remembers the steps that it refused. */
            if (c && ckpt_refused(c, NULL) > 0) break;
        }
        status = cli_agree(status);
    }
    return close_after(status, c);
}

/* ---- A killed writer ---- */

/* Tells of each acknowledged step by one byte on stdout, and so also ends when its parent does. */
int bench_write_until_killed(const char *path) {
    ckpt_container *c = NULL;
    ckpt_status status = ckpt_open_serial(path, CKPT_CREATE, "keep=2", &c);
    for (int64_t step = 1; status == CKPT_OK; step++) {
        status = commit_step(c, step, 0);
        if (status == CKPT_OK && write(STDOUT_FILENO, "+", 1) != 1) return CLI_FAILED;
    }
    (void)fprintf(stderr, "ckpt-bench: %s\n", ckpt_last_error());
    return CLI_FAILED;
}

static ckpt_status start_victim(const char *path, int out, pid_t *pid) {
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error != 0) return ckpt__fail_errno(error, "cannot start a writer");
    error = posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    if (error == 0 && setenv(BENCH_VICTIM_VARIABLE, path, 1) != 0) error = errno;
    if (error == 0)
        error = posix_spawn(pid, "/proc/self/exe", &files, NULL,
                            (char *[]){program_invocation_name, NULL}, environ);
    (void)unsetenv(BENCH_VICTIM_VARIABLE);
    (void)posix_spawn_file_actions_destroy(&files);
    return error == 0 ? CKPT_OK : ckpt__fail_errno(error, "cannot start a writer");
}

/* Kills the writer halfway through the time that its last step took. */
static ckpt_status kill_a_writer(const char *path, int64_t *acknowledged) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return ckpt__fail_errno(errno, "cannot make a pipe");
    pid_t pid = 0;
    ckpt_status status = start_victim(path, ends[1], &pid);
    (void)close(ends[1]);
    double last = MPI_Wtime();
    for (char mark = 0; status == CKPT_OK;) {
        ssize_t got = read(ends[0], &mark, 1);
        if (got < 0 && errno == EINTR) continue;
        if (got != 1) break;
        double took = MPI_Wtime() - last;
        last += took;
        if (++*acknowledged != STEPS) continue;
        (void)usleep((useconds_t)(took * 1e6 / 2));
        (void)kill(pid, SIGKILL);
    }
    (void)close(ends[0]);
    CKPT_TRY(status);
    int ending = 0;
    if (waitpid(pid, &ending, 0) == pid && WIFSIGNALED(ending) && *acknowledged >= STEPS)
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EIO, "the writer failed before it could be killed");
}

static ckpt_status resume(const bench_site *site, ckpt_container *c, int64_t acknowledged) {
    int64_t current = 0;
    CKPT_TRY(cli_agree(ckpt_get_current(c, &current)));
    /* The step in flight may have become whole. */
    int64_t step = current == acknowledged + 1 ? current : acknowledged;
    CKPT_TRY(cli_agree(check_restart(c, step, 0)));
    CKPT_TRY(commit_step(c, step + 1, site->rank));
    return check_restart(c, step + 1, site->rank);
}

static ckpt_status probe_kill(bench_site *site) {
    bench_path path = path_in(site, "kill.ckpt");
    int64_t acknowledged = 0;
    int last = site->ranks - 1;
    CKPT_TRY(cli_agree(site->rank == last ? kill_a_writer(path.text, &acknowledged) : CKPT_OK));
    MPI_Bcast(&acknowledged, 1, MPI_INT64_T, last, MPI_COMM_WORLD);
    ckpt_container *c = NULL;
    ckpt_status status = CKPT_OK;
    /* A dead writer's lock lasts until its node has told the server. */
    double start = MPI_Wtime();
    for (int again = 1; again;) {
        status = ckpt_open(MPI_COMM_WORLD, path.text, CKPT_APPEND, NULL, &c);
        again = status == CKPT_EBUSY && may_try_again(site, start);
        MPI_Bcast(&again, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    CKPT_TRY(status);
    return close_after(resume(site, c, acknowledged), c);
}

const bench_probe bench_probes[] = {
    {"shared", "every node can write in the directory",
     "Give a directory on a file system that all nodes mount.", 1, probe_sharing},
    {"restart", "each rank reads back what a distant rank wrote",
     "Do not keep checkpoints here until this passes.", 1, probe_restart},
    {"series", "the same, with a file for each step", "Use one container here, not a path with %T.",
     1, probe_series},
    {"locks", "a second writer is refused",
     "Never let two jobs write one container here. On Lustre, mount with the option flock.", 2,
     probe_locks},
    {"visibility", "a reader sees each step of a running job",
     "Read a container only after its writer has ended, or shorten the clients' caches.", 2,
     probe_visibility},
    {"kill", "after a writer is killed, the job resumes from its last step",
     "Do not keep checkpoints here until this passes.", 1, probe_kill},
    {0},
};
