/* Recovers steps from a damaged file. Rank 0 names each candidate, and all ranks check it together.
 * Invariant: a step is taken only if every page and chunk of it passes its checksum, and is offered
 * for restart only if the newest catalog that can be read lists it. */
#include "compact.h"
#include "salvage_scan.h"
#include "src/read/pending.h"
#include "src/write/commit.h"

#include <stdlib.h>

typedef struct {
    const ckpt_row *row;
    bool listed;
} candidate;

typedef struct {
    ckpt_container *to;
    const ckpt_salvage_hooks *hooks;
    ckpt_step_set taken;
    /* Rank 0's. */
    ckpt_scan_result scan;
    ckpt_buffer candidates; /* by number, and the best of each number first */
    size_t next;
} salvager;

static ckpt_status list_candidates(salvager *s) {
    const ckpt_rows *listed = &s->scan.listed, *others = &s->scan.others;
    size_t listed_count = ckpt__rows_count(listed), other_count = ckpt__rows_count(others);
    for (size_t l = 0, o = 0; l < listed_count || o < other_count;) {
        candidate next = {.listed =
                              o == other_count ||
                              (l < listed_count && ckpt__rows_at(listed, l)->step.number <=
                                                       ckpt__rows_at(others, o)->step.number)};
        next.row = next.listed ? ckpt__rows_at(listed, l++) : ckpt__rows_at(others, o++);
        ckpt__buffer_add(&s->candidates, &next, sizeof next);
    }
    return ckpt__buffer_status(&s->candidates);
}

static ckpt_status choose_candidates(salvager *s) {
    const ckpt_salvage_hooks *hooks = s->hooks;
    if (!s->scan.catalog_whole && hooks->catalog_lost) hooks->catalog_lost(hooks->context);
    CKPT_TRY(list_candidates(s));
    if (!hooks->choose) return CKPT_OK;
    candidate *all = CKPT_ITEMS(candidate, s->candidates);
    size_t count = CKPT_COUNT(candidate, s->candidates), kept = 0;
    ckpt_step *steps = calloc(count + 1, sizeof *steps + sizeof(bool));
    if (!steps) return CKPT_NO_MEMORY();
    bool *wanted = (bool *)(steps + count);
    for (size_t i = 0; i < count; i++)
        steps[i] = all[i].row->step;
    ckpt_status status = hooks->choose(hooks->context, steps, count, wanted);
    for (size_t i = 0; i < count; i++)
        if (wanted[i]) all[kept++] = all[i];
    s->candidates.size = kept * sizeof *all;
    free(steps);
    return status;
}

/* NULL at the end, and on other ranks than 0. */
static const candidate *next_candidate(salvager *s) {
    while (s->next < CKPT_COUNT(candidate, s->candidates)) {
        const candidate *next = &CKPT_ITEMS(candidate, s->candidates)[s->next++];
        if (!ckpt__rows_have(&s->taken.rows, next->row->step.number)) return next;
    }
    return NULL;
}

/* Checks every page and chunk of a step. Rank 0 alone has the row. */
static ckpt_agreed check_step(salvager *s, ckpt_volume *v, const ckpt_row *row) {
    ckpt_contents step = {0};
    ckpt_status status = row ? ckpt__volume_read_record(v, row, &step.frame) : CKPT_OK;
    if (row && status == CKPT_OK) status = ckpt__contents_decode(&step, v, NULL);
    if (row && status == CKPT_OK) status = ckpt__check_features(&step.record.features, true);
    if (row && status == CKPT_OK && step.row.step.number != row->step.number)
        status = CKPT_FAIL(CKPT_ECORRUPT, "the catalog and the step record disagree");
    ckpt_agreed all = ckpt__check_together(&s->to->group, status, v, &step);
    ckpt__meter_advance(s->hooks->meter, step.row.step.stored_bytes / (uint64_t)s->to->group.size);
    ckpt__contents_close(&step);
    return all;
}

static ckpt_status record_fate(salvager *s, const candidate *checked, ckpt_status status) {
    const ckpt_salvage_hooks *hooks = s->hooks;
    ckpt_row row = *checked->row;
    if (!checked->listed) row.step.flags |= CKPT_FAILED;
    ckpt_fate fate = checked->listed ? CKPT_RECOVERED : CKPT_RECOVERED_UNLISTED;
    if (status != CKPT_OK) fate = CKPT_LOST;
    if (status != CKPT_OK && row.step.flags & CKPT_LOCAL) (void)ckpt__only_on_nodes(status);
    /* The remains of a step that was removed on purpose are no loss. */
    bool worth_telling = fate != CKPT_LOST || checked->listed || !s->scan.catalog_whole;
    if (worth_telling && hooks->judged)
        hooks->judged(hooks->context, &row.step, fate,
                      fate == CKPT_LOST ? ckpt_last_error() : NULL);
    return fate == CKPT_LOST ? CKPT_OK : ckpt__rows_add(&s->taken.rows, &row);
}

