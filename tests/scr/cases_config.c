/* Configuration, intervals, halting, and the mistakes that abort. */
#include "scr/metadata/kvtree.h"
#include "tests/scr/program.h"

#include <stdio.h>
#include <time.h>

static const char *query(const char *string) {
    char *value = (char *)SCR_Config(string);
    const char *copy = value ? text("%s", value) : NULL;
    free(value);
    return copy;
}

static void set(const char *string) {
    CHECK(!SCR_Config(string));
}

CASE(config_strings_set_unset_and_query) {
    const char *rows[][3] = {
        /* set, query, answer */
        {"", "SCR_FLUSH", NULL},
        {"K=1", "K", "1"},
        {"K = 2", " K ", "2"},
        {"K= a=b", "K", "a=b"},
        {"k=lower", "K", "a=b"},
        {"K=", "K", NULL},
        {"K=\"q\"", "K", "\"q\""},
        {"K=$SET/${SET}x/$UNSET/$", "K", "v/vx//$"},
        {"STORE=/a GROUP=NODE COUNT=1", "STORE=/a COUNT", "1"},
        {"", "COUNT", NULL},
        {"", "STORE", "/a"},
        {"STORE=/a COUNT=2", "STORE=/a COUNT", "2"},
        {"STORE=/b COUNT=3", "STORE", NULL},
        {"STORE=/a COUNT=", "STORE=/a COUNT", NULL},
        {"", "STORE=/a GROUP", "NODE"},
        {"SCR_COPY_TYPE=XOR", "SCR_COPY_TYPE", "XOR"},
    };
    CHECK(setenv("SET", "v", 1) == 0);
    set(NULL);
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        set(rows[i][0]);
        CHECK_TEXT(query(rows[i][1]), rows[i][2]);
    }
    CHECK(!SCR_Configf("%s=%d", "N", 7));
    begin("CKPT=0 INTERVAL=1 TYPE=XOR SET_SIZE=8 STORE=/a;SCR_FLUSH=3;SCR_CACHE_SIZE=2");
    CHECK_TEXT(query("N"), "7");
    CHECK_TEXT(query("CKPT=0 TYPE"), "XOR");
    write_dataset("a", CKPT, 1);
    end();
    CHECK_TEXT(query("N"), NULL);
}

CASE(the_environment_beats_the_file_which_beats_the_program) {
    ALONE(write_text(".scrconf", "A=file\nB=file\n"), write_text("sub/.scrconf", "B=sub\n"),
          write_text("named", "B=named\n"));
    CHECK(setenv("A", "environment", 1) == 0);
    set("A=program"), set("B=program"), set("C=program");
    CHECK_TEXT(query("A"), "environment");
    CHECK_TEXT(query("B"), "file");
    CHECK_TEXT(query("C"), "program");
    set("SCR_PREFIX=sub");
    CHECK_TEXT(query("B"), "sub");
    set("SCR_CONF_FILE=named");
    begin("");
    CHECK_TEXT(query("B"), "named");
    CHECK(file_exists("sub/.scr") && file_exists("sub/scr.ckpt"));
    end();
}

CASE(a_file_has_its_own_dialect) {
    CHECK(setenv("SET", "v", 1) == 0);
    ALONE(write_text(".scrconf",
                     "# A=comment\nlower = x#y # z\nQ=\"q r\"\nV=$SET/w\nUNSET=$NOWHERE\n"
                     "BRACED=${SET}\nTWICE=1\nTWICE=2\nstore=/a\tcount=2\nstray\nZ=1"));
    const char *rows[][2] = {{"A", NULL},     {"LOWER", "x#y"},        {"Q", "q r"},
                             {"V", "v/w"},    {"UNSET", NULL},         {"BRACED", "v"},
                             {"TWICE", NULL}, {"STORE=/a COUNT", "2"}, {"Z", "1"}};
    for (size_t i = 0; i < LENGTH_OF(rows); i++)
        CHECK_TEXT(query(rows[i][0]), rows[i][1]);
}

