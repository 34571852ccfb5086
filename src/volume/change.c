#include "change.h"

#include "lease.h"
#include "lifetime.h"
#include "src/tree/tree_edit.h"
#include "usage.h"

enum {
    ROOT_BYTES = 3 << 10, /* so that the record is usually one block */
    MOST_HOLES = 512,     /* so that a commit costs the same however scattered the file is */
    RECORD_SLACK = 48     /* what placing the record can add to its own list of holes */
};

typedef struct {
    ckpt_volume *volume;
    ckpt_space usable; /* where this change may write */
    ckpt_space next;   /* what is free once it counts */
    ckpt_catalog_record catalog;
    uint64_t pages_from; /* the lowest offset for a new page */
    uint64_t move_from;  /* unless 0, pages from here on move, as do those in the zone */
    ckpt_buffer scratch;
} changer;

static void apply(ckpt_space *space, const ckpt_buffer *ranges,
                  void (*how)(ckpt_space *, ckpt_range)) {
    for (size_t i = 0; ranges && i < CKPT_COUNT(ckpt_range, *ranges); i++)
        how(space, CKPT_ITEMS(ckpt_range, *ranges)[i]);
}

static ckpt_status start(changer *c, ckpt_volume *v) {
    *c = (changer){.volume = v, .pages_from = v->header.zone_end};
    CKPT_TRY(ckpt__volume_space(v, &c->usable));
    c->next = ckpt__space_copy(&v->catalog.holes, v->header.mark, v->header.zone_end);
    c->catalog = v->catalog;
    return ckpt__buffer_status(&c->next.holes);
}

static void finish(changer *c) {
    ckpt__space_free(&c->usable);
    ckpt__space_free(&c->next);
    ckpt__buffer_free(&c->scratch);
}

static bool is_unreadable(ckpt_status status) {
    return ckpt__is_lost(status) || status == CKPT_ELIMIT || status == CKPT_EVERSION;
}

static ckpt_status add_usage_of(ckpt_volume *v, const ckpt_query *query, const ckpt_rows *except,
                                ckpt_buffer *ranges) {
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__volume_query(v, query, &rows);
    for (size_t i = 0; i < ckpt__rows_count(&rows) && status == CKPT_OK; i++)
        if (!ckpt__rows_have(except, ckpt__rows_at(&rows, i)->step.number))
            status = ckpt__step_usage(v, ckpt__rows_at(&rows, i), ranges);
    ckpt__rows_free(&rows);
    return status;
}

/* Frees what the removed steps list and no other does. Steps can share an extent only if their
 * addresses overlap. If a record cannot be read, the space stays in use. */
static ckpt_status free_removed(changer *c, const ckpt_rows *removed) {
    ckpt_buffer own = {0}, held = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < ckpt__rows_count(removed) && status == CKPT_OK; i++) {
        const ckpt_row *row = ckpt__rows_at(removed, i);
        ckpt_query sharers = ckpt__query_numbers(INT64_MIN, INT64_MAX);
        sharers.box.low[CKPT_BY_ADDRESS] = row->first_address;
        sharers.box.high[CKPT_BY_ADDRESS] = row->end_address;
        ckpt__buffer_clear(&own);
        status = ckpt__step_usage(c->volume, row, &own);
        bool has_extents = CKPT_COUNT(ckpt_range, own) > 1;
        if (status == CKPT_OK && has_extents)
            status = add_usage_of(c->volume, &sharers, removed, &held);
        if (status == CKPT_OK) apply(&c->next, &own, ckpt__space_give);
        c->catalog.holes_incomplete |= is_unreadable(status);
        if (is_unreadable(status)) status = CKPT_OK;
    }
    apply(&c->next, &held, ckpt__space_take);
    ckpt__buffer_free(&own);
    ckpt__buffer_free(&held);
    return status;
}

/* If the list of holes is incomplete and has room again, rebuilds it from what the steps use. */
static ckpt_status recover_holes(changer *c) {
    ckpt_volume *v = c->volume;
    if (!c->catalog.holes_incomplete || CKPT_COUNT(ckpt_range, c->next.holes) > MOST_HOLES / 2)
        return CKPT_OK;
    ckpt_range record = ckpt__twin_range(&v->header.catalog);
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    ckpt_buffer used = {0};
    ckpt__buffer_add(&used, &record, sizeof record);
    ckpt_status status = add_usage_of(v, &all, NULL, &used);
    if (status == CKPT_OK) status = ckpt__catalog_usage(v, &used);
    if (status == CKPT_OK) status = ckpt__buffer_status(&used);
    if (status == CKPT_OK) {
        ckpt__buffer_sort(&used, sizeof record, ckpt__range_order);
        ckpt__space_give(&c->next, (ckpt_range){0, c->next.mark});
        apply(&c->next, &used, ckpt__space_take);
        c->catalog.holes_incomplete = false;
    }
    ckpt__buffer_free(&used);
    return is_unreadable(status) ? CKPT_OK : status;
}

