#include "layout.h"

#include "src/volume/space.h"
#include "src/volume/usage.h"

static void add_ranges(ckpt_layout *layout, ckpt_area_kind kind, const ckpt_range *ranges,
                       size_t count) {
    for (size_t i = 0; i < count; i++)
        ckpt__buffer_add(&layout->areas, &(ckpt_area){.range = ranges[i], .kind = kind},
                         sizeof(ckpt_area));
}

static ckpt_status add_catalog(ckpt_volume *v, ckpt_layout *layout) {
    ckpt_buffer pages = {0};
    ckpt_status status = ckpt__catalog_usage(v, &pages);
    ckpt_range record = ckpt__twin_range(&v->header.catalog);
    add_ranges(layout, CKPT_AREA_HEADERS, &(ckpt_range){0, CKPT_HEADERS_BYTES}, 1);
    add_ranges(layout, CKPT_AREA_CATALOG, &record, 1);
    add_ranges(layout, CKPT_AREA_CATALOG, CKPT_ITEMS(ckpt_range, pages),
               CKPT_COUNT(ckpt_range, pages));
    add_ranges(layout, CKPT_AREA_HOLE, CKPT_ITEMS(ckpt_range, v->catalog.holes),
               CKPT_COUNT(ckpt_range, v->catalog.holes));
    ckpt__buffer_free(&pages);
    return status;
}

static ckpt_status add_step(ckpt_volume *v, ckpt_layout *layout, size_t row) {
    const ckpt_pointer *place = &ckpt__rows_at(&layout->rows, row)->record;
    ckpt_area area = {ckpt__sectors_at(place->at, place->length), CKPT_AREA_RECORD, .row = row};
    ckpt__buffer_add(&layout->areas, &area, sizeof area);
    ckpt_loaded_record loaded = {0};
    ckpt_status status = ckpt__record_load(&loaded, v, ckpt__rows_at(&layout->rows, row));
    const ckpt_buffer *extents = &loaded.record.extents;
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(ckpt_extent, *extents); i++) {
        ckpt_extent extent = CKPT_ITEMS(ckpt_extent, *extents)[i];
        layout->end_address = ckpt__max(layout->end_address, extent.address + extent.length);
        if (ckpt__in_subfile(&extent)) continue;
        area = (ckpt_area){ckpt__sectors_at(extent.offset, extent.length), CKPT_AREA_EXTENT, row,
                           extent};
        ckpt__buffer_add(&layout->areas, &area, sizeof area);
    }
    ckpt__record_unload(&loaded);
    layout->unreadable += status != CKPT_OK;
    return status == CKPT_ENOMEM ? status : ckpt__buffer_status(&layout->areas);
}

static int by_offset_then_age(const void *a, const void *b) {
    const ckpt_area *x = a, *y = b;
    int order = ckpt__range_order(&x->range, &y->range);
    return order != 0 ? order : ckpt__order(x->extent.age, y->extent.age);
}

static bool is_same_extent(const ckpt_area *a, const ckpt_area *b) {
    return a->kind == CKPT_AREA_EXTENT && b->kind == CKPT_AREA_EXTENT &&
           a->extent.address == b->extent.address && a->extent.offset == b->extent.offset &&
           a->extent.length == b->extent.length;
}

static void merge_shared(ckpt_buffer *list) {
    ckpt__buffer_sort(list, sizeof(ckpt_area), by_offset_then_age);
    ckpt_area *areas = CKPT_ITEMS(ckpt_area, *list);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_area, *list); i++) {
        ckpt_area *last = kept > 0 ? &areas[kept - 1] : NULL;
        if (last && is_same_extent(last, &areas[i]))
            last->extent.used = ckpt__max(last->extent.used, areas[i].extent.used);
        else
            areas[kept++] = areas[i];
    }
    list->size = kept * sizeof *areas;
}

ckpt_status ckpt__layout_read(ckpt_volume *v, ckpt_layout *layout) {
    CKPT_TRY(ckpt__volume_list(v, &layout->rows));
    CKPT_TRY(add_catalog(v, layout));
    size_t merged_size = 0;
    for (size_t row = 0; row < ckpt__rows_count(&layout->rows); row++) {
        CKPT_TRY(add_step(v, layout, row));
        /* Incremental steps list the same extents again and again. */
        if (layout->areas.size < 2 * merged_size) continue;
        merge_shared(&layout->areas);
        merged_size = layout->areas.size;
    }
    merge_shared(&layout->areas);
    return ckpt__buffer_status(&layout->areas);
}

void ckpt__layout_free(ckpt_layout *layout) {
    ckpt__rows_free(&layout->rows);
    ckpt__buffer_free(&layout->areas);
}
