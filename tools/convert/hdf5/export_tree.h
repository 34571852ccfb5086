/* Builds the groups, datasets, attributes and links of one step.
 * Invariants: every group exists before the first dataset does, so an entry whose name a group
 * needs ("a" beside "a/b") is known by then, and any rank finds the same place for it. Soft and
 * external links come last, so nothing is written through one. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_TREE_H
#define CKPT_TOOLS_HDF5_EXPORT_TREE_H

#include "exporter.h"

/* Fills the step's group with all but the values of deferred datasets. One process does this, with
 * the file to itself. */
ckpt_status export_tree(exporter *e);

#endif
