/* dump --csv: a table with a row for each value, over any number of steps. Its columns are the
 * step, its time, one for each axis, and the value. */
#ifndef CKPT_INSPECT_CSV_H
#define CKPT_INSPECT_CSV_H

#include "tour.h"

/* Set the first, and zero the rest. */
typedef struct {
    inspect_tour *tour;
    bool has_heading, is_complex;
    int axes;
} inspect_csv;

/* Adds the rows of a box in the tour's present step. A hole without a value has no row. */
ckpt_status inspect_add_to_csv(inspect_csv *csv, const ckpt_entry *entry, const ckpt_box *box);

#endif
