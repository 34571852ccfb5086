#include "keep.h"

#include <stdlib.h>

static bool is_expendable(const ckpt_checkpoint *checkpoint) {
    return !(checkpoint->flags & (CKPT_OUTPUT | CKPT_PINNED));
}

static ckpt_checkpoint checkpoint_of(const ckpt_row *row) {
    const ckpt_step *step = &row->step;
    return (ckpt_checkpoint){step->number, step->serial, step->serial - 1 - row->skipped,
                             step->flags};
}

/* Files that were copied into a series by hand can share a serial. */
static int by_serial(const void *a, const void *b) {
    const ckpt_checkpoint *x = a, *y = b;
    if (x->serial != y->serial) return ckpt__order(x->serial, y->serial);
    return ckpt__order_signed(x->number, y->number);
}

void ckpt__lineage_add(ckpt_lineage *lineage, const ckpt_row *row) {
    /* A series file that cannot be read has no serial, and neither counts nor goes. */
    if (ckpt__role(row->step.flags) < CKPT_ROLE_KEPT || row->step.serial == 0) return;
    ckpt_checkpoint added = checkpoint_of(row);
    ckpt__buffer_add(&lineage->checkpoints, &added, sizeof added);
}

static void forget(ckpt_lineage *lineage, size_t first, size_t count) {
    ckpt_checkpoint *all = CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints);
    lineage->checkpoints.size -= count * sizeof *all;
    if (count > 0)
        memmove(all + first, all + first + count, lineage->checkpoints.size - first * sizeof *all);
}

static ckpt_checkpoint *find(const ckpt_lineage *lineage, const ckpt_row *row) {
    const ckpt_checkpoint *all = CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints);
    size_t count = CKPT_COUNT(ckpt_checkpoint, lineage->checkpoints);
    ckpt_checkpoint key = checkpoint_of(row);
    return count ? bsearch(&key, all, count, sizeof key, by_serial) : NULL;
}

void ckpt__lineage_remove(ckpt_lineage *lineage, const ckpt_row *row) {
    const ckpt_checkpoint *found = find(lineage, row);
    if (found)
        forget(lineage, (size_t)(found - CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints)), 1);
}

void ckpt__lineage_flag(ckpt_lineage *lineage, const ckpt_row *row) {
    ckpt_checkpoint *found = find(lineage, row);
    if (found) found->flags = row->step.flags;
    lineage->applied = false;
}

void ckpt__lineage_load(ckpt_lineage *lineage, const ckpt_rows *rows) {
    ckpt__buffer_clear(&lineage->checkpoints);
    for (size_t i = 0; i < ckpt__rows_count(rows); i++)
        ckpt__lineage_add(lineage, ckpt__rows_at(rows, i));
    ckpt__buffer_sort(&lineage->checkpoints, sizeof(ckpt_checkpoint), by_serial);
}

void ckpt__lineage_tidy(ckpt_lineage *lineage) {
    const ckpt_checkpoint *all = CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints);
    size_t lasting = 0;
    while (lasting < CKPT_COUNT(ckpt_checkpoint, lineage->checkpoints) &&
           !is_expendable(&all[lasting]))
        lasting++;
    forget(lineage, 0, lasting);
    lineage->loaded &= !lineage->checkpoints.failed;
}

void ckpt__lineage_abandoned(const ckpt_lineage *lineage, uint64_t serial, ckpt_buffer *numbers) {
    const ckpt_checkpoint *all = CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints);
    ckpt_checkpoint live = {.serial = serial + 1, .parent = serial};
    for (size_t i = CKPT_COUNT(ckpt_checkpoint, lineage->checkpoints); i-- > 0;)
        if (all[i].serial <= live.parent)
            live = all[i];
        else if (all[i].serial < live.serial)
            ckpt__buffer_add(numbers, &all[i].number, sizeof all[i].number);
    numbers->failed |= lineage->checkpoints.failed;
}

uint64_t ckpt__plan_keep(const ckpt_lineage *lineage, ckpt_keep_rule rule, ckpt_buffer *surplus,
                         ckpt_buffer *abandoned) {
    const ckpt_checkpoint *all = CKPT_ITEMS(ckpt_checkpoint, lineage->checkpoints);
    bool any_going = ckpt__rows_count(rule.going) > 0;
    uint64_t staying = 0;
    for (size_t i = CKPT_COUNT(ckpt_checkpoint, lineage->checkpoints); i-- > 0;) {
        bool live = all[i].serial <= rule.tip;
        if (live) rule.tip = all[i].parent;
        if (all[i].flags & CKPT_PINNED || (any_going && ckpt__rows_have(rule.going, all[i].number)))
            continue;
        bool fits = live && rule.room > 0;
        /* A step that is only on the nodes never pushes out one that is safe. */
        rule.room -= fits && !(all[i].flags & CKPT_LOCAL);
        if (!is_expendable(&all[i])) continue;
        if (fits || all[i].number == rule.current)
            staying++;
        else
            ckpt__buffer_add(live ? surplus : abandoned, &all[i].number, sizeof all[i].number);
    }
    return staying;
}
