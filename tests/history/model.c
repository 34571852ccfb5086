#include "tests/history/model.h"

#include <string.h>

static bool is_offered(const model *m, int number) {
    return m->present[number] &&
           (m->steps[number].flags & (CKPT_CHECKPOINT | CKPT_FAILED)) == CKPT_CHECKPOINT;
}

static int highest_offered(const model *m, int from) {
    while (from != MODEL_NONE && !is_offered(m, from))
        from--;
    return from;
}

static void settle_current(model *m) {
    m->current = m->is_series ? MODEL_NONE : highest_offered(m, m->current);
    if (m->current == MODEL_NONE) m->current = highest_offered(m, MODEL_NUMBERS - 1);
}

static int newer_checkpoints(const model *m, int number) {
    int count = 0;
    for (int other = 0; other < MODEL_NUMBERS; other++)
        count += is_offered(m, other) && m->steps[other].version > m->steps[number].version;
    return count;
}

void model_commit(model *m, const content *step, int keep) {
    int number = (int)step->number;
    m->present[number] = true;
    m->steps[number] = *step;
    m->steps[number].flags &= ~(unsigned)CKPT_REPLACE;
    if (is_offered(m, number)) m->current = number;
    settle_current(m);
    model before = *m;
    for (int n = 0; n < MODEL_NUMBERS && keep > 0; n++)
        if (is_offered(&before, n) && newer_checkpoints(&before, n) >= keep && n != m->current &&
            !(m->steps[n].flags & CKPT_OUTPUT))
            m->present[n] = false;
}

void model_remove(model *m, int first, int last) {
    for (int number = first; number <= last; number++)
        m->present[number] = false;
    settle_current(m);
}

void model_set_current(model *m, int number) {
    m->steps[number].flags &= ~(unsigned)CKPT_FAILED;
    m->current = number;
}

static ckpt_status compare_order(const model *m, const ckpt_step *steps, size_t count) {
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            if ((steps[a].serial < steps[b].serial) !=
                (m->steps[steps[a].number].version < m->steps[steps[b].number].version))
                return CKPT_FAIL(CKPT_EMISMATCH, "the serials of %s and %s are out of order",
                                 steps[a].label, steps[b].label);
    return CKPT_OK;
}

static const char *describe(const char *before, const char *label, unsigned flags, bool current) {
    return text("%s %s/%u%s", before, label, flags, current ? "*" : "");
}

ckpt_status model_compare(const model *m, ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    int64_t current = 0;
    if (ckpt_get_current(c, &current) != CKPT_OK) current = MODEL_NONE;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    const char *expected = "", *found = "";
    for (int n = 0; n < MODEL_NUMBERS; n++)
        if (m->present[n])
            expected =
                describe(expected, content_label(&m->steps[n]), m->steps[n].flags, n == m->current);
    for (size_t i = 0; i < count; i++)
        found = describe(found, steps[i].label, steps[i].flags, steps[i].number == current);
    if (strcmp(expected, found) != 0 || current != m->current)
        return CKPT_FAIL(CKPT_EMISMATCH, "expected%s, but found%s", expected, found);
    return compare_order(m, steps, count);
}
