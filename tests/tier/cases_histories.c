/* What local steps may do to the rest of a history: replacing, going back, and closing. */
#include "allocation.h"
#include "ckpt_tools.h"
#include "src/read/reader.h"
#include "src/tier/tier.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char machines[] = "aabc";

static void check_without_nodes(const job *j, int number, size_t refused) {
    allocation a = open_on(j, "xy", CKPT_READ, "");
    check_restart_is(&a, number, refused);
    close_on(j, &a);
}

CASE(histories, two_numbers_in_turn_always_leave_one_in_the_container) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_REPLACE, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "1 2*");
    write_step(&a, 2, CKPT_CHECKPOINT | CKPT_REPLACE | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_REPLACE, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "1* 2");
    close_on(j, &a);
}

CASE(histories, an_abandoned_checkpoint_stays_abandoned) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 2, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    CHECK_OK(ckpt_set_current(a.c, 1));
    for (int number = 3; number <= 6; number++)
        write_step(&a, number, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    check_without_nodes(j, 3, 2);
}

CASE(histories, a_close_keeps_the_local_checkpoint_that_the_job_fell_back_to) {
    for (int drain = 0; drain <= 1; drain++) {
        start_afresh(j);
        allocation a = open_on(j, machines, CKPT_CREATE, "drain=0 local_keep=3");
        write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
        write_step(&a, 2, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
        ckpt__tier_free(a.c); /* so the close tidies nothing, as if the job had died */
        close_on(j, &a);
        a = open_on(j, machines, CKPT_APPEND, text("drain=%d", drain));
        ckpt_reader *r = NULL;
        CHECK_OK(ckpt_restart(a.c, &r));
        CHECK_STATUS(ckpt_finish(r, false), CKPT_EREJECTED);
        check_restart_is(&a, 1, 1);
        close_on(j, &a);
        a = open_on(j, machines, CKPT_READ, "");
        CHECK_TEXT(listing(&a), drain ? "1 2" : "1* 2");
        close_on(j, &a);
    }
}

CASE(histories, choosing_an_older_checkpoint_can_be_undone) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_OK(ckpt_set_current(a.c, 1));
    close_on(j, &a);
    a = open_on(j, machines, CKPT_APPEND, "");
    CHECK_OK(ckpt_set_current(a.c, 2));
    check_restart_is(&a, 2, 0);
    close_on(j, &a);
}

CASE(histories, without_threads_a_commit_drains_its_step) {
    allocation a = open_on(j, machines, CKPT_CREATE, "threads=off");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_TEXT(listing(&a), "1");
    close_on(j, &a);
}

CASE(histories, waiting_drains_the_output_that_a_dead_job_left) {
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    write_step(&a, 1, CKPT_OUTPUT, ONLY_ARRAY);
    ckpt__tier_free(a.c);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_APPEND, "");
    CHECK_OK(ckpt_wait(a.c));
    CHECK_TEXT(listing(&a), "1");
    close_on(j, &a);
}

CASE(histories, jobs_that_die_on_shuffled_nodes_pile_up_no_spares) {
    static const char *const orders[] = {"abcd", "bcda", "cdab", "dabc"};
    for (int i = 0; i < (int)LENGTH_OF(orders); i++) {
        allocation a = open_on(j, orders[i], CKPT_APPEND, "drain=0 local_keep=1");
        write_step(&a, 2 * i + 1, CKPT_CHECKPOINT, ONLY_ARRAY);
        write_step(&a, 2 * i + 2, CKPT_CHECKPOINT, ONLY_ARRAY);
        ckpt__tier_free(a.c);
        close_on(j, &a);
        CHECK_BELOW((uint64_t)count_files(local_dir(j, 'a')), 5);
        meet(j);
    }
}

static ckpt_tier *slow_tier;

/* The first drain gets to its subfiles only once it has been told to stop. */
static ckpt_status open_late(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (strstr(path, ".ckpt.d/") && slow_tier) {
        while (!atomic_load(&slow_tier->drain.cancelled))
            usleep(1000);
        slow_tier = NULL;
    }
    return ckpt__posix_driver.open(d, path, file);
}

CASE(histories, a_step_that_is_replaced_in_its_drain_leaves_no_subfile) {
    allocation a = open_on(j, "ab", CKPT_CREATE, "subfiles=node");
    if (a.c) slow_tier = a.c->tier;
    if (a.c) a.c->setup.driver.open = open_late;
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_REPLACE, ONLY_ARRAY);
    close_on(j, &a);
    CHECK_EQ(count_files(text("%s.d", j->path)), 2);
}

static const char *contested_root;

/* Rank 0 removes an empty root after any change, so it may at any call of a drain's thread. */
static ckpt_status make_directory_in_a_race(const ckpt_driver *d, const char *path,
                                            bool is_private) {
    if (gettid() != getpid()) (void)rmdir(contested_root);
    return ckpt__posix_driver.make_directory(d, path, is_private);
}

