#include "ledger.h"

#include "src/volume/usage.h"

static size_t count_of(const ckpt_ledger *l) {
    return CKPT_COUNT(ckpt_ledger_entry, l->entries);
}

static ckpt_ledger_entry *entry_at(const ckpt_ledger *l, size_t index) {
    return &CKPT_ITEMS(ckpt_ledger_entry, l->entries)[index];
}

static void forget(ckpt_ledger *l, size_t index) {
    l->entries.size -= sizeof(ckpt_ledger_entry);
    memmove(entry_at(l, index), entry_at(l, index + 1),
            l->entries.size - index * sizeof(ckpt_ledger_entry));
}

static bool must_drain(const ckpt_ledger_entry *entry) {
    return !(entry->flags & CKPT_CHECKPOINT) || entry->flags & (CKPT_OUTPUT | CKPT_PINNED);
}

static ckpt_ledger_entry entry_of(const ckpt_step_record *record) {
    return (ckpt_ledger_entry){record->step.number,
                               CKPT_ITEMS(ckpt_extent, record->copies.extents)->file,
                               .flags = record->step.flags};
}

/* A step whose record is lost cannot be read from the nodes either. */
static ckpt_status inherit(ckpt_ledger *l, ckpt_container *c, const ckpt_row *row) {
    ckpt_volume *v = NULL;
    ckpt_rows rows = {0};
    ckpt_loaded_record loaded = {0};
    ckpt_status status = c->catalog->ops->locate(c->catalog, row->step.number, &v, &rows);
    if (status == CKPT_OK && rows.rows.size > 0) status = ckpt__record_load(&loaded, v, row);
    if (status == CKPT_OK && loaded.record.copies.extents.size > 0) {
        ckpt_ledger_entry entry = entry_of(&loaded.record);
        entry.flags = row->step.flags;
        entry.inherited = entry.suspect = true;
        ckpt__buffer_add(&l->entries, &entry, sizeof entry);
    }
    ckpt__record_unload(&loaded);
    ckpt__rows_free(&rows);
    ckpt__volume_free(v);
    return status == CKPT_OK || status == CKPT_ECORRUPT ? ckpt__buffer_status(&l->entries) : status;
}

static int by_serial(const void *a, const void *b) {
    return ckpt__order(((const ckpt_ledger_entry *)a)->id.serial,
                       ((const ckpt_ledger_entry *)b)->id.serial);
}

ckpt_status ckpt__ledger_load(ckpt_ledger *l, ckpt_container *c) {
    ckpt_rows rows = {0};
    ckpt_current current;
    CKPT_TRY(c->catalog->ops->current(c->catalog, &current));
    ckpt_status status = ckpt__catalog_list(c->catalog, &rows);
    for (size_t i = 0; i < ckpt__rows_count(&rows) && status == CKPT_OK; i++) {
        const ckpt_row *row = ckpt__rows_at(&rows, i);
        if (row->step.flags & CKPT_LOCAL || (current.found && row->step.number == current.number))
            status = inherit(l, c, row);
    }
    ckpt__rows_free(&rows);
    ckpt__buffer_sort(&l->entries, sizeof(ckpt_ledger_entry), by_serial);
    return status;
}

ckpt_status ckpt__ledger_refresh(ckpt_ledger *l, ckpt_container *c) {
    ckpt_rows rows = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = count_of(l); i-- > 0 && status == CKPT_OK;) {
        ckpt_ledger_entry *entry = entry_at(l, i);
        ckpt__buffer_clear(&rows.rows);
        status = ckpt__catalog_find(c->catalog, entry->number, &rows);
        const ckpt_step *step = rows.rows.size > 0 ? &ckpt__rows_at(&rows, 0)->step : NULL;
        if (step && step->serial == entry->id.serial)
            entry->flags = step->flags;
        else if (status == CKPT_OK)
            forget(l, i);
    }
    ckpt__rows_free(&rows);
    return status;
}

ckpt_ledger_entry *ckpt__ledger_find(const ckpt_ledger *l, uint64_t serial) {
    for (size_t i = 0; i < count_of(l); i++)
        if (entry_at(l, i)->id.serial == serial) return entry_at(l, i);
    return NULL;
}

bool ckpt__ledger_has_undrained(const ckpt_ledger *l) {
    for (size_t i = 0; i < count_of(l); i++)
        if (entry_at(l, i)->flags & CKPT_LOCAL) return true;
    return false;
}

static bool is_refused(const ckpt_container *c, const ckpt_ledger_entry *entry) {
    return ckpt__is_refused(&c->refusals, &(ckpt_step){entry->number, .serial = entry->id.serial});
}

/* One that a restart would not take does not use up the room. */
void ckpt__ledger_surplus(const ckpt_ledger *l, const ckpt_container *c, uint64_t room,
                          uint64_t busy, ckpt_buffer *dropped) {
    for (size_t i = count_of(l); i-- > 0;) {
        const ckpt_ledger_entry *entry = entry_at(l, i);
        bool fits = room > 0 && entry->flags & CKPT_CHECKPOINT && !(entry->flags & CKPT_FAILED) &&
                    !is_refused(c, entry);
        room -= fits;
        if (!fits && entry->flags & CKPT_LOCAL && !must_drain(entry) && entry->id.serial != busy)
            ckpt__buffer_add(dropped, &entry->number, sizeof entry->number);
    }
}

