/* Ids, and making current, dropping and deleting. */
#include "tests/scr/program.h"

#include <stdio.h>
#include <sys/stat.h>

static void write_three(void) {
    write_dataset("a", CKPT, 1);
    write_dataset("b", CKPT, 1);
    write_dataset("c", CKPT, 1);
}

static bool has_real(const char *dataset, int version) {
    bool found = is_real(rank_file(dataset, me.rank), version);
    MPI_Barrier(MPI_COMM_WORLD);
    return found;
}

/* A dataset whose files have the same names each time. */
static void write_fixed(const char *dataset, int flags, int version) {
    SUCCEEDS(SCR_Start_output(dataset, flags));
    put(rank_file("fixed", me.rank), version);
    SUCCEEDS(SCR_Complete_output(1));
}

CASE(a_reused_id_replaces_the_entry_and_keeps_its_files) {
    begin_asking("");
    write_three();
    end();
    begin("SCR_CURRENT=a");
    restart_from("a", 1);
    write_dataset("x", CKPT, 2);
    CHECK_TEXT(datasets(), "1:a 2:x* 3:c");
    CHECK(has_real("b", 1));
    write_dataset("c", CKPT, 2);
    CHECK(!file_exists("c"));
    restart_from("c", 2);
    end();
}

CASE(a_reused_id_may_change_its_role) {
    begin_asking("");
    write_dataset("a", CKPT, 1);
    write_dataset("plot", OUTPUT, 1);
    write_dataset("b", CKPT, 1);
    SUCCEEDS(SCR_Current("a"));
    write_dataset("x", CKPT, 2);
    write_dataset("picture", OUTPUT, 2);
    CHECK_TEXT(datasets(), "1:a 2:x* 3:picture");
    CHECK(has_real("plot", 1) && has_real("b", 1));
    end();
}

CASE(an_id_is_not_reused_if_its_files_cannot_be_kept) {
    begin_asking("");
    write_three();
    ALONE(write_text("b", "in the way"));
    SUCCEEDS(SCR_Current("a"));
    write_dataset("x", CKPT, 2);
    FAILS(SCR_Drop("b"));
    CHECK_TEXT(datasets(), "1:a 2:b 3:c 4:x*");
    end();
}

CASE(an_ignored_offer_continues_from_the_highest_id) {
    begin_asking("");
    write_three();
    SUCCEEDS(SCR_Current("a"));
    end();
    begin("SCR_CURRENT=unknown");
    CHECK_TEXT(offered(), "a");
    write_dataset("d", CKPT, 1);
    CHECK_TEXT(datasets(), "1:a 2:b 3:c 4:d*");
    end();
}

CASE(current_revives_a_failed_checkpoint_and_may_drop_later_ones) {
    begin_asking("");
    write_three();
    reject("c");
    SUCCEEDS(SCR_Current("c"));
    restart_from("c", 1);
    end();
    begin("SCR_DROP_AFTER_CURRENT=1");
    SUCCEEDS(SCR_Current("a"));
    CHECK_TEXT(datasets(), "1:a*");
    CHECK(has_real("b", 1) && has_real("c", 1));
    end();
}

CASE(unknown_names_are_no_failure) {
    begin("");
    write_dataset("a", CKPT, 1);
    int (*calls[])(const char *) = {SCR_Current, SCR_Drop, SCR_Delete};
    for (size_t i = 0; i < LENGTH_OF(calls); i++) {
        SUCCEEDS(calls[i]("unknown"));
        SUCCEEDS(calls[i](""));
        SUCCEEDS(calls[i](NULL));
    }
    CHECK_TEXT(datasets(), "1:a*");
    end();
}

CASE(drop_keeps_the_files) {
    begin_asking("");
    write_three();
    CHECK_TEXT(offered(), "c");
    SUCCEEDS(SCR_Drop("c"));
    CHECK(has_real("c", 1));
    restart_from("b", 1);

    write_dataset("plot", OUTPUT, 1);
    ALONE(remove_tree("plot"));
    SUCCEEDS(SCR_Drop("plot"));
    CHECK(!file_exists("plot"));

    write_fixed("older", CKPT, 1);
    write_fixed("newer", CKPT, 2);
    SUCCEEDS(SCR_Drop("older"));
    CHECK(!file_exists("fixed"));
    CHECK_TEXT(datasets(), "1:a 2:b 5:newer*");
    end();
}

