/* Cuts each file of a container into regions by what they hold. */
#include "layout.h"
#include "src/container/container.h"
#include "src/read/contents.h"
#include "src/volume/space.h"
#include "util/paths.h"

#include <inttypes.h>

typedef struct {
    ckpt_layout layout;
    ckpt_buffer regions; /* ckpt_map_region */
    uint64_t length, superseded;
    ckpt_failure damage; /* the first that left the map incomplete */
} file_map;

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
        at += part.length;
        if (ckpt__in_subfile(extent)) continue;
        size_t count = CKPT_COUNT(ckpt_range, *finder->ranges);
        ckpt_range *last = count > 0 ? &CKPT_ITEMS(ckpt_range, *finder->ranges)[count - 1] : NULL;
        if (last && end_of(*last) == part.offset)
            last->length += part.length;
        else
            ckpt__buffer_add(finder->ranges, &part, sizeof part);
    }
    return ckpt__buffer_status(finder->ranges);
}

/* Where the index pages of all steps lie, by offset. Only inner pages are read. */
static ckpt_status find_pages(ckpt_volume *v, file_map *out, ckpt_buffer *pages) {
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

/* Assigns all bytes below `end` that are in no region yet to a region of this kind. */
static void extend_to(file_map *out, uint64_t end, ckpt_region_kind kind, size_t row) {
    size_t count = CKPT_COUNT(ckpt_map_region, out->regions);
    ckpt_map_region *last =
        count > 0 ? &CKPT_ITEMS(ckpt_map_region, out->regions)[count - 1] : NULL;
    uint64_t start = last ? last->offset + last->length : 0;
    end = ckpt__min(end, out->length);
    if (end <= start) return;
    bool has_step = kind == CKPT_REGION_DATA || kind == CKPT_REGION_INDEX;
    const ckpt_step *step = has_step ? &ckpt__rows_at(&out->layout.rows, row)->step : NULL;
    if (last && last->kind == kind && last->position == row)
        last->length += end - start;
    else
        ckpt__buffer_add(&out->regions, &(ckpt_map_region){start, end - start, kind, step, row},
                         sizeof *last);
}

static void add_extent(file_map *out, const ckpt_area *area, const ckpt_buffer *pages,
                       size_t *next_page) {
    uint64_t end = end_of(area->range);
    for (; *next_page < CKPT_COUNT(ckpt_range, *pages); ++*next_page) {
        ckpt_range page = CKPT_ITEMS(ckpt_range, *pages)[*next_page];
        if (page.offset >= end) break;
        /* The padding of the last sector counts as part of what it follows. */
        bool is_last = end_of(page) >= area->range.offset + area->extent.length;
        extend_to(out, page.offset, CKPT_REGION_DATA, area->row);
        extend_to(out, is_last ? end : end_of(page), CKPT_REGION_INDEX, area->row);
        if (end_of(page) > end) break;
    }
    extend_to(out, end, CKPT_REGION_DATA, area->row);
    out->superseded += area->extent.length - area->extent.used;
}

static void add_areas(const ckpt_header *header, file_map *out, const ckpt_buffer *pages) {
    ckpt_region_kind gap = out->layout.unreadable > 0 ? CKPT_REGION_UNKNOWN : CKPT_REGION_DEAD;
    size_t next_page = 0;
    extend_to(out, CKPT_HEADERS_BYTES, CKPT_REGION_HEADERS, 0);
    extend_to(out, header->zone_end, CKPT_REGION_CATALOG, 0);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_area, out->layout.areas); i++) {
        const ckpt_area *area = &CKPT_ITEMS(ckpt_area, out->layout.areas)[i];
        extend_to(out, area->range.offset, gap, 0);
        if (area->kind == CKPT_AREA_EXTENT)
            add_extent(out, area, pages, &next_page);
        else if (area->kind == CKPT_AREA_RECORD)
            extend_to(out, end_of(area->range), CKPT_REGION_INDEX, area->row);
        else
            extend_to(out, end_of(area->range),
                      area->kind == CKPT_AREA_HOLE ? CKPT_REGION_DEAD : CKPT_REGION_CATALOG, 0);
    }
    extend_to(out, header->mark, gap, 0);
    extend_to(out, out->length, CKPT_REGION_UNCOMMITTED, 0);
}

static ckpt_status read_regions(ckpt_volume *v, file_map *out) {
    CKPT_TRY(ckpt__layout_read(v, &out->layout));
    CKPT_TRY(ckpt__file_size(&v->file, &out->length));
    ckpt_buffer pages = {0};
    ckpt_status status = find_pages(v, out, &pages);
    if (status == CKPT_OK) add_areas(&v->header, out, &pages);
    ckpt__buffer_free(&pages);
    return status == CKPT_OK ? ckpt__buffer_status(&out->regions) : status;
}

typedef struct {
    const ckpt_container *container;
    void (*visit)(void *context, const ckpt_map *map);
    void *context;
    ckpt_failure failure;
} map_walk;

static ckpt_status map_file(void *context, ckpt_volume *v, int64_t number, ckpt_status opened) {
    (void)number;
    map_walk *w = context;
    if (ckpt__remember(&w->failure, opened) != CKPT_OK) return CKPT_OK;
    const ckpt_container *c = w->container;
    const char *name = v == c->catalog->volume ? c->name : ckpt__path_base(v->file.path);
    file_map m = {0};
    if (ckpt__remember(&w->failure, ckpt__context(read_regions(v, &m), "%s", name)) == CKPT_OK)
        w->visit(w->context, &(ckpt_map){name, m.length, v->header.mark, m.superseded,
                                         CKPT_ITEMS(ckpt_map_region, m.regions),
                                         CKPT_COUNT(ckpt_map_region, m.regions)});
    ckpt__remember(&w->failure, ckpt__context(ckpt__recall(&m.damage), "%s", name));
    ckpt__layout_free(&m.layout);
    ckpt__buffer_free(&m.regions);
    return CKPT_OK;
}

ckpt_status ckpt_each_map(ckpt_container *c, void (*visit)(void *context, const ckpt_map *map),
                          void *context) {
    map_walk w = {.container = c, .visit = visit, .context = context};
    CKPT_TRY(c->catalog->ops->each_volume(c->catalog, map_file, &w));
    return ckpt__recall(&w.failure);
}