void ckpt__ledger_superseded(const ckpt_ledger *l, uint64_t serial, ckpt_buffer *dropped) {
    for (size_t i = 0; i < count_of(l) && entry_at(l, i)->id.serial < serial; i++)
        if (entry_at(l, i)->flags & CKPT_LOCAL && !must_drain(entry_at(l, i)))
            ckpt__buffer_add(dropped, &entry_at(l, i)->number, sizeof(int64_t));
}

void ckpt__ledger_trim(ckpt_ledger *l, uint64_t room) {
    for (size_t i = count_of(l); i-- > 0;) {
        bool fits = room > 0 && ckpt__role(entry_at(l, i)->flags) >= CKPT_ROLE_KEPT;
        room -= fits;
        if (!fits && !(entry_at(l, i)->flags & CKPT_LOCAL)) forget(l, i);
    }
}

void ckpt__ledger_add(ckpt_ledger *l, const ckpt_step_record *record, uint64_t drain_every) {
    if (ckpt__role(record->step.flags) >= CKPT_ROLE_KEPT && drain_every > 0)
        l->is_owed |= ++l->checkpoints % drain_every == 0;
    if (record->copies.extents.size == 0) return;
    ckpt_ledger_entry entry = entry_of(record);
    ckpt__buffer_add(&l->entries, &entry, sizeof entry);
}

/* Gives NULL if that checkpoint is in the container already. */
static ckpt_status find_restart_point(const ckpt_ledger *l, ckpt_container *c,
                                      ckpt_ledger_entry **found) {
    ckpt_current from;
    CKPT_TRY(c->catalog->ops->current(c->catalog, &from));
    for (*found = NULL; from.found;) {
        ckpt_rows rows = {0};
        ckpt_query query = ckpt__query_highest(CKPT_ROLE_KEPT, from.number);
        ckpt_status status = c->catalog->ops->query(c->catalog, &query, &rows);
        ckpt_step step = rows.rows.size > 0 ? ckpt__rows_at(&rows, 0)->step : (ckpt_step){0};
        ckpt__rows_free(&rows);
        CKPT_TRY(status);
        if (!(step.flags & CKPT_LOCAL) &&
            (step.flags == 0 || !ckpt__is_refused(&c->refusals, &step)))
            return CKPT_OK;
        ckpt_ledger_entry *entry = ckpt__ledger_find(l, step.serial);
        if (entry && !entry->given_up && !is_refused(c, entry)) *found = entry;
        from.found = !*found && step.number > INT64_MIN;
        if (from.found) from.number = step.number - 1;
    }
    return CKPT_OK;
}

ckpt_status ckpt__ledger_next(ckpt_ledger *l, ckpt_container *c, ckpt_ledger_entry **next) {
    ckpt_ledger_entry *checkpoint = NULL;
    if (l->is_owed) CKPT_TRY(find_restart_point(l, c, &checkpoint));
    *next = NULL;
    for (size_t i = 0; i < count_of(l) && !*next; i++) {
        ckpt_ledger_entry *entry = entry_at(l, i);
        if (entry == checkpoint ||
            (entry->flags & CKPT_LOCAL && must_drain(entry) && !entry->given_up))
            *next = entry;
    }
    l->is_owed = checkpoint && *next != checkpoint;
    return CKPT_OK;
}

/* ---- Steps that must go straight to the container ---- */

/* Tells whether a checkpoint other than `old` is both current and in the container. */
static ckpt_status has_other_restart_point(ckpt_catalog *k, const ckpt_step *old, bool *has) {
    ckpt_current current;
    ckpt_rows rows = {0};
    CKPT_TRY(k->ops->current(k, &current));
    ckpt_status status = current.found ? ckpt__catalog_find(k, current.number, &rows) : CKPT_OK;
    *has = rows.rows.size > 0 && current.number != old->number &&
           !(ckpt__rows_at(&rows, 0)->step.flags & CKPT_LOCAL);
    ckpt__rows_free(&rows);
    return status;
}

/* Only the step's own row says which checkpoints it has abandoned (CAT-5), and local_keep would
 * remove that row before them. Tells whether all of them go with its commit. */
static ckpt_status abandons_nothing(ckpt_container *c, const ckpt_step_record *record,
                                    bool *nothing) {
    ckpt_rows rows = {0};
    ckpt_query skipped = ckpt__query_highest(CKPT_ROLE_KEPT, INT64_MAX);
    skipped.box.low[CKPT_BY_SERIAL] = record->step.serial - record->skipped;
    skipped.limit = 0;
    ckpt_status status = c->catalog->ops->query(c->catalog, &skipped, &rows);
    *nothing = true;
    for (size_t i = 0; i < ckpt__rows_count(&rows); i++) {
        const ckpt_step *step = &ckpt__rows_at(&rows, i)->step;
        *nothing &= step->number == record->step.number ||
                    (step->flags & CKPT_LOCAL && ckpt__is_refused(&c->refusals, step));
    }
    ckpt__rows_free(&rows);
    return status;
}

ckpt_status ckpt__may_be_local(ckpt_container *c, const ckpt_step_record *record,
                               const ckpt_row *old, bool *may) {
    const ckpt_volume *own = c->catalog->volume;
    *may = !(own && own->file.draft_path);
    if (*may && old && ckpt__role(old->step.flags) >= CKPT_ROLE_KEPT &&
        !(old->step.flags & CKPT_LOCAL) && !ckpt__is_refused(&c->refusals, &old->step))
        CKPT_TRY(has_other_restart_point(c->catalog, &old->step, may));
    return *may && record->skipped > 0 ? abandons_nothing(c, record, may) : CKPT_OK;
}
