#include "tiling.h"

static uint64_t lesser(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

ckpt_box tiling_whole(int ndims, const uint64_t *shape) {
    ckpt_box box = {.ndims = ndims};
    for (int d = 0; d < ndims; d++)
        box.shape[d] = box.count[d] = shape[d];
    return box;
}

uint64_t tiling_bytes(const ckpt_box *box, uint64_t element_size) {
    uint64_t bytes = element_size;
    for (int d = 0; d < box->ndims; d++)
        if (__builtin_mul_overflow(bytes, box->count[d], &bytes)) bytes = UINT64_MAX;
    return bytes;
}

static uint64_t tiles_along(const tiling *tiles, int d) {
    return (tiles->whole.count[d] - 1) / tiles->tile[d] + 1;
}

tiling tiling_make(const ckpt_box *whole, const uint64_t *unit, uint64_t element_size) {
    tiling tiles = {.whole = *whole};
    if (tiling_bytes(whole, element_size) == 0) return tiles;
    ckpt_box tile = *whole;
    for (int d = 0; d < whole->ndims; d++)
        tile.count[d] = lesser(unit ? unit[d] : 1, whole->count[d]);
    for (int d = whole->ndims - 1; d >= 0; d--) {
        uint64_t times = TILE_BYTES / tiling_bytes(&tile, element_size);
        if (times > 1) tile.count[d] = lesser(tile.count[d] * times, whole->count[d]);
        if (tile.count[d] < whole->count[d]) break;
    }
    tiles.count = 1;
    for (int d = 0; d < whole->ndims; d++) {
        tiles.tile[d] = tile.count[d];
        tiles.count *= tiles_along(&tiles, d);
    }
    return tiles;
}

ckpt_box tiling_tile(const tiling *tiles, uint64_t index) {
    ckpt_box box = tiles->whole;
    for (int d = box.ndims - 1; d >= 0; d--) {
        uint64_t skipped = index % tiles_along(tiles, d) * tiles->tile[d];
        index /= tiles_along(tiles, d);
        box.start[d] += skipped;
        box.count[d] = lesser(tiles->tile[d], box.count[d] - skipped);
    }
    return box;
}
