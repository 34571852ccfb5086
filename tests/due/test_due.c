/* The rules behind ckpt_due(), on a clock of the test's own, and the launch of cases_due.c. */
#include "src/arguments/options.h"
#include "src/container/timing.h"
#include "tests/api/launch.h"

#include <math.h>
#include <signal.h>

Test(due, all_ranks_get_the_same_answers) {
    run_cases((run_options){.ranks = 3}, LIST("due_worker", "due"));
}

Test(schedule, seconds_count_from_the_end_of_the_last_checkpoint) {
    ckpt_intervals rules = {.seconds = 10};
    ckpt_schedule schedule = {.ended = 100};
    cr_assert_not(ckpt__checkpoint_is_due(&schedule, &rules, 109.9));
    cr_assert(ckpt__checkpoint_is_due(&schedule, &rules, 110));
    schedule.started = 110;
    ckpt__checkpoint_ended(&schedule, 115);
    cr_assert_not(ckpt__checkpoint_is_due(&schedule, &rules, 124));
    cr_assert(ckpt__checkpoint_is_due(&schedule, &rules, 125));
}

Test(schedule, overhead_weighs_the_mean_cost_against_the_time_since) {
    ckpt_intervals rules = {.overhead = 10};
    ckpt_schedule schedule = {0};
    cr_assert(ckpt__checkpoint_is_due(&schedule, &rules, 0));
    ckpt__checkpoint_ended(&schedule, 1);
    schedule.started = 97;
    ckpt__checkpoint_ended(&schedule, 100);
    /* The mean is 2 s, which is 10% after 18 s of work. */
    cr_assert_not(ckpt__checkpoint_is_due(&schedule, &rules, 118));
    cr_assert(ckpt__checkpoint_is_due(&schedule, &rules, 118.1));
}

/* The expected time for each second of work, when failures come at random. */
static double slowdown(double interval, double cost, double mtbf) {
    return mtbf * expm1((interval + cost) / mtbf) / interval;
}

Test(schedule, no_other_interval_wastes_much_less_than_that_for_the_mtbf) {
    const double mtbf = 12 * 3600, costs[] = {1, 60, 1800, 6 * 3600, 30 * 3600};
    for (size_t i = 0; i < LENGTH_OF(costs); i++) {
        ckpt_schedule schedule = {.started = -costs[i]};
        cr_assert(ckpt__checkpoint_is_due(&schedule, &(ckpt_intervals){.mtbf = mtbf}, 0));
        ckpt__checkpoint_ended(&schedule, 0);
        int chosen = 1;
        while (!ckpt__checkpoint_is_due(&schedule, &(ckpt_intervals){.mtbf = mtbf}, chosen))
            chosen++;
        for (int other = 10; other < 2 * mtbf; other += 10)
            cr_assert_lt(slowdown(chosen, costs[i], mtbf) - 1,
                         1.001 * (slowdown(other, costs[i], mtbf) - 1));
    }
}

/* Plays a job of four hours whose steps and checkpoints vary by up to 40%, and gives the time that
 * is left after its last checkpoint. */
static double time_left(double every, double step, double checkpoint, rng *dice) {
    double now = 100;
    ckpt_timing t = {{.seconds = every}, .schedule.ended = now, .began = 1, .end = 4 * 3600};
    for (ckpt_due_now due = {0}; !due.stop;) {
        now += step * (1 + (double)rng_below(dice, 40) / 100);
        due = ckpt__what_is_due(&t, now, false);
        if (!due.checkpoint && !due.stop) continue;
        ckpt__commit_began(&t, now);
        now += checkpoint * (1 + (double)rng_below(dice, 40) / 100);
        ckpt__commit_counts(&t, &(ckpt_step){.flags = CKPT_CHECKPOINT}, now);
    }
    return t.end - now;
}

Test(schedule, the_last_checkpoint_ends_before_the_limit_and_not_long_before) {
    rng dice = {1};
    for (int i = 0; i < 500; i++) {
        double every = 1 + (double)rng_below(&dice, 3600), step = 1 + (double)rng_below(&dice, 600);
        double checkpoint = 1 + (double)rng_below(&dice, 900);
        double left = time_left(every, step, checkpoint, &dice);
        cr_assert(left > 0 && left < 30 + 2.1 * step + 3.2 * checkpoint,
                  "every %g, step %g, checkpoint %g: %g left", every, step, checkpoint, left);
    }
    double left = time_left(0, 10, 300, &dice);
    cr_assert(left > 0 && left < 600, "with no earlier checkpoint: %g left", left);
}

Test(due_options, times_need_a_unit_or_slurms_form) {
    static const struct {
        const char *text;
        double seconds;
    } good[] = {{"0", 0},           {"250ms", 0.25}, {"90s", 90},          {"30m", 1800},
                {"30min", 1800},    {"1.5H", 5400},  {"1h30m", 5400},      {"2d", 172800},
                {"4:00:00", 14400}, {"59:30", 3570}, {"1-00:00:01", 86401}};
    ckpt_options options;
    for (size_t i = 0; i < LENGTH_OF(good); i++) {
        ASSERT_OK(ckpt__options_parse(text("walltime=%s", good[i].text), &options));
        cr_assert_float_eq(options.walltime, good[i].seconds, 1e-9, "%s", good[i].text);
    }
    const char *const *bad = LIST("30", "-1s", "1.s", "1,5h", "h", "1h30", "1e3s", "inf",
                                  "4:", ":4", "1-4:00", "1:2:3:4", "1:00s", "9999999999999s");
    for (; *bad; bad++) {
        cr_assert_eq(ckpt__options_parse(text("every=%s", *bad), &options), CKPT_EARG, "%s", *bad);
        ASSERT_CONTAINS(ckpt_last_error(), "with its unit");
    }
}

Test(due_options, signals_go_by_name_or_number) {
    ckpt_options options;
    ASSERT_OK(ckpt__options_parse(text("signal=usr1,SIGTERM,%d", SIGXCPU), &options));
    cr_assert_eq(options.signals, 1U << SIGUSR1 | 1U << SIGTERM | UINT64_C(1) << SIGXCPU);
    ASSERT_OK(ckpt__options_parse("signal=USR1 signal=none", &options));
    cr_assert_eq(options.signals, 0);
    for (const char *const *bad = LIST("KILL", "SEGV", "9", "SIG", "USR1,", "USR"); *bad; bad++)
        cr_assert_eq(ckpt__options_parse(text("signal=%s", *bad), &options), CKPT_EARG, "%s", *bad);
}

Test(due_limit, leaves_room_for_the_drain_under_way_and_the_last_one) {
    enum { END = 10000, DRAIN = 1000 };
    ckpt_timing t = {.began = 1, .end = END, .longest_checkpoint = 1, .drains = true};
    ckpt__drain_took(&t, DRAIN);
    cr_assert_not(ckpt__what_is_due(&t, END - 2 * DRAIN, false).stop);
    cr_assert(ckpt__what_is_due(&t, END - 2 * DRAIN, true).stop);
}
