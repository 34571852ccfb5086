/* Turns a dataset into entries. Puts only say where the bytes are; the flush reads them. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_ENTRIES_H
#define CKPT_TOOLS_HDF5_IMPORT_ENTRIES_H

#include "importer.h"

/* Puts the dataset at `path` as the entry `name`, or as one entry for each of its members. */
ckpt_status import_dataset(importer *im, const char *path, const char *name);

#endif
