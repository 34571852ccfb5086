/* Makes the groups of a step, and the links of another program's file. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_GROUPS_H
#define CKPT_TOOLS_HDF5_EXPORT_GROUPS_H

#include "export_sets.h"

/* Sets up the list that an object is created with to track what its original tracked. */
ckpt_status export_track_order(const original *o, hid_t creation);
/* Makes the group of the first `length` bytes of `name`, and those above it, unless they exist.
 * `links` is how links are created. */
ckpt_status export_need_group(const exporter *e, const char *name, size_t length, hid_t links);
/* Makes a link of any kind. */
ckpt_status export_link(const exporter *e, export_set *link, hid_t links);
/* Gives a group's links the order of creation that they had. */
ckpt_status export_order_links(const exporter *e, export_set *group);

#endif
