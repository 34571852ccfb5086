/* Prefixes that SCR wrote, against tables of what the writing program wrote. */
#include "prefixes.h"

#include "scr/metadata/descriptor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ID, NAME, FLAGS, INTACT, RANK, PATH, SIZE, SHA256, COLUMNS };

static void check_row(ckpt_container *c, char **row, FILE *sums) {
    ckpt_reader *r;
    ASSERT_OK(ckpt_select(c, strtoll(row[ID], NULL, 10), &r));
    const ckpt_step *step = ckpt_reader_step(r);
    cr_assert_str_eq(step->label, row[NAME]);
    unsigned flags = (strstr(row[FLAGS], "checkpoint") ? CKPT_CHECKPOINT : 0U) |
                     (strstr(row[FLAGS], "output") ? CKPT_OUTPUT : 0U) |
                     (*row[INTACT] == '0' ? CKPT_FAILED : 0U);
    cr_assert_eq(step->flags, flags, "step %s", row[ID]);
    if (strcmp(row[RANK], "-") != 0) {
        ckpt_entry entry;
        const char *bytes = entry_bytes(r, row[PATH], &entry);
        cr_assert_str_eq(text("%d %" PRIu64, entry.writer, entry.size),
                         text("%s %s", row[RANK], row[SIZE]));
        const char *copy = scratch("copies/%ld", ftell(sums));
        write_file(copy, bytes, entry.size);
        (void)fprintf(sums, "%s  %s\n", row[SHA256], copy);
    }
    ASSERT_OK(ckpt_finish(r, true));
}

static uint64_t count_entries(ckpt_container *c) {
    const ckpt_step *steps;
    size_t count;
    uint64_t entries = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        entries += steps[i].entries;
    return entries;
}

