/* Carries an object's attributes into the step. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_ATTRS_H
#define CKPT_TOOLS_HDF5_IMPORT_ATTRS_H

#include "importer.h"

/* Shows each attribute's values as far as ckpt's types can, and adds those that are not plain to
 * the object's record. */
ckpt_status import_attrs(importer *im, import_object *o);

#endif
