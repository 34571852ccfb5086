/* Which datasets from-scr takes, in what order, and as which steps. */
#ifndef CKPT_CONVERT_SCR_PLAN_H
#define CKPT_CONVERT_SCR_PLAN_H

#include "scr/metadata/prefix.h"

typedef struct {
    const ckpt_scr_dataset *dataset;
    int64_t number;           /* of its step */
    bool numbered;            /* false if its name was to give the number, and has none */
    bool stored, restartable; /* the container holds it; as a checkpoint that has not failed */
} scr_task;

/* One task for each dataset of the prefix, in the same order. */
typedef struct {
    scr_task *tasks;
    size_t count;
    scr_task **queue; /* the chosen ones, oldest first, so that commit order is time order */
    size_t queued;
    uint64_t bytes; /* of those */
    ckpt_arena arena;
} scr_plan;

/* `list` is as for --steps, in ids and names. Free `plan` whatever the outcome. */
ckpt_status scr_plan_make(scr_plan *plan, const ckpt_scr_prefix *prefix, const char *list,
                          bool number_from_label);
void scr_plan_free(scr_plan *plan);

/* CKPT_EARG unless the chosen datasets that may be intact have numbers, and distinct ones. */
ckpt_status scr_plan_check_numbers(const scr_plan *plan);
/* Marks the datasets that `c` holds already, under whatever number: same name, same time. */
ckpt_status scr_plan_find_stored(scr_plan *plan, ckpt_container *c);
/* The stored checkpoint that SCR would restart from, else the highest; NULL if there is none. */
const scr_task *scr_plan_current(const scr_plan *plan, const ckpt_scr_prefix *prefix);

#endif
