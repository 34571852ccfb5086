#include "contents.h"

#include "src/store/heal.h"
#include "src/volume/query.h"
#include "util/checksum.h"

#include <inttypes.h>

static ckpt_status stale(void) {
    return CKPT_FAIL(CKPT_ESTALE, "a writer removed the step while it was being read; run the "
                                  "command again (in a program, choose again after ckpt_refresh)");
}

static ckpt_status decode_record(ckpt_contents *c) {
    ckpt__step_record_free(&c->record);
    return ckpt__step_decode(ckpt__slice_of(&c->frame), &c->arena, &c->record);
}

/* Compaction has moved the step to a new file. Its addresses, and so its index, are unchanged. */
static ckpt_status follow_move(ckpt_contents *c, ckpt_volume *fresh, const ckpt_row *row) {
    (void)ckpt__store_drain(&c->store);
    ckpt__volume_free(c->volume);
    c->volume = ckpt__volume_hold(fresh);
    c->store.file = &fresh->file;
    c->row.record = row->record;
    c->row.twin = row->twin;
    ckpt_status status = ckpt__volume_read_record(fresh, row, &c->frame);
    return status == CKPT_OK ? decode_record(c) : status;
}

ckpt_status ckpt__contents_diagnose(ckpt_contents *c) {
    if (c->unlisted) return CKPT_ECORRUPT;
    ckpt_failure damage = {0};
    ckpt__remember(&damage, CKPT_ECORRUPT);
    ckpt_volume *fresh = NULL;
    ckpt_rows rows = {0};
    ckpt_query query = ckpt__query_numbers(c->row.step.number, c->row.step.number);
    ckpt_status status = ckpt__volume_open(c->volume->setup, ckpt__file_location(&c->volume->file),
                                           CKPT_ACCESS_READ, &fresh);
    if (status == CKPT_OK) status = ckpt__volume_query(fresh, &query, &rows);
    const ckpt_row *row = ckpt__rows_count(&rows) > 0 ? ckpt__rows_at(&rows, 0) : NULL;
    if (status == CKPT_OK) {
        if (!row || row->step.serial != c->row.step.serial ||
            memcmp(fresh->header.uuid, c->volume->header.uuid, CKPT_UUID_BYTES) != 0)
            status = stale();
        else if (row->record.checksum != c->row.record.checksum ||
                 !ckpt__file_is_at(&c->volume->file, fresh->file.path))
            status = follow_move(c, fresh, row);
        else
            status = CKPT_ECORRUPT;
    }
    ckpt__rows_free(&rows);
    ckpt__volume_free(fresh);
    if (status == CKPT_ENOENT) return stale();
    return status == CKPT_ECORRUPT ? ckpt__recall(&damage) : status;
}

bool ckpt__is_sound(const ckpt_pointer *pointer, const void *data) {
    return ckpt__checksums_match(pointer->checksum, ckpt__checksum(data, pointer->length));
}

ckpt_status ckpt__read_checked(ckpt_store *store, const ckpt_pointer *pointer, void *data) {
    CKPT_TRY(ckpt__store_read(store, pointer->at, pointer->length, data));
    if (ckpt__is_sound(pointer, data)) return CKPT_OK;
    ckpt__set_error("checksum mismatch in the %" PRIu64 " bytes at byte %" PRIu64, pointer->length,
                    ckpt__store_locate(store, pointer->at, 1).offset);
    return ckpt__store_blame(store, pointer->at, CKPT_ECORRUPT);
}

ckpt_status ckpt__only_on_nodes(ckpt_status status) {
    return CKPT_FAIL(status, "it is only on the nodes that wrote it; read it there with the option "
                             "local_dir, or run `ckpt-edit drain` there");
}

/* A node's copy that fails gives way to the bytes in their final place. */
static ckpt_status read_either(ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    ckpt_status status = ckpt__read_checked(&c->store, pointer, data);
    if (!ckpt__is_lost(status) || !ckpt__store_locate(&c->store, pointer->at, 1).root)
        return status;
    ckpt_failure damage = {0};
    ckpt__remember(&damage, status);
    c->store.copies = NULL;
    status = ckpt__read_checked(&c->store, pointer, data);
    c->store.copies = &c->held;
    return status == CKPT_OK ? status : ckpt__recall(&damage);
}

static bool is_on_another_node(const ckpt_contents *c, uint64_t address) {
    return c->row.step.flags & CKPT_LOCAL && !ckpt__extent_find(&c->held, address) &&
           ckpt__extent_find(&c->record.copies.extents, address);
}

