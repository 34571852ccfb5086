/* Copies the content of entries into datasets, a tile at a time. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_DATA_H
#define CKPT_TOOLS_HDF5_EXPORT_DATA_H

#include "exporter.h"

/* An entry as an array: a file is one of bytes. */
ckpt_box export_box(const ckpt_entry *entry);
ckpt_type export_type(const ckpt_entry *entry);
bool export_is_deferred(const exporter *e, const ckpt_entry *entry);
/* Writes all of an entry. */
ckpt_status export_fill(exporter *e, const ckpt_entry *entry, hid_t dataset);
/* Writes this rank's share of the step's deferred entries. */
ckpt_status export_fill_deferred(exporter *e);

#endif
