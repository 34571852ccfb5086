/* Copies the content of entries into datasets, a tile at a time. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_DATA_H
#define CKPT_TOOLS_HDF5_EXPORT_DATA_H

#include "export_storage.h"

/* Writes all of a dataset whose values do not vary in length. */
ckpt_status export_fill(exporter *e, export_set *set, const storage_plan *plan, hid_t dataset);
/* Writes this rank's share of the step's deferred datasets. With --compress it is collective, and
 * only rank 0 has the file open. `status` is that of opening the step's group. */
ckpt_status export_fill_deferred(exporter *e, ckpt_status status);

/* Puts one such field of a box of the dataset into `e->records`. */
ckpt_status export_load_field(exporter *e, export_set *set, size_t index, const ckpt_box *box);

#endif
