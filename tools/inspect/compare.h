/* Compares two pieces of one box, bit for bit or within a tolerance. */
#ifndef CKPT_INSPECT_COMPARE_H
#define CKPT_INSPECT_COMPARE_H

#include "piece.h"

/* Two numbers a and b are close if |a - b| <= absolute + relative |b|. */
typedef struct {
    bool given;
    double relative, absolute;
} inspect_tolerance;

/* Whether values of these two types are compared as numbers. */
bool inspect_tolerates(const inspect_tolerance *tolerance, ckpt_type a, ckpt_type b);

/* One element on both sides. */
typedef struct {
    bool found, lacks_value[2];
    uint64_t at[CKPT_MAX_DIMS];
    _Alignas(double) uint8_t values[2][INSPECT_WIDEST];
} inspect_spot;

/* Zeroed is none. */
typedef struct {
    uint64_t count;     /* of the elements, or strings, that differ */
    inspect_spot first; /* of those, in C order */
    /* The largest error between finite numbers: of those that differ, or if none does, of all. */
    inspect_spot worst;
    double error;
    bool worst_differs;
} inspect_differences;

/* Two holes are equal, whatever their fills. */
void inspect_compare(const inspect_tolerance *tolerance, const inspect_piece pieces[2],
                     const ckpt_box *box, inspect_differences *out);
void inspect_merge_differences(inspect_differences *into, const inspect_differences *more);

#endif
