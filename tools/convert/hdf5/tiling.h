/* Cuts a box into tiles that fit in memory. Pure arithmetic. */
#ifndef CKPT_TOOLS_HDF5_TILING_H
#define CKPT_TOOLS_HDF5_TILING_H

#include "ckpt.h"

enum { TILE_BYTES = 16 << 20 };

typedef struct {
    ckpt_box whole;
    uint64_t tile[CKPT_MAX_DIMS];
    uint64_t count; /* of tiles; 0 if the box is empty */
} tiling;

/* The box that covers an array. */
ckpt_box tiling_whole(int ndims, const uint64_t *shape);
/* `element_size` times the box's elements; UINT64_MAX if that does not fit. */
uint64_t tiling_bytes(const ckpt_box *box, uint64_t element_size);

/* Tiles of at most TILE_BYTES, or else of one `unit`, whose sides are multiples of the unit's. A
 * NULL unit is one element: the tiles, in order, then follow each other in the box's C order. */
tiling tiling_make(const ckpt_box *whole, const uint64_t *unit, uint64_t element_size);
ckpt_box tiling_tile(const tiling *tiles, uint64_t index);

#endif
