/* What takes several launches, or ends one: other rank counts, kills, aborts and messages. */
#include "tests/convert/prefixes.h"

#include <stdlib.h>
#include <sys/stat.h>

#define WORKER(ranks, ...) RUN_MPI(ranks, "scr_worker", __VA_ARGS__)
#define ON_NODE "SCR_CACHE_BYPASS=0"

/* One rank that ends without MPI_Finalize(), which a leak checker would hold against MPI. */
#define UNFINALIZED(...)                                                                           \
    run_with((run_options){.env = LIST("LSAN_OPTIONS=detect_leaks=0")},                            \
             LIST("scr_worker", __VA_ARGS__))

static void run_chain(const char *settings, const char *const *env) {
    const int ranks[] = {0, 4, 3, 5, 1};
    for (size_t link = 1; link < LENGTH_OF(ranks); link++)
        ASSERT_RAN(run_with((run_options){.ranks = ranks[link], .env = env},
                            LIST("scr_worker", "chain_link", settings, text("%zu", link),
                                 text("%d", ranks[link - 1]))));
}

/* Has MPICH take odd and even ranks for two nodes. */
#define TWO_NODES LIST("MPIR_CVAR_ODD_EVEN_CLIQUES=1")

static void need_two_nodes(void) {
    if (strcmp(MPI_FAMILY, "mpich") != 0) cr_skip_test("only MPICH can feign several nodes");
}

Test(rank_counts, a_campaign_runs_on_4_3_5_and_1_ranks) {
    run_chain("", NULL);
    cr_assert_str_eq(list_dir(scratch_dir()), ".scr scr.ckpt");
}

Test(rank_counts, a_campaign_does_so_through_the_caches_of_two_nodes) {
    need_two_nodes();
    run_chain(ON_NODE, TWO_NODES);
}

#define RELINKED(ranks, settings, version, habits)                                                 \
    WORKER(ranks, "reads_only_its_own", settings, version, habits)

static void assert_stopped(run_result run, const char *message, const char *steps) {
    ASSERT_EXIT(run, 255);
    ASSERT_CONTAINS(run.err, message);
    cr_assert_str_eq(steps_text("scr.ckpt"), steps);
}

Test(rank_counts, a_restart_from_a_part_of_the_data_stops_the_job) {
    ASSERT_RAN(RELINKED(4, "", "1", ""));
    const char *settings[] = {"SCR_PREFIX_SIZE=1", ON_NODE, "SCR_GLOBAL_RESTART=1"};
    for (size_t i = 0; i < LENGTH_OF(settings); i++)
        assert_stopped(RELINKED(2, settings[i], "2", ""), "any other file of writer 2", "1:c1*");
    assert_stopped(RELINKED(5, "", "2", "careless"), "SCR_RESTART_PARTIAL=1", "1:c1*");
    ASSERT_RAN(RELINKED(3, "SCR_RESTART_PARTIAL=1", "2", ""));
    ASSERT_RAN(RELINKED(2, "", "3", "asks"));
}

static void go_from_4_ranks_to_2_and_back(const char *settings, const char *habits,
                                          const char *steps) {
    ASSERT_RAN(RELINKED(4, settings, "1", habits));
    ASSERT_RAN(RELINKED(2, text("%s;SCR_RESTART_PARTIAL=1", settings), "2", habits));
    assert_stopped(RELINKED(4, settings, "3", habits), "having found no file", steps);
}

Test(rank_counts, a_missing_file_never_comes_from_a_dataset_of_another_count) {
    go_from_4_ranks_to_2_and_back("", "", "1:c1 2:c2*");
}

Test(rank_counts, nor_does_it_come_from_what_such_a_dataset_left_at_the_real_path) {
    go_from_4_ranks_to_2_and_back("SCR_CACHE_BYPASS=1", "one-name", "2:c*");
}