static void check_table(const char *name) {
    char *table = RUN_SHELL("gzip -dcf '" PREFIXES "'/%s.expected.tsv*", name).out;
    ckpt_container *c = open_scratch("out.ckpt", CKPT_READ);
    FILE *sums = fopen(scratch("sums"), "w");
    uint64_t files = 0;
    for (strsep(&table, "\n"); *table;) {
        char *row[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            row[i] = strsep(&table, "\t\n");
        bool kept = ckpt_find_step(c, strtoll(row[ID], NULL, 10), &(ckpt_step){0}) == CKPT_OK;
        if (*row[INTACT] == '0' && !kept) continue;
        check_row(c, row, sums);
        files += strcmp(row[RANK], "-") != 0;
    }
    cr_assert_eq(fclose(sums), 0);
    ASSERT_RAN(RUN("sha256sum", "--check", "--quiet", "sums"));
    cr_assert_eq(count_entries(c), files);
    ASSERT_OK(ckpt_close(c));
}

static char *state_of_prefix(void) {
    return RUN_SHELL("find run42 -printf '%%p %%s %%T@ %%C@\\n' | sort | cksum").out;
}

/* Alone and, where ranks must agree on damage or part a list, on three ranks. A soak tries all
 * prefixes both ways. `steps` is NULL if no container is to be made. */
static void check_prefix(const char *name, int status, const char *steps, const char *const *said) {
    unpack_prefix(name);
    const char *before = state_of_prefix();
    int most_ranks = status != 0 || strstr(name, "split") || soaking() ? 3 : 0;
    for (int ranks = 0; ranks <= most_ranks; ranks += 3) {
        run_result result =
            run_with((run_options){.ranks = ranks},
                     LIST("ckpt-convert", "from-scr", "run42", "out.ckpt", "--force"));
        ASSERT_EXIT(result, status);
        if (!said) cr_assert_str_empty(result.err);
        for (const char *const *phrase = said; phrase && *phrase; phrase++)
            ASSERT_CONTAINS(result.err, *phrase);
        if (!steps) {
            cr_assert_str_eq(list_dir(scratch_dir()), "run42");
            continue;
        }
        cr_assert_str_eq(steps_text("out.ckpt"), steps);
        check_table(name);
    }
    cr_assert_str_eq(state_of_prefix(), before);
}

Test(real, default_settings) {
    check_prefix("v3-bypass", 0, "1:ckpt.1 2:ckpt.2 3:ckpt.3*", NULL);
}

Test(real, ids_and_flags_are_kept) {
    check_prefix("v3-cached-mixed", 0,
                 "2:viz10 3:step20 4:step30 5:step40 6:viz40 7:step50 8:step60* 9:viz60", NULL);
}

Test(real, odd_names_and_empty_files_are_kept) {
    check_prefix("v3-odd-files", 0, "1:cycle 100 (µs) 2:nothing 3:dumps/t=0.5 4:only-empty*", NULL);
}

Test(real, a_file_of_several_ranks_is_stored_once) {
    check_prefix("v3-shared-file", 0, "1:ckpt.1 2:ckpt.2*", NULL);
}

Test(real, incomplete_datasets_are_skipped_and_a_failed_one_is_kept) {
    check_prefix("v3-failed", 1, "1:ckpt.1 2:ckpt.2* 3:ckpt.3!",
                 LIST("to restart from it: ckpt-edit current out.ckpt 3",
                      "4 (ckpt.4) is skipped: SCR never completed", "5 (ckpt.5) is skipped",
                      "6 (ckpt.6) is skipped"));
}

Test(real, missing_and_short_files_are_caught) {
    check_prefix("v3-deleted-dropped", 1, "4:ckpt.4*",
                 LIST("3 (ckpt.3) is skipped: ckpt.3/rank_0.ckpt is missing",
                      "5 (ckpt.5) is skipped: its files should hold", "6 (ckpt.6) is skipped",
                      "not listed by SCR, so not converted: ckpt.2/"));
}

Test(real, stale_metadata_is_ignored_and_a_stray_file_is_mentioned) {
    check_prefix("v3-same-name", 0, "4:restartB 5:restartA*",
                 LIST("not converted: restartA/extra"));
}

Test(real, a_name_whose_id_was_reused_is_ignored) {
    check_prefix("v3-id-reuse", 0, "1:ckpt.1 2:ckpt.1b* 3:ckpt.2 4:ckpt.3",
                 LIST("not converted: plot.1/"));
}

Test(real, rank_counts_may_differ) {
    check_prefix("v3-rank-change", 0, "1:ckpt.1 2:ckpt.2 3:ckpt.3 4:ckpt.4*", NULL);
}

Test(real, checkpoints_failed_by_a_wrong_rank_count_are_kept) {
    check_prefix("v3-rank-change-failed", 1, "1:ckpt.1! 2:ckpt.2! 3:ckpt.3*",
                 LIST("ckpt-edit current out.ckpt 1", "ckpt-edit current out.ckpt 2"));
}

Test(real, an_older_checkpoint_stays_current) {
    check_prefix("v3-moved-current-older", 0, "1:ckpt.1 2:ckpt.2* 3:ckpt.3 4:ckpt.4", NULL);
}

Test(real, a_dataset_overwritten_at_equal_sizes_is_caught) {
    check_prefix("v3-old-api", 1, "1:scr.dataset.1 2:scr.dataset.2 4:scr.dataset.4*",
                 LIST("is skipped: the later dataset 4 wrote over its files"));
}

Test(real, scavenged_datasets_convert_if_indexed) {
    check_prefix("v3-scavenged", 0, "1:ckpt.1 2:ckpt.2*",
                 LIST("not in SCR's index, so not converted: .scr/scr.dataset.4/"));
}

Test(real, both_leaves_of_a_long_list_are_read) {
    check_prefix("v3-split-1mib", 0, "1:big.1*", NULL);
}

Test(real, every_level_of_rank2file_is_followed) {
    check_prefix("v3-split-levels", 0, "1:ckpt.1*", NULL);
}

Test(real, version_2_crcs_catch_a_flipped_bit) {
    check_prefix("v2-flushed", 1, "1:ckpt.1 2:viz.1 5:ckpt.3*",
                 LIST("is damaged: its CRC is", "the later dataset 5 wrote over", "is missing"));
}

Test(real, version_2_with_several_leaves) {
    check_prefix("v2-old-api-flat", 0, "1:scr.dataset.1 2:scr.dataset.2*", NULL);
}

Test(real, version_2_scavenged) {
    check_prefix("v2-scavenged", 0, "1:ckpt.1*", NULL);
}

Test(real, a_flush_that_stored_nothing_is_refused) {
    check_prefix("v2-container-broken", 1, NULL, LIST("SCR failed to copy rank_0.ckpt"));
}

Test(real, a_step_keeps_time_rank_count_and_descriptor) {
    unpack_prefix("v3-split-levels");
    ASSERT_RAN(CONVERT("from-scr", "run42", "out.ckpt"));
    ckpt_container *c = open_scratch("out.ckpt", CKPT_READ);
    ckpt_reader *r;
    ckpt_scr_descriptor d;
    ASSERT_OK(ckpt_restart(c, &r));
    cr_assert_eq(ckpt_reader_step(r)->writers, 12);
    cr_assert_eq(ckpt_reader_step(r)->time_ns, 1798791348550056000);
    ASSERT_OK(ckpt__scr_get_descriptor(r, &d));
    cr_assert_str_eq(text("%" PRId64 " %" PRId64 " %s %s %s %s", d.id, d.checkpoint, d.user,
                          d.job_id, d.job_name, d.cluster),
                     "1 1 alice 8014 hydro3d pluto");
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
}

Test(real, a_converted_checkpoint_restarts_on_any_rank_count) {
    unpack_prefix("v3-shared-file");
    ASSERT_RAN(CONVERT("from-scr", "run42", "out.ckpt"));
    for (int ranks = 1; ranks <= 5; ranks += 2) {
        run_result restart = RUN_MPI(ranks, "restart_converted", "out.ckpt", "run42");
        ASSERT_RAN(restart);
        cr_assert_str_eq(restart.out, "ckpt.2\n");
    }
}
