/* Walks the groups of one step. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_TREE_H
#define CKPT_TOOLS_HDF5_IMPORT_TREE_H

#include "importer.h"

/* Puts all that is below `group_path` into the step, and the group's attributes on the step. */
ckpt_status import_tree(importer *im, const char *group_path);

#endif
