#include "lease.h"

#include "query.h"
#include "usage.h"
#include "util/schedule.h"

enum { QUARANTINE_SECONDS = 30 * 60 };

ckpt_header ckpt__claimed_header(const ckpt_volume *v) {
    ckpt_header header = v->header;
    header.job = v->setup->job;
    header.pending = (ckpt_pointer){0};
    memcpy(header.holder, v->setup->holder, sizeof header.holder);
    return header;
}

ckpt_status ckpt__volume_doom(ckpt_volume *v, ckpt_status status) {
    if (status == CKPT_OK) return status;
    v->lease.doomed = true;
    return ckpt__context(status, "the outcome is unknown; close the container and open it again");
}

ckpt_status ckpt__volume_check_name(const ckpt_volume *v) {
    if (ckpt__file_is_at(&v->file, ckpt__file_location(&v->file))) return CKPT_OK;
    return CKPT_FAIL(CKPT_EBUSY, "the file has been removed or replaced since this job opened it");
}

static ckpt_status write_header(ckpt_volume *v, int copy, const ckpt_buffer *block) {
    CKPT_TRY(
        ckpt__file_write(&v->file, (uint64_t)copy * CKPT_SECTOR_BYTES, block->data, block->size));
    return ckpt__file_sync(&v->file);
}

static ckpt_status equalize(ckpt_volume *v) {
    uint8_t start[CKPT_HEADERS_BYTES];
    size_t size = 0;
    CKPT_TRY(ckpt__file_read_start(&v->file, start, &size));
    for (int copy = 0; copy < 2 && size == sizeof start; copy++) {
        ckpt_buffer block = {start + (size_t)copy * CKPT_SECTOR_BYTES, .size = CKPT_SECTOR_BYTES};
        ckpt_header found;
        if (ckpt__header_decode(ckpt__slice_of(&block), &found) == CKPT_OK &&
            found.generation == v->header.generation)
            return write_header(v, 1 - copy, &block);
    }
    return CKPT_FAIL(CKPT_EBUSY, "its header changed while it was being opened; try again");
}

ckpt_status ckpt__lease_take(ckpt_volume *v) {
    v->lease.held = true;
    v->lease.unclean = v->header.job != 0;
    bool ended = true;
    if (v->lease.unclean)
        CKPT_TRY(ckpt__lock_judge(&v->setup->lock, v->file.path, v->header.holder, &ended));
    v->lease.fenced = !ended;
    if (v->lease.unclean && v->file.descriptor.consistency == CKPT_CLOSE_TO_OPEN &&
        !v->file.draft_path && ckpt__may_span_nodes(v->header.holder)) {
        v->lease.fenced = true;
        v->lease.quarantine_ends = ckpt__clock() + QUARANTINE_SECONDS;
    }
    /* A drain does not look at the header while it runs. */
    if (v->lease.fenced && v->header.features.to_read & CKPT_FEATURE_LOCAL)
        v->lease.quarantine_ends = ckpt__clock() + QUARANTINE_SECONDS;
    /* A job that died may have left a header unsynced, and we are about to build on it. */
    v->file.dirty = v->lease.unclean || !v->headers_equal;
    CKPT_TRY(ckpt__file_sync(&v->file));
    if (!v->headers_equal) CKPT_TRY(equalize(v));
    v->headers_equal = true;
    /* Even a clean close may have died before its last sync, leaving copy B in memory only. So the
     * first change syncs before it overwrites copy A. */
    v->file.dirty = !v->lease.unclean;
    return CKPT_OK;
}

ckpt_status ckpt__lease_check(ckpt_volume *v) {
    ckpt_header found;
    bool equal = false;
    /* Any other writer would have changed copy A first. */
    uint8_t first[CKPT_HEADER_BYTES];
    ckpt__file_revalidate(&v->file, CKPT_HEADERS_BYTES);
    if (ckpt__file_read(&v->file, 0, first, sizeof first) != CKPT_OK ||
        ckpt__header_decode((ckpt_slice){first, sizeof first}, &found) != CKPT_OK)
        CKPT_TRY(ckpt__file_read_header(&v->file, &found, &equal));
    if (found.generation == v->header.generation && found.job == v->header.job) return CKPT_OK;
    return CKPT_FAIL(CKPT_EBUSY, "has been written by %s since this job opened it",
                     found.holder[0] ? found.holder : "another job");
}

/* What a backup is reading stays as it is (WRT-14). Gives 0 if none is under way. */
static ckpt_status held_end(ckpt_volume *v, uint64_t *end) {
    uint64_t size = 0;
    *end = v->file.draft_path ? 0 : ckpt__held_below(&v->setup->lock);
    if (*end > 0) CKPT_TRY(ckpt__file_size(&v->file, &size));
    *end = ckpt__padded(ckpt__min(*end, size));
    return CKPT_OK;
}

