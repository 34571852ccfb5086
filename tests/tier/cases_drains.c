/* Draining, the bounds on both tiers, and steps that go straight to the container. */
#include "allocation.h"
#include "ckpt_tools.h"
#include "src/tier/tier.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

static const char machines[] = "aabccc";

static void check_without_nodes(const job *j, int number) {
    lose(j, "abc");
    allocation a = open_on(j, "xy", CKPT_READ, "");
    check_restart_is(&a, number, 0);
    close_on(j, &a);
}

static void check_verifies(const char *path) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open_serial(path, CKPT_READ, NULL, &c));
    CHECK_OK(ckpt_verify_records(c, NULL));
    CHECK_OK(ckpt_verify_step(c, 9, NULL));
    CHECK_OK(ckpt_verify_step(c, 10, NULL));
    CHECK_OK(ckpt_close(c));
}

static int steps_on(const job *j, char machine) {
    int count = 0;
    for (const char *at = files_on(j, machine); (at = strstr(at, ".parity")) != NULL; at++)
        count++;
    return count;
}

CASE(drains, keep_counts_only_drained_steps_and_local_keep_the_others) {
    const char *const layouts[] = {
        "",
        "subfiles=node",
        "codec=zlib:1",
        "incremental=on",
#ifdef CKPT_HAVE_ISAL
        "parity=4+1",
        "parity=4+1 subfiles=node",
#endif
    };
    for (size_t i = 0; i <= LENGTH_OF(layouts); i++) {
        job named = with_file(j, i < LENGTH_OF(layouts) ? "run.ckpt" : "run.%T.ckpt");
        const char *options = i < LENGTH_OF(layouts) ? layouts[i] : "";
        note_case("%s [%s]", named.path, options);
        start_afresh(j);
        allocation a = open_on(&named, machines, CKPT_APPEND, text("drain=3 keep=2 %s", options));
        const char *const expected[] = {"1*",     "1* 2*",  "2* 3",      "3 4*",   "3 4* 5*",
                                        "3 5* 6", "3 6 7*", "3 6 7* 8*", "6 8* 9", "6 9 10*"};
        for (int number = 1; number <= (int)LENGTH_OF(expected); number++) {
            write_step(&a, number, CKPT_CHECKPOINT, number == 9 ? LARGE_FILES : SMALL_FILES);
            CHECK_OK(ckpt_wait(a.c));
            CHECK_TEXT(listing(&a), expected[number - 1]);
            if (leads(j)) CHECK_BELOW((uint64_t)steps_on(j, 'a'), 4); /* with the spare */
            meet(j);
        }
        CHECK_OK(read_step(&a, select_step(a.c, 9)));
        close_on(j, &a);
        CHECK_EQ(steps_on(j, 'b'), 1);
        a = open_on(&named, "cba", CKPT_READ, "");
        if (a.c) CHECK_TEXT(listing(&a), "9 10");
        check_restart_is(&a, 10, 0);
        if (a.c) CHECK_OK(read_step(&a, select_step(a.c, 9)));
        close_on(j, &a);
        if (leads(j)) check_verifies(named.path);
        check_without_nodes(&named, 10);
    }
}

