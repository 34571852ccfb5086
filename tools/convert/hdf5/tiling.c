#include "tiling.h"

static uint64_t tiles_along(const tiling *tiles, int d) {
    return (tiles->whole.count[d] - 1) / tiles->tile[d] + 1;
}

static ckpt_box one_unit(ckpt_box box, const uint64_t *unit) {
    for (int d = 0; d < box.ndims; d++)
        box.count[d] = ckpt__min(unit ? unit[d] : 1, box.count[d]);
    return box;
}

static tiling within(const ckpt_box *whole, const uint64_t *unit, uint64_t elements) {
    tiling tiles = {.whole = *whole};
    if (cli_box_elements(whole) == 0) return tiles;
    ckpt_box tile = one_unit(*whole, unit);
    for (int d = whole->ndims - 1; d >= 0; d--) {
        uint64_t times = elements / cli_box_elements(&tile);
        if (times > 1) tile.count[d] = ckpt__min(tile.count[d] * times, whole->count[d]);
        if (tile.count[d] < whole->count[d]) break;
    }
    tiles.count = 1;
    for (int d = 0; d < whole->ndims; d++) {
        tiles.tile[d] = tile.count[d];
        tiles.count *= tiles_along(&tiles, d);
    }
    return tiles;
}

tiling tiling_make(const ckpt_box *whole, const uint64_t *unit, uint64_t element_size) {
    return within(whole, unit, TILE_BYTES / element_size);
}

tiling tiling_of_units(const ckpt_box *whole, const uint64_t *unit, uint64_t units) {
    ckpt_box one = one_unit(*whole, unit);
    return within(whole, unit, cli_box_bytes(&one, units));
}

ckpt_box tiling_tile(const tiling *tiles, uint64_t index) {
    ckpt_box box = tiles->whole;
    for (int d = box.ndims - 1; d >= 0; d--) {
        uint64_t skipped = index % tiles_along(tiles, d) * tiles->tile[d];
        index /= tiles_along(tiles, d);
        box.start[d] += skipped;
        box.count[d] = ckpt__min(tiles->tile[d], box.count[d] - skipped);
    }
    return box;
}

ckpt_box tiling_run(const ckpt_box *whole, uint64_t first, uint64_t most) {
    ckpt_box box = *whole;
    for (int d = box.ndims - 1; d >= 0; d--) {
        box.start[d] = first % box.shape[d];
        box.count[d] = ckpt__max(ckpt__min(box.shape[d] - box.start[d], most), 1);
        first /= box.shape[d];
        most = box.count[d] == box.shape[d] ? most / box.shape[d] : 1;
    }
    return box;
}

uint64_t tiling_index(const tiling *tiles, const uint64_t *at) {
    uint64_t index = 0;
    for (int d = 0; d < tiles->whole.ndims; d++)
        index = index * tiles_along(tiles, d) + (at[d] - tiles->whole.start[d]) / tiles->tile[d];
    return index;
}

ckpt_box tiling_align(const ckpt_box *box, const uint64_t *unit) {
    ckpt_box aligned = *box;
    for (int d = 0; d < box->ndims; d++) {
        uint64_t end = (box->start[d] + box->count[d] + unit[d] - 1) / unit[d] * unit[d];
        aligned.start[d] -= box->start[d] % unit[d];
        aligned.count[d] = ckpt__min(end, box->shape[d]) - aligned.start[d];
    }
    return aligned;
}