CASE(drop_never_loses_files_that_failed_to_reach_their_real_paths) {
    begin("");
    SUCCEEDS(SCR_Start_output("plot", OUTPUT));
    put(rank_file("plot", me.rank), 1);
    ALONE(make_dirs("plot/rank_1"));
    FAILS(SCR_Complete_output(1));
    write_dataset("later", OUTPUT, 1);
    end();
    begin("");
    FAILS(SCR_Drop("plot"));
    CHECK_TEXT(datasets(), "1:plot 2:later");
    ALONE(remove_tree("plot/rank_1"));
    SUCCEEDS(SCR_Drop("plot"));
    CHECK(has_real("plot", 1));
    end();
}

CASE(a_relaunch_resumes_from_the_newest_of_its_allocation) {
    const char *rows[][2] = {/* setting, the first offer of each allocation */
                             {"SCR_CURRENT=a", "a"},
                             {"SCR_FETCH=0", ""},
                             {"SCR_PREFIX_PURGE=1", ""}};
    begin_asking("");
    write_three();
    end();
    for (size_t job = 0; job < 2 * LENGTH_OF(rows); job++) {
        const char *newest = rows[job / 2][1];
        for (int run = 0; run < 3; run++) {
            begin(text("%s;SCR_JOB_ID=%zu", rows[job / 2][0], job));
            CHECK_TEXT(offered(), newest);
            newest = text("job%zu.%d", job, run);
            write_dataset(newest, CKPT, 1);
            end();
        }
    }
}

CASE(removing_the_hidden_directory_starts_afresh) {
    for (int campaign = 1; campaign <= 3; campaign++) {
        /* SCR's scripts make the directory again before the run. */
        ALONE(remove_tree(".scr"), campaign == 3 ? make_dirs(".scr") : (void)0);
        begin("");
        CHECK_TEXT(offered(), "");
        write_dataset("a", CKPT, campaign);
        end();
    }
    ALONE(copy_file("scr.old-2.ckpt", "elsewhere/scr.ckpt"),
          copy_file("scr.old-1.ckpt", "scr.ckpt"));
    begin("");
    restart_from("a", 1);
    end();
    CHECK(chdir("elsewhere") == 0);
    begin("");
    restart_from("a", 2);
    end();
}

CASE(starting_afresh_moves_the_subfiles_aside_too) {
    CHECK(setenv("CKPT_OPTIONS", "subfiles=2", 1) == 0);
    for (int campaign = 1; campaign <= 2; campaign++) {
        ALONE(remove_tree(".scr"));
        begin("");
        write_dataset("a", CKPT, campaign);
        end();
    }
    ALONE(make_dirs("elsewhere"), CHECK(rename("scr.old-1.ckpt", "elsewhere/scr.ckpt") == 0),
          CHECK(rename("scr.old-1.ckpt.d", "elsewhere/scr.ckpt.d") == 0));
    begin("");
    restart_from("a", 2);
    end();
    CHECK(chdir("elsewhere") == 0);
    begin("");
    restart_from("a", 1);
    end();
    CHECK(unsetenv("CKPT_OPTIONS") == 0);
}

static unsigned mode_of(const char *path) {
    struct stat info;
    CHECK(stat(path, &info) == 0);
    return info.st_mode & ACCESSPERMS;
}

CASE(private_files_stay_private) {
    const unsigned modes[] = {0644, 0640, 0600};
    (void)umask(022);
    begin_asking(arguments[0]);
    for (size_t i = 0; i < LENGTH_OF(modes); i++) {
        const char *dataset = text("c%zu", i), *name = rank_file(dataset, me.rank);
        SUCCEEDS(SCR_Start_output(dataset, CKPT));
        put(name, 1);
        if (me.rank == 1) CHECK(chmod(routed(name), modes[i]) == 0);
        SUCCEEDS(SCR_Complete_output(1));
        CHECK(mode_of("scr.ckpt") == modes[i]);
        SUCCEEDS(SCR_Start_restart(NULL));
        CHECK(mode_of(routed(rank_file(dataset, 1))) == modes[i]);
        SUCCEEDS(SCR_Complete_restart(1));
    }
    end();
    begin("SCR_GLOBAL_RESTART=1");
    CHECK(mode_of("c2/rank_1") == 0600);
    end();
    begin(arguments[0]);
    SUCCEEDS(SCR_Drop("c1"));
    write_dataset("c2", OUTPUT, 2);
    CHECK(mode_of("c1/rank_1") == 0600 && mode_of("c2/rank_1") == 0600);
    end();
}

static long read_calls(void) {
    char counts[512] = "";
    FILE *file = fopen("/proc/self/io", "r");
    CHECK(file && fread(counts, 1, sizeof counts - 1, file) > 0 && fclose(file) == 0);
    const char *calls = strstr(counts, "syscr:");
    CHECK(calls);
    return strtol(calls + strlen("syscr:"), NULL, 10);
}

