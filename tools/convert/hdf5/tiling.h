/* Cuts a box into tiles that fit in memory. Pure arithmetic. */
#ifndef CKPT_TOOLS_HDF5_TILING_H
#define CKPT_TOOLS_HDF5_TILING_H

#include "tools/common/boxes.h"

enum { TILE_BYTES = 16 << 20 };

typedef struct {
    ckpt_box whole;
    uint64_t tile[CKPT_MAX_DIMS];
    uint64_t count; /* of tiles; 0 if the box is empty */
} tiling;

/* Tiles of at most TILE_BYTES, or else of one `unit`, whose sides are multiples of the unit's. A
 * NULL unit is one element: the tiles, in order, then follow each other in the box's C order. */
tiling tiling_make(const ckpt_box *whole, const uint64_t *unit, uint64_t element_size);
/* The same, of at most `units` units. */
tiling tiling_of_units(const ckpt_box *whole, const uint64_t *unit, uint64_t units);
ckpt_box tiling_tile(const tiling *tiles, uint64_t index);
/* The longest box of at most `most` elements, and at least one, that goes on in C order from the
 * element `first` of an array. */
ckpt_box tiling_run(const ckpt_box *whole, uint64_t first, uint64_t most);
/* The index of the tile that holds the element `at`. */
uint64_t tiling_index(const tiling *tiles, const uint64_t *at);

/* The smallest box of whole units, counted from the array's origin, that holds `box`. */
ckpt_box tiling_align(const ckpt_box *box, const uint64_t *unit);

#endif
