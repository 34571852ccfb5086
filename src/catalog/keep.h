/* Which checkpoints keep=N removes. Pure: it reads no storage.
 * Each checkpoint descends from the one that its job had last committed or resumed from. Those that
 * the newest one descends from are *live*. The others were *abandoned* by a job that went back, and
 * go first. */
#ifndef CKPT_KEEP_H
#define CKPT_KEEP_H

#include "src/volume/query.h"

typedef struct {
    int64_t number;
    uint64_t serial;
    uint64_t parent; /* the highest serial that it can descend from */
    unsigned flags;
} ckpt_checkpoint;

/* The checkpoints from the oldest that keep could remove on, so that a commit need not read the
 * catalog to decide. Zeroed is empty. */
typedef struct {
    bool loaded;
    bool applied;            /* keep=N was applied at the last commit, which added no checkpoint */
    ckpt_buffer checkpoints; /* ckpt_checkpoint, by serial */
} ckpt_lineage;

/* Each takes a row of any role, and ignores one that is no sound checkpoint. */
void ckpt__lineage_add(ckpt_lineage *lineage, const ckpt_row *row);
void ckpt__lineage_remove(ckpt_lineage *lineage, const ckpt_row *row);
void ckpt__lineage_flag(ckpt_lineage *lineage, const ckpt_row *row);
/* Starts again from rows in any order. */
void ckpt__lineage_load(ckpt_lineage *lineage, const ckpt_rows *rows);
/* Forgets the oldest checkpoints as long as keep cannot remove them. */
void ckpt__lineage_tidy(ckpt_lineage *lineage);

/* Appends the numbers of the checkpoints before `serial` that it does not descend from. */
void ckpt__lineage_abandoned(const ckpt_lineage *lineage, uint64_t serial, ckpt_buffer *numbers);

typedef struct {
    uint64_t tip;           /* the serial that the job's state descends from */
    uint64_t room;          /* how many may stay, beside the step being committed */
    int64_t current;        /* stays in any case */
    const ckpt_rows *going; /* sorted; they go anyway */
} ckpt_keep_rule;

/* Appends to `surplus` the int64_t numbers of live checkpoints that go, and to `abandoned`, newest
 * first, those of abandoned ones that may go. Gives how many stay that keep could have removed. */
uint64_t ckpt__plan_keep(const ckpt_lineage *lineage, ckpt_keep_rule rule, ckpt_buffer *surplus,
                         ckpt_buffer *abandoned);

#endif
