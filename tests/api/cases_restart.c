/* Which checkpoint a restart offers, and when it falls back. */
#include "tests/api/sample.h"

static ckpt_reader *offer(ckpt_container *c, int64_t expected) {
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_EQ(ckpt_reader_step(r)->number, expected);
    return r;
}

static ckpt_status no_offer(const job *j, ckpt_container *c) {
    ckpt_reader *r = NULL;
    ckpt_status status = AGREED(j, ckpt_restart(c, &r));
    CHECK(!r);
    return status;
}

CASE(restart, only_a_container_without_checkpoints_lets_a_job_start_afresh) {
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    CHECK_STATUS(no_offer(j, c), CKPT_ENOENT);
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, 1, NULL, CKPT_OUTPUT, &w));
    CHECK_OK(ckpt_commit(w, true));
    CHECK_STATUS(no_offer(j, c), CKPT_ENOENT);
    CHECK_OK(write_sample(j, c, 2, 2, 0));
    CHECK_OK(ckpt_close(c));

    damage_sample(j, 2);
    c = open_container(j, CKPT_APPEND, NULL);
    CHECK_STATUS(restart_sample(j, c, &(int){0}), CKPT_ECORRUPT);
    CHECK_STATUS(no_offer(j, c), CKPT_ECORRUPT);
    CHECK_OK(ckpt_close(c));
}

CASE(restart, damage_that_one_rank_meets_takes_all_ranks_to_the_step_before) {
    append_samples(j, NULL, 1, 3);
    damage_sample(j, 3);
    damage_sample(j, 2);
    for (int size = 1; size <= j->size; size++) {
        job readers = first_ranks(j, size);
        if (readers.size == 0) continue;
        ckpt_container *c = open_container(&readers, CKPT_READ, NULL);
        check_restart(&readers, c, 1);
        const char *why = NULL;
        CHECK_EQ(ckpt_refused(c, &why), 2);
        CHECK_THAT(strstr(why, text("rank/%d", j->size - 1)), "%s", why);
        CHECK_OK(ckpt_close(c));
    }
}

CASE(restart, a_job_that_fell_back_may_write_the_refused_step_again) {
    append_samples(j, NULL, 1, 2);
    damage_sample(j, 2);
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    check_restart(j, c, 1);
    CHECK_OK(write_sample(j, c, 2, 3, 0));
    CHECK_STATUS(write_sample(j, c, 2, 4, 0), CKPT_EEXIST);
    check_restart(j, c, 3);
    CHECK_OK(ckpt_close(c));
}

CASE(restart, a_damaged_chunk_costs_only_its_entry) {
    append_samples(j, NULL, 1, 1);
    damage_sample(j, 1);
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    for (int writer = 0; writer < j->size; writer++) {
        char byte = 0;
        ckpt_reader *r = select_step(c, 1);
        ckpt_get_file(r, text("rank/%d", writer), 400, 1, &byte);
        CHECK_ALL(j, ckpt_finish(r, true), writer == j->size - 1 ? CKPT_ECORRUPT : CKPT_OK);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(restart, a_rejection_by_one_rank_lasts_for_that_handle_only) {
    append_samples(j, NULL, 1, 2);
    for (int culprit = 0; culprit < j->size; culprit++) {
        ckpt_container *c = open_container(j, CKPT_APPEND, "sync=off");
        CHECK_ALL(j, ckpt_finish(offer(c, 2), j->rank != culprit), CKPT_EREJECTED);
        CHECK_ALL(j, ckpt_finish(offer(c, 1), j->rank != culprit), CKPT_EREJECTED);
        CHECK_STATUS(no_offer(j, c), CKPT_EREJECTED);
        CHECK_OK(ckpt_close(c));
    }
}

CASE(restart, a_mistake_in_the_program_does_not_roll_the_job_back) {
    append_samples(j, NULL, 1, 2);
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    ckpt_reader *r = offer(c, 2);
    if (j->rank == 1) ckpt_get_attr(r, NULL, "version", CKPT_F64, &(const void *){0}, NULL);
    CHECK_ALL(j, ckpt_finish(r, false), CKPT_EMISMATCH);
    CHECK_STATUS(no_offer(j, c), CKPT_EMISMATCH);
    CHECK_EQ(ckpt_refused(c, NULL), 0);
    CHECK_OK(ckpt_close(c));
}
