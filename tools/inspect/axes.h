/* What an array's attributes dims, origin, spacing and units say about it. An attribute that does
 * not fit the array is ignored. */
#ifndef CKPT_INSPECT_AXES_H
#define CKPT_INSPECT_AXES_H

#include "ckpt_tools.h"

enum { INSPECT_WORD_BYTES = 128 }; /* longer names and units are cut */

typedef struct {
    char name[INSPECT_WORD_BYTES]; /* "dim0" unless the array names it */
    bool has_coordinates;          /* else the two below give the index */
    double origin, spacing;
} inspect_axis;

typedef struct {
    int count; /* the last dimension of strings is no axis */
    inspect_axis along[CKPT_MAX_DIMS];
    char units[INSPECT_WORD_BYTES];
    /* The step's attribute `time` as it prints, or "". */
    char time[INSPECT_WORD_BYTES];
    bool time_is_text;
} inspect_axes;

ckpt_status inspect_find_axes(ckpt_reader *reader, const ckpt_entry *entry, inspect_axes *out);

static inline long double inspect_coordinate(const inspect_axis *axis, long double index) {
    return axis->origin + index * axis->spacing;
}

#endif
