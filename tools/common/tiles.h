/* Cuts an array into tiles that follow its stored blocks, so that reading tile by tile takes each
 * chunk about once, and spends nothing on large holes. Memory does not grow with the blocks. */
#ifndef CKPT_TOOLS_TILES_H
#define CKPT_TOOLS_TILES_H

#include "ckpt_tools.h"

typedef ckpt_status (*cli_tile_visitor)(void *context, const ckpt_box *tile);

typedef struct {
    ckpt_reader *readers[2]; /* the second may be NULL */
    /* One for each reader: arrays of one type and shape. */
    const ckpt_entry *entries;
    uint64_t room; /* the most elements in a tile; at least 1 */
    cli_tile_visitor visit;
    void *context;
} cli_tiling;

/* Visits disjoint tiles, in no set order, that hold every stored element of `box`. A tile of an
 * untiled array may also hold holes, in proportion to what is stored in it. */
ckpt_status cli_each_tile(const cli_tiling *tiling, const ckpt_box *box);

uint64_t cli_box_elements(const ckpt_box *box);
/* The part of `box` inside `window`; it may be empty. */
ckpt_box cli_box_clip(const ckpt_box *box, const ckpt_box *window);

#endif
