#include "catalog.h"

#include "src/volume/usage.h"

#include <inttypes.h>

/* How many of the checkpoints that stay are looked up again before keep removes older ones. Users
 * may delete a series' files while the job runs. */
enum { RECHECKED = 2 };

void ckpt__catalog_free(ckpt_catalog *k) {
    if (!k) return;
    ckpt__buffer_free(&k->lineage.checkpoints);
    ckpt__volume_free(k->volume);
    k->ops->free(k);
}

ckpt_status ckpt__catalog_list(ckpt_catalog *k, ckpt_rows *rows) {
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    return k->ops->query(k, &all, rows);
}

ckpt_status ckpt__catalog_find(ckpt_catalog *k, int64_t number, ckpt_rows *rows) {
    ckpt_query query = ckpt__query_numbers(number, number);
    return k->ops->query(k, &query, rows);
}

ckpt_status ckpt__no_such_step(int64_t number) {
    return CKPT_FAIL(CKPT_ENOENT, "has no step %" PRId64 "; `ckpt-inspect steps` lists them",
                     number);
}

ckpt_status ckpt__catalog_require(ckpt_catalog *k, int64_t number, ckpt_rows *rows) {
    size_t before = ckpt__rows_count(rows);
    CKPT_TRY(ckpt__catalog_find(k, number, rows));
    return ckpt__rows_count(rows) > before ? CKPT_OK : ckpt__no_such_step(number);
}

/* Counts the rows that match, up to the query's limit, less those in `gone` (which may be NULL) and
 * those with any of `without`. `*first` is the first of them, without its label. */
static ckpt_status count_rows(ckpt_catalog *k, ckpt_query query, const ckpt_rows *gone,
                              unsigned without, uint64_t *count, ckpt_step *first) {
    ckpt_rows rows = {0};
    query.limit += gone ? ckpt__rows_count(gone) : 0;
    ckpt_status status = k->ops->query(k, &query, &rows);
    *count = 0;
    for (size_t i = 0; i < ckpt__rows_count(&rows); i++) {
        const ckpt_step *step = &ckpt__rows_at(&rows, i)->step;
        if (ckpt__rows_have(gone, step->number) || step->flags & without) continue;
        if ((*count)++ == 0 && first)
            *first = (ckpt_step){step->number, step->serial, .flags = step->flags};
    }
    ckpt__rows_free(&rows);
    return status;
}

/* Gives serial 0 if there is no such step. */
static ckpt_status serial_of(ckpt_catalog *k, int64_t number, uint64_t *serial) {
    ckpt_step step = {0};
    CKPT_TRY(count_rows(k, ckpt__query_numbers(number, number), NULL, 0, serial, &step));
    *serial = step.serial;
    return CKPT_OK;
}

ckpt_status ckpt__catalog_successor(ckpt_catalog *k, int64_t from, const ckpt_rows *gone,
                                    ckpt_current *out) {
    uint64_t count = 0;
    ckpt_step step = {0};
    CKPT_TRY(count_rows(k, ckpt__query_highest(CKPT_ROLE_KEPT, from), gone, 0, &count, &step));
    *out = (ckpt_current){count > 0, step.number};
    return out->found || from == INT64_MAX ? CKPT_OK
                                           : ckpt__catalog_successor(k, INT64_MAX, gone, out);
}

ckpt_status ckpt__catalog_current_without(ckpt_catalog *k, const ckpt_rows *gone,
                                          ckpt_current *out) {
    CKPT_TRY(k->ops->current(k, out));
    if (!out->found || !ckpt__rows_have(gone, out->number)) return CKPT_OK;
    return ckpt__catalog_successor(k, out->number, gone, out);
}

/* ---- Where the job stands ---- */

