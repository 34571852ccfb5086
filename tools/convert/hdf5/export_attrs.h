/* Writes an object's attributes. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_ATTRS_H
#define CKPT_TOOLS_HDF5_EXPORT_ATTRS_H

#include "export_sets.h"

/* Those of its record come first, as they were, and then the others of its name. `*names_axes`
 * tells whether "dims" was among the others. */
ckpt_status export_attrs(exporter *e, export_set *set, hid_t object, bool *names_axes);
/* Records who put which block of a dataset that `keeps_blocks`. */
ckpt_status export_blocks(const exporter *e, const export_set *set, hid_t dataset);

#endif
