#include "history.h"

#include "keep.h"
#include "series.h"
#include "src/volume/change.h"
#include "src/volume/publish.h"
#include "src/volume/survey.h"

#include <inttypes.h>

ckpt_status ckpt__history_query(ckpt_container *c, const ckpt_query *query, ckpt_rows *rows) {
    return c->series ? ckpt__series_query(c, query, rows)
                     : ckpt__volume_query(c->volume, query, rows);
}

ckpt_status ckpt__history_find(ckpt_container *c, int64_t number, ckpt_rows *rows) {
    ckpt_query query = ckpt__query_numbers(number, number);
    return ckpt__history_query(c, &query, rows);
}

ckpt_status ckpt__history_require(ckpt_container *c, int64_t number, ckpt_rows *rows) {
    size_t before = ckpt__rows_count(rows);
    CKPT_TRY(ckpt__history_find(c, number, rows));
    if (ckpt__rows_count(rows) > before) return CKPT_OK;
    return CKPT_FAIL(CKPT_ENOENT, "has no step %" PRId64 "; `ckpt-inspect steps` lists them",
                     number);
}

/* The highest checkpoint up to `high` that is not in `gone`, which may be NULL. */
static ckpt_status highest_checkpoint(ckpt_container *c, int64_t high, const ckpt_rows *gone,
                                      bool *found, int64_t *number) {
    ckpt_query query = ckpt__query_highest(CKPT_ROLE_KEPT, high);
    query.limit += gone ? ckpt__rows_count(gone) : 0;
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__history_query(c, &query, &rows);
    *found = false;
    for (size_t i = 0; i < ckpt__rows_count(&rows) && !*found; i++) {
        *number = ckpt__rows_at(&rows, i)->step.number;
        *found = !ckpt__rows_have(gone, *number);
    }
    ckpt__rows_free(&rows);
    return status;
}

ckpt_status ckpt__history_current(ckpt_container *c, bool *found, int64_t *number) {
    if (c->series) return highest_checkpoint(c, INT64_MAX, NULL, found, number);
    CKPT_TRY(ckpt__volume_need_catalog(c->volume));
    *found = c->volume->catalog.has_current;
    *number = c->volume->catalog.current;
    return CKPT_OK;
}

ckpt_status ckpt__history_successor(ckpt_container *c, int64_t from, const ckpt_rows *gone,
                                    bool *found, int64_t *number) {
    CKPT_TRY(highest_checkpoint(c, from, gone, found, number));
    return *found ? CKPT_OK : highest_checkpoint(c, INT64_MAX, gone, found, number);
}

ckpt_status ckpt__history_current_without(ckpt_container *c, const ckpt_rows *gone, bool *found,
                                          int64_t *number) {
    CKPT_TRY(ckpt__history_current(c, found, number));
    if (!*found || !ckpt__rows_have(gone, *number)) return CKPT_OK;
    return ckpt__history_successor(c, *number, gone, found, number);
}

static ckpt_status current_without(ckpt_container *c, const ckpt_rows *gone, ckpt_change *change) {
    return ckpt__history_current_without(c, gone, &change->has_current, &change->current);
}

/* The checkpoints that decide what keep removes: from the oldest that it could remove, on. */
static ckpt_status checkpoints_at_stake(ckpt_container *c, ckpt_rows *rows) {
    ckpt_query query = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    query.box.low[CKPT_BY_ROLE] = c->series ? CKPT_ROLE_KEPT : CKPT_ROLE_EXPENDABLE;
    CKPT_TRY(ckpt__history_query(c, &query, rows));
    if (c->series || ckpt__rows_count(rows) == 0) return CKPT_OK;
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < ckpt__rows_count(rows); i++)
        oldest = ckpt__min(oldest, ckpt__rows_at(rows, i)->step.serial);
    query.box.low[CKPT_BY_ROLE] = CKPT_ROLE_KEPT;
    query.box.high[CKPT_BY_ROLE] = CKPT_ROLE_KEPT + 1;
    query.box.low[CKPT_BY_SERIAL] = oldest;
    return ckpt__history_query(c, &query, rows);
}

static ckpt_status apply_keep(ckpt_container *c, const ckpt_row *added, uint64_t keep,
                              int64_t current, ckpt_rows *removed) {
    ckpt_rows all = {0}, staying = {0};
    ckpt_status status = checkpoints_at_stake(c, &all);
    for (size_t i = 0; i < ckpt__rows_count(&all) && status == CKPT_OK; i++) {
        const ckpt_row *row = ckpt__rows_at(&all, i);
        /* A series file that cannot be read has no serial, and neither counts nor goes. */
        if (row->step.serial > 0 && !ckpt__rows_have(removed, row->step.number))
            status = ckpt__rows_add(&staying, row);
    }
    if (status == CKPT_OK && ckpt__role(added->step.flags) >= CKPT_ROLE_KEPT)
        status = ckpt__rows_add(&staying, added);
    if (status == CKPT_OK) status = ckpt__plan_keep(&staying, &c->refused, keep, current, removed);
    ckpt__rows_sort(removed);
    ckpt__rows_free(&all);
    ckpt__rows_free(&staying);
    return status;
}

