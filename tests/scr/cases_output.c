/* Routing and writing. */
#include "ckpt_tools.h"
#include "tests/scr/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static void check_copies_names(void) {
    char path[SCR_MAX_FILENAME] = "untouched";
    FAILS(SCR_Route_file(NULL, path));
    FAILS(SCR_Route_file("", path));
    CHECK_TEXT(path, "untouched");
    CHECK_TEXT(routed("../a//b"), "../a//b");
}

CASE(outside_a_phase_a_name_is_copied) {
    check_copies_names();
    begin("");
    check_copies_names();
    end();
    check_copies_names();
    CHECK_TEXT(SCR_Get_version(), "v3.1.0");
}

CASE(names_resolve_against_the_working_directory_as_text) {
    ALONE(make_dirs("run"));
    CHECK(chdir("run") == 0);
    begin_asking("SCR_PREFIX=..");
    SUCCEEDS(SCR_Start_output("a", CKPT));
    const char *name = text("run/x/%d/f", me.rank), *other = text("y%d/f", me.rank);
    char *path = routed(text("./x//gone/../%d/f", me.rank));
    CHECK(strstr(path, text("%s/.scr/", prefix)) == path);
    CHECK(!file_exists(path) && file_exists(text("%.*s", (int)strlen(path) - 2, path)));
    CHECK_TEXT(routed(text("%s/%s", prefix, name)), path);
    fill(path, name, 1);
    fill(routed(text("../%s", other)), other, 1);
    SUCCEEDS(SCR_Complete_output(1));
    CHECK_TEXT(list_dir("."), "");
    end();

    CHECK(chdir(prefix) == 0);
    begin_asking("");
    SUCCEEDS(SCR_Start_restart(NULL));
    expect(name, 1);
    expect(other, 1);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(the_longest_names_still_route) {
    char *name = text("%d", me.rank);
    while (strlen(prefix) + strlen(name) < SCR_MAX_FILENAME - 2)
        name = text("%s%s", name, strlen(name) % 200 == 100 ? "/x" : "x");
    begin_asking("");
    SUCCEEDS(SCR_Start_output("long", CKPT));
    put(name, 1);
    SUCCEEDS(SCR_Complete_output(1));
    SUCCEEDS(SCR_Start_restart(NULL));
    expect(name, 1);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

static void write_own_part(const char *name) {
    int fd = open(routed(name), O_WRONLY | O_CREAT, 0666);
    /* MooseFS gives EEXIST to a node that loses the race to create the file. */
    if (fd < 0) fd = open(routed(name), O_WRONLY);
    CHECK(pwrite(fd, random_bytes(me.rank, 100), 100, 100 * me.rank) == 100 && close(fd) == 0);
}

static void check_parts(const char *path, int first) {
    CHECK(file_size(path) == 100 * (uint64_t)me.size);
    for (int rank = first; rank < me.size; rank++)
        CHECK(memcmp(read_file(path, NULL) + 100 * rank, random_bytes(rank, 100), 100) == 0);
}

static void check_entry(const char *name, int writer, bool shared) {
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    ckpt_entry entry;
    CHECK_OK(ckpt_open_serial("scr.ckpt", CKPT_READ, NULL, &c));
    /* A restart would need a cached checkpoint's drain to have ended. */
    int64_t current = 0;
    CHECK_OK(ckpt_get_current(c, &current));
    CHECK_OK(ckpt_peek(c, current, &r));
    CHECK_OK(ckpt_stat(r, name, &entry));
    CHECK(entry.writer == writer && entry.shared == shared);
    ckpt_end_peek(r);
    CHECK_OK(ckpt_close(c));
}

CASE(a_path_that_ranks_share_is_one_file_of_the_lowest) {
    begin_asking(arguments[0]);
    SUCCEEDS(SCR_Start_output("a", CKPT));
    write_own_part("all");
    if (me.rank > 0) write_own_part("most");
    if (me.rank == 1) put("own", 1), put("own", 2);
    SUCCEEDS(SCR_Complete_output(1));
    check_entry("all", 0, true);
    check_entry("most", 1, true);
    check_entry("own", 1, false);

    SUCCEEDS(SCR_Start_restart(NULL));
    check_parts(routed("all"), 0);
    check_parts(routed("most"), 1);
    expect("own", 2);
    struct stat info;
    CHECK(stat(routed("all"), &info) == 0);
    uint64_t first_copy = info.st_ino;
    MPI_Bcast(&first_copy, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    CHECK(info.st_ino == first_copy);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

/* Rank r routes name n if this bit is set. */
static bool claims(int n, int rank) {
    rng r = {(uint64_t)n};
    return rng_next(&r) >> rank & 1;
}

CASE(each_of_many_names_goes_to_its_lowest_rank) {
    enum { NAMES = 60 };
    begin_asking("");
    SUCCEEDS(SCR_Start_output("a", CKPT));
    for (int n = 0; n < NAMES; n++)
        if (claims(n, me.rank)) write_own_part(text("f%d", n));
    SUCCEEDS(SCR_Complete_output(1));
    end();
    for (int n = me.rank; n < NAMES; n += me.size) {
        int lowest = -1, count = 0;
        for (int rank = me.size; rank-- > 0;)
            if (claims(n, rank)) lowest = rank, count++;
        if (count > 0) check_entry(text("f%d", n), lowest, count > 1);
    }
}

CASE(a_routed_directory_stands_for_its_files) {
    begin_asking(arguments[0]);
    SUCCEEDS(SCR_Start_output("a", CKPT));
    fill(text("%s/sub/%d", routed("a.bp"), me.rank), "part", me.rank);
    if (me.rank == 1) put("a.bp/routed", 1), make_dirs(routed("empty"));
    SUCCEEDS(SCR_Complete_output(1));
    CHECK(!file_exists("a.bp"));
    check_entry("a.bp/routed", 1, false);

    SUCCEEDS(SCR_Start_restart(NULL));
    for (int rank = 0; rank < me.size; rank++)
        CHECK(holds(text("%s/sub/%d", routed("a.bp"), rank), "part", rank));
    CHECK_TEXT(list_dir(routed("empty")), "");
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(unnamed_and_empty_datasets_are_stored) {
    begin_asking("");
    SUCCEEDS(SCR_Start_output(NULL, CKPT));
    SUCCEEDS(SCR_Complete_output(1));
    SUCCEEDS(SCR_Start_output("", OUTPUT));
    SUCCEEDS(SCR_Complete_output(1));
    SUCCEEDS(SCR_Start_checkpoint());
    if (me.rank == 1) write_text(routed("empty"), "");
    SUCCEEDS(SCR_Complete_checkpoint(1));
    CHECK_TEXT(datasets(), "1:scr.dataset.1 2:scr.dataset.2 3:scr.dataset.3*");
    CHECK(!file_exists("empty"));
    SUCCEEDS(SCR_Start_restart(NULL));
    CHECK(file_size(routed("empty")) == 0);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(a_sparse_file_from_a_child_process_comes_back) {
    enum { SIZE = 3 << 20 };
    const char *name = text("rank_%d", me.rank);
    begin_asking("");
    SUCCEEDS(SCR_Start_checkpoint());
    CHECK(RUN("truncate", "-s", text("%d", SIZE), routed(name)).status == 0);
    SUCCEEDS(SCR_Complete_checkpoint(1));
    SUCCEEDS(SCR_Start_restart(NULL));
    size_t size = 0;
    const char *bytes = read_file(routed(name), &size);
    CHECK(size == SIZE && memcmp(bytes, test_alloc(SIZE), SIZE) == 0);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(a_failed_dataset_fails_everywhere_and_spends_its_id) {
    begin_asking(arguments[0]);
    write_dataset("a", CKPT, 1);
    SUCCEEDS(SCR_Start_output("invalid", CKPT));
    put(rank_file("invalid", me.rank), 1);
    FAILS(SCR_Complete_output(me.rank != 1));
    check_unstaged();
    SUCCEEDS(SCR_Start_output("unwritten", CKPT));
    put(rank_file("unwritten", me.rank), 1);
    if (me.rank == 1) (void)routed("unwritten/missing");
    FAILS(SCR_Complete_output(1));
    check_unstaged();
    CHECK(!file_exists("invalid") && !file_exists("unwritten"));
    CHECK_TEXT(offered(), "a");
    write_dataset("b", CKPT, 1);
    CHECK_TEXT(datasets(), "1:a 4:b*");
    end();
}

CASE(a_failed_rewrite_keeps_the_old_dataset_and_its_real_files) {
    const char *name = rank_file("a", me.rank), *extra = rank_file("new", me.rank);
    begin("");
    write_dataset("a", CKPT | OUTPUT, 1);
    SUCCEEDS(SCR_Start_output("a", CKPT | OUTPUT));
    put(name, 2);
    put(extra, 2);
    FAILS(SCR_Complete_output(me.rank != 1));
    CHECK(is_real(name, 1) && is_real(extra, 2));
    restart_from("a", 1);
    write_dataset("a", CKPT | OUTPUT, 3);
    CHECK_TEXT(datasets(), "2:a*");
    CHECK(is_real(name, 3));
    restart_from("a", 3);
    end();
}

static bool reaches_real_path(const char *settings, bool asks, int flags) {
    static int run;
    const char *dataset = text("d%d", run++);
    (asks ? begin_asking : begin)(settings);
    write_dataset(dataset, flags, 1);
    end();
    CHECK(file_exists(dataset) == is_real(rank_file(dataset, me.rank), 1));
    return file_exists(dataset);
}

CASE(files_reach_their_real_paths_when_someone_may_look) {
    CHECK(!reaches_real_path("", true, CKPT));
    CHECK(!reaches_real_path("SCR_CACHE_BYPASS=0", true, CKPT));
    CHECK(reaches_real_path("", true, OUTPUT));
    CHECK(reaches_real_path("", true, CKPT | OUTPUT));
    CHECK(reaches_real_path("", true, SCR_FLAG_NONE));
    CHECK(reaches_real_path("", false, CKPT));
    CHECK(reaches_real_path("SCR_CACHE_BYPASS=1", true, CKPT));
    CHECK(reaches_real_path("SCR_FETCH=0", true, CKPT));
    CHECK(reaches_real_path("SCR_CACHE_BYPASS=0", false, CKPT));
}

CASE(outputs_are_copied_from_a_cache_on_another_file_system) {
    begin(text("SCR_CACHE_BYPASS=0;SCR_CACHE_BASE=%s", arguments[0]));
    for (int version = 1; version <= 2; version++) {
        SUCCEEDS(SCR_Start_output("a", OUTPUT));
        const char *name = rank_file("a", me.rank), *path = routed(name);
        CHECK(strstr(path, arguments[0]) == path);
        fill(path, name, version);
        CHECK(chmod(path, 0750) == 0);
        SUCCEEDS(SCR_Complete_output(1));
        struct stat info;
        CHECK(is_real(name, version) && stat(name, &info) == 0 && (info.st_mode & 0777) == 0750);
    }
    end();
    CHECK_TEXT(list_dir(arguments[0]), "");
}

CASE(an_output_is_never_offered) {
    begin("");
    write_dataset("plot", OUTPUT, 1);
    write_dataset("plain", SCR_FLAG_NONE, 1);
    CHECK_TEXT(offered(), "");
    write_dataset("a", CKPT, 1);
    write_dataset("plot2", OUTPUT, 1);
    SUCCEEDS(SCR_Current("plot2"));
    restart_from("a", 1);
    end();
}

CASE(a_real_file_is_never_left_stale) {
    begin("");
    write_dataset("a", CKPT, 1);
    CHECK_TEXT(offered(), "a");
    write_dataset("a", CKPT, 2);
    CHECK(is_real(rank_file("a", me.rank), 2));
    end();
}

CASE(an_older_version_is_found_among_many_files) {
    enum { FILES = 100 };
    begin_asking("SCR_CACHE_BYPASS=0");
    for (int stale = 1; stale <= FILES / 2; stale += FILES / 2 - 1) {
        for (int i = FILES - stale; i < FILES; i++)
            write_text(text("many/%d.%d", me.rank, i), "stale");
        SUCCEEDS(SCR_Start_output("a", CKPT));
        for (int i = 0; i < FILES; i++)
            put(text("many/%d.%d", me.rank, i), stale);
        SUCCEEDS(SCR_Complete_output(1));
        for (int i = 0; i < FILES; i++)
            CHECK(is_real(text("many/%d.%d", me.rank, i), stale) == (i >= FILES - stale));
    }
    end();
}

CASE(an_existing_file_can_be_appended_to_and_updated) {
    ALONE(write_text("log", "old\n"), write_file("all", test_alloc(50), 50));
    begin("");
    SUCCEEDS(SCR_Start_output("a", OUTPUT));
    if (me.rank == 1) {
        FILE *log = fopen(routed("log"), "a");
        CHECK(log && fputs("new\n", log) >= 0 && fclose(log) == 0);
        CHECK_TEXT(read_file("log", NULL), "old\n");
    }
    write_own_part("all");
    SUCCEEDS(SCR_Complete_output(1));
    CHECK_TEXT(read_file("log", NULL), "old\nnew\n");
    check_parts("all", 0);
    end();
}

CASE(a_program_may_ignore_the_routed_path) {
    const char *name = rank_file("a", me.rank);
    begin_asking("");
    for (int version = 1; version <= 2; version++) {
        SUCCEEDS(SCR_Start_output("a", CKPT));
        (void)routed(name);
        CHECK(file_exists("a"));
        usleep(20 * 1000); /* past the granularity of file times */
        fill(name, name, version);
        SUCCEEDS(SCR_Complete_output(1));
        CHECK(is_real(name, version));
        restart_from("a", version);
    }
    end();
}

CASE(a_file_beside_a_routed_one_comes_back_beside_it) {
    const char *name = rank_file("a", me.rank), *beside = text("%s.info", name);
    begin_asking(arguments[0]);
    SUCCEEDS(SCR_Start_output("a", CKPT));
    put(name, 1);
    fill(text("%s.info", routed(name)), beside, 1);
    if (me.rank == 0) CHECK(symlink("a", routed("latest")) == 0);
    SUCCEEDS(SCR_Complete_output(1));
    CHECK(is_real(beside, 1) && file_exists(text("latest/rank_%d.info", me.rank)));
    CHECK(!file_exists(name) && unlink(beside) == 0);
    check_entry(name, me.rank, false);
    int share = 0;
    SUCCEEDS(SCR_Start_restart(NULL));
    CHECK(holds(text("%s.info", routed(name)), beside, 1));
    CHECK(SCR_Restart_file_count(&share) == SCR_SUCCESS && share == 1);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

static void append(const char *path, int piece) {
    FILE *log = fopen(path, "a");
    CHECK(log && fprintf(log, "%d", piece) > 0 && fclose(log) == 0);
}

CASE(a_file_that_is_only_in_the_container_can_be_appended_to) {
    const char *always = text("run42/log.%d", me.rank), *seldom = text("seldom.%d", me.rank);
    for (int step = 0; step < 8; step++) {
        if (step % 4 == 0) begin_asking("");
        SUCCEEDS(SCR_Start_output(text("c%d", step), CKPT));
        append(routed(always), step);
        append(text("%s.info", routed(always)), step);
        if (step % 7 == 0) append(routed(seldom), step);
        if (step == 0) write_own_part("all");
        if (step == 7 && me.rank == 1) write_own_part("all");
        SUCCEEDS(SCR_Complete_output(1));
        if (step % 4 == 3) end();
    }
    begin("");
    SUCCEEDS(SCR_Start_restart(NULL));
    CHECK_TEXT(read_file(routed(always), NULL), "01234567");
    CHECK_TEXT(read_file(text("%s.info", routed(always)), NULL), "01234567");
    CHECK_TEXT(read_file(routed(seldom), NULL), "07");
    check_parts(routed("all"), 0);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(a_routed_directory_can_be_appended_to) {
    const int flags[] = {CKPT, CKPT, CKPT | OUTPUT, CKPT | OUTPUT};
    begin_asking("");
    for (size_t i = 0; i < LENGTH_OF(flags); i++) {
        SUCCEEDS(SCR_Start_output(text("c%zu", i), flags[i]));
        const char *directory = routed("series.bp");
        make_dirs(text("%s/sub", directory));
        FILE *file = fopen(text("%s/sub/data.%d", directory, me.rank), "a");
        CHECK(file && fprintf(file, "%zu", i) > 0 && fclose(file) == 0);
        SUCCEEDS(SCR_Complete_output(1));
    }
    CHECK_TEXT(read_file(text("series.bp/sub/data.%d", me.rank), NULL), "0123");
    end();
}

CASE(closes_a_file_too_late) {
    begin_asking("");
    for (int in_place = 0; in_place <= 1; in_place++) {
        SUCCEEDS(SCR_Start_output("a", CKPT));
        FILE *file = NULL;
        if (me.rank == 1) {
            const char *path = routed(in_place ? "in_place" : "late");
            file = fopen(in_place ? "in_place" : path, "w");
            CHECK(file && fputs("buffered", file) >= 0);
        }
        FAILS(SCR_Complete_output(1));
        CHECK(!file || fclose(file) == 0);
    }
    CHECK_TEXT(datasets(), "");
    end();
}

CASE(links_in_the_prefix_are_written_through) {
    ALONE(make_dirs("far/away"), write_text("far/target", "old"), CHECK(mkfifo("pipe", 0600) == 0),
          CHECK(symlink("far/away", "a") == 0 && symlink("far/target", "link") == 0));
    begin("");
    SUCCEEDS(SCR_Start_output("a", OUTPUT));
    put(rank_file("a", me.rank), 1);
    if (me.rank == 0) put("link", 1);
    CHECK_TEXT(routed("pipe"), text("%s/pipe", prefix));
    SUCCEEDS(SCR_Complete_output(1));
    CHECK(holds(rank_file("far/away", me.rank), rank_file("a", me.rank), 1));
    CHECK(holds("far/target", "link", 1));
    end();
}

CASE(a_cache_that_cannot_be_made_fails_the_dataset_alone) {
    ALONE(write_text("blocked", ""));
    begin_asking("SCR_CACHE_BYPASS=0;SCR_CACHE_BASE=blocked/cache");
    char path[SCR_MAX_FILENAME];
    FAILS(SCR_Start_output("a", CKPT));
    FAILS(SCR_Route_file(rank_file("a", me.rank), path));
    CHECK_TEXT(path, text("%s/a/rank_%d", prefix, me.rank));
    FAILS(SCR_Complete_output(1));
    CHECK_TEXT(datasets(), "");
    end();
}

/* ---- A run that is killed, and the one after it ---- */

static void die(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    (void)raise(SIGKILL);
}

CASE(killed_while_writing) {
    begin_asking(arguments[0]);
    write_dataset("a", CKPT, 1);
    SUCCEEDS(SCR_Start_output("a", CKPT));
    put(rank_file("a", me.rank), 2);
    die();
}

CASE(killed_while_reading) {
    begin_asking(arguments[0]);
    write_dataset("a", CKPT, 1);
    SUCCEEDS(SCR_Start_restart(NULL));
    SUCCEEDS(SCR_Bcast_file("a/rank_0"));
    die();
}

CASE(after_the_kill) {
    begin("");
    check_unstaged();
    restart_from("a", 1);
    end();
}

/* The program's rename() comes before the C library's, so libscr calls this one. */
static const char *fatal_target;

__attribute__((visibility("default"))) int rename(const char *old, const char *new) {
    if (fatal_target && strstr(new, fatal_target)) (void)raise(SIGKILL);
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

CASE(killed_while_placing) {
    begin("");
    write_dataset("a", OUTPUT, 1);
    fatal_target = "a/rank_1";
    write_dataset("a", OUTPUT, 2);
}

CASE(after_the_kill_while_placing) {
    CHECK(is_real("a/rank_1", 1));
    begin("");
    CHECK(is_real(rank_file("a", me.rank), 2));
    end();
}
