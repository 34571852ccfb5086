/* The attributes by which HDF5 and netCDF-4 name dimensions. A dimension is a dataset, called a
 * scale. It holds the coordinates, or nothing if the dimension is bare. */
#ifndef CKPT_TOOLS_HDF5_SCALES_H
#define CKPT_TOOLS_HDF5_SCALES_H

#include "tools/common/axes.h"

/* Of a scale. */
#define SCALE_CLASS "CLASS"
#define SCALE_CLASS_VALUE "DIMENSION_SCALE"
#define SCALE_NAME "NAME"
#define SCALE_NAME_IF_BARE "This is a netCDF dimension but not a netCDF variable."
#define SCALE_USERS "REFERENCE_LIST"
#define SCALE_ID "_Netcdf4Dimid" /* unique in the file */
/* Of a dataset that has scales. */
#define SCALES_LIST "DIMENSION_LIST"
#define SCALES_IDS "_Netcdf4Coordinates"

#endif
