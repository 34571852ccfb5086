/* The collective calls that edit a container's history. Rank 0 does the work. */
#include "ckpt_tools.h"
#include "src/arguments/checks.h"
#include "src/tier/tier.h"
#include "src/write/commit.h"

typedef enum { TRUNCATE, DROP, SET_CURRENT, MARK_FAILED, PIN, UNPIN } edit_kind;

static ckpt_status remove_steps(ckpt_container *c, edit_kind kind, const int64_t *numbers,
                                size_t count) {
    ckpt_rows rows = {0};
    ckpt_status status = CKPT_OK;
    if (kind == TRUNCATE && numbers[0] < INT64_MAX) {
        ckpt_query later = ckpt__query_numbers(numbers[0] + 1, INT64_MAX);
        status = c->catalog->ops->query(c->catalog, &later, &rows);
    }
    for (size_t i = 0; kind == DROP && i < count && status == CKPT_OK; i++)
        status = ckpt__catalog_require(c->catalog, numbers[i], &rows);
    ckpt__rows_sort(&rows);
    if (status == CKPT_OK) status = ckpt__catalog_remove(c->catalog, &rows);
    ckpt__rows_free(&rows);
    return status;
}

static ckpt_agreed edit(ckpt_container *c, edit_kind kind, const int64_t *numbers, size_t count) {
    CKPT_TRY_ALL(ckpt__before_change(c));
    uint64_t facts[] = {kind, ckpt__checksum(numbers, count * sizeof *numbers)};
    CKPT_TRY_ALL(
        ckpt__agree_same(&c->group, CKPT_OK, facts, sizeof facts, "the edit or its step number"));
    if (kind == TRUNCATE && numbers[0] < INT64_MAX) ckpt__tier_pause(c, numbers[0] + 1, INT64_MAX);
    for (size_t i = 0; kind == DROP && i < count; i++)
        ckpt__tier_pause(c, numbers[i], numbers[i]);
    ckpt_status status = CKPT_OK;
    if (ckpt__is_leader(c))
        status = kind == TRUNCATE || kind == DROP
                     ? remove_steps(c, kind, numbers, count)
                     : ckpt__catalog_flag(c->catalog, numbers[0],
                                          kind >= PIN ? CKPT_PINNED : CKPT_FAILED,
                                          kind == MARK_FAILED || kind == PIN);
    CKPT_TRY_ALL(ckpt__after_change(c, c->catalog->volume, status));
    /* The caller has asked for this very checkpoint, so it gets another try. */
    if (kind == SET_CURRENT) ckpt__clear_refusal(&c->refusals, numbers[0]);
    ckpt__tier_after_edit(c);
    return CKPT_ALL_OK;
}

static ckpt_status edit_one(ckpt_container *c, edit_kind kind, int64_t number) {
    if (!c) return CKPT_NO_HANDLE("container");
    return ckpt__in_container(c, edit(c, kind, &number, 1).status);
}

ckpt_status ckpt_truncate(ckpt_container *c, int64_t last_kept) {
    return edit_one(c, TRUNCATE, last_kept);
}

ckpt_status ckpt_drop(ckpt_container *c, int64_t number) {
    return edit_one(c, DROP, number);
}

ckpt_status ckpt_set_current(ckpt_container *c, int64_t number) {
    return edit_one(c, SET_CURRENT, number);
}

ckpt_status ckpt_pin(ckpt_container *c, int64_t number, bool pinned) {
    return edit_one(c, pinned ? PIN : UNPIN, number);
}

ckpt_status ckpt_mark_failed(ckpt_container *c, int64_t number) {
    return edit_one(c, MARK_FAILED, number);
}

ckpt_status ckpt_drop_steps(ckpt_container *c, const int64_t *numbers, size_t count) {
    return ckpt__in_container(c, edit(c, DROP, numbers, count).status);
}

ckpt_status ckpt_drain(ckpt_container *c) {
    CKPT_TRY(ckpt__in_container(c, ckpt__before_change(c).status));
    if (!c->tier)
        return ckpt__in_container(
            c, CKPT_FAIL(CKPT_EARG, "a drain needs the option local_dir, as the job had it"));
    c->tier->reports_inherited = true;
    ckpt_status status = ckpt__tier_drain_all(c, true).status;
    c->tier->reports_inherited = false;
    return ckpt__in_container(c, status);
}
