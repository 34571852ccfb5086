#include "holes.h"

#include "tools/common/tiles.h"

/* The `block` of an overlap that only stands for its cell. */
#define NO_BLOCK UINT64_MAX

typedef struct {
    uint64_t cell, block; /* an index of dataset_cells(), and where the block is in `blocks` */
} overlap;

ckpt_status holes_add_block(hole_finder *finder, const dataset *d, const ckpt_box *block) {
    if (cli_box_elements(block) == 0) return CKPT_OK;
    tiling grid = dataset_cells(d);
    ckpt_box aligned = tiling_align(block, grid.tile);
    tiling met = tiling_of_units(&aligned, grid.tile, 1);
    for (uint64_t i = 0; i < met.count; i++) {
        ckpt_box cell = tiling_tile(&met, i);
        overlap m = {tiling_index(&grid, cell.start), CKPT_COUNT(uint64_t, finder->blocks)};
        ckpt__buffer_add(&finder->overlaps, &m, sizeof m);
    }
    ckpt__buffer_add(&finder->blocks, block->start, (size_t)block->ndims * sizeof(uint64_t));
    ckpt__buffer_add(&finder->blocks, block->count, (size_t)block->ndims * sizeof(uint64_t));
    CKPT_TRY(ckpt__buffer_status(&finder->blocks));
    return ckpt__buffer_status(&finder->overlaps);
}

static int by_cell(const void *a, const void *b) {
    return ckpt__order(((const overlap *)a)->cell, ((const overlap *)b)->cell);
}

/* to-hdf5 stores just the cells that blocks meet. Only where there are more need they be listed. */
static ckpt_status add_other_cells(hole_finder *finder, const dataset *d) {
    ckpt__buffer_sort(&finder->overlaps, sizeof(overlap), by_cell);
    const overlap *all = CKPT_ITEMS(overlap, finder->overlaps);
    uint64_t met = 0, stored = 0;
    for (size_t i = 0; i < CKPT_COUNT(overlap, finder->overlaps); i++)
        met += i == 0 || all[i].cell != all[i - 1].cell;
    CKPT_TRY(dataset_count_stored(d, &stored));
    if (stored == met) return CKPT_OK;
    ckpt_buffer cells = {0};
    ckpt_status status = dataset_list_stored(d, &cells);
    for (size_t i = 0; i < CKPT_COUNT(uint64_t, cells); i++)
        ckpt__buffer_add(&finder->overlaps, &(overlap){CKPT_ITEMS(uint64_t, cells)[i], NO_BLOCK},
                         sizeof(overlap));
    ckpt__buffer_free(&cells);
    ckpt__buffer_sort(&finder->overlaps, sizeof(overlap), by_cell);
    return status == CKPT_OK ? ckpt__buffer_status(&finder->overlaps) : status;
}

static ckpt_box part_in_cell(const hole_finder *finder, uint64_t block, const ckpt_box *cell) {
    ckpt_box box = *cell;
    for (int d = 0; d < box.ndims; d++) {
        box.start[d] = CKPT_ITEMS(uint64_t, finder->blocks)[block + (uint64_t)d];
        box.count[d] = CKPT_ITEMS(uint64_t, finder->blocks)[block + (uint64_t)(box.ndims + d)];
    }
    return cli_box_clip(&box, cell);
}

static void erase(uint8_t *values, ckpt_slice fill, const ckpt_box *cell, const ckpt_box *part) {
    uint64_t run = part->count[part->ndims - 1];
    for (uint64_t done = 0, total = cli_box_elements(part); done < total; done += run) {
        uint8_t *row = values + cli_element_in(cell, part, done) * fill.size;
        for (uint64_t i = 0; i < run; i++)
            memcpy(row + i * fill.size, fill.data, fill.size);
    }
}

static ckpt_status find_fill(hole_finder *finder, dataset *d, ckpt_slice *fill) {
    const record_field *field = record_at(&d->element, 0);
    CKPT_TRY(dataset_fill(d, &finder->fill));
    uint8_t *column = ckpt__buffer_extend(&finder->fill, field->size);
    if (!column) return CKPT_NO_MEMORY();
    *fill = (ckpt_slice){column, field->size};
    return record_gather(&d->element, field, finder->fill.data, 0, field->size, column);
}

ckpt_status holes_are_filled(hole_finder *finder, dataset *d, dataset_reader *reader,
                             const char *path, bool *filled) {
    ckpt_slice fill = {0};
    CKPT_TRY(find_fill(finder, d, &fill));
    CKPT_TRY(add_other_cells(finder, d));
    const overlap *all = CKPT_ITEMS(overlap, finder->overlaps);
    size_t count = CKPT_COUNT(overlap, finder->overlaps);
    tiling grid = dataset_cells(d);
    ckpt_buffer values = {0};
    ckpt_status status = CKPT_OK;
    *filled = false;
    for (size_t first = 0, end = 0; first < count && status == CKPT_OK && !*filled; first = end) {
        ckpt_box cell = tiling_tile(&grid, all[first].cell);
        size_t size = cli_box_bytes(&cell, fill.size);
        bool covered = false;
        for (; end < count && all[end].cell == all[first].cell; end++) {
            if (all[end].block == NO_BLOCK) continue;
            ckpt_box part = part_in_cell(finder, all[end].block, &cell);
            covered |= cli_box_bytes(&part, fill.size) == size;
        }
        if (covered) continue;
        status = ckpt__buffer_reserve(&values, size)
                     ? dataset_read(reader, path, &cell, &cell, 0, 0, size, values.data)
                     : CKPT_NO_MEMORY();
        if (status != CKPT_OK) break;
        for (size_t i = first; i < end; i++) {
            if (all[i].block == NO_BLOCK) continue;
            ckpt_box part = part_in_cell(finder, all[i].block, &cell);
            erase(values.data, fill, &cell, &part);
        }
        *filled = memcmp(values.data, fill.data, fill.size) != 0 ||
                  memcmp(values.data, values.data + fill.size, size - fill.size) != 0;
    }
    ckpt__buffer_free(&values);
    return status;
}

void holes_free(hole_finder *finder) {
    ckpt__buffer_free(&finder->blocks);
    ckpt__buffer_free(&finder->overlaps);
    ckpt__buffer_free(&finder->fill);
}
