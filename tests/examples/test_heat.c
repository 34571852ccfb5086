/* The main job, end to end: a simulation is killed, and resumes on another number of ranks. */
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 11, CELLS = SIZE * SIZE * SIZE, PARTICLES = 300, LAST_STEP = 30 };

#define HEAT(path, ...)                                                                            \
    LIST("heat", path, "--size", text("%d", SIZE), "--particles", text("%d", PARTICLES),           \
         "--every", "10", __VA_ARGS__)

static run_result heat_until(int ranks, const char *path, int64_t step) {
    return run_with((run_options){.ranks = ranks}, HEAT(path, "--steps", text("%d", (int)step)));
}

static const char *result_of(run_result job) {
    ASSERT_RAN(job);
    ASSERT_CONTAINS(job.out, "result at step");
    return strstr(job.out, "result at step");
}

/* The stored state, with the particles in order of id. Read here so that the comparison does not
 * rest on the solver's own digest. */
typedef struct {
    int64_t step;
    double temperature[CELLS], dose[PARTICLES], position[PARTICLES][3];
} state;

static const state *current_state(const char *name) {
    state *stored = test_alloc(sizeof *stored), *sorted = test_alloc(sizeof *sorted);
    int64_t ids[PARTICLES];
    ckpt_container *c;
    ckpt_reader *r;
    ASSERT_OK(ckpt_open_serial(scratch("%s", name), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_restart(c, &r));
    sorted->step = ckpt_reader_step(r)->number;
    ckpt_box cells = {.ndims = 3, .shape = {SIZE, SIZE, SIZE}, .count = {SIZE, SIZE, SIZE}};
    ckpt_box scalars = {.ndims = 1, .shape = {PARTICLES}, .count = {PARTICLES}};
    ckpt_box vectors = {.ndims = 2, .shape = {PARTICLES, 3}, .count = {PARTICLES, 3}};
    ckpt_get_array(r, "temperature", CKPT_F64, &cells, sorted->temperature, 0);
    ckpt_get_array(r, "particles/id", CKPT_I64, &scalars, ids, 0);
    ckpt_get_array(r, "particles/dose", CKPT_F64, &scalars, stored->dose, 0);
    ckpt_get_array(r, "particles/position", CKPT_F64, &vectors, stored->position, 0);
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));

    for (int i = 0; i < PARTICLES; i++) {
        cr_assert(ids[i] >= 0 && ids[i] < PARTICLES && sorted->dose[ids[i]] == 0);
        sorted->dose[ids[i]] = stored->dose[i];
        memcpy(sorted->position[ids[i]], stored->position[i], sizeof stored->position[i]);
    }
    return sorted;
}

static void assert_like_an_uninterrupted_run(run_result job, int64_t step) {
    cr_assert_str_eq(result_of(job), result_of(heat_until(1, "whole.ckpt", step)));
    const void *resumed = current_state("run.ckpt"), *whole = current_state("whole.ckpt");
    cr_assert_eq(memcmp(resumed, whole, sizeof(state)), 0);
}

Test(heat, killed_on_4_ranks_it_resumes_on_3_bit_for_bit) {
    run_result killed = run_with((run_options){.ranks = 4}, HEAT("run.ckpt", "--kill-at", "25"));
    cr_assert_gt(killed.status, 0, "%s", killed.report);
    run_result resumed = heat_until(3, "run.ckpt", LAST_STEP);
    ASSERT_CONTAINS(resumed.out, "resuming at step 20 on 3 ranks");
    assert_like_an_uninterrupted_run(resumed, LAST_STEP);
}

Test(heat, ended_from_outside_while_saving_every_step_it_resumes_bit_for_bit) {
    process job = run_start((run_options){.ranks = 4},
                            HEAT("run.ckpt", "--every", "1", "--steps", "1000000"));
    bool saved = run_await_output(&job, "saved step 5\n");
    kill(job.pid, SIGTERM);
    run_result ended = run_wait(&job);
    cr_assert(saved, "%s", ended.report);

    int64_t reached = current_state("run.ckpt")->step;
    cr_assert_geq(reached, 5);
    assert_like_an_uninterrupted_run(heat_until(3, "run.ckpt", reached + 10), reached + 10);
}

