/* The catalog: a container's steps, which checkpoint is current, and how steps come and go.
 * One file (single.c) and a series of files (series.c) implement `ckpt_catalog_ops`. catalog.c
 * holds the rules that they share, so that both give the same history for the same calls.
 * All calls are local, and those that change anything are rank 0's. */
#ifndef CKPT_CATALOG_H
#define CKPT_CATALOG_H

#include "keep.h"
#include "src/volume/change.h"

typedef struct ckpt_catalog ckpt_catalog;

/* A step on its way into the catalog. */
typedef struct {
    /* Given by the caller. */
    ckpt_volume *volume;
    const ckpt_step_record *record;
    ckpt_pointer place;         /* of the record, in the volume */
    const ckpt_buffer *dropped; /* int64_t: further steps that go when this one comes; or NULL */
    bool adopted;               /* it is a dead job's pending step */
    /* Filled in by ckpt__catalog_prepare(). */
    ckpt_row row;
    ckpt_rows removed; /* sorted; the caller frees them */
    ckpt_current current;
    ckpt_header header;
} ckpt_addition;

/* `number` is that of the step, for a file that is meant to hold only one. */
typedef ckpt_status (*ckpt_volume_visitor)(void *context, ckpt_volume *v, int64_t number,
                                           ckpt_status opened);

typedef struct {
    /* Rank 0. Opens or creates the storage, as the mode says. */
    ckpt_status (*open)(ckpt_catalog *k);
    /* Rank 0. Sees what others have changed. */
    ckpt_status (*refresh)(ckpt_catalog *k);
    /* Rank 0 describes what has changed since it last did, and the other ranks follow. A rank that
     * is given NULL, or fails, reads storage for itself until it can follow again. */
    void (*describe)(ckpt_catalog *k, ckpt_buffer *out);
    ckpt_status (*follow)(ckpt_catalog *k, const ckpt_buffer *description);

    /* Appends the rows that match. A step whose row is lost comes as a checkpoint of serial 0, so
     * that a restart reports it and does not pass over it in silence. */
    ckpt_status (*query)(ckpt_catalog *k, const ckpt_query *query, ckpt_rows *rows);
    ckpt_status (*current)(ckpt_catalog *k, ckpt_current *out);
    /* Gives the volume that holds a step, and appends its row if there is such a step. Free `*v`
     * whatever the outcome. */
    ckpt_status (*locate)(ckpt_catalog *k, int64_t number, ckpt_volume **v, ckpt_rows *rows);
    /* Visits every file, with the outcome of opening it. */
    ckpt_status (*each_volume)(ckpt_catalog *k, ckpt_volume_visitor visit, void *context);
    /* The volume whose header names a pending step, or NULL. */
    ckpt_status (*pending)(ckpt_catalog *k, ckpt_volume **v);
    /* The least limit of a hold (see lock.h) that keeps every step in place. */
    ckpt_status (*hold_limit)(ckpt_catalog *k, uint64_t *limit);

    /* Gives a claimed volume for a new step, and the step's serial. */
    ckpt_status (*start)(ckpt_catalog *k, int64_t number, ckpt_volume **v, uint64_t *serial);
    /* Takes back a step that was started, and cuts its file to `length` unless that is 0. Tells
     * whether a restart is now sure not to find the step. */
    bool (*abandon)(ckpt_catalog *k, ckpt_volume *v, uint64_t length);
    /* Writes the catalog of an addition, for which `change` says all, and fills in its header. */
    ckpt_status (*prepare)(ckpt_catalog *k, ckpt_addition *addition, ckpt_change *change);
    ckpt_status (*publish)(ckpt_catalog *k, const ckpt_addition *addition);
    /* Removes steps, changes flags or moves the current checkpoint. */
    ckpt_status (*edit)(ckpt_catalog *k, const ckpt_change *change);

    /* Rank 0. Ends its claim or, after a failed open, removes what that created. */
    ckpt_status (*close)(ckpt_catalog *k, bool opened);
    void (*free)(ckpt_catalog *k);
    /* Rank 0, once a dead job's pending step has been judged. Removes orphaned subfiles. */
    ckpt_status (*sweep)(ckpt_catalog *k);
} ckpt_catalog_ops;

/* How a job came by its state; a later one in this list outranks an earlier. */
typedef enum {
    CKPT_TIP_CURRENT,  /* for all that we know, from the current checkpoint */
    CKPT_TIP_SELECTED, /* it has read a checkpoint by number */
    CKPT_TIP_RESUMED,  /* by a restart, or ckpt_set_current() */
    CKPT_TIP_COMMITTED
} ckpt_tip_kind;

