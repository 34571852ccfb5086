/* The interval rules, on a clock of the test's own. */
#include "scr/api/halt.h"
#include "tests/support/test.h"

Test(schedule, seconds_count_from_the_end_of_the_last_checkpoint) {
    ckpt_scr_settings settings = {.checkpoint_seconds = 10};
    ckpt_scr_schedule schedule = {.ended = 100};
    cr_assert_not(ckpt__scr_checkpoint_is_due(&schedule, &settings, 109.9));
    cr_assert(ckpt__scr_checkpoint_is_due(&schedule, &settings, 110));
    schedule.started = 110;
    ckpt__scr_checkpoint_ended(&schedule, 115);
    cr_assert_not(ckpt__scr_checkpoint_is_due(&schedule, &settings, 124));
    cr_assert(ckpt__scr_checkpoint_is_due(&schedule, &settings, 125));
}

Test(schedule, overhead_weighs_the_mean_cost_against_the_time_since) {
    ckpt_scr_settings settings = {.checkpoint_overhead = 10};
    ckpt_scr_schedule schedule = {0};
    cr_assert(ckpt__scr_checkpoint_is_due(&schedule, &settings, 0));
    ckpt__scr_checkpoint_ended(&schedule, 1);
    schedule.started = 97;
    ckpt__scr_checkpoint_ended(&schedule, 100);
    /* The mean is 2 s, which is 10% after 18 s of work. */
    cr_assert_not(ckpt__scr_checkpoint_is_due(&schedule, &settings, 118));
    cr_assert(ckpt__scr_checkpoint_is_due(&schedule, &settings, 118.1));
}
