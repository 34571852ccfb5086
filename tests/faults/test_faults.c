/* Launches the groups of cases in cases_*.c, some of them in surroundings of their own. */
#include "tests/api/launch.h"

#include <stdio.h>
#include <stdlib.h>

static void run_group(int ranks, const char *group) {
    run_cases((run_options){.ranks = ranks}, LIST("fault_worker", group));
}

static void run_on_nodes(int nodes, const char *group) {
    run_cases(
        (run_options){.ranks = nodes, .env = LIST("LD_PRELOAD=" PRETEND_NODES, "PRETEND_NODES=1")},
        LIST("fault_worker", group));
}

Test(faults, a_storage_fault_at_any_call_on_any_rank_loses_nothing) {
    run_group(3, "storage");
}

Test(faults, a_failed_allocation_at_any_call_on_any_rank_loses_and_leaks_nothing) {
    run_group(3, "memory");
}

#ifdef CKPT_HAVE_ISAL
Test(faults, the_parity_encoder_survives_both_kinds_of_fault) {
    run_group(3, "encoder");
}

Test(faults, the_local_tier_survives_both_kinds_of_fault) {
    run_on_nodes(3, "nodes");
}
#endif

Test(faults, a_cold_restart_is_read_ahead_and_survives_faults_in_that) {
    run_group(2, "cold");
}

Test(faults, an_unreadable_block_costs_only_what_it_holds) {
    run_group(2, "sectors");
}

Test(faults, a_power_loss_keeps_every_acknowledged_change_and_each_sync_is_needed) {
    run_group(3, "power");
}

Test(faults, a_power_loss_during_recovery_loses_nothing) {
    run_group(2, "power_twice");
}

Test(faults, a_second_job_at_any_point_of_the_first_harms_neither) {
    run_group(2, "overlap");
}

Test(faults, clients_that_cache_names_sizes_and_pages_see_what_was_committed) {
    run_group(4, "stale");
    run_on_nodes(4, "stale_nodes");
}

Test(faults, jobs_that_race_harm_neither_each_other_nor_the_container) {
    run_group(4, "racing");
}

Test(faults, killing_one_rank_at_a_random_moment_loses_no_acknowledged_step) {
    const char *claim = "resume_check_and_write_until_killed";
    for (int seed = 1; seed <= (soaking() ? 200 : 6); seed++) {
        run_result killed =
            RUN_MPI(2 + seed % 3, "fault_worker", "killed", claim, text("%d", seed));
        cr_assert(strstr(killed.out, "armed") && killed.status != RUN_TIMED_OUT &&
                      !strstr(killed.err, ": rank "),
                  "%s", killed.report);
    }
    run_group(3, "killed");
}

Test(faults, a_full_or_read_only_file_system_is_survived) {
    /* The mounts are private to the launch, and go with it. */
    const char *probe = text("mount -t tmpfs tmpfs '%s'", scratch_dir());
    if (RUN("unshare", "--map-root-user", "--mount", "sh", "-c", probe).status != 0)
        cr_skip_test("this account cannot mount a tmpfs in a namespace of its own");
    run_cases(
        (run_options){.env = LIST(text("TMPDIR=%s", scratch_dir()), "LD_PRELOAD=" YIELD_SHIM)},
        LIST("unshare", "--map-root-user", "--mount", MPIEXEC, "-n", "3", "fault_worker",
             "mounted"));
}

/* ---- Real system calls ---- */

typedef struct {
    int writers, syncs, directory_syncs;
    int unsynced; /* ranks that had unsynced writes at an acknowledgement, or at their end */
} tally;

static void tally_rank(char *trace, tally *total) {
    bool wrote = false, dirty = false;
    for (const char *line = NULL; (line = strsep(&trace, "\n"));) {
        bool on_container = strstr(line, "run.ckpt") && !strstr(line, ".lock");
        bool syncs = strstr(line, " fsync(") || strstr(line, " fdatasync(");
        if (strstr(line, "\"acknowledgement\"")) total->unsynced += dirty;
        if (on_container) dirty = !syncs;
        wrote |= dirty;
        total->syncs += syncs && on_container;
        total->directory_syncs += syncs && strstr(line, "acknowledgement>");
    }
    total->writers += wrote;
    total->unsynced += dirty;
}

static tally trace_commits(const char *folder, const char *options) {
    const char *traces = scratch("%s/traces", folder);
    make_dirs(traces);
    const char *traced = "exec strace --seccomp-bpf -f -y -s0 -o traces/$$ "
                         "-e 'trace=/^(p?write.*|f.*sync|f?access.*)$' \"$@\"";
    /* The leak checker cannot work in a traced process. */
    const char *no_leak_check = text("ASAN_OPTIONS=%s:detect_leaks=0", getenv("ASAN_OPTIONS"));
    run_cases((run_options){.ranks = 3, .dir = scratch("%s", folder), .env = LIST(no_leak_check)},
              LIST("sh", "-c", traced, "sh", "fault_worker", "traced",
                   "commit_twice_and_mark_each_acknowledgement", options));
    tally total = {0};
    char *names = list_dir(traces);
    for (const char *name = NULL; (name = strsep(&names, " "));)
        tally_rank(read_file(text("%s/%s", traces, name), NULL), &total);
    cr_log_info("%s: %d ranks wrote, with %d syncs", options, total.writers, total.syncs);
    return total;
}

Test(faults, every_rank_that_writes_really_syncs_before_the_acknowledgement) {
    if (RUN("strace", "-o", "/dev/null", "true").status != 0)
        cr_skip_test("strace is missing, or may not trace here");
    const char *const *drivers = LIST("io=mpiio direct=off", "io=posix direct=off", "direct=on");
    for (int i = 0; drivers[i]; i++) {
        tally total = trace_commits(text("%d", i), drivers[i]);
        cr_assert_eq(total.writers, 3);
        cr_assert_eq(total.unsynced, 0);
        cr_assert_geq(total.directory_syncs, 1);
    }
    tally total = trace_commits("off", "sync=off");
    cr_assert_eq(total.syncs + total.directory_syncs, 0);
    cr_assert_gt(total.unsynced, 0);
}
