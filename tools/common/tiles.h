/* Cuts an array into tiles that follow its stored blocks, so that reading tile by tile takes each
 * chunk about once, and spends nothing on large holes. Memory does not grow with the blocks. */
#ifndef CKPT_TOOLS_TILES_H
#define CKPT_TOOLS_TILES_H

#include "boxes.h"
#include "ckpt_tools.h"

enum {
    /* A read holds a record of each untiled block that it meets, so a tile meets at most this many,
     * unless they cannot be parted or the tiles go in order. */
    CLI_MOST_BLOCKS = 1 << 15,
    /* With a `preferred` size, it meets at most this many wherever that costs little. */
    CLI_FEW_BLOCKS = 1 << 9
};

typedef struct {
    ckpt_box box;
    double touched; /* about how many bytes of chunks are read to get it */
    /* For each reader: how many blocks meet the tile, and the last of them. */
    uint64_t blocks[2];
    ckpt_block last[2];
} cli_tile;

typedef ckpt_status (*cli_tile_visitor)(void *context, const cli_tile *tile);

typedef struct {
    ckpt_reader *readers[2]; /* one may be NULL */
    /* One for each reader: arrays of one shape. */
    const ckpt_entry *entries;
    uint64_t room; /* the most elements in a tile; at least 1 */
    cli_tile_visitor visit;
    void *context;
    uint64_t preferred; /* unless 0, larger tiles are cut wherever few chunks are then read twice */
    bool long_rows;     /* such cuts never shorten the runs of elements that follow each other */
    bool in_order;      /* the elements come in C order */
    bool with_holes;    /* the tiles cover the whole box */
} cli_tiling;

/* Visits disjoint tiles that hold every stored element of `box`. A tile of an untiled array may
 * also hold holes, in proportion to what is stored in it. A string that fits is never cut. */
ckpt_status cli_each_tile(const cli_tiling *tiling, const ckpt_box *box);

#endif