static ckpt_agreed take_sound_steps(salvager *s, ckpt_status status) {
    for (;;) {
        const candidate *next = next_candidate(s);
        uint64_t more = next != NULL;
        CKPT_TRY_ALL(ckpt__agree_sum(&s->to->group, status, &more, 1));
        if (!more) return CKPT_ALL_OK;
        ckpt_agreed checked = check_step(s, s->taken.volume, next ? next->row : NULL);
        if (checked.status == CKPT_ENOMEM) return checked;
        status = next ? record_fate(s, next, checked.status) : CKPT_OK;
    }
}

/* The catalog's current checkpoint; if that is lost, the next lower; failing that, the highest. */
static ckpt_status choose_current(salvager *s) {
    ckpt_step_set *taken = &s->taken;
    if (ckpt__rows_count(&taken->rows) == 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "holds no sound step, so there is nothing to recover");
    int64_t limit = s->scan.current.found ? s->scan.current.number : INT64_MAX;
    for (size_t i = 0; i < ckpt__rows_count(&taken->rows); i++) {
        const ckpt_step *step = &ckpt__rows_at(&taken->rows, i)->step;
        if (ckpt__role(step->flags) < CKPT_ROLE_KEPT) continue;
        if (step->number > limit && taken->current.found && taken->current.number <= limit) break;
        taken->current = (ckpt_current){true, step->number};
    }
    return CKPT_OK;
}

/* Checks the new file too, since failing storage need not give the same bytes twice. */
static ckpt_agreed check_result(salvager *s) {
    ckpt_container *to = s->to;
    ckpt_rows rows = {0};
    ckpt_status status =
        ckpt__is_leader(to) ? ckpt__volume_list(to->catalog->volume, &rows) : CKPT_OK;
    uint64_t count = ckpt__rows_count(&rows);
    ckpt_agreed all = ckpt__agree_sum(&to->group, status, &count, 1);
    for (size_t i = 0; i < count && all.status == CKPT_OK; i++)
        all = check_step(s, to->catalog->volume,
                         ckpt__is_leader(to) ? ckpt__rows_at(&rows, i) : NULL);
    ckpt__rows_free(&rows);
    ckpt__context(all.status, "a step that was sound is not so in the copy; try again");
    return all;
}

/* The steps were copied with their damage, which is now mended where parity has made up for it. */
static ckpt_agreed mend_result(salvager *s) {
    uint64_t with_parity = 0;
    for (size_t i = 0; i < ckpt__rows_count(&s->taken.rows); i++)
        with_parity += ckpt__rows_at(&s->taken.rows, i)->twin > 0;
    CKPT_TRY_ALL(ckpt__agree_sum(&s->to->group, CKPT_OK, &with_parity, 1));
    bool can_mend = with_parity > 0 && ckpt__code_check((ckpt_code){2, 2}) == CKPT_OK;
    return CKPT_SAME_ON_ALL(can_mend ? ckpt_repair(s->to, NULL) : CKPT_OK);
}

static ckpt_agreed salvage(salvager *s, const char *path) {
    bool leader = ckpt__is_leader(s->to);
    CKPT_TRY_ALL(ckpt__salvage_scan(s->to, path, s->hooks->meter, &s->taken.volume, &s->scan));
    CKPT_TRY_ALL(take_sound_steps(s, leader ? choose_candidates(s) : CKPT_OK));
    CKPT_TRY_ALL(
        ckpt__rebuild(s->to, leader ? choose_current(s) : CKPT_OK, &s->taken, s->hooks->meter));
    CKPT_TRY_ALL(check_result(s));
    return mend_result(s);
}

ckpt_status ckpt_salvage(const char *path, ckpt_container *to, const ckpt_salvage_hooks *hooks) {
    if (ckpt_is_series(path) || !to->catalog->volume)
        return CKPT_FAIL(CKPT_EARG, "salvage takes one file and makes one; each file of a series "
                                    "stands alone, so name the damaged one");
    CKPT_TRY(ckpt__in_container(to, ckpt__before_change(to).status));
    salvager s = {.to = to, .hooks = hooks, .taken.damaged = true};
    ckpt_status status = salvage(&s, path).status;
    ckpt__buffer_free(&s.candidates);
    ckpt__scan_result_free(&s.scan);
    ckpt__rows_free(&s.taken.rows);
    ckpt__volume_free(s.taken.volume);
    return ckpt__context(status, "%s", path);
}