Test(rank_counts, a_rejection_on_another_count_never_leads_to_a_fresh_start) {
    ASSERT_RAN(RELINKED(2, "", "1", ""));
    const char *habits[] = {"", "asks", "asks once"};
    for (size_t i = 0; i < LENGTH_OF(habits); i++)
        assert_stopped(RELINKED(3, "SCR_PREFIX_SIZE=1", "2", habits[i]),
                       "to start afresh on purpose", "1:c1*");
    ASSERT_RAN(RELINKED(2, "", "2", ""));
}

Test(rank_counts, a_program_that_asks_for_the_count_may_go_back_to_an_older_checkpoint) {
    ASSERT_RAN(RELINKED(3, "", "1", ""));
    ASSERT_RAN(RELINKED(2, "", "2", "asks"));
    ASSERT_RAN(RELINKED(3, "", "3", "asks older"));
    cr_assert_str_eq(steps_text("scr.ckpt"), "1:c1 2:c3*");
}

Test(mistakes, a_file_that_is_still_open_fails_the_completion_by_name) {
    run_result run = WORKER(2, "closes_a_file_too_late");
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, "late is still open for writing");
    ASSERT_CONTAINS(run.err, "in_place is still open for writing");
}

Test(rank_counts, the_example_gives_the_same_sums_on_any) {
    ASSERT_CONTAINS(RUN_MPI(3, "scr_campaign").out, "step 10: sum 185700\n");
    ASSERT_CONTAINS(RUN_MPI(2, "scr_campaign").out, "step 20: sum 191700\n");
    ASSERT_CONTAINS(RUN_MPI(4, "scr_campaign").out, "step 30: sum 197700\n");
}

Test(nodes, a_file_is_shared_across_them_only_through_the_prefix) {
    need_two_nodes();
    run_options options = {.ranks = 3, .env = TWO_NODES};
    const char *name = "a_path_that_ranks_share_is_one_file_of_the_lowest";
    ASSERT_RAN(run_with(options, LIST("scr_worker", name, "")));
    run_result cached = run_with(options, LIST("scr_worker", name, ON_NODE));
    cr_assert_neq(cached.status, 0);
    ASSERT_CONTAINS(cached.err, "ranks on several nodes routed");
}

Test(nodes, outputs_are_copied_from_a_cache_on_another_file_system) {
    char cache[] = "/dev/shm/ckpt-test-XXXXXX";
    struct stat here, there;
    if (stat(scratch_dir(), &here) != 0 || stat("/dev/shm", &there) != 0 ||
        here.st_dev == there.st_dev || !mkdtemp(cache))
        cr_skip_test("/dev/shm is not a second file system");
    run_result run = WORKER(2, "outputs_are_copied_from_a_cache_on_another_file_system", cache);
    remove_tree(cache);
    ASSERT_RAN(run);
}

static void kill_and_resume(const char *victim, const char *settings, const char *stage) {
    cr_assert_neq(WORKER(2, victim, settings).status, 0);
    cr_assert_str_not_empty(list_dir(scratch("%s", stage)));
    ASSERT_RAN(WORKER(2, "after_the_kill"));
}

Test(kills, the_next_run_clears_a_half_written_dataset) {
    kill_and_resume("killed_while_writing", "", ".scr/stage");
    kill_and_resume("killed_while_writing", ON_NODE, "cache");
}

Test(kills, the_next_run_clears_the_copies_of_a_restart) {
    kill_and_resume("killed_while_reading", "", "cache");
}

Test(kills, the_next_run_finishes_moving_files_to_their_real_paths) {
    cr_assert_neq(WORKER(2, "killed_while_placing").status, 0);
    ASSERT_RAN(WORKER(2, "after_the_kill_while_placing"));
}

Test(trouble, a_checkpoint_that_cannot_be_unpacked_stops_the_job_and_stays_valid) {
    ASSERT_RAN(WORKER(2, "writes_three"));
    run_result full = WORKER(2, "cannot_unpack");
    ASSERT_EXIT(full, 255);
    ASSERT_CONTAINS(full.err, "cannot unpack \"c\"");
    ASSERT_RAN(WORKER(2, "restarts_from_the_third"));
}