void ckpt__volume_punch(ckpt_volume *v) {
    enum { WORTH_PUNCHING = 1 << 20 };
    uint64_t from = 0, size = 0;
    if (ckpt__volume_need_catalog(v) != CKPT_OK || held_end(v, &from) != CKPT_OK ||
        ckpt__file_size(&v->file, &size) != CKPT_OK || ckpt__lease_check(v) != CKPT_OK)
        return;
    size_t count = CKPT_COUNT(ckpt_range, v->catalog.holes);
    for (size_t i = 0; i <= count; i++) {
        ckpt_range hole = i < count ? CKPT_ITEMS(ckpt_range, v->catalog.holes)[i]
                                    : (ckpt_range){v->header.mark, CKPT_MAX_SIZE};
        uint64_t start = ckpt__max(hole.offset, ckpt__max(from, v->header.zone_end));
        uint64_t end = ckpt__min(hole.offset + hole.length, size);
        if (end >= start + WORTH_PUNCHING)
            ckpt__file_advise(&v->file, CKPT_WONT_NEED, start, end - start);
    }
}

ckpt_status ckpt__volume_claim(ckpt_volume *v) {
    if (v->header.job == v->setup->job && v->header.pending.length == 0) return CKPT_OK;
    bool takes_over = v->lease.unclean && v->header.job != v->setup->job;
    ckpt_header next = ckpt__claimed_header(v);
    CKPT_TRY(ckpt__volume_publish(v, &next));
    /* The step that the last writer had in flight must not cost disk space for ever. */
    if (takes_over && v->lease.fenced) ckpt__volume_punch(v);
    return takes_over && !v->lease.fenced ? ckpt__volume_cut(v, 0) : CKPT_OK;
}

/* The space of a step whose record is lost is never freed. */
static ckpt_status add_local_steps(ckpt_volume *v, ckpt_buffer *ranges) {
    if (!(v->header.features.to_read & CKPT_FEATURE_LOCAL)) return CKPT_OK;
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__volume_list(v, &rows);
    for (size_t i = 0; i < ckpt__rows_count(&rows) && status == CKPT_OK; i++)
        if (ckpt__rows_at(&rows, i)->step.flags & CKPT_LOCAL &&
            ckpt__step_usage(v, ckpt__rows_at(&rows, i), ranges) == CKPT_ENOMEM)
            status = CKPT_ENOMEM;
    ckpt__rows_free(&rows);
    return status;
}

/* A node that is cut off from storage keeps a dead job's writes, and delivers them when it is back.
 * So all that was free below the `end` of the fenced file, or that its drain may have been writing,
 * stays unused for a while (WRT-15). */
static ckpt_status keep_quarantine(ckpt_volume *v, uint64_t end, ckpt_space *space) {
    ckpt_buffer *ranges = &v->lease.quarantined;
    if (v->lease.quarantine_ends == 0 || ckpt__clock() >= v->lease.quarantine_ends) return CKPT_OK;
    if (v->lease.fenced) {
        ckpt_range tail = {v->header.mark, end - v->header.mark};
        ckpt__buffer_clear(ranges);
        ckpt__buffer_add(ranges, v->catalog.holes.data, v->catalog.holes.size);
        if (tail.length > 0) ckpt__buffer_add(ranges, &tail, sizeof tail);
        CKPT_TRY(add_local_steps(v, ranges));
    }
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, *ranges); i++) {
        ckpt_range range = CKPT_ITEMS(ckpt_range, *ranges)[i];
        uint64_t from = ckpt__max(range.offset, space->zone_end), to = range.offset + range.length;
        if (from < to) ckpt__space_take(space, (ckpt_range){from, to - from});
    }
    return ckpt__buffer_status(ranges);
}

ckpt_status ckpt__volume_space(ckpt_volume *v, ckpt_space *space) {
    *space = (ckpt_space){0};
    CKPT_TRY(ckpt__volume_need_catalog(v));
    *space = ckpt__space_copy(&v->catalog.holes, v->header.mark, v->header.zone_end);
    uint64_t end = 0;
    if (v->lease.fenced) ckpt__file_revalidate(&v->file, CKPT_HEADERS_BYTES);
    CKPT_TRY(v->lease.fenced ? ckpt__file_size(&v->file, &end) : held_end(v, &end));
    end = ckpt__padded(v->lease.fenced ? ckpt__max(end, space->mark) : end);
    if (end > space->zone_end)
        ckpt__space_take(space, (ckpt_range){space->zone_end, end - space->zone_end});
    CKPT_TRY(keep_quarantine(v, end, space));
    return ckpt__buffer_status(&space->holes);
}