static ckpt_status place(changer *c, uint64_t length, uint64_t from, uint64_t *at) {
    ckpt_range twins = ckpt__twin_range(&(ckpt_pointer){.length = length});
    *at = twins.offset = ckpt__space_allocate(&c->usable, twins.length, from);
    ckpt__space_take(&c->next, twins);
    return ckpt__buffer_status(&c->usable.holes);
}

static ckpt_status store_page(void *context, ckpt_slice page, uint64_t *at) {
    changer *c = context;
    CKPT_TRY(place(c, page.size, c->pages_from, at));
    ckpt__buffer_clear(&c->scratch);
    ckpt__buffer_add(&c->scratch, page.data, page.size);
    return ckpt__volume_write_sectors(c->volume, *at, &c->scratch, 2);
}

static void discard_page(void *context, const ckpt_pointer *page) {
    ckpt__space_give(&((changer *)context)->next, ckpt__twin_range(page));
}

static bool must_move(void *context, const ckpt_pointer *page) {
    const changer *c = context;
    return page->at < c->next.zone_end || page->at >= c->move_from;
}

static ckpt_status store_record(changer *c, ckpt_header *next) {
    ckpt_buffer *bytes = &c->scratch;
    ckpt_frame frame = {CKPT_FRAME_CATALOG, .serial = next->generation + 1};
    memcpy(frame.uuid, next->uuid, sizeof frame.uuid);
    discard_page(c, &next->catalog);
    c->catalog.holes_incomplete |= ckpt__space_trim(&c->next, MOST_HOLES);
    /* The record lists the space that is left once it has been placed, so it is encoded twice. */
    c->catalog.holes = c->next.holes;
    ckpt__catalog_encode(bytes, &c->catalog);
    CKPT_TRY(ckpt__buffer_status(bytes));
    size_t length = bytes->size + RECORD_SLACK;
    CKPT_TRY(place(c, length, 0, &frame.self.at));
    CKPT_TRY(ckpt__buffer_status(&c->next.holes));
    c->catalog.holes = c->next.holes;
    ckpt__catalog_encode(bytes, &c->catalog);
    ckpt__put_zeros(bytes, length - bytes->size);
    ckpt__frame_seal(bytes, &frame);
    next->catalog = frame.self;
    next->mark = c->next.mark;
    return ckpt__volume_write_sectors(c->volume, frame.self.at, bytes, 2);
}

static ckpt_status store_catalog(changer *c, const ckpt_buffer *edits, ckpt_header *next) {
    ckpt_tree_edit edit = {.edits = ckpt__slice_of(edits),
                           .page_bytes = CKPT_SECTOR_BYTES,
                           .root_bytes = ROOT_BYTES,
                           .store = store_page,
                           .discard = discard_page,
                           .must_move = c->move_from ? must_move : NULL,
                           .context = c};
    ckpt_buffer root = {0};
    *next = c->volume->header;
    next->pending = (ckpt_pointer){0};
    ckpt_status status = ckpt__buffer_status(edits);
    if (status == CKPT_OK) status = ckpt__lease_check(c->volume);
    if (status == CKPT_OK) status = ckpt__tree_edit(&c->volume->rows, &edit, &root);
    c->catalog.root = ckpt__slice_of(&root);
    if (status == CKPT_OK) status = store_record(c, next);
    ckpt__buffer_free(&root);
    return status;
}

static void list_edits(changer *c, const ckpt_change *change, ckpt_buffer *edits) {
    size_t puts = change->put ? ckpt__rows_count(change->put) : 0;
    size_t removals = change->removed ? ckpt__rows_count(change->removed) : 0;
    ckpt_record_builder builder = {0};
    for (size_t p = 0, r = 0; p < puts || r < removals;) {
        const ckpt_row *put = p < puts ? ckpt__rows_at(change->put, p) : NULL;
        const ckpt_row *gone = r < removals ? ckpt__rows_at(change->removed, r) : NULL;
        if (put && (!gone || put->step.number <= gone->step.number)) {
            ckpt__row_encode(edits, &builder, put);
            c->catalog.next_serial = ckpt__max(c->catalog.next_serial, put->step.serial + 1);
            c->catalog.next_address = ckpt__max(c->catalog.next_address, put->end_address);
            r += gone && gone->step.number == put->step.number;
            p++;
        } else if (gone) {
            ckpt_row_key key = ckpt__row_key(gone->step.number);
            ckpt__put_record(edits, &(ckpt_record){.key = {key.bytes, sizeof key.bytes}});
            r++;
        }
    }
    c->catalog.steps += (change->taken ? puts : 0) - removals;
    ckpt__builder_free(&builder);
}

