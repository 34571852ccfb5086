/* What an array's attributes "dims", "origin" and "spacing" say of its axes, in C order. */
#ifndef CKPT_TOOLS_HDF5_AXES_H
#define CKPT_TOOLS_HDF5_AXES_H

#include "exporter.h"

enum { AXES_NAME_BYTES = 257 }; /* netCDF's limit, and a NUL */

typedef struct {
    int named; /* -1 if "dims" is there, but is not a list of names that datasets can have */
    char name[CKPT_MAX_DIMS][AXES_NAME_BYTES];
    /* How many values each attribute has: 0 if it is absent, and -1 if it is not such numbers. */
    int origins, spacings;
    double origin[CKPT_MAX_DIMS], spacing[CKPT_MAX_DIMS]; /* 0 and 1 unless given */
} axes;

/* A single origin or spacing holds for every axis. */
ckpt_status axes_read(const exporter *e, const char *array, axes *out);
/* Whether the attributes place a grid of this many dimensions. */
bool axes_are_placed(const axes *a, int ndims);
/* Finds the coordinates of an axis: the chosen array of its name and length, in the directory of
 * `array` or the nearest above. `found` is its entry's name, or "". */
ckpt_status axes_find_coordinates(const exporter *e, const char *array, const char *axis,
                                  uint64_t length, char found[EXPORT_NAME_BYTES]);

#endif
