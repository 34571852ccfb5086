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
    ASSERT_RAN(RUN_SHELL("find run42 -type f ! -name halt.scr -exec sha256sum {} + >before"));
    ASSERT_CONTAINS(carry_on("", "ckpt.3", "3:ckpt.3 4:next*").err, "imported");
    assert_got("v3-bypass", 3);
    ASSERT_RAN(RUN("sha256sum", "-c", "before"));
}

Test(takeover, it_happens_once_even_if_every_dataset_is_dropped) {
    unpack_prefix("v3-bypass");
    ASSERT_RAN(in_prefix(2, LIST("scr_worker", "drops_everything")));
    carry_on("", "", "1:next*");
}

Test(takeover, a_killed_import_is_repeated) {
    unpack_prefix("v3-bypass");
    add_step("run42/.scr/import.ckpt", 9, "half", CKPT_CHECKPOINT, LIST("a"));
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