/* A step's place in its history. A copy keeps it, so that the copy of a series' file can take the
 * place of the original. Zeroed is none. */
typedef struct {
    uint64_t serial, skipped;
    uint64_t next_serial; /* the stamp of a file that holds only this step, or 0 */
} ckpt_provenance;

struct ckpt_catalog {
    const ckpt_catalog_ops *ops;
    ckpt_setup *setup;
    const char *path; /* absolute, with links resolved */
    ckpt_mode mode;
    bool leads;          /* this is rank 0 */
    ckpt_volume *volume; /* the volume that all ranks keep open, if one holds every step */

    ckpt_lineage lineage;
    ckpt_tip_kind tip_kind;
    uint64_t tip; /* the serial that the job's state descends from */
    /* What lies above where the job resumed, and is older than its own steps, is abandoned. */
    bool has_resumed;
    ckpt_current resumed;
    uint64_t first_own_serial; /* 0 until it has begun a step */
    ckpt_provenance copied;    /* of the step that is being written, if it is a copy */
};

/* Each gives a catalog that has touched nothing yet, and that borrows its arguments. */
ckpt_status ckpt__single_new(ckpt_setup *setup, const char *path, ckpt_mode mode, bool leads,
                             ckpt_catalog **out);
ckpt_status ckpt__series_new(ckpt_setup *setup, const char *path, ckpt_mode mode, bool leads,
                             ckpt_catalog **out);
/* Accepts NULL. */
void ckpt__catalog_free(ckpt_catalog *k);

/* Each appends rows. */
ckpt_status ckpt__catalog_list(ckpt_catalog *k, ckpt_rows *rows);
ckpt_status ckpt__catalog_find(ckpt_catalog *k, int64_t number, ckpt_rows *rows);
/* CKPT_ENOENT if there is no such step. */
ckpt_status ckpt__catalog_require(ckpt_catalog *k, int64_t number, ckpt_rows *rows);
ckpt_status ckpt__no_such_step(int64_t number);
/* The checkpoint `from`, or the next lower, or failing that the highest; none of those in `gone`,
 * which may be NULL. */
ckpt_status ckpt__catalog_successor(ckpt_catalog *k, int64_t from, const ckpt_rows *gone,
                                    ckpt_current *out);
/* What is current once the sorted steps in `gone` are. */
ckpt_status ckpt__catalog_current_without(ckpt_catalog *k, const ckpt_rows *gone,
                                          ckpt_current *out);

/* Appends, sorted, the checkpoints that were abandoned on the way to the current one (CAT-5). */
ckpt_status ckpt__catalog_abandoned(ckpt_catalog *k, ckpt_rows *abandoned);

/* Notes that the job's state is that of a checkpoint: `from.number`, with the serial `tip` or else
 * an older one. If `from` is none, the job starts afresh. */
void ckpt__catalog_resume(ckpt_catalog *k, ckpt_tip_kind kind, ckpt_current from, uint64_t tip);
/* CKPT_EEXIST if a step with `flags` would take a role from the `old` one of its number. */
ckpt_status ckpt__catalog_check_replacement(ckpt_catalog *k, const ckpt_step *old, unsigned flags);
/* Gives the volume for a new step, and fills in its serial and `skipped`. It takes over the pin of
 * the `old` step of its number, which may be NULL. */
ckpt_status ckpt__catalog_start(ckpt_catalog *k, const ckpt_row *old, ckpt_step_record *record,
                                ckpt_volume **v);
/* Writes the catalog that adds a step. Any step of the same number goes, as do the dropped ones and
 * what keep=N removes. */
ckpt_status ckpt__catalog_prepare(ckpt_catalog *k, ckpt_addition *addition);
/* Makes it count, once every rank has synced. */
ckpt_status ckpt__catalog_publish(ckpt_catalog *k, const ckpt_addition *addition);

/* Removes these sorted steps, and gives their space back. */
ckpt_status ckpt__catalog_remove(ckpt_catalog *k, const ckpt_rows *removed);
/* Removes what keep=N would at a commit, unless a backup is under way. */
ckpt_status ckpt__catalog_apply_keep(ckpt_catalog *k);
/* Sets or clears one flag of a step. Clearing CKPT_FAILED makes the step current. */
ckpt_status ckpt__catalog_flag(ckpt_catalog *k, int64_t number, unsigned flag, bool set);

#endif
