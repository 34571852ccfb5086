/* What a container's history must be, as plain arrays. One file and a series have the same. */
#ifndef CKPT_TESTS_HISTORY_MODEL_H
#define CKPT_TESTS_HISTORY_MODEL_H

#include "tests/history/content.h"

enum { MODEL_NUMBERS = 16, MODEL_NONE = -1 };

/* Versions only grow, so they give the order of commits. */
typedef struct {
    bool present[MODEL_NUMBERS];
    content steps[MODEL_NUMBERS];
    int current; /* or MODEL_NONE */
    /* The version that each checkpoint continued, if its job had gone back; else its own less 1. */
    uint64_t parent[MODEL_NUMBERS];

    /* Of the job that is running. */
    bool has_state;     /* otherwise it continues the current checkpoint */
    uint64_t state;     /* the version that it continues */
    int resumed;        /* the number that it resumed from, or MODEL_NONE */
    uint64_t first_own; /* its first version since then */
} model;

/* A job resumes from the current checkpoint, or starts afresh if there is none. */
void model_restart(model *m, uint64_t next_version);
/* Whether ckpt_begin() must refuse the step. */
bool model_refuses(const model *m, const content *step);
void model_commit(model *m, const content *step, int keep);
/* Removes the steps from `first` to `last`. */
void model_remove(model *m, int first, int last);
void model_set_current(model *m, int number, uint64_t next_version);

/* Local. The handle lists the same steps, in the same order of commit, with the same current one.
 * Otherwise CKPT_EMISMATCH. */
ckpt_status model_compare(const model *m, ckpt_container *c);

#endif
