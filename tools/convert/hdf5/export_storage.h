/* Chooses how HDF5 stores an entry. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_STORAGE_H
#define CKPT_TOOLS_HDF5_EXPORT_STORAGE_H

#include "exporter.h"

/* Sets up the list `creation` for an entry that fills `box`. */
ckpt_status export_storage(const exporter *e, const ckpt_entry *entry, const ckpt_box *box,
                           hid_t creation);

#endif
