/* ckpt_due() and ckpt_last_cost(). The library's clock moves only when a case moves it. */
#include "tests/api/sample.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now = 1000;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
double __wrap_ckpt__clock(void);
double __wrap_ckpt__clock(void) { /* NOLINT */
    return now;
}

static unsigned reductions, broadcasts;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    reductions++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    broadcasts++;
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}

typedef enum { GO_ON, SAVE, SAVE_AND_STOP } answer;

static answer ask_after(const job *j, ckpt_container *c, double seconds) {
    bool checkpoint = false, stop = false;
    now += seconds;
    CHECK_OK(ckpt_due(c, &checkpoint, &stop));
    CHECK(checkpoint || !stop);
    CHECK_EQ(sum_over(j, checkpoint + stop), j->size * (checkpoint + stop));
    return (answer)(checkpoint + stop);
}

static ckpt_writer *spend_on_a_step(const job *j, ckpt_container *c, int number, unsigned flags,
                                    double seconds) {
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, number, NULL, flags, &w));
    put_sample(j, w, number);
    now += seconds;
    return w;
}

CASE(due, without_options_nothing_is_due_and_a_call_is_one_reduction) {
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    CHECK_EQ(ask_after(j, c, 1e7), GO_ON);
    CHECK_OK(ckpt_close(c));
    c = open_container(j, CKPT_APPEND, "every=1s mtbf=1h walltime=1d signal=USR1");
    reductions = broadcasts = 0;
    for (int i = 0; i < 10; i++)
        CHECK_OK(ckpt_due(c, &(bool){false}, &(bool){false}));
    CHECK(reductions == 10 && broadcasts == 0);
    CHECK_OK(ckpt_close(c));
}

CASE(due, the_interval_runs_on_rank_0s_clock_from_the_last_good_checkpoint) {
    ckpt_container *c = open_container(j, CKPT_APPEND, "every=30m");
    CHECK_EQ(ask_after(j, c, j->rank == 0 ? 1799 : 5000), GO_ON);
    CHECK_EQ(ask_after(j, c, j->rank == 0), SAVE);
    CHECK_OK(ckpt_commit(spend_on_a_step(j, c, 1, CKPT_OUTPUT, 1), true));
    CHECK_STATUS(ckpt_commit(spend_on_a_step(j, c, 2, CKPT_CHECKPOINT, 1), false), CKPT_EREJECTED);
    CHECK_EQ(ask_after(j, c, 0), SAVE);
    CHECK_OK(ckpt_commit(spend_on_a_step(j, c, 2, CKPT_CHECKPOINT, 100), true));
    CHECK_EQ(ask_after(j, c, 1799), GO_ON);
    CHECK_EQ(ask_after(j, c, 1), SAVE);
    CHECK_OK(ckpt_close(c));
}

CASE(due, the_mtbf_has_one_checkpoint_measured_and_then_sets_the_interval) {
    ckpt_container *c = open_container(j, CKPT_APPEND, "mtbf=12h");
    CHECK_EQ(ask_after(j, c, 1), SAVE);
    CHECK_OK(ckpt_commit(spend_on_a_step(j, c, 1, CKPT_CHECKPOINT, 60), true));
    CHECK_EQ(ask_after(j, c, 2230), GO_ON);
    CHECK_EQ(ask_after(j, c, 10), SAVE);
    CHECK_OK(ckpt_close(c));
}

CASE(due, a_background_commit_is_completed_and_its_cost_is_known) {
    ckpt_cost cost;
    ckpt_container *c = open_container(j, CKPT_APPEND, "every=1m");
    CHECK_STATUS(ckpt_last_cost(c, &cost), CKPT_ENOENT);
    CHECK_OK(ckpt_commit(spend_on_a_step(j, c, 1, CKPT_OUTPUT, 70), true));
    CHECK_OK(ckpt_last_cost(c, &cost));
    CHECK(cost.number == 1 && cost.seconds == 70 && cost.total_seconds == 70);

    CHECK_OK(ckpt_commit_async(spend_on_a_step(j, c, 2, CKPT_CHECKPOINT, 2), true));
    now += 30;
    while (strcmp(step_numbers(c), "1 2") != 0)
        CHECK_EQ(ask_after(j, c, 0), GO_ON);
    CHECK_OK(ckpt_last_cost(c, &cost));
    CHECK(cost.number == 2 && cost.seconds == 2 && cost.total_seconds == 32);
    CHECK(cost.bytes > 0 && cost.bytes == find_step(c, 2).bytes);
    CHECK_EQ(cost.stored_bytes, find_step(c, 2).stored_bytes);
    CHECK_OK(ckpt_close(c));
}

