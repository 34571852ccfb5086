/* Names the dimensions of datasets for netCDF, xarray and h5py, from their axes (axes.h).
 *
 * A dimension's scale is the array of its coordinates, if there is one. Otherwise it is a new
 * dataset beside the first that uses it, which holds coordinates if "origin" or "spacing" gives
 * them. HDF5's own calls for this are in a further library, and take quadratic time. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_SCALES_H
#define CKPT_TOOLS_HDF5_EXPORT_SCALES_H

#include "exporter.h"

/* `names` are those of the datasets, each with its NUL. */
ckpt_status export_scales(exporter *e, ckpt_slice names);

#endif