static ckpt_status open_in_a_race(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (gettid() != getpid()) (void)rmdir(contested_root);
    return ckpt__posix_driver.open(d, path, file);
}

CASE(histories, a_drain_outlasts_the_removal_of_an_empty_root) {
    allocation a = open_on(j, "aa", CKPT_CREATE, "subfiles=node");
    contested_root = text("%s.d", j->path);
    if (a.c) a.c->setup.driver.make_directory = make_directory_in_a_race;
    if (a.c) a.c->setup.driver.open = open_in_a_race;
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    check_without_nodes(j, 1, 0);
}

CASE(histories, a_fold_refuses_a_step_whose_subfiles_are_not_drained) {
    for (int series = 0; series < 2; series++) {
        job named = with_file(j, series ? "run.%T.ckpt" : "run.ckpt");
        start_afresh(j);
        allocation a = open_on(&named, machines, CKPT_CREATE, "subfiles=node drain=0");
        write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
        write_step(&a, 2, CKPT_CHECKPOINT, SMALL_FILES);
        close_on(j, &a);
        a = open_on(&named, machines, CKPT_APPEND, "subfiles=0");
        CHECK_ALL(j, ckpt_compact(a.c, (ckpt_meter){0}), CKPT_EBUSY);
        CHECK_ERROR_HAS("step 2: its subfiles are still on the nodes");
        CHECK_TEXT(listing(&a), "1 2*");
        CHECK_OK(ckpt_drain(a.c));
        CHECK_OK(ckpt_compact(a.c, (ckpt_meter){0}));
        close_on(j, &a);
        CHECK(!strstr(list_dir(j->dir), ".d"));
        check_without_nodes(&named, 2, 0);
    }
}

/* Anyone can make that name in a directory such as /dev/shm. */
CASE(histories, a_shelf_that_is_not_this_users_alone_is_neither_swept_nor_read) {
    allocation a = open_on(j, "a", CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    const char *bystander =
        a.c ? text("%s/9-0000000000000009/file", a.c->tier->shelf.root.text) : "";
    close_on(j, &a);
    const char *users = text("%s/ckpt-%d", local_dir(j, 'a'), (int)geteuid());
    if (leads(j)) {
        write_text(bystander, "another's");
        CHECK(rename(users, text("%s/elsewhere", j->dir)) == 0);
        CHECK(symlink("../../elsewhere", users) == 0);
    }
    a = open_on(j, "a", CKPT_APPEND, "drain=0");
    if (a.c) CHECK_STATUS(ckpt_restart(a.c, &(ckpt_reader *){0}), CKPT_ECORRUPT);
    close_on(j, &a);
    CHECK(j->rank > 0 || file_exists(bystander));
}

CASE(histories, a_file_that_a_reader_is_rebuilding_never_becomes_a_spare) {
    allocation a = open_on(j, "a", CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    if (a.c) {
        const char *scratch = text("%s/0-0000000000000009/0", a.c->tier->shelf.root.text);
        write_text(scratch, "");
        int fd = open(scratch, O_WRONLY);
        write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
        write_step(&a, 3, CKPT_CHECKPOINT, ONLY_ARRAY);
        CHECK(pwrite(fd, "late", 4, 100) == 4 && close(fd) == 0);
    }
    check_restart_is(&a, 3, 0);
    close_on(j, &a);
}

static void ignore_advice(const ckpt_driver *d, ckpt_descriptor *file, ckpt_advice advice,
                          uint64_t offset, uint64_t size) {
    (void)d, (void)file, (void)advice, (void)offset, (void)size;
}

CASE(histories, the_container_covers_a_local_step_though_it_cannot_allocate) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0 align=64K");
    a.c->setup.driver.advise = ignore_advice;
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_READ, "");
    check_restart_is(&a, 1, 0);
    close_on(j, &a);
}

CASE(histories, the_late_writes_of_a_dead_jobs_drain_hit_no_later_step) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_APPEND, "drain=0");
    ckpt_lease *lease = &a.c->catalog->volume->lease;
    lease->fenced = true;
    lease->quarantine_ends = INT64_MAX;
    ckpt_reader *r = select_step(a.c, 1);
    ckpt_extent late =
        *ckpt__extent_find(&r->contents.record.extents,
                           CKPT_ITEMS(ckpt_extent, r->contents.record.copies.extents)->address);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_drop(a.c, 1));
    write_step(&a, 2, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    close_on(j, &a);
    if (leads(j)) {
        int fd = open(j->path, O_WRONLY);
        CHECK(pwrite(fd, test_alloc(late.length), late.length, (off_t)late.offset) > 0);
        CHECK(close(fd) == 0);
    }
    meet(j);
    check_without_nodes(j, 2, 0);
}

