/* A tour takes a view through the steps that a command has been given, while a scan reads them.
 * What cannot be read, or has been removed meanwhile, is named and passed over. */
#ifndef CKPT_INSPECT_TOUR_H
#define CKPT_INSPECT_TOUR_H

#include "scan.h"

/* Set the first two, and zero the rest. */
typedef struct {
    inspect_view *view;
    inspect_scan *scan;
    ckpt_buffer numbers; /* int64_t */
    uint64_t bytes;      /* of those steps */
    uint64_t unread;
    ckpt_status worst; /* of the causes of that; damage outranks the others */
} inspect_tour;

typedef ckpt_status (*inspect_step_visitor)(void *context, const inspect_view *view);

/* Chooses the steps of `list`. If that is NULL, it is `every` step, or else the one of --step. */
ckpt_status inspect_plan_tour(inspect_tour *tour, const char *list, bool every);
/* Unless `status` is a failure, visits each step. It then ends the scan and the tour, and leaves no
 * step selected. It fails if anything that exists could not be read. */
ckpt_status inspect_tour_steps(inspect_tour *tour, ckpt_status status, inspect_step_visitor visit,
                               void *context);
/* Reports a failure that the tour can pass over, and gives CKPT_OK for it. */
ckpt_status inspect_go_on(inspect_tour *tour, ckpt_status status);
/* The same as a job's `end`, whose context is the tour. */
ckpt_status inspect_end_on_tour(void *tour, inspect_subject *subject, ckpt_status status);

#endif
