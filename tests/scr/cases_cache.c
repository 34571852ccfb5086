/* The cache, on pretended nodes. Each rank works in the directory of its machine, and
 * SCR_CACHE_BASE is relative, so that machines have storage of their own. A run with SCR_FLUSH=0
 * leaves what a killed one would. */
#include "tests/scr/program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

enum { BULK_BYTES = 100000, LARGE_BYTES = (4 << 20) + 123 };

/* `machines` has a letter for each rank. */
static void move_to(const char *machines) {
    char *nodes = text("%d", machines[0]);
    for (int rank = 1; rank < me.size; rank++)
        nodes = text("%s,%d", nodes, machines[rank]);
    const char *home = text("%s/machines/%c", prefix, machines[me.rank]);
    make_dirs(home);
    CHECK(setenv("PRETEND_NODES", nodes, true) == 0 && chdir(home) == 0);
}

static void begin_on(const char *machines, const char *settings) {
    move_to(machines);
    begin(text("SCR_PREFIX=%s;SCR_CACHE_BYPASS=0;SCR_CACHE_BASE=ssd;%s", prefix, settings));
}

static void run_on(const char *machines, const char *settings) {
    begin_on(machines, settings);
    (void)offered();
}

static void lose(const char *machines) {
    for (; *machines; machines++)
        ALONE(remove_tree(text("%s/machines/%c/ssd", prefix, *machines)));
}

static void start_afresh(void) {
    lose("abcde");
    ALONE(remove_tree(text("%s/scr.ckpt", prefix)));
}

static char *own_file(const char *dataset) {
    return text("%s/%s", prefix, rank_file(dataset, me.rank));
}

static void write_named(const char *dataset, int version) {
    SUCCEEDS(SCR_Start_output(dataset, CKPT));
    put(own_file(dataset), version);
    /* A node with only a sector or two has nothing in some groups, and so can be lost for free. */
    write_file(routed(text("%s.bulk", own_file(dataset))), random_bytes(1, BULK_BYTES), BULK_BYTES);
    SUCCEEDS(SCR_Complete_output(1));
}

/* Checkpoint N is named N. */
static void write_from(int first, int last) {
    for (int number = first; number <= last; number++)
        write_named(text("%d", number), number);
}

static void read_named(const char *dataset, int version) {
    CHECK_TEXT(offered(), dataset);
    SUCCEEDS(SCR_Start_restart(NULL));
    expect(own_file(dataset), version);
    SUCCEEDS(SCR_Complete_restart(1));
}

/* A whole run that gets checkpoint `number`, or none if that is 0. */
static void resume_on(const char *machines, int number) {
    begin_on(machines, "SCR_FLUSH=0");
    if (number > 0)
        read_named(text("%d", number), number);
    else
        CHECK_TEXT(offered(), "");
    end();
}

/* Such as "1 2~ 3!": the ids, with ~ if it is only on the nodes and ! if it is marked failed. */
static char *tiers(void) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_OK(ckpt_open_serial(text("%s/scr.ckpt", prefix), CKPT_READ, NULL, &c));
    CHECK_OK(ckpt_list_steps(c, &steps, &count));
    char *list = text("%s", "");
    for (size_t i = 0; i < count; i++)
        list =
            text("%s%s%d%s%s", list, i > 0 ? " " : "", (int)steps[i].number,
                 steps[i].flags & CKPT_LOCAL ? "~" : "", steps[i].flags & CKPT_FAILED ? "!" : "");
    CHECK_OK(ckpt_close(c));
    MPI_Barrier(MPI_COMM_WORLD);
    return list;
}

CASE(each_copy_type_survives_what_it_should_and_no_more) {
    const struct {
        const char *settings, *lost;
        bool survives;
    } rows[] = {
        {"SCR_COPY_TYPE=SINGLE", "", true},
        {"SCR_COPY_TYPE=SINGLE", "c", false},
        {"SCR_COPY_TYPE=partner", "ac", true},
        {"SCR_COPY_TYPE=partner", "ab", false},
#ifdef CKPT_HAVE_ISAL
        {"", "b", true},
        {"SCR_COPY_TYPE=XOR", "ac", false},
        {"SCR_COPY_TYPE=XOR;SCR_SET_SIZE=2", "ac", true},
        {"SCR_COPY_TYPE=RS", "ab", true},
        {"SCR_COPY_TYPE=RS", "abd", false},
        {"SCR_COPY_TYPE=RS;SCR_SET_FAILURES=3", "abd", true},
#endif
    };
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        start_afresh();
        run_on("abcd", text("SCR_FLUSH=0;%s", rows[i].settings));
        write_from(1, 1);
        end();
        lose(rows[i].lost);
        resume_on("abcd", rows[i].survives);
        CHECK_TEXT(tiers(), "1~");
    }
}

