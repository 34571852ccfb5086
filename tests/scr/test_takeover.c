/* Carrying on in prefixes that SCR itself wrote. */
#include "tests/convert/prefixes.h"

static run_result in_prefix(int ranks, const char *const *argv) {
    return run_with((run_options){.ranks = ranks, .dir = scratch("run42")}, argv);
}

/* One run on 3 ranks: it copies the checkpoint on offer to got/, and writes one named "next". */
static run_result carry_on(const char *settings, const char *offer, const char *datasets) {
    run_result run = in_prefix(3, LIST("scr_worker", "copies_the_offer", settings, offer));
    ASSERT_RAN(run);
    cr_assert_str_eq(read_file(scratch("run42/datasets"), NULL), datasets);
    return run;
}

static void assert_got(const char *sample, int id) {
    ASSERT_RAN(RUN_SHELL("awk -F'\\t' '$1 == %d {print $8 \"  \" $6}' '" PREFIXES
                         "/%s.expected.tsv' | (cd run42/got && sha256sum -c)",
                         id, sample));
}

Test(takeover, the_current_checkpoint_is_imported_and_scr_files_stay) {
    unpack_prefix("v3-bypass");
    ASSERT_RAN(RUN_SHELL("find run42 -type f ! -name halt.scr ! -name flush.scr "
                         "! -name nodes.scr -exec sha256sum {} + >before"));
    ASSERT_CONTAINS(carry_on("", "ckpt.3", "3:ckpt.3 4:next*").err, "imported");
    assert_got("v3-bypass", 3);
    ASSERT_RAN(RUN("sha256sum", "-c", "before"));
}

Test(takeover, a_dataset_that_was_dropped_is_not_imported_again) {
    unpack_prefix("v3-bypass");
    ASSERT_RAN(in_prefix(2, LIST("scr_worker", "drops_everything")));
    carry_on("", "", "1:next*");
}

Test(takeover, a_killed_import_is_repeated) {
    unpack_prefix("v3-bypass");
    ASSERT_OK(ckpt_close(open_scratch("run42/scr.ckpt", CKPT_CREATE)));
    carry_on("", "ckpt.3", "3:ckpt.3 4:next*");
}

Test(takeover, an_older_current_checkpoint_is_respected) {
    unpack_prefix("v3-moved-current-older");
    carry_on("", "ckpt.2", "2:ckpt.2 3:next*");
    assert_got("v3-moved-current-older", 2);
}

Test(takeover, scr_current_chooses_the_import) {
    unpack_prefix("v3-bypass");
    carry_on("SCR_CURRENT=ckpt.1", "ckpt.1", "1:ckpt.1 2:next*");
    assert_got("v3-bypass", 1);
}

#define WORKER(...) ASSERT_RAN(in_prefix(4, LIST("scr_worker", __VA_ARGS__)))

Test(takeover, a_rejection_brings_in_the_next_older_checkpoint) {
    unpack_prefix("v3-bypass");
    WORKER("goes_back", "", "ckpt.3", "ckpt.2");
    WORKER("goes_back", "", "ckpt.2", "ckpt.1");
    carry_on("", "ckpt.1", "1:ckpt.1 2:next* 3:ckpt.3!");
    assert_got("v3-bypass", 1);
}

Test(takeover, an_older_checkpoint_can_be_named_later_and_stays_current) {
    unpack_prefix("v3-bypass");
    WORKER("goes_back", "", "ckpt.3");
    WORKER("goes_back", "SCR_CURRENT=ckpt.1", "ckpt.1");
    carry_on("", "ckpt.1", "1:ckpt.1 2:next* 3:ckpt.3");
    assert_got("v3-bypass", 1);
}

/* Makes the sample's third checkpoint one that SCR wrote at that time. */
static void scr_writes_again(int64_t time_us) {
    edit_tree("run42/.scr/index.scr", LIST("DSET", "3", "DSET", "CREATED"),
              text("%lld", (long long)time_us));
}

Test(takeover, when_scr_and_ckpt_take_turns_the_newest_checkpoint_wins) {
    unpack_prefix("v3-bypass");
    scr_writes_again(1000);
    carry_on("", "ckpt.3", "3:ckpt.3 4:next*");
    scr_writes_again(2000);
    carry_on("", "next", "3:ckpt.3 5:next*");
    scr_writes_again(INT64_C(4000000000000000));
    carry_on("", "ckpt.3", "3:ckpt.3 6:ckpt.3 7:next*");
    WORKER("goes_back", "", "next");
}

Test(takeover, neither_trimming_nor_a_reused_name_touches_the_files_of_scr) {
    unpack_prefix("v3-bypass");
    ASSERT_RAN(RUN_SHELL("sha256sum run42/ckpt.*/* >before"));
    WORKER("writes_like_scr", "SCR_PREFIX_SIZE=1", "ckpt.2");
    cr_assert_str_eq(steps_text("run42/scr.ckpt"), "4:ckpt.2*");
    ASSERT_RAN(RUN("sha256sum", "-c", "before"));
}

Test(takeover, a_checkpoint_whose_files_had_to_be_written_over_is_never_imported) {
    unpack_prefix("v3-bypass");
    WORKER("writes_like_scr", "SCR_CACHE_BYPASS=1", "ckpt.2");
    WORKER("goes_back", "", "ckpt.2", "ckpt.3", "");
}

Test(takeover, a_list_that_scr_cut_short_stops_the_job) {
    make_short_listed_prefix(300);
    run_result run = in_prefix(4, LIST("scr_worker", "goes_back", "", ""));
    ASSERT_EXIT(run, 255);
    ASSERT_CONTAINS(run.err, "leaves out 1104 files");
}

Test(takeover, checkpoints_that_are_not_intact_are_passed_over) {
    unpack_prefix("v3-deleted-dropped");
    ASSERT_CONTAINS(carry_on("", "ckpt.4", "4:ckpt.4 5:next*").err, "\"ckpt.6\" is not imported");
    assert_got("v3-deleted-dropped", 4);
}

Test(takeover, a_purge_imports_nothing_and_leaves_scr_files) {
    unpack_prefix("v3-bypass");
    carry_on("SCR_PREFIX_PURGE=1", "", "1:next*");
    cr_assert(file_exists(scratch("run42/ckpt.3/rank_0.ckpt")));
}

Test(takeover, a_damaged_index_stops_init_and_leaves_no_container) {
    unpack_prefix("v3-bypass");
    flip_byte(scratch("run42/.scr/index.scr"), 40);
    run_result run = in_prefix(2, LIST("scr_worker", "fails_to_start"));
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, "to start afresh, move .scr/index.scr away");
    cr_assert_not(file_exists(scratch("run42/scr.ckpt")));
}
