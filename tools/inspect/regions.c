#include "regions.h"

#include "src/volume/contents.h"
#include "src/volume/space.h"

#include <inttypes.h>

static uint64_t end_of(ckpt_range range) {
    return range.offset + range.length;
}

typedef struct {
    const ckpt_contents *step;
    ckpt_buffer *ranges;
} page_finder;

static ckpt_status add_page(void *context, const ckpt_pointer *page) {
    const page_finder *finder = context;
    for (uint64_t at = page->at, end = at + page->length; at < end;) {
        const ckpt_extent *extent = ckpt__extent_find(&finder->step->record.extents, at);
        if (!extent) return CKPT_FAIL(CKPT_ECORRUPT, "an index page lies in no extent");
        uint64_t skip = at - extent->address;
        ckpt_range part = {extent->offset + skip, ckpt__min(end - at, extent->length - skip)};
        size_t count = CKPT_COUNT(ckpt_range, *finder->ranges);
        ckpt_range *last = count > 0 ? &CKPT_ITEMS(ckpt_range, *finder->ranges)[count - 1] : NULL;
        if (last && end_of(*last) == part.offset)
            last->length += part.length;
        else
            ckpt__buffer_add(finder->ranges, &part, sizeof part);
        at += part.length;
    }
    return ckpt__buffer_status(finder->ranges);
}

/* Where the index pages of all steps lie, by offset. Only inner pages are read. */
static ckpt_status find_pages(ckpt_volume *v, inspect_regions *out, ckpt_buffer *pages) {
    for (size_t i = 0; i < ckpt__rows_count(&out->layout.rows); i++) {
        const ckpt_row *row = ckpt__rows_at(&out->layout.rows, i);
        ckpt_contents step = {0};
        page_finder finder = {&step, pages};
        ckpt_status status = ckpt__contents_open(&step, v, row);
        if (status == CKPT_OK)
            status = ckpt__tree_walk(&step.index,
                                     &(ckpt_search){.visit_page = add_page, .context = &finder});
        ckpt__contents_close(&step);
        if (status == CKPT_ENOMEM) return status;
        ckpt__remember(&out->damage, ckpt__context(status, "step %" PRId64, row->step.number));
    }
    ckpt__buffer_sort(pages, sizeof(ckpt_range), ckpt__range_order);
    return CKPT_OK;
}

/* Gives whatever is still open below `end` to this kind. */
static void extend_to(inspect_regions *out, uint64_t end, inspect_region_kind kind, size_t row) {
    size_t count = CKPT_COUNT(inspect_region, out->regions);
    inspect_region *last = count > 0 ? &CKPT_ITEMS(inspect_region, out->regions)[count - 1] : NULL;
    uint64_t start = last ? end_of(last->range) : 0;
    end = ckpt__min(end, out->length);
    if (end <= start) return;
    if (last && last->kind == kind && last->row == row)
        last->range.length += end - start;
    else
        ckpt__buffer_add(&out->regions, &(inspect_region){{start, end - start}, kind, row},
                         sizeof *last);
}

static void add_extent(inspect_regions *out, const ckpt_area *area, const ckpt_buffer *pages,
                       size_t *next_page) {
    uint64_t end = end_of(area->range);
    for (; *next_page < CKPT_COUNT(ckpt_range, *pages); ++*next_page) {
        ckpt_range page = CKPT_ITEMS(ckpt_range, *pages)[*next_page];
        if (page.offset >= end) break;
        /* The padding of the last block goes with what it follows. */
        bool is_last = end_of(page) >= area->range.offset + area->extent.length;
        extend_to(out, page.offset, REGION_DATA, area->row);
        extend_to(out, is_last ? end : end_of(page), REGION_INDEX, area->row);
        if (end_of(page) > end) break;
    }
    extend_to(out, end, REGION_DATA, area->row);
    out->superseded += area->extent.length - area->extent.used;
}

static void add_areas(const ckpt_header *header, inspect_regions *out, const ckpt_buffer *pages) {
    inspect_region_kind gap = out->layout.unreadable > 0 ? REGION_UNKNOWN : REGION_DEAD;
    size_t next_page = 0;
    extend_to(out, CKPT_HEADERS_BYTES, REGION_HEADERS, 0);
    extend_to(out, header->zone_end, REGION_CATALOG, 0);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_area, out->layout.areas); i++) {
        const ckpt_area *area = &CKPT_ITEMS(ckpt_area, out->layout.areas)[i];
        extend_to(out, area->range.offset, gap, 0);
        if (area->kind == CKPT_AREA_EXTENT)
            add_extent(out, area, pages, &next_page);
        else if (area->kind == CKPT_AREA_RECORD)
            extend_to(out, end_of(area->range), REGION_INDEX, area->row);
        else
            extend_to(out, end_of(area->range),
                      area->kind == CKPT_AREA_HOLE ? REGION_DEAD : REGION_CATALOG, 0);
    }
    extend_to(out, header->mark, gap, 0);
    extend_to(out, out->length, REGION_UNCOMMITTED, 0);
}

ckpt_status inspect_read_regions(ckpt_volume *v, inspect_regions *out) {
    CKPT_TRY(ckpt__layout_read(v, &out->layout));
    CKPT_TRY(ckpt__file_size(&v->file, &out->length));
    ckpt_buffer pages = {0};
    ckpt_status status = find_pages(v, out, &pages);
    if (status == CKPT_OK) add_areas(&v->header, out, &pages);
    ckpt__buffer_free(&pages);
    return status == CKPT_OK ? ckpt__buffer_status(&out->regions) : status;
}

void inspect_free_regions(inspect_regions *regions) {
    ckpt__layout_free(&regions->layout);
    ckpt__buffer_free(&regions->regions);
}