CASE(a_spare_and_shuffled_nodes_get_the_checkpoint_and_its_redundancy) {
    run_on("abcd", "SCR_FLUSH=0");
    write_from(1, 2);
    end();
    lose("b");
    resume_on("aecd", 2);
    lose("c");
    resume_on("dcae", 2);
    CHECK_TEXT(tiers(), "2~");
}

CASE(another_layout_of_ranks_drains_the_checkpoint_first) {
    run_on("aabb", "SCR_FLUSH=0");
    write_from(1, 1);
    end();
    resume_on("abba", 1);
    CHECK_TEXT(tiers(), "1");
}

CASE(a_job_on_other_nodes_passes_over_a_checkpoint_that_stays_valid) {
    run_on("aabb", "");
    write_from(1, 1);
    end();
    run_on("aabb", "SCR_FLUSH=0");
    write_from(2, 2);
    end();
    begin_on("ccdd", "");
    read_named("1", 1);
    end();
    CHECK_TEXT(tiers(), "1 2~");
    resume_on("aabb", 2);
}

CASE(every_checkpoint_is_drained_unless_flush_is_set) {
    run_on("aabb", "");
    write_from(1, 4);
    end();
    CHECK_TEXT(tiers(), "1 2 3 4");
    run_on("aabb", "SCR_FLUSH=3");
    write_from(5, 10);
    end();
    CHECK_TEXT(tiers(), "1 2 3 4 6 9 10");
    lose("ab");
    resume_on("aabb", 10);
}

CASE(cache_size_bounds_the_checkpoints_on_the_nodes) {
    run_on("aabb", "SCR_FLUSH=0;SCR_CACHE_SIZE=3");
    write_from(1, 5);
    CHECK_TEXT(tiers(), "3~ 4~ 5~");
    reject("5");
    read_named("4", 4);
    end();
    start_afresh();
    run_on("aabb", "SCR_FLUSH=0");
    write_from(1, 3);
    CHECK_TEXT(tiers(), "3~");
    reject("3");
    CHECK_TEXT(offered(), "");
    end();
    start_afresh();
    run_on("aabb", "SCR_FLUSH=0;STORE=ssd COUNT=2");
    write_from(1, 3);
    CHECK_TEXT(tiers(), "2~ 3~");
    end();
}

CASE(a_cached_checkpoint_never_pushes_out_a_drained_one) {
    const char *settings[] = {"SCR_FLUSH=2;SCR_PREFIX_SIZE=1", "SCR_FLUSH=2"};
    for (int one_name = 0; one_name < 2; one_name++) {
        start_afresh();
        run_on("aabb", settings[one_name]);
        for (int number = 1; number <= 5; number++) {
            write_named(one_name ? "same" : text("%d", number), number);
            (void)offered(); /* waits for the drain */
            if (number == 3) CHECK_TEXT(tiers(), "2 3~");
        }
        CHECK_TEXT(tiers(), "4 5~");
        end();
        CHECK_TEXT(tiers(), "5");
    }
}

CASE(descriptors_choose_the_scheme_by_the_count_of_the_checkpoint) {
    const char *settings = "SCR_FLUSH=0;SCR_CACHE_SIZE=3;SCR_COPY_TYPE=FILE;"
                           "CKPT=0 INTERVAL=1 TYPE=SINGLE STORE=ssd;CKPT=1 INTERVAL=2 TYPE=PARTNER;"
                           "CKPT=2 INTERVAL=3 BYPASS=1;CKPT=3 INTERVAL=5 BYPASS=1 ENABLED=0";
    run_on("abcd", text("SCR_CACHE_BASE=unused;%s", settings));
    write_from(1, 3);
    end();
    begin_on("abcd", settings);
    read_named("3", 3);
    write_from(4, 5);
    end();
    CHECK(strstr(tiers(), "3 4~ 5~") && !file_exists("unused"));
    lose("a");
    resume_on("abcd", 4);
    lose("ab");
    resume_on("abcd", 3);
}

/* A time of change that no copy of the file would have. */
static const struct timespec long_ago[2] = {{.tv_sec = 1000}, {.tv_sec = 1000}};

