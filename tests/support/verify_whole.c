#include "tests/support/verify_whole.h"
#include "util/error.h"

typedef struct {
    ckpt_failure damage, other;
} verdict;

static void note(verdict *v, ckpt_status status) {
    ckpt__remember(status == CKPT_ECORRUPT ? &v->damage : &v->other, status);
}

ckpt_status verify_whole(ckpt_container *c, const ckpt_verify_hooks *hooks) {
    ckpt_verify_hooks all = hooks ? *hooks : (ckpt_verify_hooks){0};
    all.skip_known = true;
    verdict v = {0};
    note(&v, ckpt_verify_records(c, &all));
    const ckpt_step *steps = NULL;
    size_t count = 0;
    note(&v, ckpt_list_steps(c, &steps, &count));
    while (count-- > 0)
        note(&v, ckpt_verify_step(c, steps[count].number, &all));
    return ckpt__recall(v.damage.status != CKPT_OK ? &v.damage : &v.other);
}
