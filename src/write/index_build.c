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
static ckpt_status write_window(builder *b, unsigned level, ckpt_playback *in, ckpt_tape *links,
                                bool *again) {
    ckpt__buffer_clear(&b->pages);
    if (ckpt__playback_advance(in))
        ckpt__buffer_reserve(&b->pages, in->window.left + in->window.left / 64);
    while (in->window.left > 0)
        ckpt__page_encode(&b->pages, level, ckpt__page_take(&in->window, level, PAGE_BYTES));
    ckpt__remember(&b->records.failure, ckpt__buffer_status(&b->pages));
    ckpt_piece piece = {.data = b->pages.data, .size = b->pages.size};
    uint64_t address = 0;
    *again = !ckpt__playback_is_last(in);
    CKPT_TRY(ckpt__stream_append(&b->writer->stream, ckpt__recall(&b->records.failure), &piece,
                                 piece.size > 0, again, &address));
    for (ckpt_cursor pages = ckpt__cursor(ckpt__slice_of(&b->pages)); pages.left > 0;) {
        ckpt_slice page = next_page(&pages);
        ckpt__page_link(&links->held, &b->writer->draft, page, address);
        address += page.size;
    }
    ckpt__remember(&b->records.failure, ckpt__tape_ease(links));
    return CKPT_OK;
}

/* Replaces the records by links to their pages. */
static ckpt_status write_level(builder *b, unsigned level) {
    ckpt_playback in = {.tape = &b->records.list, .failure = &b->records.failure};
    ckpt_tape links = {.spill = in.tape->spill};
    ckpt_status status = CKPT_OK;
    for (bool again = true; again && status == CKPT_OK;)
        status = write_window(b, level, &in, &links, &again);
    ckpt__playback_free(&in);
    ckpt__records_replace(&b->records, links);
    return status;
}

static ckpt_status keep_root(builder *b, unsigned level) {
    ckpt_writer *w = b->writer;
    CKPT_TRY(ckpt__recall(&b->records.failure));
    CKPT_TRY(ckpt__stream_settle(&w->stream));
    if (w->container->group.rank != 0) return CKPT_OK;
    ckpt__buffer_clear(&b->pages);
    ckpt__page_encode(&b->pages, level, ckpt__slice_of(&b->records.list.held));
    CKPT_TRY(ckpt__buffer_status(&b->pages));
    w->record.root =
        (ckpt_slice){ckpt__arena_copy(&w->arena, b->pages.data, b->pages.size), b->pages.size};
    return w->record.root.data ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status write_levels(builder *b) {
    ckpt_group *g = b->records.group;
    for (unsigned level = 0;; level++) {
        uint64_t size = ckpt__tape_size(&b->records.list);
        uint64_t sums[] = {size, size > 0, g->rank == 0 ? 0 : size};
        CKPT_TRY(ckpt__agree_sum(g, ckpt__recall(&b->records.failure), sums, 3));
        uint64_t total = sums[0], holders = sums[1], off_rank_0 = sums[2];
        if (off_rank_0 > 0 && total / holders < SHARE_BYTES / 2)
            ckpt__records_pack(&b->records, SHARE_BYTES);
        if (total <= ROOT_BYTES) return ckpt__agree(g, keep_root(b, level));
        CKPT_TRY(write_level(b, level));
    }
}

static void settle(ckpt_records *r, ckpt_arbiter *arbiter) {
    ckpt_playback in = {.tape = &r->list, .failure = &r->failure};
    ckpt_tape settled = {.spill = r->list.spill};
    ckpt__tape_expect(&settled, ckpt__tape_size(&r->list));
    while (r->failure.status == CKPT_OK && ckpt__playback_more(&in)) {
        ckpt_status status = ckpt__claims_settle(arbiter, &in.window, &settled.held);
        ckpt__remember(&r->failure, status == CKPT_OK ? ckpt__tape_ease(&settled) : status);
    }
    ckpt__playback_free(&in);
    ckpt__records_replace(r, settled);
}

static ckpt_status sort_and_settle(builder *b, ckpt_arbiter *arbiter) {
    ckpt_records *r = &b->records;
    ckpt_step *step = &b->writer->record.step;
    ckpt__records_sort(r);
    uint64_t total = ckpt__tape_size(&r->list);
    CKPT_TRY(ckpt__agree_sum(r->group, ckpt__recall(&r->failure), &total, 1));
    ckpt__records_spread(r, (int)ckpt__min(1 + total / SHARE_BYTES, (uint64_t)r->group->size));
    /* If a rank has lost records, the others would find faults that are not there. */
    CKPT_TRY(ckpt__agree(r->group, ckpt__recall(&r->failure)));
    settle(r, arbiter);
    uint64_t sums[] = {arbiter->entries, arbiter->bytes, step->stored_bytes};
    CKPT_TRY(ckpt__agree_sum(r->group, ckpt__recall(&r->failure), sums, 3));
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
    w->records = (ckpt_tape){0};
    ckpt_status status = sort_and_settle(&b, &arbiter);
    if (status == CKPT_OK) status = write_levels(&b);
    ckpt__draft_free(&arbiter.draft);
    ckpt__tape_free(&b.records.list);
    ckpt__buffer_free(&b.pages);
    return status;
}