CASE(histories, a_job_claims_the_container_before_it_drains_anothers_step) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_APPEND, "");
    check_restart_is(&a, 1, 0);
    CHECK(a.c->tier->is_draining && a.c->catalog->volume->header.job != 0);
    close_on(j, &a);
}

CASE(histories, salvage_takes_a_drained_step_for_drained) {
    job rescued = with_file(j, "rescued.ckpt");
    allocation a = open_on(j, machines, CKPT_CREATE, "");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    if (leads(j)) {
        size_t size = 0;
        char *bytes = read_file(j->path, &size);
        for (size_t at = 0; at < size; at += CKPT_SECTOR_BYTES)
            if (memcmp(bytes + at, "CKPTCATL", 8) == 0) bytes[at]++;
        write_file(j->path, bytes, size);
    }
    meet(j);
    a = (allocation){*j, open_container(&rescued, CKPT_CREATE, NULL)};
    CHECK_OK(ckpt_salvage(j->path, a.c, &(ckpt_salvage_hooks){0}));
    CHECK_TEXT(listing(&a), "1");
    CHECK_OK(ckpt_close(a.c));
}

static ckpt_status refuse_subfiles(const ckpt_driver *d, const char *path, bool is_private) {
    return is_private ? ckpt__posix_driver.make_directory(d, path, is_private)
                      : CKPT_FAIL(CKPT_ENOSPC, "the file system is full");
}

CASE(histories, a_job_without_local_dir_leaves_the_output_on_the_nodes_to_a_later_one) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0 subfiles=node");
    write_step(&a, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    a.c->setup.driver.make_directory = refuse_subfiles;
    write_step(&a, 2, CKPT_OUTPUT, SMALL_FILES);
    ckpt__tier_free(a.c);
    close_on(j, &a);
    a = (allocation){*j, open_container(j, CKPT_APPEND, "keep=1")};
    write_step(&a, 3, CKPT_CHECKPOINT, ONLY_ARRAY);
    CHECK_OK(ckpt_compact(a.c, (ckpt_meter){0}));
    CHECK_TEXT(listing(&a), "2* 3");
    CHECK_OK(ckpt_close(a.c));
    a = open_on(j, "cba", CKPT_APPEND, "");
    close_on(j, &a);
    a = open_on(j, "xy", CKPT_READ, "");
    if (a.c) CHECK_OK(read_step(&a, select_step(a.c, 2)));
    close_on(j, &a);
}

/* Now and then the job dies. In the end, exactly the pinned steps and the last are left. */
CASE(histories, pins_background_commits_and_holds_mix_with_drains) {
    static const char *const layouts[] = {"", "subfiles=node", "io=collective", "codec=zlib:1"};
    rng r = {6};
    for (int round = 0; round < (soaking() ? 80 : 8); round++) {
        job named = with_file(j, round % 8 < 4 ? "run.ckpt" : "run.%T.ckpt");
        const char *options = text("keep=1 drain=2 %s", layouts[round % 4]), *lasting = "";
        note_case("round %d", round);
        start_afresh(j);
        allocation a = open_on(&named, machines, CKPT_APPEND, options);
        ckpt_container *backup = NULL;
        for (int number = 1; number <= 12; number++) {
            uint64_t act = rng_below(&r, 7);
            ckpt_writer *w = NULL;
            CHECK_OK(ckpt_begin(a.c, number, NULL,
                                CKPT_CHECKPOINT | (act == 0 ? CKPT_NOT_LOCAL : 0), &w));
            put_step(&a, w, number, ONLY_ARRAY);
            CHECK_OK(ckpt_commit_async(w, true));
            if (act == 1) CHECK_OK(ckpt_pin(a.c, number, true));
            if (act == 1) lasting = text("%s%d ", lasting, number);
            if (act == 2 && !backup) backup = open_container(&named, CKPT_READ, NULL);
            if (act == 2) CHECK_OK(ckpt_hold_steps(backup));
            if (act != 3) continue;
            ckpt__tier_free(a.c);
            close_on(j, &a);
            a = open_on(&named, rng_below(&r, 2) ? "ccab" : machines, CKPT_APPEND, options);
            check_restart_is(&a, number, 0);
        }
        CHECK_OK(ckpt_close(backup));
        write_step(&a, 13, CKPT_CHECKPOINT, ONLY_ARRAY);
        close_on(j, &a);
        a = open_on(&named, "wxyz", CKPT_READ, "");
        CHECK_TEXT(listing(&a), text("%s13", lasting));
        for (char *rest = text("%s13", lasting); *rest;)
            CHECK_OK(read_step(&a, select_step(a.c, strtol(rest, &rest, 10))));
        close_on(j, &a);
    }
}