void ckpt__catalog_resume(ckpt_catalog *k, ckpt_tip_kind kind, ckpt_current from, uint64_t tip) {
    /* ckpt_select() sets the job's state only if no restart or commit has. Of several steps that
     * it has opened, the newest counts. */
    if (kind == CKPT_TIP_SELECTED && (k->tip_kind > kind || (k->tip_kind == kind && k->tip > tip)))
        return;
    k->lineage.applied = false;
    k->tip_kind = kind;
    k->tip = tip;
    k->has_resumed = true;
    k->resumed = from;
    if (kind != CKPT_TIP_SELECTED) k->first_own_serial = 0;
}

static ckpt_status find_tip(ckpt_catalog *k) {
    if (k->tip_kind != CKPT_TIP_CURRENT) return CKPT_OK;
    ckpt_current current;
    k->tip = 0;
    CKPT_TRY(k->ops->current(k, &current));
    return current.found ? serial_of(k, current.number, &k->tip) : CKPT_OK;
}

static ckpt_status is_abandoned(ckpt_catalog *k, const ckpt_step *step, bool *abandoned) {
    ckpt_current from = k->resumed;
    *abandoned = false;
    if (k->first_own_serial > 0 && step->serial >= k->first_own_serial) return CKPT_OK;
    if (!k->has_resumed && !(step->flags & CKPT_CHECKPOINT)) return CKPT_OK;
    if (!k->has_resumed) CKPT_TRY(k->ops->current(k, &from));
    *abandoned = !from.found || step->number > from.number;
    return CKPT_OK;
}

ckpt_status ckpt__catalog_check_replacement(ckpt_catalog *k, const ckpt_step *old, unsigned flags) {
    unsigned lost =
        old->flags & (CKPT_CHECKPOINT | CKPT_OUTPUT) & (flags & CKPT_FAILED ? ~0U : ~flags);
    bool abandoned = false;
    if (lost == 0 || old->flags & CKPT_FAILED || old->serial == 0) return CKPT_OK;
    CKPT_TRY(is_abandoned(k, old, &abandoned));
    if (abandoned) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST,
                     "this number is taken by %s, which CKPT_REPLACE would lose. Write one step "
                     "with CKPT_CHECKPOINT | CKPT_OUTPUT, use another number, or call ckpt_drop "
                     "first",
                     lost & CKPT_CHECKPOINT ? "a checkpoint" : "an output step");
}

/* Gives the highest serial that a new checkpoint can descend from, or its own less 1 if the job has
 * abandoned nothing. */
static ckpt_status find_parent(ckpt_catalog *k, const ckpt_row *old, uint64_t *parent) {
    CKPT_TRY(find_tip(k));
    /* A checkpoint that replaces the one it descends from takes over that one's parent. */
    bool inherits = old && old->step.serial == k->tip && old->skipped > 0;
    uint64_t tip = inherits ? old->step.serial - 1 - old->skipped : k->tip, newer_ones = inherits;
    ckpt_query newer = ckpt__query_highest(CKPT_ROLE_KEPT, INT64_MAX);
    newer.box.low[CKPT_BY_SERIAL] = tip + 1;
    if (!inherits && k->tip_kind != CKPT_TIP_COMMITTED)
        CKPT_TRY(count_rows(k, newer, NULL, 0, &newer_ones, NULL));
    if (newer_ones > 0) *parent = ckpt__min(*parent, tip);
    return CKPT_OK;
}

ckpt_status ckpt__catalog_start(ckpt_catalog *k, const ckpt_row *old, ckpt_step_record *record,
                                ckpt_volume **v) {
    ckpt_step *step = &record->step;
    CKPT_TRY(k->ops->start(k, step->number, v, &step->serial));
    step->serial = ckpt__max(step->serial, k->copied.serial);
    if (old) step->flags |= old->step.flags & CKPT_PINNED;
    if (k->first_own_serial == 0 || k->first_own_serial > step->serial)
        k->first_own_serial = step->serial;
    /* A failed checkpoint has a parent too, since it may be made current. */
    if (!(step->flags & CKPT_CHECKPOINT)) return CKPT_OK;
    uint64_t parent = step->serial - 1;
    CKPT_TRY(find_parent(k, old, &parent));
    record->skipped =
        step->serial == k->copied.serial ? k->copied.skipped : step->serial - 1 - parent;
    return CKPT_OK;
}