CASE(values_have_their_evident_meaning) {
    CHECK(setenv("HOME", prefix, 1) == 0 && setenv("WHERE", "home", 1) == 0);
    CHECK(setenv("SCR_CONF_FILE", "~/${WHERE}.conf", 1) == 0);
    ALONE(write_text("home.conf",
                     "SCR_PREFIX='~/my out'\nSCR_FETCH=True\nSCR_PREFIX_PURGE=\"off\"\n"
                     "SCR_CHECKPOINT_INTERVAL=1,000\n"));
    begin("");
    SUCCEEDS(SCR_Start_output("a", CKPT));
    SUCCEEDS(SCR_Complete_output(1));
    end();
    CHECK(file_exists("my out/scr.ckpt"));
    begin("");
    CHECK_TEXT(offered(), "a");
    for (int call = 1, due = 0; call <= 1000; call++)
        CHECK(SCR_Need_checkpoint(&due) == SCR_SUCCESS && due == (call == 1000));
    end();
}

/* Prints the answer to each argument. */
CASE(prints_answers) {
    SUCCEEDS(SCR_Init());
    for (char **string = arguments; *string; string++) {
        const char *value = query(*string);
        if (me.rank == 0) printf("[%s]", value ? value : "NULL");
    }
    SUCCEEDS(SCR_Finalize());
}

CASE(when_disabled_every_call_fails_and_nothing_is_written) {
    int flag = 1;
    set("SCR_ENABLE=0");
    FAILS(SCR_Init());
    CHECK_TEXT(query("SCR_ENABLE"), NULL);
    FAILS(SCR_Have_restart(&flag, NULL));
    CHECK(flag-- == 0);
    FAILS(SCR_Need_checkpoint(&flag));
    CHECK(flag == 0);
    CHECK_TEXT(routed("a/b"), "a/b");
    FAILS(SCR_Start_output("a", CKPT));
    FAILS(SCR_Complete_output(1));
    FAILS(SCR_Delete("a"));
    FAILS(SCR_Finalize());
    CHECK_TEXT(list_dir("."), "");
    MPI_Barrier(MPI_COMM_WORLD);
    begin("");
    end();
}

/* ---- When to checkpoint, and to stop ---- */

static bool ask(int (*call)(int *)) {
    int flag = -1;
    SUCCEEDS(call(&flag));
    CHECK(flag == 0 || flag == 1);
    return flag;
}

CASE(need_checkpoint_follows_the_settings) {
    begin("");
    CHECK(!ask(SCR_Need_checkpoint) && !ask(SCR_Should_exit));
    end();
    begin("SCR_CHECKPOINT_INTERVAL=3");
    for (int call = 1; call <= 7; call++)
        CHECK(ask(SCR_Need_checkpoint) == (call % 3 == 0));
    end();
    begin("SCR_CHECKPOINT_OVERHEAD=0.0000001");
    CHECK(ask(SCR_Need_checkpoint));
    write_dataset("a", CKPT, 1);
    CHECK(!ask(SCR_Need_checkpoint));
    end();
    begin("SCR_CHECKPOINT_SECONDS=3600");
    CHECK(!ask(SCR_Need_checkpoint));
    end();
}

#define HALT_FILE ".scr/halt.scr"

static void write_halt_file(const char *string) {
    ckpt_kvtree halt = {0};
    for (char *rest = text("%s", string); rest;) {
        const char *key = strsep(&rest, "=");
        ckpt__kv_set_text(&halt, &halt.root, key, strsep(&rest, " "));
    }
    CHECK_OK(ckpt__kvtree_save(&halt, HALT_FILE));
    ckpt__kvtree_free(&halt);
}

static char *halt_value(const char *key) {
    ckpt_kvtree halt = {0};
    CHECK_OK(ckpt__kvtree_load(&halt, HALT_FILE, 0));
    const char *value = ckpt__kv_text(&halt.root, key);
    char *copy = value ? text("%s", value) : NULL;
    ckpt__kvtree_free(&halt);
    MPI_Barrier(MPI_COMM_WORLD);
    return copy;
}

static bool halts_on(const char *conditions) {
    ALONE(write_halt_file(conditions));
    bool halts = ask(SCR_Should_exit);
    CHECK(ask(SCR_Need_checkpoint) == halts);
    return halts;
}