/* What goes when `row` comes, and which checkpoint is current then. */
static ckpt_status plan_addition(ckpt_container *c, const ckpt_row *row, const ckpt_buffer *dropped,
                                 uint64_t keep, ckpt_rows *removed, ckpt_change *change) {
    bool is_checkpoint = ckpt__role(row->step.flags) >= CKPT_ROLE_KEPT;
    CKPT_TRY(ckpt__history_find(c, row->step.number, removed));
    for (size_t i = 0; dropped && i < CKPT_COUNT(int64_t, *dropped); i++)
        CKPT_TRY(ckpt__history_find(c, CKPT_ITEMS(int64_t, *dropped)[i], removed));
    ckpt__rows_sort(removed);
    /* The current checkpoint of a series is the highest, which matters here only to keep. */
    if (c->series ? keep > 0 : !is_checkpoint) CKPT_TRY(current_without(c, removed, change));
    if (is_checkpoint && (!change->has_current || row->step.number > change->current)) {
        change->has_current = true;
        change->current = row->step.number;
    }
    return keep > 0 && change->has_current ? apply_keep(c, row, keep, change->current, removed)
                                           : CKPT_OK;
}

ckpt_status ckpt__history_prepare(ckpt_container *c, ckpt_volume *v, const ckpt_step_record *record,
                                  const ckpt_pointer *place, const ckpt_buffer *dropped,
                                  uint64_t keep, ckpt_addition *addition) {
    ckpt_row row = ckpt__row_of(record, place);
    ckpt_rows put = {.rows = {.data = (uint8_t *)&row, .size = sizeof row}};
    ckpt_buffer taken = {0};
    ckpt_change change = {
        .put = &put, .taken = &taken, .removed = &addition->removed, .in_zone = addition->in_zone};
    CKPT_TRY(plan_addition(c, &row, dropped, keep, &addition->removed, &change));
    if (c->series) {
        change.removed = NULL;
        change.has_current = ckpt__role(row.step.flags) >= CKPT_ROLE_KEPT;
        change.current = row.step.number;
    }
    ckpt__survey_record(record, place, &taken);
    ckpt_status status = ckpt__buffer_status(&taken);
    if (status == CKPT_OK) status = ckpt__change_prepare(v, &change, &addition->header);
    if (c->series) addition->header.job = 0;
    ckpt__buffer_free(&taken);
    return status;
}

ckpt_status ckpt__history_publish(ckpt_container *c, ckpt_volume *v,
                                  const ckpt_addition *addition) {
    CKPT_TRY(ckpt__volume_publish(v, &addition->header));
    if (c->series) return ckpt__series_install(c, v, &addition->removed);
    ckpt_status status = v->draft_path ? ckpt__volume_install(v, true) : CKPT_OK;
    /* If that failed, the draft holds a step that is not acknowledged. */
    return v->doomed ? status : ckpt__volume_doom(v, status);
}

static ckpt_status apply(ckpt_volume *v, const ckpt_change *change) {
    ckpt_header next;
    CKPT_TRY(ckpt__volume_claim(v));
    CKPT_TRY(ckpt__change_prepare(v, change, &next));
    CKPT_TRY(ckpt__volume_publish(v, &next));
    return ckpt__change_settle(v);
}

ckpt_status ckpt__history_remove(ckpt_container *c, const ckpt_rows *removed) {
    if (ckpt__rows_count(removed) == 0) return CKPT_OK;
    if (c->series) return ckpt__series_remove(c, removed);
    ckpt_change change = {.removed = removed};
    CKPT_TRY(current_without(c, removed, &change));
    return apply(c->volume, &change);
}

ckpt_status ckpt__history_markable(ckpt_container *c, int64_t number, bool failed, ckpt_rows *row) {
    if (c->series)
        return CKPT_FAIL(CKPT_EARG, "the current checkpoint of a series is always its highest; "
                                    "truncate it to go back");
    CKPT_TRY(ckpt__history_require(c, number, row));
    if (failed || ckpt__rows_at(row, 0)->step.flags & CKPT_CHECKPOINT) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "step %" PRId64 " is not a checkpoint", number);
}

static ckpt_status mark(ckpt_container *c, int64_t number, bool failed, ckpt_rows *put) {
    CKPT_TRY(ckpt__history_markable(c, number, failed, put));
    unsigned *flags = &ckpt__rows_at(put, 0)->step.flags;
    ckpt_change change = {.put = put, .has_current = true, .current = number};
    if (failed) CKPT_TRY(current_without(c, put, &change));
    *flags = failed ? *flags | CKPT_FAILED : *flags & ~(unsigned)CKPT_FAILED;
    return apply(c->volume, &change);
}

ckpt_status ckpt__history_mark(ckpt_container *c, int64_t number, bool failed) {
    ckpt_rows put = {0};
    ckpt_status status = mark(c, number, failed, &put);
    ckpt__rows_free(&put);
    return status;
}
