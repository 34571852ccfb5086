/* The benchmark's data: its layouts cover the whole, and its check can fail. */
#include "tests/support/test.h"
#include "tools/bench/data.h"

static const bench_sizes sizes = {.bytes = 200 << 10, .files = 10, .blocks = 30};

static bench_data planned(bench_kind kind, bench_layout layout, int rank, int ranks) {
    bench_data data;
    ASSERT_OK(bench_data_plan(kind, layout, &sizes, rank, ranks, &data));
    return data;
}

Test(bench_data, the_check_sees_one_wrong_byte_a_stale_step_or_an_unread_buffer) {
    for (bench_layout layout = BENCH_SLABS; layout <= BENCH_RANK_FILES; layout++) {
        bench_data data = planned((bench_kind){.layout = layout, .odd = true}, layout, 0, 2);
        ASSERT_OK(bench_data_allocate(&data));
        ASSERT_STATUS(bench_check(&data, false), CKPT_ECORRUPT);
        ASSERT_OK(bench_fill(&data, true));
        ASSERT_OK(bench_check(&data, true));
        ASSERT_STATUS(bench_check(&data, false), CKPT_ECORRUPT);
        data.pieces[data.count - 1].first[0] ^= 1;
        ASSERT_STATUS(bench_check(&data, true), CKPT_ECORRUPT);
        bench_data_free(&data);
    }
}

Test(bench_data, the_ranks_shares_add_up_to_the_array) {
    for (bench_layout layout = BENCH_SLABS; layout <= BENCH_BLOCKS; layout++) {
        for (int ranks = 1; ranks <= 7; ranks++) {
            uint64_t total = 0, whole = 0;
            for (int rank = 0; rank < ranks; rank++) {
                bench_data data = planned((bench_kind){.layout = layout}, layout, rank, ranks);
                const uint64_t *shape = data.pieces[0].box.shape;
                whole = shape[0] * shape[1] * shape[2] * sizeof(double);
                cr_assert_gt(data.bytes, 0);
                total += data.bytes;
                bench_data_free(&data);
            }
            cr_assert_eq(total, whole, "layout %d on %d ranks", layout, ranks);
        }
    }
}

Test(bench_data, the_ranks_shuffled_ids_cover_the_array_once_and_are_out_of_order) {
    enum { RANKS = 3, TOTAL = (200 << 10) / sizeof(double) / RANKS * RANKS };
    bool *seen = test_alloc(TOTAL);
    size_t distinct = 0, rising = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        bench_data data =
            planned((bench_kind){.layout = BENCH_SHUFFLED}, BENCH_SHUFFLED, rank, RANKS);
        ASSERT_OK(bench_data_allocate(&data));
        for (size_t i = 0; i < TOTAL / RANKS && (uint64_t)data.ids[i] < TOTAL; i++) {
            distinct += !seen[data.ids[i]];
            seen[data.ids[i]] = true;
            rising += i > 0 && data.ids[i] > data.ids[i - 1];
        }
        bench_data_free(&data);
    }
    cr_assert_eq(distinct, TOTAL);
    cr_assert(rising > TOTAL * 45 / 100 && rising < TOTAL * 55 / 100);
}