/* Whatever the drain has reached when the next call comes. */
CASE(drains, a_job_that_never_waits_keeps_its_outputs_and_its_last_checkpoint) {
    rng r = {3};
    allocation a = open_on(j, machines, CKPT_CREATE, "keep=1");
    const char *expected = "";
    int last = 0;
    for (int number = 1; number <= (soaking() ? 400 : 40); number++) {
        uint64_t act = rng_below(&r, 8);
        write_step(&a, number, act == 0 ? CKPT_OUTPUT : CKPT_CHECKPOINT, ONLY_ARRAY);
        if (act == 0) expected = text("%s%d ", expected, number);
        if (act == 1) write_step(&a, number, CKPT_CHECKPOINT | CKPT_REPLACE, SMALL_FILES);
        if (act == 2) CHECK_OK(ckpt_drop(a.c, number));
        if (act == 3) CHECK_OK(ckpt_compact(a.c, (ckpt_meter){0}));
        if (act == 4) CHECK_OK(ckpt_test(a.c, &(bool){false}));
        last = number + 1;
    }
    write_step(&a, last, CKPT_CHECKPOINT, SMALL_FILES);
    close_on(j, &a);
    lose(j, "abc");
    a = open_on(j, machines, CKPT_READ, "");
    CHECK_TEXT(listing(&a), text("%s%d", expected, last));
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_list_steps(a.c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        CHECK_OK(read_step(&a, select_step(a.c, steps[i].number)));
    close_on(j, &a);
}

static _Atomic int syncs;

static ckpt_status count_sync(const ckpt_driver *d, ckpt_descriptor *file) {
    syncs++;
    return ckpt__posix_driver.sync(d, file);
}

CASE(drains, a_drain_that_ended_unnoticed_counts_once_it_is_synced) {
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    job copy = with_file(j, "copy.ckpt");
    write_step(&a, 1, CKPT_CHECKPOINT, SMALL_FILES);
    ckpt_tier *t = a.c->tier;
    if (t->is_queued) (void)ckpt__queue_done(&t->queue, &t->drain.task, true);
    if (leads(j)) copy_file(j->path, copy.path);
    close_on(j, &a);
    a = open_on(&copy, "xyz", CKPT_APPEND, "sync=on");
    if (a.c) CHECK_TEXT(listing(&a), "1*");
    if (a.c) a.c->setup.driver.sync = count_sync;
    check_restart_is(&a, 1, 0);
    /* Each rank has checked one node's part. */
    if (a.c) CHECK(syncs > 0);
    if (a.c) CHECK_OK(ckpt_wait(a.c));
    if (a.c) CHECK_TEXT(listing(&a), "1");
    close_on(j, &a);
}

static void damage_last_node(const job *j) {
    if (leads(j)) {
        const char *files = files_on(j, 'c'), *data = strstr(files, "/2\n");
        while (data > files && data[-1] != '\n')
            data--;
        flip_byte(text("%.*s", (int)strcspn(data, "\n"), data), 5000);
    }
    meet(j);
}

CASE(drains, damage_on_a_node_never_reaches_the_container) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=9 redundancy=partner");
    write_step(&a, 1, CKPT_CHECKPOINT, SMALL_FILES);
    damage_last_node(j);
    close_on(j, &a);
    /* Once the step is drained, the container stands in for a damaged copy. */
    damage_last_node(j);
    a = open_on(j, machines, CKPT_READ, "");
    check_restart_is(&a, 1, 0);
    close_on(j, &a);
    check_without_nodes(j, 1);

    a = open_on(j, machines, CKPT_APPEND, "drain=9 redundancy=none keep=1");
    write_step(&a, 2, CKPT_CHECKPOINT, SMALL_FILES);
    damage_last_node(j);
    CHECK_STATUS(try_close_on(j, &a), CKPT_ECORRUPT);
    CHECK_ERROR_HAS("drain of step 2");
    a = open_on(j, machines, CKPT_READ, "");
    check_restart_is(&a, 1, 1);
    close_on(j, &a);
}

static int allocations_left;

static ckpt_status allocate_until_full(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                       uint64_t size) {
    if (allocations_left-- <= 0) return CKPT_FAIL(CKPT_ENOSPC, "the shelf is full");
    return ckpt__posix_driver.allocate(d, file, offset, size);
}

static ckpt_status refuse_parity(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (strstr(path, ".parity")) return CKPT_FAIL(CKPT_ENOSPC, "the shelf is full");
    return ckpt__posix_driver.open(d, path, file);
}

CASE(drains, a_missing_or_full_directory_sends_the_step_to_the_container) {
    for (int trouble = 0; trouble < 8; trouble++) {
        note_case("trouble %d", trouble);
        start_afresh(j);
        const char *why = NULL;
        allocation a = open_on(j, trouble % 4 == 0 ? "aab!!!" : machines, CKPT_CREATE,
                               trouble < 4 ? "" : "subfiles=node");
        allocations_left = trouble % 4 - 1;
        if (j->rank == 3 && trouble % 4 < 3) a.c->setup.driver.allocate = allocate_until_full;
        if (j->rank == 3 && trouble % 4 == 3) a.c->setup.driver.open = refuse_parity;
        ckpt_writer *w = begin_checkpoint(a.c, 1);
        CHECK_OK(ckpt_put_file(w, text("first/%d", j->rank), "first", 5, 0));
        CHECK_OK(ckpt_flush(w));
        put_step(&a, w, 1, LARGE_FILES);
        CHECK_OK(ckpt_commit(w, true));
        CHECK_TEXT(listing(&a), "1");
        CHECK_EQ(ckpt_bypassed(a.c, &why), 1);
        CHECK_THAT(strstr(why, trouble % 4 == 0 ? "machines/!" : "is full"), "%s", why);
        close_on(j, &a);
        CHECK_EQ(count_files(text("%s/machines", j->dir)), 0);
        check_without_nodes(j, 1);
    }
}

CASE(drains, large_routed_files_are_moved_and_handed_back_in_place_and_stay_private) {
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    const char *path = NULL;
    struct stat before, after;
    ckpt_writer *w = begin_checkpoint(a.c, 1);
    put_step(&a, w, 1, LARGE_FILES);
    CHECK_OK(ckpt_route_write(w, text("rank_%d", j->rank), 0, &path));
    CHECK(stat(path, &before) == 0);
    CHECK_OK(ckpt_commit(w, true));
    close_on(j, &a);
    a = open_on(j, machines, CKPT_READ, "");
    ckpt_reader *r = select_step(a.c, 1);
    CHECK_OK(ckpt_route_read(r, text("rank_%d", j->rank), &path));
    CHECK(stat(path, &after) == 0 && after.st_ino == before.st_ino);
    CHECK_EQ(after.st_mode & 0777, 0400);
    CHECK_OK(read_step(&a, r));
    CHECK(stat(a.c->tier->shelf.root.text, &after) == 0);
    CHECK_EQ(after.st_mode & 0777, 0700);
    close_on(j, &a);
}