ckpt_status ckpt__change_prepare(ckpt_volume *v, const ckpt_change *change, ckpt_header *next) {
    changer c;
    ckpt_buffer edits = {0};
    ckpt_status status = start(&c, v);
    if (status == CKPT_OK && change->removed) status = free_removed(&c, change->removed);
    if (status == CKPT_OK && change->removed) ckpt__note_leaving(v, change->removed);
    if (status == CKPT_OK) {
        apply(&c.usable, change->taken, ckpt__space_take);
        apply(&c.next, change->taken, ckpt__space_take);
        if (!change->taken || change->in_zone) c.pages_from = 0;
        c.catalog.current = change->current;
        c.catalog.next_serial = ckpt__max(c.catalog.next_serial, change->next_serial);
        c.catalog.next_address = ckpt__max(c.catalog.next_address, change->next_address);
        list_edits(&c, change, &edits);
        status = store_catalog(&c, &edits, next);
    }
    for (size_t i = 0; status == CKPT_OK && change->put && i < ckpt__rows_count(change->put); i++) {
        unsigned flags = ckpt__rows_at(change->put, i)->step.flags;
        if (flags & CKPT_PINNED) next->features.to_write |= CKPT_FEATURE_PINS;
        if (c.catalog.steps == 1) next->features.to_read &= ~(uint32_t)CKPT_FEATURE_LOCAL;
        if (flags & CKPT_LOCAL) next->features.to_read |= CKPT_FEATURE_LOCAL;
    }
    ckpt__buffer_free(&edits);
    finish(&c);
    return status;
}

/* Sets `move_from` to where the mark would be without the catalog. */
static ckpt_status plan_moves(changer *c, bool *any) {
    ckpt_buffer pages = {0};
    ckpt_status status = ckpt__catalog_usage(c->volume, &pages);
    ckpt_space bare = ckpt__space_copy(&c->next.holes, c->next.mark, c->next.zone_end);
    ckpt__buffer_sort(&pages, sizeof(ckpt_range), ckpt__range_order);
    apply(&bare, &pages, ckpt__space_give);
    ckpt__space_give(&bare, ckpt__twin_range(&c->volume->header.catalog));
    c->move_from = bare.mark;
    *any = bare.mark < c->volume->header.mark ||
           (pages.size > 0 && CKPT_ITEMS(ckpt_range, pages)->offset < bare.zone_end);
    if (status == CKPT_OK) status = ckpt__buffer_status(&bare.holes);
    ckpt__space_free(&bare);
    ckpt__buffer_free(&pages);
    return status;
}

static ckpt_status shrink(ckpt_volume *v) {
    /* Cutting first gives a full disk the room for what follows. */
    CKPT_TRY(ckpt__volume_cut(v, 0));
    changer c;
    ckpt_header next;
    bool moves = false;
    ckpt_status status = start(&c, v);
    if (status == CKPT_OK) status = recover_holes(&c);
    if (status == CKPT_OK) status = plan_moves(&c, &moves);
    if (status == CKPT_OK && (moves || c.catalog.holes_incomplete != v->catalog.holes_incomplete)) {
        status = store_catalog(&c, &(ckpt_buffer){0}, &next);
        if (status == CKPT_OK) status = ckpt__volume_publish(v, &next);
    }
    finish(&c);
    return status == CKPT_OK ? ckpt__volume_cut(v, 0) : status;
}

ckpt_status ckpt__change_tidy(ckpt_volume *v) {
    ckpt__release_subfiles(v);
    /* What cannot be tidied now is left to the next removal, or to the close. */
    ckpt_status status = shrink(v);
    if (v->lease.doomed) return status;
    ckpt__volume_punch(v);
    return CKPT_OK;
}

ckpt_status ckpt__change_apply(ckpt_volume *v, const ckpt_change *change) {
    ckpt_header next;
    CKPT_TRY(ckpt__volume_claim(v));
    CKPT_TRY(ckpt__change_prepare(v, change, &next));
    CKPT_TRY(ckpt__volume_publish(v, &next));
    return ckpt__change_tidy(v);
}