/* ---- keep=N ---- */

/* Reads only the checkpoints that matter: from the oldest that keep could remove, on. */
static ckpt_status load_lineage(ckpt_catalog *k) {
    ckpt_rows rows = {0};
    ckpt_query query = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    query.box.low[CKPT_BY_ROLE] = CKPT_ROLE_EXPENDABLE;
    ckpt_status status = k->ops->query(k, &query, &rows);
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < ckpt__rows_count(&rows); i++)
        oldest = ckpt__min(oldest, ckpt__rows_at(&rows, i)->step.serial);
    query.box.low[CKPT_BY_ROLE] = CKPT_ROLE_KEPT;
    query.box.high[CKPT_BY_ROLE] = CKPT_ROLE_KEPT + 1;
    query.box.low[CKPT_BY_SERIAL] = oldest;
    if (status == CKPT_OK && oldest < UINT64_MAX) status = k->ops->query(k, &query, &rows);
    ckpt__lineage_load(&k->lineage, &rows);
    k->lineage.loaded = status == CKPT_OK;
    ckpt__lineage_tidy(&k->lineage);
    ckpt__rows_free(&rows);
    return status == CKPT_OK ? ckpt__buffer_status(&k->lineage.checkpoints) : status;
}

static ckpt_status need_lineage(ckpt_catalog *k) {
    size_t count = CKPT_COUNT(ckpt_checkpoint, k->lineage.checkpoints);
    for (size_t i = count; k->lineage.loaded && i > 0 && count - i < RECHECKED; i--) {
        ckpt_checkpoint known = CKPT_ITEMS(ckpt_checkpoint, k->lineage.checkpoints)[i - 1];
        uint64_t serial = 0;
        CKPT_TRY(serial_of(k, known.number, &serial));
        k->lineage.loaded &= serial == known.serial;
    }
    return k->lineage.loaded ? CKPT_OK : load_lineage(k);
}

/* Appends the numbers of the steps that keep removes. Abandoned checkpoints stay only if
 * keep=N has places left after the live ones and those that are also output. */
static ckpt_status plan_keep(ckpt_catalog *k, const ckpt_addition *a, ckpt_buffer *surplus,
                             ckpt_buffer *abandoned) {
    const ckpt_step *step = &a->row.step;
    bool is_checkpoint = ckpt__role(step->flags) >= CKPT_ROLE_KEPT;
    uint64_t room =
        k->setup->options.keep - (is_checkpoint && !(step->flags & (CKPT_PINNED | CKPT_LOCAL)));
    CKPT_TRY(need_lineage(k));
    if (!is_checkpoint) CKPT_TRY(find_tip(k));
    uint64_t tip = is_checkpoint ? step->serial - 1 - a->row.skipped : k->tip, outputs = 0;
    uint64_t staying =
        ckpt__plan_keep(&k->lineage, (ckpt_keep_rule){tip, room, a->current.number, &a->removed},
                        surplus, abandoned);
    if (abandoned->size == 0) return ckpt__buffer_status(abandoned);
    ckpt_query kept = ckpt__query_highest(CKPT_ROLE_KEPT, INT64_MAX);
    kept.box.high[CKPT_BY_ROLE] = CKPT_ROLE_KEPT + 1;
    kept.limit = room + 1;
    CKPT_TRY(count_rows(k, kept, &a->removed, CKPT_PINNED, &outputs, NULL));
    size_t spared =
        ckpt__min(room - ckpt__min(room, staying + outputs), CKPT_COUNT(int64_t, *abandoned)) *
        sizeof(int64_t);
    ckpt__buffer_add(surplus, abandoned->data + spared, abandoned->size - spared);
    return ckpt__buffer_status(abandoned);
}

static ckpt_status find_all(ckpt_catalog *k, const ckpt_buffer *numbers, ckpt_rows *rows) {
    for (size_t i = 0; numbers && i < CKPT_COUNT(int64_t, *numbers); i++)
        CKPT_TRY(ckpt__catalog_find(k, CKPT_ITEMS(int64_t, *numbers)[i], rows));
    ckpt__rows_sort(rows);
    return numbers ? ckpt__buffer_status(numbers) : CKPT_OK;
}

