/* A block that storage will not give. */
#include "tests/api/sample.h"
#include "tests/faults/spy.h"
#include "tests/support/verify_whole.h"

#include <errno.h>

enum { BLOCK = 4096 };

static uint64_t bad_block;

static ckpt_status fail_bad_block(const storage_call *call, size_t *transferred) {
    if (call->offset >= (bad_block + 1) * BLOCK || call->offset + call->size <= bad_block * BLOCK)
        return CKPT_OK;
    *transferred = 0;
    return call->kind == CALL_READ ? ckpt__fail_errno(EIO, "bad sector") : CKPT_OK;
}

static void spoil_block(uint64_t block) {
    bad_block = block;
    set_spy((spy){.before = fail_bad_block});
}

CASE(sectors, either_header_may_be_unreadable) {
    for (int copy = 0; copy < 2; copy++) {
        job own = with_file(j, text("%d.ckpt", copy));
        set_spy((spy){0});
        append_samples(&own, NULL, 1, 2);
        spoil_block((uint64_t)copy);
        ckpt_container *c = open_container(&own, CKPT_APPEND, NULL);
        check_restart(&own, c, 2);
        CHECK_OK(write_sample(&own, c, 3, 3, 0));
        CHECK_STATUS(verify_whole(c, NULL), CKPT_ECORRUPT);
        CHECK_OK(ckpt_close(c));
        set_spy((spy){0});
        c = open_container(&own, CKPT_READ, NULL);
        check_restart(&own, c, 3);
        CHECK_OK(verify_whole(c, NULL));
        CHECK_OK(ckpt_close(c));
    }
}

CASE(sectors, keep_removes_a_step_whose_record_is_unreadable) {
    set_spy((spy){0});
    append_samples(j, NULL, 1, 2);
    spoil_block(find_bytes(j->path, "CKPTSTEP", 8) / BLOCK);
    ckpt_container *c = open_container(j, CKPT_APPEND, "keep=2");
    CHECK_ALL(j, ckpt_select(c, 1, &(ckpt_reader *){0}), CKPT_EIO);
    for (int number = 3; number <= 5; number++)
        CHECK_OK(write_sample(j, c, number, number, 0));
    CHECK_TEXT(step_numbers(c), "4 5");
    check_restart(j, c, 5);
    CHECK_OK(verify_whole(c, NULL));
    CHECK_OK(ckpt_close(c));
}

#ifdef CKPT_HAVE_ISAL
/* A disk maps a bad block elsewhere once all of it is written. */
static ckpt_status fail_until_rewritten(const storage_call *call, size_t *transferred) {
    if (call->kind == CALL_WRITE && call->offset <= bad_block * BLOCK &&
        call->offset + call->size >= (bad_block + 1) * BLOCK)
        bad_block = UINT32_MAX;
    return fail_bad_block(call, transferred);
}

CASE(sectors, parity_makes_up_for_any_unreadable_block_and_repair_rewrites_it) {
    set_spy((spy){0});
    append_samples(j, "parity=4+1 align=4096 chunk=4096 sync=off", 1, 1);
    uint64_t first = find_bytes(j->path, "CKPTSTEP", 8) / BLOCK, end = file_size(j->path) / BLOCK;
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    /* The twin follows the data. */
    first -= find_step(c, 1).stored_bytes / BLOCK;
    CHECK_OK(ckpt_close(c));
    for (uint64_t block = first; block < end; block++) {
        note_case("block %d", (int)block);
        bad_block = block;
        set_spy((spy){.before = fail_until_rewritten});
        c = open_container(j, CKPT_APPEND, "sync=off");
        check_restart(j, c, 1);
        CHECK_STATUS(verify_whole(c, &(ckpt_verify_hooks){.threads = 1}), CKPT_ECORRUPT);
        CHECK_ERROR_HAS("can mend this");
        CHECK_OK(ckpt_repair(c, NULL));
        CHECK(j->rank > 0 || bad_block == UINT32_MAX);
        set_spy((spy){0});
        CHECK_OK(verify_whole(c, NULL));
        CHECK_OK(ckpt_close(c));
    }
}
#endif
