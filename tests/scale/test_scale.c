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

static void run_on_nodes(int ranks, const char *what) {
    run_options nodes = {.ranks = ranks,
                         .env = LIST("LD_PRELOAD=" PRETEND_NODES, "PRETEND_NODES=8",
                                     text("PRETEND_SHARED=%s", scratch_dir()))};
    run_result result = run_with(nodes, LIST("nodes_worker", what));
    ASSERT_RAN(result);
    cr_log_info("%s", result.out);
}

Test(scale, no_ranks_calls_or_messages_outgrow_the_logarithm_from_2_nodes_to_8) {
    run_on_nodes(64, "growth");
}

Test(scale, more_bytes_take_no_more_collectives) {
    run_on_nodes(12, "bytes");
}

Test(scale, a_rank_with_too_many_wants_for_its_agent_reads_for_itself) {
    run_on_nodes(8, "chunks");
}

Test(scale, few_ranks_read_an_index_that_is_too_large_to_share_whole) {
    run_on_nodes(32, "index");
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

/* Gives the rank that follows the subtree of `rank`, or -1 unless that holds the ranks between. */
static int end_of_subtree(int rank, int ranks) {
    int next = rank + 1;
    for (int child = rank; (child = ckpt__plan_next_child(rank, child, ranks)) >= 0;) {
        if (child != next || ckpt__plan_parent(child) != rank) return -1;
        next = end_of_subtree(child, ranks);
    }
    return next;
}

Test(scale, the_tree_of_heads_and_tails_joins_the_ranks_in_order) {
    const int counts[] = {1, 2, 3, 7, 64, 100000, 1 << 20};
    for (size_t i = 0; i < LENGTH_OF(counts); i++)
        cr_assert(end_of_subtree(0, counts[i]) == counts[i]);
}

Test(scale, each_aggregator_writes_to_no_more_than_its_share_of_the_storage_targets) {
    enum { MOST = 40, STRIPE = 1 << 20 };
    for (int count = 2; count <= MOST; count++)
        for (uint64_t targets = 2; targets <= MOST; targets++) {
            uint64_t reached[MOST] = {0}; /* a bit for each target */
            for (int own = 0; own < count; own++)
                for (uint64_t stripe = 0; stripe < 2 * targets; stripe++) {
                    ckpt_aggregators a = {count, own, NULL, targets, STRIPE};
                    reached[ckpt__plan_aggregator(&a, own, count, stripe * STRIPE)] |=
                        1ULL << stripe % targets;
                }
            int share = ((int)targets + count - 1) / count, most = 0;
            for (int i = 0; i < count; i++)
                most = (int)ckpt__max((uint64_t)most, (uint64_t)__builtin_popcountll(reached[i]));
            cr_assert(most == share);
        }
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