Test(trouble, a_restart_that_the_machine_spoiled_does_not_lead_to_an_older_one) {
    ASSERT_RAN(WORKER(2, "writes_three"));
    run_result spoiled = WORKER(2, "cannot_broadcast");
    ASSERT_EXIT(spoiled, 255);
    ASSERT_CONTAINS(spoiled.err, "the checkpoint is kept");
    ASSERT_RAN(WORKER(2, "restarts_from_the_third"));
}

Test(trouble, a_file_that_is_no_container_is_left_alone) {
    write_text(scratch("scr.ckpt"), "mine");
    run_result run = WORKER(2, "fails_to_start");
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, "scr.ckpt");
    cr_assert_str_eq(read_file(scratch("scr.ckpt"), NULL), "mine");
}

Test(halting, halt_exit_ends_the_job_after_a_checkpoint_and_then_at_init) {
    run_result first = UNFINALIZED("halt_exit"), second = UNFINALIZED("halt_exit");
    ASSERT_RAN(first);
    cr_assert_str_eq(first.out, "began\n");
    ASSERT_RAN(second);
    cr_assert_str_empty(second.out);
    ASSERT_CONTAINS(tree_file_text(".scr/halt.scr"), "ExitReason=NO_CHECKPOINTS_LEFT");
}

Test(scripts, a_time_limit_halt_stops_relaunches_but_not_the_next_allocation) {
    cr_assert_str_empty(UNFINALIZED("runs_out_of_time", "1").out);
    cr_assert_str_eq(tree_file_text(".scr/halt.scr"), "ExitReason=TIME_LIMIT HaltSeconds=60");
    cr_assert_str_eq(UNFINALIZED("runs_out_of_time", "99999999999").out, "began\n");
}

Test(scripts, they_are_told_the_latest_dataset_and_the_node_count) {
    need_two_nodes();
    ASSERT_RAN(
        run_with((run_options){.ranks = 3, .env = TWO_NODES}, LIST("scr_worker", "writes_three")));
    cr_assert_str_eq(tree_file_text(".scr/flush.scr"), "DATASET{3{CKPT=1 LOCATION=PFS NAME=c}}");
    cr_assert_str_eq(tree_file_text(".scr/nodes.scr"), "NODES=2");
}

Test(converting, a_container_of_libscr_goes_to_scr_with_nothing_lost) {
    ASSERT_RAN(RELINKED(2, "SCR_CACHE_BYPASS=1", "1", ""));
    ASSERT_RAN(CONVERT("to-scr", "scr.ckpt", "back"));
    ASSERT_RAN(RUN("cmp", "state_1", "back/state_1"));
}

Test(mistakes, each_aborts_with_its_cause) {
    const char *rows[][3] = {
        /* calls, argument, message */
        {"O", "", "SCR_Start_output was called before a successful SCR_Init"},
        {"II", "", "SCR_Init was called after SCR_Init"},
        {"Io", "", "call SCR_Start_output first"},
        {"IOc", "", "belongs between SCR_Start_checkpoint and"},
        {"IOF", "", "SCR_Finalize was called between SCR_Start_output and"},
        {"IR", "", "no checkpoint is on offer"},
        {"Ir", "", "call SCR_Start_restart first"},
        {"IB", "", "SCR_Bcast_file was called"},
        {"IW", "", "belongs between an offer"},
        {"L", "", "at most 1023 bytes"},
        {"IOP", "../\033out", "out is not under the prefix"},
        {"IOP", "scr.ckpt", "is where the datasets are kept"},
        {"S", "A B", "\"A\" has no \"=\" after it"},
        {"IS", "A=1", "comes after SCR_Init"},
    };
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        run_result run = UNFINALIZED("makes_calls", rows[i][0], rows[i][1]);
        ASSERT_EXIT(run, 255);
        ASSERT_CONTAINS(run.err, rows[i][2]);
        cr_assert_null(strchr(run.err, '\033'));
    }
    run_result differing = WORKER(2, "makes_calls", "IN");
    ASSERT_EXIT(differing, 255);
    ASSERT_CONTAINS(differing.err, "ranks 0 and 1 disagree on the name");
}