CASE(drains, a_new_container_sweeps_what_the_old_one_left_on_the_nodes) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT, SMALL_FILES);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_OVERWRITE, "");
    close_on(j, &a);
    CHECK_EQ(steps_on(j, 'a'), 1);
    if (leads(j)) remove_tree(j->path);
    a = open_on(j, machines, CKPT_APPEND, "");
    close_on(j, &a);
    CHECK_EQ(count_files(text("%s/machines", j->dir)), 0);
}

CASE(drains, a_local_step_never_replaces_the_restart_point_in_the_container) {
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_OK(ckpt_wait(a.c));
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_REPLACE, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "1");
    close_on(j, &a);
    a = open_on(j, machines, CKPT_OVERWRITE, "drain=0");
    write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    write_step(&a, 3, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "2 3*");
    close_on(j, &a);
}

CASE(drains, asking_what_is_due_completes_a_drain) {
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    bool checkpoint = false, stop = false;
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "1*");
    while (find_step(a.c, 1).flags & CKPT_LOCAL)
        CHECK_OK(ckpt_due(a.c, &checkpoint, &stop));
    CHECK(a.c->timing.longest_drain > 0);
    close_on(j, &a);
}

CASE(drains, a_step_may_have_its_own_scheme_and_no_other_option) {
    const char *const options[] = {"redundancy=partner", "drain=1", "codec=zlib", "set_size=1"};
    allocation a = open_on(j, machines, CKPT_CREATE, "redundancy=none drain=0 local_keep=3");
    for (int i = 0; i < (int)LENGTH_OF(options); i++) {
        ckpt_writer *w = NULL;
        ckpt_status expected = i < 2 ? CKPT_OK : CKPT_EARG;
        CHECK_OK(ckpt_begin(a.c, i, NULL, CKPT_CHECKPOINT, &w));
        put_step(&a, w, i, ONLY_ARRAY);
        CHECK_ALL(&a.job, ckpt_step_options(w, options[i]), expected);
        CHECK_ALL(&a.job, ckpt_commit(w, true), expected);
    }
    write_step(&a, 4, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_OK(ckpt_wait(a.c));
    CHECK_TEXT(listing(&a), "0* 1 4*");
    CHECK_EQ(steps_on(j, 'a') + steps_on(j, 'b') + steps_on(j, 'c'), 2); /* b has no data */
    close_on(j, &a);
}

/* Descriptors of this rank that keep a removed file of the nodes alive. */
static int removed_but_open(void) {
    glob_t all;
    int count = 0;
    CHECK(glob("/proc/self/fd/*", 0, NULL, &all) == 0);
    for (size_t i = 0; i < all.gl_pathc; i++) {
        char path[PATH_MAX] = "";
        if (readlink(all.gl_pathv[i], path, sizeof path - 1) > 0)
            count += strstr(path, "/machines/") && strstr(path, " (deleted)");
    }
    globfree(&all);
    return count;
}

static pthread_t rank_thread;
static atomic_int freed_beside;

static void note_close(const ckpt_driver *d, ckpt_descriptor *file) {
    struct stat info;
    CHECK(fstat(file->fd, &info) == 0);
    freed_beside += info.st_nlink == 0 && !pthread_equal(pthread_self(), rank_thread);
    ckpt__posix_driver.close(d, file);
}

CASE(drains, each_rank_frees_its_own_routed_file_beside_the_job_and_before_the_next_step) {
    rank_thread = pthread_self();
    for (int threads = 0; threads < 2; threads++) {
        start_afresh(j);
        freed_beside = 0;
        allocation a = open_on(
            j, machines, CKPT_CREATE,
            text("io=posix drain=0 local_keep=1 redundancy=none %s", threads ? "" : "threads=off"));
        a.c->setup.driver.close = note_close;
        for (int number = 1; number <= 3; number++) {
            ckpt_writer *w = begin_checkpoint(a.c, number);
            CHECK_EQ(removed_but_open(), 0);
            put_step(&a, w, number, LARGE_FILES);
            CHECK_OK(ckpt_commit(w, true));
        }
        ckpt_await_room(a.c);
        CHECK_EQ(removed_but_open(), 0);
        CHECK_EQ(freed_beside, 2 * threads);
        check_restart_is(&a, 3, 0);
        close_on(j, &a);
    }
}
