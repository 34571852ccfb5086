/* Builds the groups, datasets and attributes of one step.
 * Invariant: every group exists before the first dataset does, so an entry whose name a group
 * needs ("a" beside "a/b") is known by then, and any rank finds the same place for it. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_TREE_H
#define CKPT_TOOLS_HDF5_EXPORT_TREE_H

#include "exporter.h"

/* Creates the step's groups, datasets and attributes, and fills the datasets that are not
 * deferred. One process does this, with the file to itself. */
ckpt_status export_tree(exporter *e);

#endif
