/* When to checkpoint and when to stop. Rank 0's clock decides, and any rank's signal. */
#include "src/arguments/checks.h"
#include "src/tier/tier.h"
#include "src/write/commit.h"

static ckpt_status check_question(const ckpt_container *c, bool *checkpoint, bool *stop) {
    CKPT_TRY(ckpt__check_out(checkpoint));
    CKPT_TRY(ckpt__check_out(stop));
    if (c->mode != CKPT_READ) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "is open for reading only, so no checkpoint can be due; ask the "
                                "container that takes them");
}

ckpt_status ckpt_due(ckpt_container *c, bool *checkpoint, bool *stop) {
    if (checkpoint) *checkpoint = false;
    if (stop) *stop = false;
    if (!c) return CKPT_NO_HANDLE("container");
    ckpt_due_now due = {0};
    if (ckpt__is_leader(c))
        due = ckpt__what_is_due(&c->timing, ckpt__clock(), c->tier && c->tier->is_draining);
    enum { CHECKPOINT, STOP, BUSY, VOTES };
    uint64_t votes[VOTES] = {[CHECKPOINT] = due.checkpoint,
                             [STOP] = due.stop || ckpt__has_heard(&c->listener),
                             [BUSY] = ckpt__background_is_busy(c)};
    ckpt_agreed all = ckpt__agree_sum(&c->group, check_question(c, checkpoint, stop), votes, VOTES);
    if (all.status != CKPT_OK || !checkpoint || !stop) return ckpt__in_container(c, all.status);
    c->must_stop |= votes[STOP] > 0;
    *stop = c->must_stop;
    *checkpoint = c->must_stop || votes[CHECKPOINT] > 0;
    return votes[BUSY] > 0 ? CKPT_OK : ckpt__in_container(c, ckpt__complete_background(c).status);
}

ckpt_status ckpt_last_cost(ckpt_container *c, ckpt_cost *out) {
    if (!c) return CKPT_NO_HANDLE("container");
    CKPT_TRY(ckpt__check_out(out));
    *out = c->timing.last;
    if (c->timing.has_last) return CKPT_OK;
    return ckpt__in_container(c, CKPT_FAIL(CKPT_ENOENT, "this job has completed no commit yet"));
}
