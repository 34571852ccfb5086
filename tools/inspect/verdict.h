/* What verification found, and what to do about it. */
#ifndef CKPT_INSPECT_VERDICT_H
#define CKPT_INSPECT_VERDICT_H

#include "util/buffer.h"

#include <limits.h>

typedef enum {
    OUTCOME_SOUND,
    OUTCOME_REPAIRABLE, /* damaged, but reads heal all of it */
    OUTCOME_DAMAGED,
    OUTCOME_UNCHECKED, /* an I/O error, or a newer format */
    OUTCOME_REMOVED,   /* by a writer, meanwhile */
    OUTCOME_LOCAL,     /* its data is on nodes that are out of reach */
    OUTCOMES
} inspect_outcome;

typedef struct {
    ckpt_step step;
    inspect_outcome outcome;
    uint64_t lost_entries;
    bool lost_subfile, lost_index; /* or its record */
    bool has_repairable;
} inspect_checked_step;

typedef struct {
    const char *path;
    bool is_series;
    char broken_file[NAME_MAX + 1]; /* a series: its newest file that does not open, or "" */
    bool opens;                     /* as a restart or ckpt-edit would open it */
    bool is_complete; /* no step that was passed over can be a newer sound checkpoint */
    bool has_current, has_pending;
    int64_t current, pending;
    inspect_outcome records;
    ckpt_buffer steps; /* inspect_checked_step, newest first */
    size_t counts[OUTCOMES];
} inspect_verdict;

static inline bool inspect_is_readable(inspect_outcome outcome) {
    return outcome == OUTCOME_SOUND || outcome == OUTCOME_REPAIRABLE;
}

static inline size_t inspect_count_readable(const inspect_verdict *verdict) {
    return verdict->counts[OUTCOME_SOUND] + verdict->counts[OUTCOME_REPAIRABLE];
}

static inline bool inspect_is_offered(const ckpt_step *step) {
    return (step->flags & (CKPT_CHECKPOINT | CKPT_FAILED)) == CKPT_CHECKPOINT;
}

/* Damaged if anything is; else unchecked, or else repairable, if anything is; else sound. */
inspect_outcome inspect_overall(const inspect_verdict *verdict);
/* It may be repairable, since a restart would take it. NULL if there is none among the steps that
 * were checked. */
const ckpt_step *inspect_newest_sound(const inspect_verdict *verdict);

typedef void (*inspect_advice_visitor)(void *context, const char *purpose, const char *command);
/* The commands that help, the most urgent first. */
void inspect_each_advice(const inspect_verdict *verdict, inspect_advice_visitor visit,
                         void *context);

#endif