static ckpt_status read_stored(ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    for (;;) {
        ckpt_status status = read_either(c, pointer, data);
        if (status != CKPT_ECORRUPT) return status;
        status = ckpt__contents_diagnose(c);
        if (status != CKPT_ECORRUPT || !is_on_another_node(c, pointer->at))
            CKPT_TRY(status);
        else if (!c->store.copies)
            return ckpt__only_on_nodes(CKPT_EIO);
        else
            return CKPT_FAIL(CKPT_EIO, "it is not drained yet, and is on another node; call "
                                       "ckpt_wait first, or use a get or ckpt_bcast_file");
    }
}

ckpt_status ckpt__contents_read(ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    ckpt_status status = read_stored(c, pointer, data);
    if (!ckpt__is_lost(status) || !ckpt__has_parity(&c->record.parity) || c->is_pending ||
        c->row.step.flags & CKPT_LOCAL)
        return status;
    ckpt_failure damage = {0};
    ckpt__remember(&damage, status);
    status = ckpt__heal(&c->store, &c->record.parity, pointer, data);
    if (status != CKPT_OK && !ckpt__is_lost(status)) return status;
    (void)ckpt__recall(&damage);
    if (status != CKPT_OK)
        return CKPT_FAIL(damage.status, "%s, and the parity cannot rebuild it", damage.message);
    c->healed++;
    return c->witness.heard ? c->witness.heard(c->witness.context, pointer, data) : CKPT_OK;
}

ckpt_status ckpt__contents_keep_pages(ckpt_contents *c, ckpt_slice pages) {
    pages.data = ckpt__arena_copy(&c->arena, pages.data, pages.size);
    if (!pages.data) return CKPT_NO_MEMORY();
    for (ckpt_cursor in = ckpt__cursor(pages); in.left > 0;) {
        ckpt_pointer pointer;
        memcpy(&pointer, ckpt__take_bytes(&in, sizeof pointer).data, sizeof pointer);
        ckpt_slice page = ckpt__take_bytes(&in, pointer.length);
        CKPT_TRY(
            ckpt__table_set(&c->pages, ckpt__hash(&pointer, sizeof pointer), &page, sizeof page));
    }
    return CKPT_OK;
}

bool ckpt__contents_has_page(const ckpt_contents *c, const ckpt_pointer *pointer, void *data) {
    const ckpt_slice *page =
        ckpt__table_find(&c->pages, ckpt__hash(pointer, sizeof *pointer), sizeof *page);
    if (page) memcpy(data, page->data, page->size);
    return page != NULL;
}

static ckpt_status read_page(void *context, const ckpt_pointer *pointer, void *data) {
    if (ckpt__contents_has_page(context, pointer, data)) return CKPT_OK;
    return ckpt__context(ckpt__contents_read(context, pointer, data), "index");
}

static ckpt_status take_row(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    if (!c->volume) c->volume = ckpt__volume_hold(v);
    c->store.file = &c->volume->file;
    c->store.extents = &c->record.extents;
    c->store.spare = &c->slabs;
    c->unlisted = !row;
    if (!row) return CKPT_OK;
    c->row = *row;
    c->row.step.label = ckpt__arena_text(&c->arena, row->step.label);
    return c->row.step.label ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status open_index(ckpt_contents *c) {
    CKPT_TRY(decode_record(c));
    ckpt_frame frame;
    if (c->unlisted && ckpt__frame_peek(ckpt__slice_of(&c->frame), &frame))
        c->row = ckpt__row_of(&c->record, &frame.self);
    const ckpt_step *listed = &c->row.step, *own = &c->record.step;
    if (listed->number != own->number || listed->serial != own->serial ||
        listed->writers != own->writers)
        return CKPT_FAIL(CKPT_ECORRUPT, "the catalog and the step record disagree");
    return ckpt__tree_open(&c->index, c->record.root, read_page, c);
}

ckpt_status ckpt__contents_decode(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(take_row(c, v, row));
    return open_index(c);
}

ckpt_status ckpt__contents_open(ckpt_contents *c, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(take_row(c, v, row));
    ckpt_status status = ckpt__volume_read_record(v, row, &c->frame);
    if (status == CKPT_ECORRUPT) status = ckpt__contents_diagnose(c);
    return status == CKPT_OK ? open_index(c) : status;
}

ckpt_status ckpt__contents_open_unlisted(ckpt_contents *c, ckpt_volume *v,
                                         const ckpt_pointer *place) {
    CKPT_TRY(ckpt__volume_read_frame(v, CKPT_FRAME_STEP, place, false, &c->frame));
    return ckpt__contents_decode(c, v, NULL);
}

void ckpt__contents_close(ckpt_contents *c) {
    ckpt__tree_close(&c->index);
    ckpt__table_free(&c->pages);
    ckpt__store_close(&c->store);
    ckpt__buffer_free(&c->held);
    ckpt__step_record_free(&c->record);
    ckpt__buffer_free(&c->frame);
    ckpt__arena_free(&c->arena);
    ckpt__slabs_free(&c->slabs);
    ckpt__volume_free(c->volume);
    *c = (ckpt_contents){0};
}
