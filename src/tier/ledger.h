/* The ledger: rank 0's list of the steps that have copies on the nodes, and its decisions about
 * them: which to drain next, and which local_keep removes. Local. The catalog has the last word, so
 * each entry is looked up again before it is acted on. */
#ifndef CKPT_LEDGER_H
#define CKPT_LEDGER_H

#include "src/container/container.h"

typedef struct {
    int64_t number;
    ckpt_subfile id; /* its serial is the step's */
    unsigned flags;
    bool inherited; /* an earlier job wrote it */
    bool suspect;   /* its copies are scrubbed before its next drain */
    bool given_up;  /* its drain has failed */
} ckpt_ledger_entry;

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer entries; /* by serial */
    uint64_t checkpoints;
    bool is_owed; /* the current checkpoint is to be drained */
} ckpt_ledger;

/* Enters the steps that are not drained, and the current checkpoint if it has copies. */
ckpt_status ckpt__ledger_load(ckpt_ledger *l, ckpt_container *c);
/* Forgets the steps that have gone, and reads the others' flags again. */
ckpt_status ckpt__ledger_refresh(ckpt_ledger *l, ckpt_container *c);
/* NULL if there is none. */
ckpt_ledger_entry *ckpt__ledger_find(const ckpt_ledger *l, uint64_t serial);
bool ckpt__ledger_has_undrained(const ckpt_ledger *l);
/* Appends to `dropped` the numbers of the undrained checkpoints that go if only the newest `room`
 * may stay. The one of the serial `busy` does not. */
void ckpt__ledger_surplus(const ckpt_ledger *l, const ckpt_container *c, uint64_t room,
                          uint64_t busy, ckpt_buffer *dropped);
/* The same for all that are older than `serial`. */
void ckpt__ledger_superseded(const ckpt_ledger *l, uint64_t serial, ckpt_buffer *dropped);
/* Forgets the drained steps but for the checkpoints among the newest `room`. */
void ckpt__ledger_trim(ckpt_ledger *l, uint64_t room);
/* Enters a step that has been committed. Room for it has been reserved. */
void ckpt__ledger_add(ckpt_ledger *l, const ckpt_step_record *record, uint64_t drain_every);
/* Gives the step to drain next, or NULL: the oldest of those that keep=N cannot remove and, if one
 * is owed, the checkpoint that a restart would take. */
ckpt_status ckpt__ledger_next(ckpt_ledger *l, ckpt_container *c, ckpt_ledger_entry **next);

/* Tells whether a step that has been started may go to the nodes: losing it there must leave the
 * container its restart point. `old` is the step of its number, or NULL. */
ckpt_status ckpt__may_be_local(ckpt_container *c, const ckpt_step_record *record,
                               const ckpt_row *old, bool *may);

#endif
