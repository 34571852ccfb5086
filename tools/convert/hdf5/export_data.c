#include "export_data.h"

#include "tiling.h"
#include "tools/common/tiles.h"

/* Up to this size, opening a dataset again on another rank costs about as much as writing it. */
enum { SMALL_ENTRY_BYTES = 64 << 10 };

ckpt_box export_box(const ckpt_entry *entry) {
    return entry->is_array ? tiling_whole(entry->ndims, entry->shape)
                           : tiling_whole(1, &entry->size);
}

ckpt_type export_type(const ckpt_entry *entry) {
    return entry->is_array ? entry->type : CKPT_U8;
}

/* An untiled array's chunks are allocated as they are written, which ranks cannot do apart. */
bool export_is_deferred(const exporter *e, const ckpt_entry *entry) {
    return e->call->ranks > 1 && !entry->untiled && entry->size > SMALL_ENTRY_BYTES;
}

typedef struct {
    exporter *e;
    const ckpt_entry *entry;
    hid_t dataset, type;
    bool shared_out;               /* other ranks take their turns at the tiles */
    uint64_t chunk[CKPT_MAX_DIMS]; /* of an untiled array's dataset */
} transfer;

static ckpt_status copy_tile(void *context, const ckpt_box *tile) {
    const transfer *t = context;
    exporter *e = t->e;
    const ckpt_entry *entry = t->entry;
    uint64_t size = tiling_bytes(tile, ckpt_type_size(export_type(entry)));
    cli_progress_advance(&e->progress, size);
    if (t->shared_out && e->dealt++ % (uint64_t)e->call->ranks != (uint64_t)e->call->rank)
        return CKPT_OK;
    CKPT_TRY(entry->is_array
                 ? ckpt_read_array(e->reader, entry->name, entry->type, tile, e->tile)
                 : ckpt_read_file(e->reader, entry->name, tile->start[0], size, e->tile));
    return h5_write_part(t->dataset, t->type, tile, tile, e->tile);
}

static ckpt_status copy_planned(void *context, const cli_tile *tile) {
    return copy_tile(context, &tile->box);
}

/* Blocks come by writer and then in call order, so the one that wins an overlap is written last. */
static ckpt_status copy_block(void *context, const ckpt_block *block) {
    const transfer *t = context;
    exporter *e = t->e;
    size_t width = ckpt_type_size(t->entry->type);
    tiling tiles = tiling_make(&block->box, NULL, width);
    for (uint64_t i = 0, offset = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        uint64_t size = tiling_bytes(&tile, width);
        CKPT_TRY(ckpt_read_block(e->reader, t->entry->name, block, offset, size, e->tile));
        tiling parts = tiling_of_units(&tile, t->chunk, CHUNKS_PER_TRANSFER);
        for (uint64_t j = 0; j < parts.count; j++) {
            ckpt_box part = tiling_tile(&parts, j);
            CKPT_TRY(h5_write_part(t->dataset, t->type, &part, &tile, e->tile));
        }
        offset += size;
        cli_progress_advance(&e->progress, size);
    }
    return CKPT_OK;
}

static ckpt_status copy_blocks(transfer *t) {
    H5_SCOPED creation = H5Dget_create_plist(t->dataset);
    h5_extent chunk = {0};
    if (t->entry->ndims > 0) H5_TRY_WRITE(H5Pget_chunk(creation, CKPT_MAX_DIMS, chunk.along));
    for (int d = 0; d < t->entry->ndims; d++)
        t->chunk[d] = chunk.along[d];
    return ckpt_each_block(t->e->reader, t->entry->name, copy_block, t);
}

static ckpt_status copy_entry(exporter *e, const ckpt_entry *entry, hid_t dataset,
                              bool shared_out) {
    H5_SCOPED type = h5_new_type(export_type(entry));
    transfer t = {
        .e = e, .entry = entry, .dataset = dataset, .type = type, .shared_out = shared_out};
    ckpt_box whole = export_box(entry);
    if (entry->untiled) return copy_blocks(&t);
    if (entry->is_array) {
        uint64_t room = TILE_BYTES / ckpt_type_size(entry->type);
        return cli_each_tile(&(cli_tiling){{e->reader}, entry, room, copy_planned, .context = &t},
                             &whole);
    }
    tiling tiles = tiling_make(&whole, NULL, 1);
    for (uint64_t i = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        CKPT_TRY(copy_tile(&t, &tile));
    }
    return CKPT_OK;
}

ckpt_status export_fill(exporter *e, const ckpt_entry *entry, hid_t dataset) {
    return copy_entry(e, entry, dataset, false);
}

static ckpt_status fill_if_deferred(void *context, const ckpt_entry *entry) {
    exporter *e = context;
    if (!export_is_deferred(e, entry)) return CKPT_OK;
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(e, entry->name, place));
    hid_t dataset = H5Dopen2(e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    return h5_close_written(&dataset, copy_entry(e, entry, dataset, true));
}

ckpt_status export_fill_deferred(exporter *e) {
    return ckpt_each_entry(e->reader, NULL, fill_if_deferred, e);
}
