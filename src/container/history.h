/* A container's steps, whether they lie in one file or in a series. All calls are local, and those
 * that change anything are rank 0's. */
#ifndef CKPT_HISTORY_H
#define CKPT_HISTORY_H

#include "container.h"

/* Each appends rows. */
ckpt_status ckpt__history_query(ckpt_container *c, const ckpt_query *query, ckpt_rows *rows);
ckpt_status ckpt__history_find(ckpt_container *c, int64_t number, ckpt_rows *rows);
/* CKPT_ENOENT if there is no such step. */
ckpt_status ckpt__history_require(ckpt_container *c, int64_t number, ckpt_rows *rows);
ckpt_status ckpt__history_current(ckpt_container *c, bool *found, int64_t *number);
/* The checkpoint `from`, or the next lower, or failing that the highest; none of those in `gone`,
 * which may be NULL. */
ckpt_status ckpt__history_successor(ckpt_container *c, int64_t from, const ckpt_rows *gone,
                                    bool *found, int64_t *number);
/* What is current once the sorted steps in `gone` are. */
ckpt_status ckpt__history_current_without(ckpt_container *c, const ckpt_rows *gone, bool *found,
                                          int64_t *number);

/* A step on its way into the container. Zeroed is empty. */
typedef struct {
    bool in_zone; /* the caller's choice: see ckpt_change */
    ckpt_header header;
    ckpt_rows removed;
} ckpt_addition;

/* Writes the catalog that adds the step, whose record lies at `place` in `v`. Any step of the same
 * number goes, as do the `dropped` numbers (may be NULL) and, if `keep`, what that option removes.
 */
ckpt_status ckpt__history_prepare(ckpt_container *c, ckpt_volume *v, const ckpt_step_record *record,
                                  const ckpt_pointer *place, const ckpt_buffer *dropped,
                                  uint64_t keep, ckpt_addition *addition);
/* Makes it count, once every rank has synced. */
ckpt_status ckpt__history_publish(ckpt_container *c, ckpt_volume *v, const ckpt_addition *addition);

/* Removes these sorted steps, and gives their space back. */
ckpt_status ckpt__history_remove(ckpt_container *c, const ckpt_rows *removed);
/* Sets CKPT_FAILED on a step, or clears it and makes the step current. */
ckpt_status ckpt__history_mark(ckpt_container *c, int64_t number, bool failed);
/* Checks that it could, and adds the step to the empty `row`. */
ckpt_status ckpt__history_markable(ckpt_container *c, int64_t number, bool failed, ckpt_rows *row);

#endif