/* Users may have pinned a file of a series since the lineage was read, so each row decides. */
static ckpt_status remove_surplus(ckpt_catalog *k, const ckpt_buffer *surplus, ckpt_rows *removed) {
    ckpt_rows rows = {0};
    ckpt_status status = find_all(k, surplus, &rows);
    for (size_t i = 0; i < ckpt__rows_count(&rows) && status == CKPT_OK; i++)
        if (ckpt__rows_at(&rows, i)->step.flags & CKPT_PINNED)
            k->lineage.loaded = false;
        else
            status = ckpt__rows_add(removed, ckpt__rows_at(&rows, i));
    ckpt__rows_free(&rows);
    ckpt__rows_sort(removed);
    return status;
}

ckpt_status ckpt__catalog_abandoned(ckpt_catalog *k, ckpt_rows *abandoned) {
    ckpt_current current;
    CKPT_TRY(k->ops->current(k, &current));
    ckpt_rows all = {0};
    ckpt_lineage lineage = {0};
    ckpt_buffer numbers = {0};
    ckpt_status status = ckpt__catalog_list(k, &all);
    const ckpt_row *tip = current.found ? ckpt__rows_find(&all, current.number) : NULL;
    ckpt__lineage_load(&lineage, &all);
    ckpt__lineage_abandoned(&lineage, tip ? tip->step.serial : 0, &numbers);
    if (status == CKPT_OK) status = find_all(k, &numbers, abandoned);
    ckpt__buffer_free(&numbers);
    ckpt__buffer_free(&lineage.checkpoints);
    ckpt__rows_free(&all);
    return status;
}

/* ---- Changes ---- */

/* Adds what keep removes to what goes. */
static ckpt_status add_surplus(ckpt_catalog *k, ckpt_addition *a) {
    if (k->setup->options.keep == 0 || !a->current.found) return CKPT_OK;
    ckpt_buffer surplus = {0}, abandoned = {0};
    ckpt_status status = plan_keep(k, a, &surplus, &abandoned);
    if (status == CKPT_OK) status = remove_surplus(k, &surplus, &a->removed);
    ckpt__buffer_free(&surplus);
    ckpt__buffer_free(&abandoned);
    return status;
}

/* Decides what goes when the step comes, and which checkpoint is current then. */
static ckpt_status plan_addition(ckpt_catalog *k, ckpt_addition *a) {
    a->row = ckpt__row_of(a->record, &a->place);
    CKPT_TRY(ckpt__catalog_find(k, a->row.step.number, &a->removed));
    CKPT_TRY(find_all(k, a->dropped, &a->removed));
    a->current = (ckpt_current){true, a->row.step.number};
    if (ckpt__role(a->row.step.flags) < CKPT_ROLE_KEPT)
        CKPT_TRY(ckpt__catalog_current_without(k, &a->removed, &a->current));
    bool changes_nothing = k->lineage.loaded && k->lineage.applied && a->removed.rows.size == 0 &&
                           ckpt__role(a->row.step.flags) < CKPT_ROLE_KEPT;
    k->lineage.applied = false;
    return changes_nothing ? CKPT_OK : add_surplus(k, a);
}

ckpt_status ckpt__catalog_prepare(ckpt_catalog *k, ckpt_addition *a) {
    CKPT_TRY(plan_addition(k, a));
    ckpt_rows put = {.rows = {.data = (uint8_t *)&a->row, .size = sizeof a->row}};
    ckpt_buffer taken = {0};
    ckpt_change change = {&put, &taken, &a->removed, .current = a->current,
                          .next_serial = k->copied.next_serial};
    ckpt__record_usage(a->record, &a->place, &taken);
    ckpt_status status = ckpt__buffer_status(&taken);
    if (status == CKPT_OK) status = k->ops->prepare(k, a, &change);
    ckpt__buffer_free(&taken);
    return status;
}

