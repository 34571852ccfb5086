#include "export_data.h"

#include "export_chunks.h"
#include "tiling.h"
#include "tools/common/tiles.h"

typedef struct {
    exporter *e;
    export_set *set;
    const storage_plan *plan;
    hid_t dataset;
    bool shared_out;      /* other ranks take their turns at the tiles */
    chunk_sender *chunks; /* if set, it takes the tiles in place of `dataset` */
} transfer;

/* Gives the place to read a field's column into. */
static void *column_room(exporter *e, const record *element, const record_field *field,
                         const ckpt_box *box) {
    if (record_is_column(element)) return e->records.data;
    return ckpt__buffer_reserve(&e->column, cli_box_bytes(box, field->size)) ? e->column.data
                                                                             : NULL;
}

static ckpt_status take_column(exporter *e, record *element, const record_field *field,
                               const ckpt_box *box) {
    if (record_is_column(element)) return CKPT_OK;
    return record_scatter(element, field, e->column.data, cli_box_elements(box), e->records.data);
}

ckpt_status export_load_field(exporter *e, export_set *set, size_t index, const ckpt_box *box) {
    const record_field *field = record_at(set->element, index);
    const char *name = set->columns[index].name;
    void *room = column_room(e, set->element, field, box);
    if (!room) return CKPT_NO_MEMORY();
    ckpt_box part = record_field_box(*box, field);
    CKPT_TRY(set->entry.is_array
                 ? ckpt_read_array(e->reader, name, field->type, &part, room)
                 : ckpt_read_file(e->reader, name, box->start[0], box->count[0], room));
    return take_column(e, set->element, field, box);
}

/* Bytes between members are cleared, so that nothing else of our memory reaches the file. */
static ckpt_status begin_tile(const transfer *t, const ckpt_box *tile) {
    size_t size = cli_box_bytes(tile, t->set->element->size);
    if (!ckpt__buffer_reserve(&t->e->records, size)) return CKPT_NO_MEMORY();
    if (!record_is_column(t->set->element)) memset(t->e->records.data, 0, size);
    return CKPT_OK;
}

static ckpt_status write_tile(const transfer *t, const ckpt_box *tile) {
    const void *records = t->e->records.data;
    if (t->chunks) return chunks_send_tile(t->chunks, t->set, t->plan, tile, records);
    if (!t->plan->chunked)
        return h5_write_part(t->dataset, t->set->element->type, tile, tile, records);
    tiling parts = tiling_of_units(tile, t->plan->chunk, CHUNKS_PER_TRANSFER);
    for (uint64_t i = 0; i < parts.count; i++) {
        ckpt_box part = tiling_tile(&parts, i);
        CKPT_TRY(h5_write_part(t->dataset, t->set->element->type, &part, tile, records));
    }
    return CKPT_OK;
}

static ckpt_status copy_tile(void *context, const ckpt_box *tile) {
    const transfer *t = context;
    exporter *e = t->e;
    cli_progress_advance(&e->progress, cli_box_bytes(tile, t->set->element->size));
    if (t->shared_out && e->dealt++ % (uint64_t)e->call->ranks != (uint64_t)e->call->rank)
        return CKPT_OK;
    CKPT_TRY(begin_tile(t, tile));
    for (size_t i = 0; i < record_count(t->set->element); i++)
        CKPT_TRY(export_load_field(e, t->set, i, tile));
    return write_tile(t, tile);
}

static ckpt_status copy_tiles(transfer *t, const ckpt_box *box, const uint64_t *unit) {
    tiling tiles = tiling_make(box, unit, t->set->element->widest);
    for (uint64_t i = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        CKPT_TRY(copy_tile(t, &tile));
    }
    return CKPT_OK;
}

static ckpt_status copy_planned(void *context, const cli_tile *tile) {
    return copy_tile(context, &tile->box);
}

/* Blocks come by writer and then in call order, so the one that wins an overlap is written last. */
static ckpt_status copy_block(void *context, const ckpt_block *block) {
    transfer *t = context;
    exporter *e = t->e;
    record *element = t->set->element;
    const record_field *field = record_at(element, 0);
    ckpt_box box = block->box;
    box.ndims = t->set->whole.ndims;
    if (!t->set->keeps_blocks) return copy_tiles(t, &box, NULL);
    tiling tiles = tiling_make(&box, NULL, element->widest);
    for (uint64_t i = 0, offset = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        uint64_t size = cli_box_bytes(&tile, field->size);
        CKPT_TRY(begin_tile(t, &tile));
        void *room = column_room(e, element, field, &tile);
        if (!room) return CKPT_NO_MEMORY();
        CKPT_TRY(ckpt_read_block(e->reader, t->set->entry.name, block, offset, size, room));
        CKPT_TRY(take_column(e, element, field, &tile));
        CKPT_TRY(write_tile(t, &tile));
        offset += size;
        cli_progress_advance(&e->progress, size);
    }
    return CKPT_OK;
}

static ckpt_status copy_set(transfer *t) {
    const export_set *set = t->set;
    if (set->entry.untiled) return ckpt_each_block(t->e->reader, set->entry.name, copy_block, t);
    if (t->plan->chunked || !set->entry.is_array || set->entry.ndims != set->whole.ndims)
        return copy_tiles(t, &set->whole, t->plan->chunked ? t->plan->unit : NULL);
    uint64_t room = TILE_BYTES / set->element->widest + (set->element->widest > TILE_BYTES);
    return cli_each_tile(
        &(cli_tiling){{t->e->reader}, &set->entry, room, copy_planned, .context = t}, &set->whole);
}

ckpt_status export_fill(exporter *e, export_set *set, const storage_plan *plan, hid_t dataset) {
    return copy_set(&(transfer){e, set, plan, .dataset = dataset});
}

static ckpt_status fill_if_deferred(void *context, export_set *set) {
    transfer t = *(const transfer *)context;
    storage_plan plan;
    CKPT_TRY(export_plan_storage(t.e, set, &plan));
    if (!plan.deferred) return CKPT_OK;
    t.set = set;
    t.plan = &plan;
    if (t.chunks) return copy_set(&t);
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(t.e, set->name, place));
    t.dataset = H5Dopen2(t.e->group, place, H5P_DEFAULT);
    H5_TRY_WRITE(t.dataset);
    return h5_close_written(&t.dataset, copy_set(&t));
}

ckpt_status export_fill_deferred(exporter *e, ckpt_status status) {
    chunk_sender chunks = chunks_begin(e);
    transfer t = {e, .shared_out = true, .chunks = e->compress ? &chunks : NULL};
    if (status == CKPT_OK) status = export_each_set(e, fill_if_deferred, &t);
    return e->compress ? chunks_end(&chunks, status) : status;
}
