/* What a container's history must be, as a plain array. */
#ifndef CKPT_TESTS_HISTORY_MODEL_H
#define CKPT_TESTS_HISTORY_MODEL_H

#include "tests/history/content.h"

enum { MODEL_NUMBERS = 16, MODEL_NONE = -1 };

/* Versions only grow, so they give the order of commits. */
typedef struct {
    bool is_series;
    bool present[MODEL_NUMBERS];
    content steps[MODEL_NUMBERS];
    int current; /* or MODEL_NONE */
} model;

void model_commit(model *m, const content *step, int keep);
/* Removes the steps from `first` to `last`. */
void model_remove(model *m, int first, int last);
void model_set_current(model *m, int number);

/* Local. The handle lists the same steps, in the same order of commit, with the same current one.
 * Otherwise CKPT_EMISMATCH. */
ckpt_status model_compare(const model *m, ckpt_container *c);

#endif