static void assert_stopped_and_resumes(run_result stopped) {
    ASSERT_EXIT(stopped, 75);
    int64_t reached = current_state("run.ckpt")->step;
    ASSERT_CONTAINS(stopped.out, text("stopped at step %d:", (int)reached));
    assert_like_an_uninterrupted_run(heat_until(3, "run.ckpt", reached + 10), reached + 10);
}

Test(heat, a_signal_to_one_rank_has_it_save_and_stop) {
    const char *const *noting_its_id = LIST(
        "sh", "-c", "echo $$ >>ids; exec \"$@\"", "sh", "heat", "run.ckpt", text("--size=%d", SIZE),
        text("--particles=%d", PARTICLES), "--every=1h", "--steps=1000000");
    process job = run_start((run_options){.ranks = 2}, noting_its_id);
    cr_assert(run_await_output(&job, "starting at step 0"), "%s", run_wait(&job).report);
    kill((pid_t)strtol(read_file(scratch("ids"), NULL), NULL, 10), SIGUSR1);
    assert_stopped_and_resumes(run_wait(&job));
}

Test(heat, so_has_the_end_of_its_allocation) {
    const char *end = text("SLURM_JOB_END_TIME=%lld", (long long)time(NULL));
    assert_stopped_and_resumes(
        run_with((run_options){.ranks = 4, .env = LIST(end)}, HEAT("run.ckpt", "--steps", "100")));
}

Test(heat, each_leg_of_a_run_may_have_its_own_rank_count) {
    const int ranks[] = {7, 2, 8, 1, 3};
    run_result leg;
    for (size_t i = 0; i < LENGTH_OF(ranks); i++) {
        leg = heat_until(ranks[i], "run.ckpt", 7 * ((int)i + 1));
        ASSERT_CONTAINS(leg.out, text("ing at step %zu on %d ranks", 7 * i, ranks[i]));
    }
    assert_like_an_uninterrupted_run(leg, 7 * LENGTH_OF(ranks));
}

Test(heat, a_damaged_checkpoint_is_passed_over_and_replaced) {
    ASSERT_RAN(heat_until(1, "run.ckpt", 20));
    const state *newest = current_state("run.ckpt");
    size_t size;
    const char *bytes = read_file(scratch("run.ckpt"), &size);
    const char *found = memmem(bytes, size, newest->temperature, 4 * sizeof(double));
    cr_assert_not_null(found);
    flip_byte(scratch("run.ckpt"), (uint64_t)(found - bytes));

    run_result resumed = heat_until(3, "run.ckpt", LAST_STEP);
    ASSERT_CONTAINS(resumed.err, "passed over a checkpoint");
    ASSERT_CONTAINS(resumed.out, "resuming at step 10 ");
    assert_like_an_uninterrupted_run(resumed, LAST_STEP);
}

Test(heat, a_checkpoint_of_another_size_stops_the_run_and_is_kept) {
    ASSERT_RAN(heat_until(2, "run.ckpt", 10));
    run_result job = run_with((run_options){.ranks = 2}, HEAT("run.ckpt", "--size", "12"));
    ASSERT_EXIT(job, 1);
    ASSERT_CONTAINS(job.err, "temperature");
    cr_assert_eq(current_state("run.ckpt")->step, 10);
}

Test(heat, it_runs_with_no_particles) {
    ASSERT_RAN(RUN_MPI(2, "heat", "run.ckpt", "--size=4", "--particles=0", "--steps=1"));
    run_result resumed = RUN_MPI(3, "heat", "run.ckpt", "--size=4", "--steps=2");
    ASSERT_RAN(resumed);
    ASSERT_CONTAINS(resumed.out, "resuming at step 1 ");
}

Test(heat, a_bad_command_line_gets_the_usage) {
    run_result job = RUN_MPI(1, "heat", "run.ckpt", "--every", "0");
    ASSERT_EXIT(job, 2);
    ASSERT_CONTAINS(job.err, "usage: heat");
    cr_assert_not(file_exists(scratch("run.ckpt")));
}
