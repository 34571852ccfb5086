/* The local tier of a container: its shelf on each node, and the drain that runs beside the job.
 * Drains start and end only inside collective calls. Each call here does nothing if the container
 * has no tier.
 * Invariant: a step keeps the flag CKPT_LOCAL until every node has synced its bytes in the
 * container, and its space is not used again while a drain may be writing there. */
#ifndef CKPT_TIER_H
#define CKPT_TIER_H

#include "drain.h"
#include "ledger.h"
#include "src/volume/usage.h"

typedef struct ckpt_tier {
    ckpt_shelf shelf;
    ckpt_ledger ledger;
    size_t bypassed;
    ckpt_failure bypass;    /* why the last step went straight to the container */
    ckpt_failure failure;   /* agreed: of a drain, until a call has reported it */
    bool reports_inherited; /* the loss of an earlier job's step is a failure too */
    bool has_committed;
    bool may_be_due; /* something has happened since rank 0 last found nothing to drain */

    /* The drain under way, on all ranks. */
    bool is_draining;
    ckpt_ledger_entry draining;
    ckpt_volume *volume;
    ckpt_loaded_record loaded;
    ckpt_holdings holdings;
    ckpt_drain_task drain;
    ckpt_queue queue;
    atomic_bool commit_runs;
    bool lacks_parity;
    bool is_queued; /* on this rank */
} ckpt_tier;

/* Makes the tier if the options ask for one, and sweeps what dead jobs have left on the nodes. */
ckpt_agreed ckpt__tier_open(ckpt_container *c);
/* Drains what must be, and leaves on the nodes only what a restart can use. */
ckpt_agreed ckpt__tier_close(ckpt_container *c);
void ckpt__tier_free(ckpt_container *c);

typedef enum {
    CKPT_TEND_QUIETLY,       /* a failure is kept for a later call */
    CKPT_TEND_BEFORE_CHANGE, /* keep=N is left to the change */
    CKPT_TEND_ONCE,
    CKPT_TEND_TO_THE_END /* waits for every drain that is due */
} ckpt_tending;

/* Local. Whether this rank's part of a drain is unfinished. */
bool ckpt__tier_is_busy(ckpt_container *c);
/* Local. Tells the drain whether to give way to a call that holds the job up. */
void ckpt__tier_set_commit_runs(ckpt_container *c, bool runs);
/* Completes a drain that has ended, and starts the next. */
ckpt_agreed ckpt__tier_tend(ckpt_container *c, ckpt_tending how);
/* Waits for the drains of all steps that keep=N cannot remove, even those that have failed once,
 * and if asked for that of the checkpoint that a restart would take. There must be a tier. */
ckpt_agreed ckpt__tier_drain_all(ckpt_container *c, bool with_checkpoint);
/* After a restart from the nodes. Starts to drain that checkpoint, unless none is ever to be. */
void ckpt__tier_resume(ckpt_container *c);
/* Drains one step, and waits for that. A failure is kept for a later call. */
void ckpt__tier_drain_step(ckpt_container *c, uint64_t serial);
/* Stops the drain if it is of a step from `low` to `high`. The next tending starts it again. */
void ckpt__tier_pause(ckpt_container *c, int64_t low, int64_t high);
/* Rank 0, before a commit. Appends the numbers of the steps that local_keep removes with it. */
ckpt_status ckpt__tier_before_commit(ckpt_container *c, const ckpt_step *step,
                                     ckpt_buffer *dropped);
/* After a commit. With a NULL record, it has failed. `drain` is the step's option. */
void ckpt__tier_after_commit(ckpt_container *c, const ckpt_step_record *record, uint64_t drain);
/* After an edit, which may have removed steps or pinned one. */
void ckpt__tier_after_edit(ckpt_container *c);
/* Notes that a step goes straight to the container, for the agreed reason `why`. */
void ckpt__tier_bypass(ckpt_container *c, ckpt_agreed why);

#endif