/* Reads for each of the last checkpoints of a run that keeps half of them, at their real paths. */
static long reads_per_checkpoint(int count) {
    enum { MEASURED = 20 };
    long before = 0;
    begin(text("SCR_PREFIX_PURGE=1;SCR_PREFIX_SIZE=%d", count / 2));
    for (int i = 0; i < count; i++) {
        if (i == count - MEASURED) before = read_calls();
        write_dataset(text("c%d", i), CKPT, 1);
    }
    long each = (read_calls() - before) / MEASURED;
    end();
    return each;
}

CASE(a_checkpoint_costs_the_same_however_many_there_are) {
    long few = reads_per_checkpoint(60), many = reads_per_checkpoint(600);
    CHECK_THAT(many < 2 * few, "%ld reads grew to %ld", few, many);
}

CASE(delete_removes_the_files_and_the_directories_that_it_empties) {
    begin("");
    write_dataset("a", CKPT, 1);
    write_dataset("deep/b", CKPT, 1);
    write_dataset("c", CKPT, 1);
    ALONE(write_text("c/notes", "mine"), fill("c/rank_1", "c/rank_1", 2));
    SUCCEEDS(SCR_Delete("deep/b"));
    SUCCEEDS(SCR_Delete("c"));
    CHECK(!file_exists("deep"));
    CHECK_TEXT(list_dir("c"), "notes rank_1");
    CHECK_TEXT(datasets(), "1:a*");
    CHECK(chdir("a") == 0);
    SUCCEEDS(SCR_Delete("a"));
    CHECK_TEXT(list_dir(text("%s/a", prefix)), "");
    end();
}

CASE(delete_spares_a_file_that_a_newer_dataset_has) {
    begin("");
    write_fixed("older", CKPT, 1);
    write_fixed("same", OUTPUT, 1);
    SUCCEEDS(SCR_Delete("older"));
    CHECK(has_real("fixed", 1));
    SUCCEEDS(SCR_Delete("same"));
    CHECK(!file_exists("fixed"));
    end();
}

CASE(prefix_size_keeps_the_newest_checkpoints_and_all_outputs) {
    begin("SCR_PREFIX_SIZE=2");
    write_dataset("both", CKPT | OUTPUT, 1);
    write_dataset("plot", OUTPUT, 1);
    write_three();
    CHECK_TEXT(datasets(), "1:both 2:plot 4:b 5:c*");
    CHECK(!file_exists("a") && has_real("b", 1) && has_real("both", 1));
    reject("c");
    write_dataset("d", CKPT, 1);
    CHECK_TEXT(datasets(), "1:both 2:plot 4:b 5:c! 6:d*");
    end();
}

CASE(purge_deletes_every_dataset_and_nothing_else) {
    begin("");
    write_dataset("plot", OUTPUT, 1);
    write_fixed("older", CKPT, 1);
    write_fixed("newer", CKPT, 2);
    end();
    ALONE(write_text("plot/notes", "mine"));
    begin("SCR_PREFIX_PURGE=1");
    CHECK_TEXT(offered(), "");
    CHECK(!file_exists("fixed"));
    CHECK_TEXT(list_dir("plot"), "notes");
    write_dataset("a", CKPT, 1);
    CHECK_TEXT(datasets(), "1:a*");
    end();
}

CASE(a_prefix_takes_one_job_at_a_time) {
    ckpt_container *other = NULL;
    CHECK_OK(ckpt_open(MPI_COMM_WORLD, "scr.ckpt", CKPT_APPEND, NULL, &other));
    ALONE(write_text(".scr/stage/theirs", ""));
    FAILS(SCR_Init());
    CHECK(file_exists(".scr/stage/theirs"));
    CHECK_OK(ckpt_close(other));
    begin("");
    end();
}

static void check_attribute(ckpt_reader *r, const char *key, const char *expected) {
    const void *value = NULL;
    CHECK_OK(ckpt_get_attr(r, NULL, key, CKPT_TEXT, &value, NULL));
    CHECK_TEXT(value, expected);
}

CASE(a_dataset_records_who_wrote_it) {
    CHECK(setenv("USER", "ada", 1) == 0 && setenv("SLURM_JOB_ID", "42", 1) == 0);
    begin("SCR_JOB_NAME=wind;SCR_CLUSTER_NAME=north");
    write_dataset("a", CKPT, 1);
    end();
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_open_serial("scr.ckpt", CKPT_READ, NULL, &c));
    CHECK_OK(ckpt_restart(c, &r));
    check_attribute(r, "scr.user", "ada");
    check_attribute(r, "scr.job_id", "42");
    check_attribute(r, "scr.job_name", "wind");
    check_attribute(r, "scr.cluster", "north");
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}
