/* Writes attributes in forms that h5py reads as plain values, and that h5repack can copy. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_ATTRS_H
#define CKPT_TOOLS_HDF5_EXPORT_ATTRS_H

#include "exporter.h"

ckpt_status export_number(hid_t object, const char *key, int64_t value);
ckpt_status export_text(hid_t object, const char *key, const char *text);
/* Writes one of the user's attributes. */
ckpt_status export_attr(hid_t object, const ckpt_attr *attr, const void *values);
/* Records who put which block of an array. */
ckpt_status export_blocks(const exporter *e, const ckpt_entry *entry, hid_t dataset);

#endif
