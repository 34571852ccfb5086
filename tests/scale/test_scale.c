/* How the library's costs grow. The workers print what they count; run with --verbose to see it. */
#include "src/geometry/plan.h"
#include "tests/support/test.h"

static void run_counting(int ranks, const char *what) {
    run_result result = RUN_MPI(ranks, "scale_worker", what);
    ASSERT_RAN(result);
    cr_log_info("%s", result.out);
}

Test(scale, no_ranks_messages_or_memory_grow_with_the_job_from_4_to_64_ranks) {
    run_counting(64, "growth");
}

Test(scale, no_stripe_has_two_writers_and_padding_is_under_1_percent) {
    run_counting(7, "stripes");
}

Test(scale, a_lookup_among_100000_writers_reads_under_1_mib_in_under_16_mib) {
    run_counting(3, "huge");
}

Test(scale, a_step_that_spills_takes_no_more_memory_at_ten_times_the_size) {
    run_counting(2, "spilling");
}

Test(scale, an_aggregator_holds_only_its_own_data_in_a_background_commit) {
    run_counting(4, "background");
}

Test(scale, the_stripe_plans_of_a_million_ranks_give_each_stripe_one_writer) {
    enum { RANKS = 1 << 20, STRIPE = 1 << 20 };
    uint64_t *ends = test_alloc(RANKS * sizeof *ends), total = 0;
    rng r = {1};
    for (size_t rank = 0; rank < RANKS; rank++) {
        uint64_t sizes[] = {0, rng_below(&r, 100), rng_below(&r, STRIPE), rng_below(&r, 1ULL << 32),
                            STRIPE - total % STRIPE};
        ends[rank] = total += sizes[rng_below(&r, LENGTH_OF(sizes))];
    }
    uint64_t written = 0, owed = 0, waiting = 0;
    bool sound = true;
    for (size_t rank = 0; rank < RANKS && sound; rank++) {
        uint64_t begin = rank > 0 ? ends[rank - 1] : 0;
        ckpt_stripe_plan plan = ckpt__plan_stripes(begin, ends[rank], total, STRIPE);
        sound = plan.head + plan.body + plan.tail + plan.rest == ends[rank] - begin &&
                plan.head <= owed && plan.body % STRIPE == 0 && plan.tail < STRIPE;
        owed -= plan.head;
        if (plan.body + plan.tail > 0) {
            sound &= owed == 0 && begin + plan.head == written;
            owed = plan.tail > 0 ? STRIPE - plan.tail : 0;
            written += plan.body + plan.tail + owed;
        }
        waiting += plan.rest;
    }
    cr_assert(sound);
    cr_assert(owed == 0 && waiting == total % STRIPE && written + waiting == total);
}

Test(scale, each_writers_files_go_to_the_documented_reader) {
    const int counts[] = {1, 2, 7, 99991, 100000, INT32_MAX};
    rng r = {2};
    for (size_t i = 0; i < 10000; i++) {
        int writers = counts[i % LENGTH_OF(counts)],
            readers = counts[rng_below(&r, LENGTH_OF(counts))];
        int writer = (int)rng_below(&r, (uint64_t)writers);
        int reader = (int)((int64_t)writer * readers / writers);
        cr_assert(ckpt__plan_first_writer(reader, readers, writers) <= writer &&
                  writer < ckpt__plan_first_writer(reader + 1, readers, writers));
    }
}