/* Gives how long a job with steps of 100 s and one checkpoint of 200 s runs until it must stop. */
static double run_until_stopped(const job *j, const char *options) {
    double start = now;
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, options);
    CHECK_OK(ckpt_commit(spend_on_a_step(j, c, 1, CKPT_CHECKPOINT, 200), true));
    while (ask_after(j, c, 100) == GO_ON && now < start + 1e5) {
    }
    CHECK_OK(ckpt_close(c));
    return now - start;
}

/* The process's true age, up to the test's time limit, counts towards `walltime` too. */
CASE(due, the_time_limit_is_the_options_or_else_slurms) {
    setenv("SLURM_JOB_END_TIME", text("%lld", (long long)time(NULL) + 7200), true);
    double ran = run_until_stopped(j, NULL);
    CHECK_THAT(ran <= 7200 - 300 && ran > 7200 - 900, "it ran for %g s", ran);
    ran = run_until_stopped(j, "walltime=4h");
    CHECK_THAT(ran <= 14400 - 300 && ran > 14400 - 1200, "it ran for %g s", ran);
    setenv("SLURM_JOB_END_TIME", "Unknown", true);
    CHECK(run_until_stopped(j, NULL) >= 1e5);
    unsetenv("SLURM_JOB_END_TIME");
}

CASE(due, the_walltime_counts_from_the_start_of_the_process) {
    usleep(50000);
    ckpt_container *c = open_container(j, CKPT_APPEND, "walltime=40ms");
    CHECK_EQ(ask_after(j, c, 0), SAVE_AND_STOP);
    CHECK_OK(ckpt_close(c));
}

static volatile sig_atomic_t own_signals;

static void count_signal(int number) {
    (void)number;
    own_signals++;
}

static bool program_handles(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == count_signal;
}

static void handle_in_program(int number) {
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
}

CASE(due, a_signal_to_any_rank_stops_all_and_the_old_handler_comes_back) {
    handle_in_program(SIGUSR1);
    handle_in_program(SIGUSR2);
    for (int victim = 0; victim < j->size; victim++) {
        ckpt_container *c = open_container(j, CKPT_APPEND, "signal=USR1");
        raise(SIGUSR2);
        CHECK_EQ(ask_after(j, c, 1), GO_ON);
        if (j->rank == victim) raise(SIGUSR1);
        CHECK_EQ(ask_after(j, c, 1), SAVE_AND_STOP);
        CHECK_EQ(ask_after(j, c, 1), SAVE_AND_STOP);
        CHECK_OK(ckpt_close(c));
        CHECK(program_handles(SIGUSR1));
    }
    CHECK_EQ(own_signals, j->size);
}

CASE(due, only_an_open_writer_that_asks_has_a_handler) {
    handle_in_program(SIGUSR1);
    job other = with_file(j, "other.ckpt");
    ckpt_container *first = open_container(j, CKPT_APPEND, NULL), *second = NULL;
    CHECK_OK(ckpt_close(open_container(j, CKPT_READ, "signal=USR1")));
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, "signal=USR1", &second), CKPT_EBUSY);
    CHECK(program_handles(SIGUSR1));
    CHECK_OK(ckpt_close(first));

    first = open_container(j, CKPT_APPEND, "signal=USR1");
    second = open_container(&other, CKPT_APPEND, "signal=USR1,TERM");
    CHECK_OK(ckpt_close(first));
    raise(SIGUSR1);
    CHECK_EQ(ask_after(j, second, 1), SAVE_AND_STOP);
    handle_in_program(SIGTERM);
    CHECK_OK(ckpt_close(second));
    CHECK(program_handles(SIGUSR1) && program_handles(SIGTERM));
    signal(SIGTERM, SIG_DFL);
}

CASE(due, a_mistake_on_one_rank_is_reported_on_all) {
    bool flag = false;
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    CHECK_ALL(j, ckpt_due(c, &flag, j->rank == 1 ? NULL : &flag), CKPT_EARG);
    CHECK_OK(ckpt_close(c));
    c = open_container(j, CKPT_READ, NULL);
    CHECK_ALL(j, ckpt_due(c, &flag, &flag), CKPT_EARG);
    CHECK_ERROR_HAS("reading only");
    CHECK_OK(ckpt_close(c));
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, j->rank ? "every=1h" : "every=2h", &c),
              CKPT_EMISMATCH);
}