static void forget_steps(ckpt_catalog *k, const ckpt_rows *removed) {
    k->lineage.applied = false;
    for (size_t i = 0; i < ckpt__rows_count(removed); i++) {
        ckpt__lineage_remove(&k->lineage, ckpt__rows_at(removed, i));
        if (ckpt__rows_at(removed, i)->step.serial == k->tip) k->tip_kind = CKPT_TIP_CURRENT;
    }
}

ckpt_status ckpt__catalog_publish(ckpt_catalog *k, const ckpt_addition *a) {
    ckpt_status status = k->ops->publish(k, a);
    k->lineage.loaded &= status == CKPT_OK;
    CKPT_TRY(status);
    forget_steps(k, &a->removed);
    if (k->lineage.loaded) ckpt__lineage_add(&k->lineage, &a->row);
    ckpt__lineage_tidy(&k->lineage);
    k->lineage.applied = ckpt__role(a->row.step.flags) < CKPT_ROLE_KEPT;
    if (!a->adopted && ckpt__role(a->row.step.flags) >= CKPT_ROLE_KEPT) {
        k->tip_kind = CKPT_TIP_COMMITTED;
        k->tip = a->row.step.serial;
    }
    return CKPT_OK;
}

ckpt_status ckpt__catalog_remove(ckpt_catalog *k, const ckpt_rows *removed) {
    if (ckpt__rows_count(removed) == 0) return CKPT_OK;
    ckpt_change change = {.removed = removed};
    CKPT_TRY(ckpt__catalog_current_without(k, removed, &change.current));
    ckpt_status status = k->ops->edit(k, &change);
    k->lineage.loaded &= status == CKPT_OK;
    if (status == CKPT_OK) forget_steps(k, removed);
    return status;
}

ckpt_status ckpt__catalog_apply_keep(ckpt_catalog *k) {
    ckpt_addition nothing = {0};
    if (ckpt__held_below(&k->setup->lock) > 0) return CKPT_OK;
    CKPT_TRY(k->ops->current(k, &nothing.current));
    ckpt_status status = add_surplus(k, &nothing);
    if (status == CKPT_OK) status = ckpt__catalog_remove(k, &nothing.removed);
    ckpt__rows_free(&nothing.removed);
    return status;
}

static ckpt_status flag_step(ckpt_catalog *k, ckpt_rows *put, unsigned flag, bool set) {
    ckpt_step *step = &ckpt__rows_at(put, 0)->step;
    bool resumes = flag == CKPT_FAILED && !set, fails = flag == CKPT_FAILED && set;
    if (resumes && !(step->flags & CKPT_CHECKPOINT))
        return CKPT_FAIL(CKPT_EARG, "step %" PRId64 " is not a checkpoint", step->number);
    ckpt_change change = {.put = put, .current = {true, step->number}};
    if (!resumes) CKPT_TRY(ckpt__catalog_current_without(k, fails ? put : NULL, &change.current));
    step->flags = set ? step->flags | flag : step->flags & ~flag;
    bool stays_loaded = k->lineage.loaded && flag == (set ? CKPT_PINNED : CKPT_LOCAL);
    k->lineage.loaded = false;
    CKPT_TRY(k->ops->edit(k, &change));
    k->lineage.loaded = stays_loaded;
    if (stays_loaded) ckpt__lineage_flag(&k->lineage, ckpt__rows_at(put, 0));
    if (fails) forget_steps(k, put);
    if (resumes) ckpt__catalog_resume(k, CKPT_TIP_RESUMED, change.current, step->serial);
    return CKPT_OK;
}

ckpt_status ckpt__catalog_flag(ckpt_catalog *k, int64_t number, unsigned flag, bool set) {
    ckpt_rows put = {0};
    ckpt_status status = ckpt__catalog_require(k, number, &put);
    if (status == CKPT_OK) status = flag_step(k, &put, flag, set);
    ckpt__rows_free(&put);
    return status;
}
