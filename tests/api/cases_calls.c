/* Collective calls that are out of order, or whose arguments differ between ranks. */
#include "tests/api/sample.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

CASE(calls, ranks_that_disagree_at_open_all_fail_and_create_nothing) {
    for (int culprit = 0; culprit < j->size; culprit++) {
        bool guilty = j->rank == culprit;
        const char *other = text("%s/other.ckpt", j->dir);
        ckpt_container *c = NULL;
        CHECK_ALL(j, ckpt_open(j->comm, guilty ? other : j->path, CKPT_APPEND, NULL, &c),
                  CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_open(j->comm, j->path, guilty ? CKPT_CREATE : CKPT_APPEND, NULL, &c),
                  CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, guilty ? "keep=1" : "", &c),
                  CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, guilty ? "kepe=1" : "", &c),
                  CKPT_EARG);
        CHECK_ALL(j, ckpt_open(j->comm, guilty ? NULL : j->path, CKPT_APPEND, NULL, &c), CKPT_EARG);
        CHECK_ALL(j, ckpt_open(j->comm, j->path, guilty ? (ckpt_mode)9 : CKPT_APPEND, NULL, &c),
                  CKPT_EARG);
        CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, NULL, guilty ? NULL : &c), CKPT_EARG);
        CHECK(!c);
        CHECK_TEXT(list_dir(j->dir), "");
    }
}

CASE(calls, ranks_that_disagree_on_a_step_all_fail) {
    append_samples(j, NULL, 1, 2);
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    for (int culprit = 0; culprit < j->size; culprit++) {
        bool guilty = j->rank == culprit;
        ckpt_writer *w = NULL;
        ckpt_reader *r = NULL;
        CHECK_ALL(j, ckpt_begin(c, 3 + guilty, NULL, 0, &w), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_begin(c, 3, guilty ? "a" : "b", 0, &w), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_begin(c, 3, NULL, guilty ? CKPT_OUTPUT : 0, &w), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_begin(c, 3, NULL, guilty ? 1 << 10 : 0, &w), CKPT_EARG);
        CHECK_ALL(j, ckpt_begin(c, 3, text("%0*d", CKPT_MAX_LABEL + guilty, 0), 0, &w),
                  CKPT_ELIMIT);
        CHECK_ALL(j, ckpt_select(c, 1 + guilty, &r), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_drop(c, 1 + guilty), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_truncate(c, 1 - guilty), CKPT_EMISMATCH);
        CHECK_ALL(j, ckpt_set_current(c, 1 + guilty), CKPT_EMISMATCH);
        CHECK(!w && !r);
        r = select_step(c, 1);
        CHECK_ALL(j, ckpt_bcast_file(r, guilty ? "root" : "rank/0"), CKPT_EMISMATCH);
        AGREED(j, ckpt_finish(r, true));
    }
    CHECK_TEXT(step_numbers(c), "1 2");
    check_restart(j, c, 2);
    CHECK_OK(ckpt_close(c));
}

CASE(calls, one_rank_can_reject_a_step) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    for (int culprit = 0; culprit < j->size; culprit++) {
        ckpt_writer *w = begin_checkpoint(c, 1);
        put_sample(j, w, 1);
        CHECK_OK(ckpt_flush(w));
        CHECK_ALL(j, (culprit % 2 ? ckpt_commit : ckpt_commit_async)(w, j->rank != culprit),
                  CKPT_EREJECTED);
        CHECK_ERROR_HAS(text("rank %d", culprit));
        CHECK_TEXT(step_numbers(c), "");
    }
    CHECK_OK(ckpt_close(c));
}

CASE(calls, calls_out_of_order_are_refused_and_harm_nothing) {
    append_samples(j, NULL, 1, 1);
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    ckpt_writer *second = NULL;
    CHECK_ALL(j, ckpt_begin(c, 1, NULL, 0, &second), CKPT_EEXIST);
    ckpt_writer *w = begin_checkpoint(c, 2);
    put_sample(j, w, 2);
    CHECK_ALL(j, ckpt_begin(c, 3, NULL, 0, &second), CKPT_EARG);
    CHECK_ALL(j, ckpt_drop(c, 1), CKPT_EARG);
    CHECK_ALL(j, ckpt_close(c), CKPT_EARG);
    check_sample(j, c, 1, 1);
    CHECK_OK(ckpt_commit(w, true));

    ckpt_reader *older = select_step(c, 1), *newer = select_step(c, 2), *none = NULL;
    CHECK_ALL(j, ckpt_select(c, 3, &none), CKPT_ENOENT);
    CHECK_ALL(j, ckpt_close(c), CKPT_EARG);
    int version = 0;
    CHECK_OK(read_sample(j, older, &version));
    CHECK_EQ(version, 1);
    CHECK_OK(read_sample(j, newer, &version));
    CHECK_EQ(version, 2);
    CHECK_OK(ckpt_close(c));
    CHECK_OK(ckpt_close(NULL));
}

CASE(calls, a_container_opened_for_reading_cannot_change) {
    append_samples(j, NULL, 1, 2);
    const char *before = read_file(j->path, NULL);
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    ckpt_writer *w = NULL;
    CHECK_ALL(j, ckpt_begin(c, 3, NULL, 0, &w), CKPT_EARG);
    CHECK_ALL(j, ckpt_drop(c, 1), CKPT_EARG);
    CHECK_ALL(j, ckpt_truncate(c, 1), CKPT_EARG);
    CHECK_ALL(j, ckpt_set_current(c, 1), CKPT_EARG);
    check_restart(j, c, 2);
    CHECK_OK(ckpt_close(c));
    CHECK(memcmp(before, read_file(j->path, NULL), file_size(j->path)) == 0);
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");
}

CASE(calls, a_file_size_limit_reads_as_a_full_disk) {
    enum { BYTES = 2 << 20 };
    const void *data = random_bytes((uint64_t)j->rank, BYTES);
    append_samples(j, NULL, 1, 1);
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (int posix = 0; posix < 2; posix++) {
        ckpt_container *c = open_container(j, CKPT_APPEND, posix ? "io=posix" : "io=mpiio");
        ckpt_writer *w = begin_checkpoint(c, 2);
        ckpt_put_file(w, text("%d", j->rank), data, BYTES, 0);
        struct rlimit tight = {(rlim_t)j->size * BYTES - BYTES / 2, usual.rlim_max};
        CHECK(setrlimit(RLIMIT_FSIZE, &tight) == 0);
        CHECK_ALL(j, ckpt_commit(w, true), CKPT_ENOSPC);
        CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        CHECK_TEXT(step_numbers(c), "1");
        check_restart(j, c, 1);
        CHECK_OK(ckpt_close(c));
    }
}

CASE(finalized, a_late_close_is_refused) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    MPI_Finalize();
    if (ckpt_close(c) == CKPT_EARG) puts(ckpt_last_error());
    fflush(stdout);
    /* The handle cannot be freed now, which a leak checker would report. */
    _Exit(EXIT_SUCCESS);
}
