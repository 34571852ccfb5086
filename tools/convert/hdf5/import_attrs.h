/* Reads attributes: the user's, into the step, and those that to-hdf5 left for us. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_ATTRS_H
#define CKPT_TOOLS_HDF5_IMPORT_ATTRS_H

#include "importer.h"

/* Both give CKPT_ENOENT if the object has no such attribute. */
ckpt_status import_number(hid_t object, const char *key, int64_t *value);
/* Adds the text and a NUL to `text`. */
ckpt_status import_text(hid_t object, const char *key, ckpt_buffer *text);
/* Puts the attributes of `object`, which is at `path`, on `owner`. */
ckpt_status import_attrs(importer *im, hid_t object, const char *path, const char *owner);

#endif
