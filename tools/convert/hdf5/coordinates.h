/* The arrays that hold the coordinates of other arrays' axes. */
#ifndef CKPT_TOOLS_HDF5_COORDINATES_H
#define CKPT_TOOLS_HDF5_COORDINATES_H

#include "exporter.h"
#include "tools/common/axes.h"

/* Finds the coordinates of an axis: the chosen array of its name and length, in the directory of
 * `array` or the nearest above. `found` is its entry's name, or "". */
ckpt_status axes_find_coordinates(const exporter *e, const char *array, const char *axis,
                                  uint64_t length, char found[EXPORT_NAME_BYTES]);

#endif
