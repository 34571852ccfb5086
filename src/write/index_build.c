/* Bulk-loads a step's index, bottom up and in parallel. The ranks sort their records together; each
 * turns its share into pages and streams them; the links to those pages are the records of the next
 * level. A rank holds about its fair share at every level, and only the root is gathered on one. */
#include "merge.h"
#include "src/sort/record_sort.h"
#include "writer.h"

enum {
    PAGE_BYTES = 8 << 10,
    ROOT_BYTES = 12 << 10, /* more than any one link, so that the levels end */
    SHARE_BYTES = 64 << 10 /* the least that is worth a rank of its own */
};

typedef struct {
    ckpt_writer *writer;
    ckpt_sorter records;
    ckpt_buffer pages;
} builder;

_Static_assert((int)ROOT_BYTES < (int)CKPT_LEAST_SPILL, "the root's records are never spilled");

static ckpt_slice next_page(ckpt_cursor *pages) {
    unsigned level = 0;
    size_t count = 0;
    ckpt_slice page = {pages->at, pages->left};
    (void)ckpt__page_head(page, &level, &count);
    ckpt__take_bytes(pages, CKPT_PAGE_HEAD_BYTES);
    for (ckpt_record record; count > 0; count--)
        ckpt__take_record(pages, &record);
    page.size -= pages->left;
    return page;
}

/* Streams the window as pages, and appends the links to them. */
static ckpt_agreed write_window(builder *b, unsigned level, ckpt_record_scan *in,
                                ckpt_record_list *links, bool *again) {
    ckpt__buffer_clear(&b->pages);
    if (ckpt__record_scan_advance(in))
        ckpt__buffer_reserve(&b->pages, in->window.left + in->window.left / 64);
    while (in->window.left > 0)
        ckpt__page_encode(&b->pages, level, ckpt__page_take(&in->window, level, PAGE_BYTES));
    ckpt__remember(&b->records.failure, ckpt__buffer_status(&b->pages));
    ckpt_piece piece = {.data = b->pages.data, .size = b->pages.size};
    ckpt_stream *stream = &b->writer->stream;
    *again = !ckpt__record_scan_is_last(in);
    CKPT_TRY_ALL(ckpt__stream_open(stream, ckpt__recall(&b->records.failure), piece.size, again));
    uint64_t address = ckpt__stream_write(stream, &piece);
    ckpt__stream_close(stream);
    for (ckpt_cursor pages = ckpt__cursor(ckpt__slice_of(&b->pages)); pages.left > 0;) {
        ckpt_slice page = next_page(&pages);
        ckpt__page_link(&links->held, &b->writer->builder, page, address);
        address += page.size;
    }
    ckpt__remember(&b->records.failure, ckpt__record_list_spill(links));
    return CKPT_ALL_OK;
}

/* Replaces the records by links to their pages. */
static ckpt_agreed write_level(builder *b, unsigned level) {
    ckpt_record_scan in = {.list = &b->records.list, .failure = &b->records.failure};
    ckpt_record_list links = {.spill = in.list->spill};
    ckpt_agreed all = CKPT_ALL_OK;
    for (bool again = true; again && all.status == CKPT_OK;)
        all = write_window(b, level, &in, &links, &again);
    ckpt__record_scan_free(&in);
    ckpt__sorter_replace(&b->records, links);
    return all;
}

static ckpt_status keep_root(builder *b, unsigned level) {
    ckpt_writer *w = b->writer;
    CKPT_TRY(ckpt__recall(&b->records.failure));
    CKPT_TRY(ckpt__stream_drain(&w->stream));
    if (w->container->group.rank != 0) return CKPT_OK;
    ckpt__buffer_clear(&b->pages);
    ckpt__page_encode(&b->pages, level, ckpt__slice_of(&b->records.list.held));
    CKPT_TRY(ckpt__buffer_status(&b->pages));
    w->record.root =
        (ckpt_slice){ckpt__arena_copy(&w->arena, b->pages.data, b->pages.size), b->pages.size};
    return w->record.root.data ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_agreed write_levels(builder *b) {
    ckpt_group *g = b->records.group;
    for (unsigned level = 0;; level++) {
        uint64_t size = ckpt__record_list_size(&b->records.list);
        uint64_t sums[] = {size, size > 0, g->rank == 0 ? 0 : size};
        CKPT_TRY_ALL(ckpt__agree_sum(g, ckpt__recall(&b->records.failure), sums, 3));
        uint64_t total = sums[0], holders = sums[1], off_rank_0 = sums[2];
        if (off_rank_0 > 0 && total / holders < SHARE_BYTES / 2)
            ckpt__sorter_gather(&b->records, SHARE_BYTES);
        if (total <= ROOT_BYTES) return ckpt__agree(g, keep_root(b, level));
        CKPT_TRY_ALL(write_level(b, level));
    }
}

static void finish_records(ckpt_sorter *r, ckpt_merger *merger) {
    ckpt_record_scan in = {.list = &r->list, .failure = &r->failure};
    ckpt_record_list finished = {.spill = r->list.spill};
    ckpt__record_list_expect(&finished, ckpt__record_list_size(&r->list));
    while (r->failure.status == CKPT_OK && ckpt__record_scan_more(&in)) {
        ckpt_status status = ckpt__finish_record(merger, &in.window, &finished.held);
        ckpt__remember(&r->failure,
                       status == CKPT_OK ? ckpt__record_list_spill(&finished) : status);
    }
    ckpt__record_scan_free(&in);
    ckpt__sorter_replace(r, finished);
}

static ckpt_agreed sort_and_finish(builder *b, ckpt_merger *merger) {
    ckpt_sorter *r = &b->records;
    ckpt_step *step = &b->writer->record.step;
    ckpt__sorter_sort(r);
    uint64_t total = ckpt__record_list_size(&r->list);
    CKPT_TRY_ALL(ckpt__agree_sum(r->group, ckpt__recall(&r->failure), &total, 1));
    ckpt__sorter_partition(r, (int)ckpt__min(1 + total / SHARE_BYTES, (uint64_t)r->group->size));
    /* If a rank has lost records, the others would find faults that are not there. */
    CKPT_TRY_ALL(ckpt__agree(r->group, ckpt__recall(&r->failure)));
    finish_records(r, merger);
    uint64_t sums[] = {merger->entries, merger->bytes, step->stored_bytes, merger->vast};
    CKPT_TRY_ALL(ckpt__agree_sum(r->group, ckpt__recall(&r->failure), sums, 4));
    step->entries = sums[0];
    step->bytes = sums[1];
    step->stored_bytes = sums[2];
    if (sums[3] > 0) b->writer->record.features.to_read |= CKPT_FEATURE_VAST_ARRAYS;
    return CKPT_ALL_OK;
}

ckpt_agreed ckpt__build_index(ckpt_writer *w) {
    /* Only the merged records tell whether the step itself needs this bit. */
    ckpt_step_record lenient = w->record;
    lenient.features.to_read |= CKPT_FEATURE_VAST_ARRAYS;
    ckpt_merger merger = {.step = &lenient};
    builder b = {.writer = w,
                 .records = {.group = &w->container->group,
                             .combine = ckpt__merge_records,
                             .context = &merger,
                             .list = w->records}};
    w->records = (ckpt_record_list){0};
    ckpt_agreed all = sort_and_finish(&b, &merger);
    if (all.status == CKPT_OK) all = write_levels(&b);
    ckpt__builder_free(&merger.builder);
    ckpt__record_list_free(&b.records.list);
    ckpt__buffer_free(&b.pages);
    return all;
}
