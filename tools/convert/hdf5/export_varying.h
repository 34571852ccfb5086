/* Fills a dataset that holds strings, references or sequences, from the arrays that
 * import_varying.h describes. Every object must exist by then, for the references. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_VARYING_H
#define CKPT_TOOLS_HDF5_EXPORT_VARYING_H

#include "export_sets.h"

ckpt_status export_fill_varying(exporter *e, export_set *set);

#endif
