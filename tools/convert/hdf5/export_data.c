#include "export_data.h"

#include "tiling.h"

/* Up to here, opening a dataset again on another rank costs about as much as writing it. */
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
    hid_t dataset;
    const ckpt_block *block; /* the one to copy; NULL for the whole entry */
    bool shared_out;         /* other ranks take their turns at the tiles */
} transfer;

static ckpt_status read_tile(const transfer *t, const ckpt_box *tile, uint64_t offset,
                             uint64_t size) {
    ckpt_reader *r = t->e->reader;
    const char *name = t->entry->name;
    if (t->block) return ckpt__read_block(r, name, t->block, offset, size, t->e->tile);
    if (t->entry->is_array) return ckpt__read_array(r, name, t->entry->type, tile, t->e->tile);
    return ckpt__read_file(r, name, offset, size, t->e->tile);
}

static ckpt_status copy_tiles(const transfer *t) {
    exporter *e = t->e;
    size_t element_size = ckpt_type_size(export_type(t->entry));
    ckpt_box whole = t->block ? t->block->box : export_box(t->entry);
    tiling tiles = tiling_make(&whole, NULL, element_size);
    H5_SCOPED type = h5_new_type(export_type(t->entry));
    for (uint64_t i = 0, offset = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        uint64_t size = tiling_bytes(&tile, element_size);
        if (!t->shared_out || e->dealt++ % (uint64_t)e->call->ranks == (uint64_t)e->call->rank) {
            CKPT_TRY(read_tile(t, &tile, offset, size));
            CKPT_TRY(h5_write_box(t->dataset, type, &tile, e->tile));
        }
        offset += size;
        cli_progress_advance(&e->progress, size);
    }
    return CKPT_OK;
}

/* Blocks come by writer and then in call order, so the one that wins an overlap is written last. */
static ckpt_status copy_block(void *context, const ckpt_block *block) {
    transfer t = *(const transfer *)context;
    t.block = block;
    return copy_tiles(&t);
}

ckpt_status export_fill(exporter *e, const ckpt_entry *entry, hid_t dataset) {
    transfer t = {.e = e, .entry = entry, .dataset = dataset};
    return entry->untiled ? ckpt__each_block(e->reader, entry->name, copy_block, &t)
                          : copy_tiles(&t);
}

static ckpt_status fill_if_deferred(void *context, const ckpt_entry *entry) {
    exporter *e = context;
    if (!export_is_deferred(e, entry)) return CKPT_OK;
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(e, entry->name, place));
    hid_t dataset = H5Dopen2(e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(dataset);
    transfer t = {.e = e, .entry = entry, .dataset = dataset, .shared_out = true};
    return h5_close_written(&dataset, copy_tiles(&t));
}

ckpt_status export_fill_deferred(exporter *e) {
    return ckpt__each_entry(e->reader, NULL, fill_if_deferred, e);
}