ckpt_status ckpt__volume_publish(ckpt_volume *v, const ckpt_header *next) {
    ckpt_header header = *next;
    header.generation = v->header.generation + 1;
    ckpt_buffer block = {0};
    ckpt__header_encode(&block, &header);
    /* With no sync between them, one write does for both copies. */
    int writes = v->setup->options.skip_sync ? 1 : 2;
    if (writes == 1) ckpt__header_encode(&block, &header);
    ckpt_status status = ckpt__buffer_status(&block);
    if (status == CKPT_OK) status = ckpt__file_sync(&v->file);
    if (status == CKPT_OK) status = ckpt__volume_check_name(v);
    if (status == CKPT_OK) status = ckpt__lease_check(v);
    for (int copy = 0; copy < writes && status == CKPT_OK; copy++)
        status = ckpt__volume_doom(v, write_header(v, copy, &block));
    ckpt__buffer_free(&block);
    CKPT_TRY(status);
    if (header.catalog.at != v->header.catalog.at) {
        ckpt__volume_forget_catalog(v);
        v->lease.fenced = false;
        /* Rank 0 sees the other ranks' writes from here on. They do likewise when they follow. */
        if (v->setup->options.has_peers) ckpt__file_revalidate(&v->file, 0);
    }
    v->header = header;
    return CKPT_OK;
}

ckpt_status ckpt__volume_cut(ckpt_volume *v, uint64_t spared) {
    uint64_t length = 0, size = 0;
    CKPT_TRY(held_end(v, &length));
    length = ckpt__max(length, ckpt__max(v->header.mark, spared));
    CKPT_TRY(ckpt__file_size(&v->file, &size));
    if (size <= length) return CKPT_OK;
    CKPT_TRY(ckpt__lease_check(v));
    return ckpt__file_resize(&v->file, length);
}

ckpt_status ckpt__lease_release(ckpt_volume *v) {
    if (v->lease.doomed || v->header.job != v->setup->job) return CKPT_OK;
    ckpt_header next = ckpt__claimed_header(v);
    next.job = 0;
    ckpt_status status = ckpt__volume_claim(v);
    if (status == CKPT_OK) status = ckpt__volume_cut(v, 0);
    if (status == CKPT_OK) status = ckpt__volume_publish(v, &next);
    return status == CKPT_EBUSY && ckpt__file_is_at(&v->file, ckpt__file_location(&v->file))
               ? CKPT_OK
               : status;
}

ckpt_status ckpt__volume_write_sectors(ckpt_volume *v, uint64_t offset, ckpt_buffer *bytes,
                                       int copies) {
    size_t padded = ckpt__padded(bytes->size);
    ckpt__buffer_reserve(bytes, (size_t)copies * padded - bytes->size);
    CKPT_TRY(ckpt__buffer_status(bytes));
    ckpt__put_zeros(bytes, padded - bytes->size);
    for (int copy = 1; copy < copies; copy++)
        ckpt__buffer_add(bytes, bytes->data, padded);
    return ckpt__file_write(&v->file, offset, bytes->data, bytes->size);
}

ckpt_status ckpt__volume_write_step(ckpt_volume *v, ckpt_space *space,
                                    const ckpt_step_record *record, ckpt_pointer *place) {
    ckpt_buffer bytes = {0};
    ckpt__step_encode(&bytes, record);
    ckpt_frame frame = {CKPT_FRAME_STEP, .serial = record->step.serial};
    /* A record follows its parity, which is its last extent, and so lies far from its twin. */
    uint64_t twin = ckpt__twin_offset(record, bytes.size), from = space->zone_end;
    if (twin > 0) {
        const ckpt_extent *last =
            &CKPT_ITEMS(ckpt_extent, record->extents)[CKPT_COUNT(ckpt_extent, record->extents) - 1];
        from = last->offset + ckpt__padded(last->length);
    }
    frame.self.at = ckpt__space_allocate(space, bytes.size, from);
    memcpy(frame.uuid, v->header.uuid, sizeof frame.uuid);
    ckpt__frame_seal(&bytes, &frame);
    *place = frame.self;
    bytes.failed |= space->holes.failed;
    ckpt_status status = ckpt__volume_write_sectors(v, place->at, &bytes, 1);
    if (status == CKPT_OK && twin > 0) status = ckpt__volume_write_sectors(v, twin, &bytes, 1);
    ckpt__buffer_free(&bytes);
    return status;
}