Test(files, bad_lines_are_named_and_the_rest_are_read) {
    run_result run = WORKER(2, "a_file_has_its_own_dialect");
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, "line 5 is ignored: $NOWHERE is not set");
    ASSERT_CONTAINS(run.err, "line 10 is ignored");
}

Test(files, line_ends_marks_and_tabs_read_like_a_clean_file) {
    const char *forms[] = {"\xEF\xBB\xBFSCR_FLUSH=2\r\nSTORE=/a COUNT=3\r\nSCR_DEBUG=0\r\n",
                           "\tSCR_FLUSH\t=\t2\t# note\rSTORE=/a\tCOUNT=3\r\rSCR_DEBUG=0"};
    for (size_t i = 0; i < LENGTH_OF(forms); i++) {
        write_text(scratch(".scrconf"), forms[i]);
        run_result run =
            RUN("scr_worker", "prints_answers", "SCR_FLUSH", "STORE=/a COUNT", "SCR_DEBUG");
        cr_assert_str_eq(run.out, "[2][3][0]");
        cr_assert_str_eq(run.err, "SCR (ckpt): these settings have no effect: SCR_FLUSH, STORE "
                                  "(without SCR_CACHE_BYPASS=0)\n");
    }
}

Test(files, utf16_is_refused_by_name) {
    write_file(scratch(".scrconf"), "\xFF\xFEK\0=\0v\0", 8);
    run_result run = RUN("scr_worker", "fails_to_start");
    ASSERT_RAN(run);
    ASSERT_CONTAINS(run.err, "save it as UTF-8");
}

Test(files, a_value_with_no_evident_meaning_is_refused) {
    const char *rows[][2] = {
        {"SCR_CHECKPOINT_SECONDS=10m", "SCR_CHECKPOINT_SECONDS=10m is not a number"},
        {"SCR_PREFIX_SIZE=1,5", "SCR_PREFIX_SIZE=1,5 is not a number"},
        {"SCR_FETCH=maybe", "SCR_FETCH=maybe is not a number"},
        {"SCR_PREFIX=~ada/out", "write the path in full"},
        {"SCR_PREFIX=a\nSCR_PREFIX=b", "SCR_PREFIX is given several values"}};
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        write_text(scratch(".scrconf"), rows[i][0]);
        run_result run = RUN("scr_worker", "fails_to_start");
        ASSERT_RAN(run);
        ASSERT_CONTAINS(run.err, rows[i][1]);
    }
}

static void need_fortran(void) {
    if (!HAVE_FORTRAN) cr_skip_test("this build has no Fortran compiler");
}

Test(fortran, every_call_works_across_a_change_of_rank_count, .init = need_fortran) {
    run_result first = RUN_MPI(3, "scr_free"), second = RUN_MPI(2, "scr_free");
    ASSERT_RAN(first);
    cr_assert_str_eq(first.out, "offered 0\n");
    ASSERT_RAN(second);
    cr_assert_str_eq(second.out, "offered 1\n");
    cr_assert_str_eq(list_dir(scratch_dir()), ".scr scr.ckpt v3 v4");
}

Test(fortran, fixed_form_links_statically, .init = need_fortran) {
    cr_assert_str_eq(RUN("scr_fixed").out, "none 0\n");
    cr_assert_str_eq(RUN("scr_fixed").out, "scr.dataset.1 1\n");
    cr_assert_str_eq(RUN("scr_fixed").out, "scr.dataset.2 2\n");
}