static bool is_original(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && info.st_mtim.tv_sec == long_ago->tv_sec;
}

CASE(a_large_file_is_adopted_and_handed_back_in_place) {
    const char *settings[] = {"SCR_FLUSH=0", "SCR_CACHE_BYPASS="};
    const void *bytes = random_bytes((uint64_t)me.rank, LARGE_BYTES);
    for (size_t i = 0; i < LENGTH_OF(settings); i++) {
        start_afresh();
        CHECK(setenv("CKPT_OPTIONS", "subfiles=node", true) == 0);
        run_on("aabb", settings[i]);
        SUCCEEDS(SCR_Start_output("large", CKPT));
        const char *path = routed(own_file("large"));
        write_file(path, bytes, LARGE_BYTES);
        CHECK(utimensat(AT_FDCWD, path, long_ago, 0) == 0);
        SUCCEEDS(SCR_Complete_output(1));
        end();
        for (int damaged = 0; damaged < (i == 0 ? 2 : 1); damaged++) {
            run_on("aabb", settings[i]);
            SUCCEEDS(SCR_Start_restart(NULL));
            path = routed(own_file("large"));
            CHECK(damaged || is_original(path));
            CHECK(file_size(path) == LARGE_BYTES &&
                  memcmp(read_file(path, NULL), bytes, LARGE_BYTES) == 0);
            if (i == 0 && me.rank == 1 && chmod(path, 0600) == 0) flip_byte(path, LARGE_BYTES / 2);
            SUCCEEDS(SCR_Complete_restart(1));
            end();
        }
    }
}

CASE(another_nodes_file_is_routed_once_it_is_flushed_or_broadcast) {
    const char *other = text("%s/%s", prefix, rank_file("1", me.size - 1 - me.rank));
    const char *first = text("%s/%s", prefix, rank_file("1", 0));
    char path[SCR_MAX_FILENAME];
    run_on("aabb", "SCR_FLUSH=0");
    write_from(1, 1);
    SUCCEEDS(SCR_Start_restart(NULL));
    SUCCEEDS(SCR_Bcast_file(first));
    expect(first, 1);
    if (me.rank == 0) FAILS(SCR_Route_file(other, path));
    SUCCEEDS(SCR_Complete_restart(1));
    end();
    run_on("aabb", "");
    SUCCEEDS(SCR_Start_restart(NULL));
    expect(other, 1);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(files_reach_their_real_paths_with_the_flush) {
    begin_on("aabb", "SCR_FLUSH=2");
    write_from(1, 3);
    SUCCEEDS(SCR_Start_output("out", OUTPUT));
    put(own_file("out"), 4);
    SUCCEEDS(SCR_Complete_output(1));
    CHECK(strstr(tiers(), "3~ 4") && !strstr(tiers(), "4~"));
    CHECK(holds(own_file("2"), own_file("2"), 2) && holds(own_file("out"), own_file("out"), 4));
    CHECK(!file_exists(own_file("3")));
    end();
    CHECK(holds(own_file("3"), own_file("3"), 3) && !file_exists(own_file("1")));
}

CASE(removing_the_hidden_directory_forgets_the_cache_too) {
    run_on("aabb", "SCR_FLUSH=0");
    write_from(1, 1);
    end();
    ALONE(remove_tree(text("%s/.scr", prefix)));
    resume_on("aabb", 0);
}

CASE(a_cache_that_fails_sends_checkpoints_to_the_prefix) {
    move_to("aabb");
    make_dirs("ssd");
    if (me.rank == me.size - 1) write_text(text("ssd/ckpt-%d", (int)geteuid()), "");
    run_on("aabb", "SCR_FLUSH=0");
    write_named("same", 1);
    write_named("same", 2);
    CHECK_TEXT(tiers(), "2");
    read_named("same", 2);
    end();
}

CASE(killed_between_flushes) {
    run_on("aabb", "SCR_FLUSH=2");
    write_from(1, 2);
    (void)offered();
    write_from(3, 3);
    MPI_Barrier(MPI_COMM_WORLD);
    (void)raise(SIGKILL);
}

CASE(after_the_kill_between_flushes) {
    resume_on("ccdd", 2);
    lose("a");
    begin_on("eebb", "SCR_FLUSH=2");
    read_named("3", 3);
    CHECK_TEXT(tiers(), "2 3~");
    end();
    CHECK_TEXT(tiers(), "2 3");
}

CASE(only_begins) {
    begin(arguments[0]);
    end();
}
