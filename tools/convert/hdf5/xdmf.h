/* Describes an export in XDMF, as a time series of grids. Arrays of one shape and geometry share a
 * grid, and their elements are its points.
 *
 * XDMF's readers take a dataset's path apart at colons and blanks, and know few types. A dataset
 * that they could not use gets a virtual one, with a plain name and type, in a second file. */
#ifndef CKPT_TOOLS_HDF5_XDMF_H
#define CKPT_TOOLS_HDF5_XDMF_H

#include "exporter.h"

/* The name of the description of the export at `path`, in `arena`; NULL if memory runs out. */
const char *xdmf_path(ckpt_arena *arena, const char *path);

/* Zeroed is empty. */
typedef struct {
    const char *path; /* of the export; set it first */
    ckpt_buffer steps, grids;
    bool has_views;
    hid_t views; /* the further file, if it `has_views` */
    uint64_t view_count;
    ckpt_arena arena;
} xdmf_series;

/* Adds the step that `e` has open, whose tree is built. */
ckpt_status xdmf_add_step(xdmf_series *x, exporter *e);
/* Takes back a step that has proved damaged. */
void xdmf_drop_step(xdmf_series *x, int64_t number);
/* If `status` is CKPT_OK, writes the description beside the export. Always frees `x`. */
ckpt_status xdmf_end(xdmf_series *x, const cli_call *call, ckpt_status status);

#endif
