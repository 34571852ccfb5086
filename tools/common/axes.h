/* What an array's attributes "dims", "origin" and "spacing" say of its axes, in C order. */
#ifndef CKPT_TOOLS_AXES_H
#define CKPT_TOOLS_AXES_H

#include "ckpt_tools.h"

#define AXES_NAMES "dims"
#define AXES_ORIGIN "origin"
#define AXES_SPACING "spacing"
#define AXES_SEPARATORS " ,\t\r\n"

enum { AXES_NAME_BYTES = 257 }; /* netCDF's limit, and a NUL */

typedef struct {
    int named; /* -1 if "dims" is there, but is not a list of names that datasets can have */
    char name[CKPT_MAX_DIMS][AXES_NAME_BYTES];
    /* How many values each attribute has: 0 if it is absent, and -1 if it is not such numbers. */
    int origins, spacings;
    double origin[CKPT_MAX_DIMS], spacing[CKPT_MAX_DIMS]; /* 0 and 1 unless given */
} axes;

/* A single origin or spacing holds for every axis. */
ckpt_status axes_read(ckpt_reader *r, const char *array, axes *out);
/* Whether the attributes place a grid of this many dimensions. */
bool axes_are_placed(const axes *a, int ndims);

#endif
