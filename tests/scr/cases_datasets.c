/* Ids, and making current, dropping and deleting. */
#include "tests/scr/program.h"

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
