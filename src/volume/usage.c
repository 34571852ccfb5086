#include "usage.h"

#include "space.h"

static void add(ckpt_buffer *ranges, ckpt_range range) {
    ckpt__buffer_add(ranges, &range, sizeof range);
}

void ckpt__record_usage(const ckpt_step_record *record, const ckpt_pointer *place,
                        ckpt_buffer *ranges) {
    add(ranges, ckpt__sectors_at(place->at, place->length));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, record->extents)[i];
        if (!ckpt__in_subfile(extent))
            add(ranges, ckpt__sectors_at(extent->offset, extent->length));
    }
}

ckpt_status ckpt__record_load(ckpt_loaded_record *loaded, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(ckpt__volume_read_record(v, row, &loaded->frame));
    return ckpt__step_decode(ckpt__slice_of(&loaded->frame), &loaded->arena, &loaded->record);
}

void ckpt__record_unload(ckpt_loaded_record *loaded) {
    ckpt__step_record_free(&loaded->record);
    ckpt__arena_free(&loaded->arena);
    ckpt__buffer_free(&loaded->frame);
}

ckpt_status ckpt__step_usage(ckpt_volume *v, const ckpt_row *row, ckpt_buffer *ranges) {
    ckpt_loaded_record loaded = {0};
    ckpt_status status = ckpt__record_load(&loaded, v, row);
    if (status == CKPT_OK) status = ckpt__check_features(&loaded.record.features, v->lease.held);
    if (status == CKPT_OK) ckpt__record_usage(&loaded.record, &row->record, ranges);
    ckpt__record_unload(&loaded);
    return status == CKPT_OK ? ckpt__buffer_status(ranges) : status;
}

static ckpt_status add_page(void *ranges, const ckpt_pointer *page) {
    add(ranges, ckpt__twin_range(page));
    return ckpt__buffer_status(ranges);
}

ckpt_status ckpt__catalog_usage(ckpt_volume *v, ckpt_buffer *ranges) {
    CKPT_TRY(ckpt__volume_need_catalog(v));
    return ckpt__tree_walk(&v->rows, &(ckpt_search){.visit_page = add_page, .context = ranges});
}
