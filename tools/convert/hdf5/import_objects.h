/* Puts all of an object but a dataset's values: its attributes, and its record (original.h).
 * Rank 0 does so alone, and each call returns at once on the others. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_OBJECTS_H
#define CKPT_TOOLS_HDF5_IMPORT_OBJECTS_H

#include "importer.h"

/* To sort a group's links HDF5 holds them all in memory. */
enum { MAX_SORTED_LINKS = 100000 };

/* `owner` is the name in the step of what is at `path`, or NULL for the step's own group. */
ckpt_status import_describe_group(importer *im, hid_t group, const char *path, const char *owner);
ckpt_status import_describe_type(importer *im, hid_t type, const char *path, const char *owner);
/* `kind` is ORIGINAL_DATASET or ORIGINAL_DIMENSION. */
ckpt_status import_describe_dataset(importer *im, dataset *d, original_kind kind, const char *path,
                                    const char *owner);
/* `file` is NULL unless the link is external. */
ckpt_status import_describe_link(importer *im, original_kind kind, const char *file,
                                 const char *target, const char *owner);

#endif
