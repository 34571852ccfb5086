/* Builds a step's index in parallel. The ranks sort their records together; each turns its share
 * into pages and streams them; the links to those pages are the records of the next level. A rank
 * holds about its fair share at every level, and only the root comes together on one. */
#include "claims.h"
#include "src/base/records.h"
#include "writer.h"

enum {
    PAGE_BYTES = 8 << 10,
    ROOT_BYTES = 12 << 10, /* more than any one link, so that the levels end */
    SHARE_BYTES = 64 << 10 /* the least that is worth a rank of its own */
};

typedef struct {
    ckpt_writer *writer;
    ckpt_records records;
    ckpt_buffer pages;
} builder;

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

/* Replaces the records by links to their pages. */
static ckpt_status write_level(builder *b, unsigned level) {
    ckpt_buffer *list = &b->records.list;
    ckpt__buffer_clear(&b->pages);
    ckpt__buffer_reserve(&b->pages, list->size + list->size / 64);
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(list)); in.left > 0;)
        ckpt__page_encode(&b->pages, level, ckpt__page_take(&in, level, PAGE_BYTES));
    ckpt__remember(&b->records.failure, ckpt__buffer_status(&b->pages));
    ckpt_piece piece = {.data = b->pages.data, .size = b->pages.size};
    bool again = false;
    uint64_t address = 0;
    CKPT_TRY(ckpt__stream_append(&b->writer->stream, ckpt__recall(&b->records.failure), &piece,
                                 piece.size > 0, &again, &address));
    ckpt__buffer_clear(list);
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&b->pages)); in.left > 0;) {
        ckpt_slice page = next_page(&in);
        ckpt__page_link(list, &b->writer->draft, page, address);
        address += page.size;
    }
    ckpt__remember(&b->records.failure, ckpt__buffer_status(list));
    return CKPT_OK;
}

static ckpt_status keep_root(builder *b, unsigned level) {
    ckpt_writer *w = b->writer;
    CKPT_TRY(ckpt__recall(&b->records.failure));
    CKPT_TRY(ckpt__stream_settle(&w->stream));
    if (w->container->group.rank != 0) return CKPT_OK;
    ckpt__buffer_clear(&b->pages);
    ckpt__page_encode(&b->pages, level, ckpt__slice_of(&b->records.list));
    CKPT_TRY(ckpt__buffer_status(&b->pages));
    w->record.root =
        (ckpt_slice){ckpt__arena_copy(&w->arena, b->pages.data, b->pages.size), b->pages.size};
    return w->record.root.data ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status write_levels(builder *b) {
    ckpt_group *g = b->records.group;
    for (unsigned level = 0;; level++) {
        size_t size = b->records.list.size;
        uint64_t sums[] = {size, size > 0, g->rank == 0 ? 0 : size};
        CKPT_TRY(ckpt__agree_sum(g, ckpt__recall(&b->records.failure), sums, 3));
        uint64_t total = sums[0], holders = sums[1], off_rank_0 = sums[2];
        if (off_rank_0 > 0 && total / holders < SHARE_BYTES / 2)
            ckpt__records_pack(&b->records, SHARE_BYTES);
        if (total <= ROOT_BYTES) return ckpt__agree(g, keep_root(b, level));
        CKPT_TRY(write_level(b, level));
    }
}

static ckpt_status sort_and_settle(builder *b, ckpt_arbiter *arbiter) {
    ckpt_records *r = &b->records;
    ckpt_step *step = &b->writer->record.step;
    ckpt__records_sort(r);
    uint64_t total = r->list.size;
    CKPT_TRY(ckpt__agree_sum(r->group, ckpt__recall(&r->failure), &total, 1));
    ckpt__records_spread(r, (int)ckpt__min(1 + total / SHARE_BYTES, (uint64_t)r->group->size));
    /* If a rank has lost records, the others would find faults that are not there. */
    CKPT_TRY(ckpt__agree(r->group, ckpt__recall(&r->failure)));
    ckpt_status status = ckpt__claims_settle(arbiter, &r->list);
    uint64_t sums[] = {arbiter->entries, arbiter->bytes, step->stored_bytes};
    CKPT_TRY(ckpt__agree_sum(r->group, status, sums, 3));
    step->entries = sums[0];
    step->bytes = sums[1];
    step->stored_bytes = sums[2];
    return CKPT_OK;
}

ckpt_status ckpt__build_index(ckpt_writer *w) {
    ckpt_arbiter arbiter = {.step = &w->record};
    builder b = {.writer = w,
                 .records = {.group = &w->container->group,
                             .combine = ckpt__claims_combine,
                             .context = &arbiter,
                             .list = w->records}};
    w->records = (ckpt_buffer){0};
    ckpt_status status = sort_and_settle(&b, &arbiter);
    if (status == CKPT_OK) status = write_levels(&b);
    ckpt__draft_free(&arbiter.draft);
    ckpt__buffer_free(&b.records.list);
    ckpt__buffer_free(&b.pages);
    return status;
}
