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
    m->current = highest_offered(m, m->current);
    if (m->current == MODEL_NONE) m->current = highest_offered(m, MODEL_NUMBERS - 1);
}

void model_restart(model *m, uint64_t next_version) {
    m->has_state = true;
    m->resumed = m->current;
    m->state = m->current == MODEL_NONE ? 0 : m->steps[m->current].version;
    m->first_own = next_version;
}

bool model_refuses(const model *m, const content *step) {
    const content *old = &m->steps[step->number];
    if (!m->present[step->number]) return false;
    if (!(step->flags & CKPT_REPLACE)) return true;
    bool abandoned = old->version < m->first_own && old->number > m->resumed;
    unsigned roles = step->flags & CKPT_FAILED ? 0 : step->flags;
    return !abandoned && !(old->flags & CKPT_FAILED) &&
           old->flags & (CKPT_CHECKPOINT | CKPT_OUTPUT) & ~roles;
}

static uint64_t state_of(const model *m) {
    if (m->has_state) return m->state;
    return m->current == MODEL_NONE ? 0 : m->steps[m->current].version;
}

/* The newest checkpoint below this version, or MODEL_NONE. */
static int newest_before(const model *m, uint64_t version) {
    int newest = MODEL_NONE;
    for (int n = 0; n < MODEL_NUMBERS; n++)
        if (is_offered(m, n) && m->steps[n].version < version &&
            (newest == MODEL_NONE || m->steps[n].version > m->steps[newest].version))
            newest = n;
    return newest;
}

static void forget(model *m, int number) {
    if (m->present[number] && m->steps[number].version == m->state) m->has_state = false;
    m->present[number] = false;
}

/* `before` is the history without the new step, which takes `room` from keep already. The line that
 * leads to `state` stays first. Abandoned checkpoints get what room is left. */
static void apply_keep(model *m, const model *before, uint64_t state, int room, int replaced) {
    bool live[MODEL_NUMBERS] = {0};
    for (int n = newest_before(before, state + 1); n != MODEL_NONE;
         n = newest_before(before, before->parent[n] + 1))
        live[n] = true;
    int spare = room;
    for (int pass = 0; pass < 2; pass++)
        for (int n = newest_before(before, UINT64_MAX); n != MODEL_NONE;
             n = newest_before(before, before->steps[n].version)) {
            unsigned flags = before->steps[n].flags;
            if (n == replaced || flags & CKPT_PINNED) continue;
            bool stays_anyway = flags & CKPT_OUTPUT || n == m->current;
            if (pass == 0 && ((live[n] && room-- > 0) || stays_anyway))
                spare--;
            else if (pass == 0 ? live[n] : !live[n] && !stays_anyway && spare-- <= 0)
                forget(m, n);
        }
}

void model_commit(model *m, const content *step, int keep) {
    int number = (int)step->number;
    const model before = *m;
    forget(m, number);
    m->present[number] = true;
    m->steps[number] = *step;
    m->steps[number].flags &= ~(unsigned)CKPT_REPLACE;
    if (before.present[number]) m->steps[number].flags |= before.steps[number].flags & CKPT_PINNED;
    bool is_checkpoint = is_offered(m, number);
    uint64_t state = state_of(&before);
    int newest = newest_before(&before, UINT64_MAX);
    bool went_back = newest != MODEL_NONE && before.steps[newest].version > state;
    m->parent[number] = went_back ? state : step->version - 1;
    /* A checkpoint that replaces the one it descends from takes its place in the line. */
    if (step->flags & CKPT_CHECKPOINT && before.present[number] &&
        before.steps[number].version == state && before.parent[number] < state - 1)
        m->parent[number] = before.parent[number];
    if (is_checkpoint) m->current = number;
    settle_current(m);
    if (keep > 0 && m->current != MODEL_NONE)
        apply_keep(m, &before, state,
                   keep - (is_checkpoint && !(m->steps[number].flags & CKPT_PINNED)), number);
    m->has_state |= is_checkpoint;
    if (is_checkpoint) m->state = step->version;
}

void model_remove(model *m, int first, int last) {
    for (int number = first; number <= last; number++)
        forget(m, number);
    settle_current(m);
}

void model_set_current(model *m, int number, uint64_t next_version) {
    m->steps[number].flags &= ~(unsigned)CKPT_FAILED;
    m->current = number;
    model_restart(m, next_version);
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
