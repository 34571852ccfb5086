/* Plans and windows, for far more ranks and rows than a test can launch. */
#include "src/rows/windows.h"
#include "tests/support/test.h"

enum { COUNT = 20000 };

static ckpt_id_list random_list(uint64_t seed, uint64_t total) {
    int64_t *ids = test_alloc(COUNT * sizeof *ids);
    rng dice = {seed};
    /* Ids cluster at every scale, and some repeat. */
    for (size_t i = 0; i < COUNT; i++)
        ids[i] = (int64_t)(total - 1 - (rng_below(&dice, total) >> rng_below(&dice, 40)));
    return (ckpt_id_list){ids, COUNT, 0, total};
}

Test(windows, a_plan_holds_each_row_once_and_is_refined_in_place) {
    for (unsigned bits = 1; bits <= 62; bits += 6) {
        ckpt_id_list list = random_list(bits, (UINT64_C(1) << bits) - 1);
        ckpt_id_plan *plans = NULL, *plan = NULL;
        for (int shift = 21; shift >= 0; shift -= 7) {
            ASSERT_OK(ckpt__plan_ids(&plans, list, (unsigned)shift, CKPT_EARG, &plan));
            cr_assert(plan == plans && !plan->next);
            bool *seen = test_alloc(COUNT), sound = true;
            for (size_t at = 0; at < COUNT; at++) {
                ckpt_id_row row = plan->sorted[at];
                sound &= !seen[row.row] && (int64_t)row.id == list.ids[row.row] &&
                         (at == 0 || plan->sorted[at - 1].id >> shift <= row.id >> shift);
                seen[row.row] = true;
            }
            cr_assert(sound, "%u bits, shift %d", bits, shift);
        }
        ckpt__id_plans_free(&plans);
    }
}

Test(windows, a_plan_is_found_by_its_ids_and_outlives_its_users_until_a_new_list_comes) {
    ckpt_id_plan *plans = NULL, *plan = NULL;
    ASSERT_OK(ckpt__plan_ids(&plans, random_list(1, 1 << 30), 0, CKPT_EARG, &plan));
    plan->users--;
    /* A plan that was made again would not be sorted so finely. */
    ASSERT_OK(ckpt__plan_ids(&plans, random_list(1, 1 << 30), 20, CKPT_EARG, &plan));
    cr_assert(plan->shift == 0 && !plans->next);
    ASSERT_OK(ckpt__plan_ids(&plans, random_list(2, 1 << 30), 20, CKPT_EARG, &plan));
    cr_assert(plan->shift == 20 && plans->next);
    plan->users = plans->next->users = 0;
    ASSERT_OK(ckpt__plan_ids(&plans, random_list(3, 1 << 30), 20, CKPT_EARG, &plan));
    cr_assert_null(plans->next);
    ckpt_id_list shorter = random_list(3, 1 << 30);
    shorter.total--;
    ASSERT_STATUS(ckpt__plan_ids(&plans, shorter, 20, CKPT_ETILING, &plan), CKPT_ETILING);
    ckpt__id_plans_free(&plans);
}

typedef struct {
    const ckpt_windows *windows;
    uint64_t round, rows;
    bool sound;
} tally;

static void count_share(void *context, const ckpt_share *share) {
    tally *t = context;
    ckpt_span hosted = ckpt__window_at(t->windows, share->host, t->round);
    t->sound &= share->first < share->end && hosted.first == share->window.first;
    for (size_t at = share->first; at < share->end; at++, t->rows++)
        t->sound &= share->set->plan->sorted[at].id - hosted.first < hosted.end - hosted.first;
}

Test(windows, every_row_meets_its_host_once_and_idle_rounds_are_passed_over) {
    static const int ranks[] = {1, 7, 4096, 1 << 20};
    for (size_t i = 0; i < 4 * LENGTH_OF(ranks); i++) {
        uint64_t total = (UINT64_C(1000) << 14 * (i % 4)) + 3;
        ckpt_windows windows = ckpt__windows_of(total, 24, ranks[i / 4]);
        cr_assert_leq(UINT64_C(24) << windows.shift, CKPT_WINDOW_BYTES);
        cr_assert_geq(windows.rounds * (uint64_t)ranks[i / 4] << windows.shift, total);
        ckpt_id_plan *plans = NULL;
        ckpt_row_set set = {0};
        ckpt_id_list list = random_list(i, total);
        list.count = 300;
        ASSERT_OK(ckpt__plan_ids(&plans, list, windows.shift, CKPT_EARG, &set.plan));
        tally t = {&windows, .sound = true};
        for (; (t.round = ckpt__next_round(&windows, &set, t.round)) < windows.rounds; t.round++) {
            uint64_t before = t.rows;
            ckpt__each_share(&windows, &set, t.round, ranks[i / 4] / 2, count_share, &t);
            t.sound &= t.rows > before;
        }
        cr_assert(t.sound && t.rows == list.count, "case %zu", i);
        ckpt__id_plans_free(&plans);
    }
}