CASE(each_halt_condition_is_seen_during_the_run) {
    long now = time(NULL);
    begin(text("SCR_END_TIME=%ld", now + 50000));
    CHECK(halts_on("ExitReason=maintenance"));
    CHECK(!halts_on("ExitReason=SCR_FINALIZE_CALLED"));
    CHECK(halts_on("CheckpointsLeft=0") && !halts_on("CheckpointsLeft=1"));
    CHECK(halts_on(text("ExitAfter=%ld", now - 10)));
    CHECK(!halts_on(text("ExitAfter=%ld", now + 5000)));
    CHECK(halts_on(text("ExitBefore=%ld HaltSeconds=6000", now + 5000)));
    CHECK(!halts_on(text("ExitBefore=%ld HaltSeconds=10", now + 5000)));
    CHECK(halts_on("HaltSeconds=60000") && !halts_on("HaltSeconds=40000"));
    ALONE(write_text(HALT_FILE, "damaged"));
    CHECK(!ask(SCR_Should_exit));
    end();
}

CASE(without_scr_end_time_the_allocation_ends_when_slurm_says) {
    CHECK(setenv("SLURM_JOB_END_TIME", text("%ld", (long)time(NULL) + 50000), 1) == 0);
    begin("");
    CHECK(halts_on("HaltSeconds=60000") && !halts_on("HaltSeconds=40000"));
    end();
}

CASE(checkpoints_count_down_and_conditions_outlive_the_run) {
    begin("SCR_HALT_SECONDS=7");
    end();
    CHECK_TEXT(halt_value("ExitReason"), "SCR_FINALIZE_CALLED");
    begin("SCR_HALT_SECONDS=8");
    CHECK_TEXT(halt_value("HaltSeconds"), "7");
    CHECK_TEXT(halt_value("ExitReason"), NULL);
    CHECK(!halts_on("CheckpointsLeft=2"));
    write_dataset("a", CKPT, 1);
    write_dataset("plot", OUTPUT, 1);
    SUCCEEDS(SCR_Start_checkpoint());
    FAILS(SCR_Complete_checkpoint(0));
    CHECK(!ask(SCR_Should_exit));
    write_dataset("b", CKPT, 1);
    end();
    begin("");
    CHECK(ask(SCR_Should_exit));
    CHECK(halts_on("ExitReason=maintenance"));
    end();
    CHECK_TEXT(halt_value("ExitReason"), "maintenance");
}

CASE(halt_exit) {
    begin("SCR_HALT_EXIT=1");
    printf("began\n");
    ALONE(write_halt_file("CheckpointsLeft=1"));
    write_dataset("a", CKPT, 1);
    printf("went on\n");
}

/* The argument is when the allocation ends. */
CASE(runs_out_of_time) {
    begin(text("SCR_HALT_EXIT=1;SCR_HALT_SECONDS=60;SCR_END_TIME=%s", arguments[0]));
    printf("began\n");
    end();
}

/* ---- Mistakes ---- */

/* Makes the calls that the argument spells, a letter for each. */
CASE(makes_calls) {
    char path[SCR_MAX_FILENAME];
    for (const char *call = arguments[0]; *call; call++) {
        switch (*call) {
        case 'I': SCR_Init(); break;
        case 'F': SCR_Finalize(); break;
        case 'O': SCR_Start_output("a", CKPT); break;
        case 'o': SCR_Complete_output(1); break;
        case 'c': SCR_Complete_checkpoint(1); break;
        case 'R': SCR_Start_restart(NULL); break;
        case 'r': SCR_Complete_restart(1); break;
        case 'B': SCR_Bcast_file("a"); break;
        case 'W': SCR_Restart_ranks(&(int){0}); break;
        case 'N': SCR_Start_output(text("%d", me.rank), CKPT); break;
        case 'L': SCR_Route_file(text("%1024s", "x"), path); break;
        case 'P': SCR_Route_file(arguments[1], path); break;
        default: SCR_Config(arguments[1]);
        }
    }
}
