/* How a container looks in HDF5: step N is the group /step_N, and its entry NAME the dataset
 * /step_N/NAME. What HDF5 has no place for goes into attributes whose names begin with "ckpt.".
 * docs/hdf5-reference.md describes each. */
#ifndef CKPT_TOOLS_HDF5_LAYOUT_H
#define CKPT_TOOLS_HDF5_LAYOUT_H

#include <inttypes.h>

#define LAYOUT_STEP_PREFIX "step_"
#define LAYOUT_STEP LAYOUT_STEP_PREFIX "%" PRId64

#define LAYOUT_RESERVED "ckpt."
/* Goes before a user's key that begins with LAYOUT_RESERVED. */
#define LAYOUT_ESCAPE "ckpt.user."

/* Attributes of the root group. */
#define LAYOUT_FORMAT "ckpt.format"
#define LAYOUT_CURRENT "ckpt.current"
/* Attributes of a step's group. */
#define LAYOUT_LABEL "ckpt.label"
#define LAYOUT_FLAGS "ckpt.flags"
#define LAYOUT_WRITERS "ckpt.writers"
#define LAYOUT_SERIAL "ckpt.serial"
#define LAYOUT_TIME "ckpt.time_ns"
/* Attributes of a dataset. */
#define LAYOUT_NAME "ckpt.name"
#define LAYOUT_WRITER "ckpt.writer"
#define LAYOUT_SHARED "ckpt.shared"
#define LAYOUT_UNTILED "ckpt.untiled"
#define LAYOUT_BLOCKS "ckpt.blocks.%" PRIu64
#define LAYOUT_SCALES "ckpt.scales"
/* Of any object: it was made again as another program's file had it. */
#define LAYOUT_FOREIGN "ckpt.foreign"
/* In the container: what is needed for that. See original.h. */
#define LAYOUT_ORIGINAL "ckpt.hdf5"

/* The two arrays of ragged rows, as ckpt_put_ragged() names them. */
#define LAYOUT_ROW_OFFSETS "offsets"
#define LAYOUT_ROW_VALUES "values"

/* The sum in LAYOUT_SCALES tells what to-hdf5 added to name dimensions. */
enum { LAYOUT_HAS_SCALES = 1, LAYOUT_IS_SCALE = 2, LAYOUT_ONLY_SCALE = 4 };

enum {
    /* Version 1 of the layout had tables of blocks in two dimensions, which netCDF refuses. */
    LAYOUT_VERSION = 2,
    /* Holds any of the names above, with its number. */
    LAYOUT_NAME_BYTES = 40,
    /* h5repack fails on an attribute that passes 64 KiB with its name, unless it is given -L. */
    LAYOUT_INLINE_BYTES = 48 << 10
};

#endif
