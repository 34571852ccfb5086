/* What a dataset's values depend on: filters, raw files, and the sources of a virtual dataset.
 * HDF5 reads a source that it cannot open as fill values, without a word. */
#ifndef CKPT_TOOLS_HDF5_SOURCES_H
#define CKPT_TOOLS_HDF5_SOURCES_H

#include "h5.h"

/* CKPT_EVERSION, with the cause, if the dataset's values cannot be read here, or might silently be
 * wrong. */
ckpt_status sources_check(hid_t dataset);
/* The lowest free descriptor, or -1 if none is left. HDF5 keeps each source open until the virtual
 * dataset is closed, so a read that leaves a descriptor free has not lacked one. */
int sources_free_descriptor(void);
/* The failure where not even one element can be read with the descriptors that there are. */
ckpt_status sources_too_many(void);

#endif
