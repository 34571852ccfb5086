#include "store.h"

enum { PUSH_BYTES = 4 << 20 };

ckpt_place ckpt__store_locate(const ckpt_store *s, uint64_t address, uint64_t size) {
    const ckpt_extent *copy = s->copies ? ckpt__extent_find(s->copies, address) : NULL;
    const ckpt_extent *extent = copy ? copy : ckpt__extent_find(s->extents, address);
    if (!extent) return (ckpt_place){0};
    uint64_t skip = address - extent->address;
    return (ckpt_place){ckpt__in_subfile(extent) ? NULL : s->file,
                        extent->offset + skip,
                        ckpt__min(size, extent->length - skip),
                        extent->age > 0,
                        extent->file,
                        copy ? s->copies_root : NULL};
}

ckpt_status ckpt__store_path(const ckpt_store *s, const ckpt_place *place, ckpt_path *path) {
    ckpt_path beside;
    if (!place->root) CKPT_TRY(ckpt__subfile_root(s->file, &beside));
    return ckpt__subfile_path(place->root ? place->root : beside.text, place->subfile, path);
}

ckpt_status ckpt__store_blame(const ckpt_store *s, uint64_t address, ckpt_status status) {
    if (status == CKPT_OK) return status;
    ckpt_place place = ckpt__store_locate(s, address, 1);
    ckpt_path path;
    if (place.subfile.serial == 0 || ckpt__store_path(s, &place, &path) != CKPT_OK) return status;
    return ckpt__context(status, "subfile %s", path.text);
}

static ckpt_status outside(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "a pointer leaves the step's extents");
}

ckpt_status ckpt__store_read(ckpt_store *s, uint64_t address, uint64_t size, void *data) {
    for (uint64_t done = 0; done < size;) {
        ckpt_slice early = ckpt__store_take(s, address + done, size - done);
        if (early.size > 0) {
            memcpy((uint8_t *)data + done, early.data, early.size);
            done += early.size;
            continue;
        }
        ckpt_place place = ckpt__store_locate(s, address + done, size - done);
        if (place.size == 0) return outside();
        if (!place.file)
            CKPT_TRY(
                ckpt__subfile_open(&s->subfiles, s->file, place.root, place.subfile, &place.file));
        CKPT_TRY(ckpt__store_blame(
            s, address + done,
            ckpt__file_read(place.file, place.offset, (uint8_t *)data + done, place.size)));
        done += place.size;
    }
    return CKPT_OK;
}

void ckpt__store_push(ckpt_store *s) {
    if (s->unsynced.length > 0)
        ckpt__file_advise(s->file, CKPT_WILL_SYNC, s->unsynced.offset, s->unsynced.length);
    s->unsynced.length = 0;
}

static ckpt_status write_now(ckpt_store *s, uint64_t offset, ckpt_slice bytes) {
    CKPT_TRY(ckpt__file_write(s->file, offset, bytes.data, bytes.size));
    if (offset != s->unsynced.offset + s->unsynced.length) ckpt__store_push(s);
    if (s->unsynced.length == 0) s->unsynced.offset = offset;
    s->unsynced.length += bytes.size;
    if (s->unsynced.length >= PUSH_BYTES) ckpt__store_push(s);
    return CKPT_OK;
}

static ckpt_status write_slab(ckpt_task *task) {
    ckpt_slab *slab = (ckpt_slab *)task;
    CKPT_TRY(ckpt__file_write(slab->file, slab->offset, slab->data, slab->size));
    ckpt__file_advise(slab->file, CKPT_WILL_SYNC, slab->offset, slab->size);
    return CKPT_OK;
}

static ckpt_status sync_file(ckpt_task *task) {
    return ckpt__file_sync(((ckpt_slab *)task)->file);
}

static void finish_slab(ckpt_store *s) {
    if (!s->filling) return;
    ckpt__slabs_push(&s->in_flight, s->filling);
    if (s->mode == CKPT_WRITE_BEHIND) ckpt__queue_add(&s->queue, &s->filling->task, 1);
    s->filling = NULL;
}

static ckpt_status start_slab(ckpt_store *s, uint64_t offset) {
    CKPT_TRY(ckpt__file_open(s->file));
    bool behind = s->mode == CKPT_WRITE_BEHIND;
    if (behind && !s->view.is_open) s->view = ckpt__file_view(s->file, true);
    bool recycles = behind && s->in_flight.count >= CKPT_SLABS_IN_FLIGHT;
    if (recycles && ckpt__queue_done(&s->queue, &s->in_flight.first->task, true) &&
        !s->in_flight.first->task.succeeded)
        return ckpt__store_drain(s);
    s->filling = ckpt__slabs_take(recycles ? &s->in_flight : s->spare);
    if (!s->filling) return CKPT_NO_MEMORY();
    *s->filling =
        (ckpt_slab){.task.run = write_slab, .data = s->filling->data, &s->view, .offset = offset};
    return CKPT_OK;
}

/* Gives the memory for the byte at `offset`, and cuts `*size` to what follows it in its slab. */
static ckpt_status slab_room(ckpt_store *s, uint64_t offset, size_t *size, uint8_t **room) {
    if (s->filling && s->filling->offset + s->filling->size != offset) finish_slab(s);
    if (!s->filling) CKPT_TRY(start_slab(s, offset));
    *size = ckpt__min(*size, CKPT_SLAB_BYTES - s->filling->size);
    *room = s->filling->data + s->filling->size;
    return CKPT_OK;
}

static ckpt_status write_through_slabs(ckpt_store *s, uint64_t offset, ckpt_slice bytes) {
    for (size_t done = 0, size = 0; done < bytes.size; done += size) {
        uint8_t *room = NULL;
        size = bytes.size - done;
        CKPT_TRY(slab_room(s, offset + done, &size, &room));
        if (room != bytes.data + done) memcpy(room, bytes.data + done, size);
        s->filling->size += size;
        if (s->filling->size == CKPT_SLAB_BYTES) finish_slab(s);
    }
    return CKPT_OK;
}

ckpt_status ckpt__store_room(ckpt_store *s, uint64_t address, size_t *size, uint8_t **room) {
    ckpt_place place = ckpt__store_locate(s, address, *size);
    if (!place.file) return outside();
    *size = place.size;
    return slab_room(s, place.offset, size, room);
}

ckpt_status ckpt__store_write_at(ckpt_store *s, uint64_t offset, ckpt_slice bytes) {
    return s->mode == CKPT_WRITE_NOW ? write_now(s, offset, bytes)
                                     : write_through_slabs(s, offset, bytes);
}

ckpt_status ckpt__store_write(ckpt_store *s, uint64_t address, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        ckpt_place place = ckpt__store_locate(s, address, in.left);
        if (!place.file) return outside();
        ckpt_slice part = ckpt__take_bytes(&in, place.size);
        CKPT_TRY(ckpt__store_write_at(s, place.offset, part));
        address += part.size;
    }
    return CKPT_OK;
}

void ckpt__store_release(ckpt_store *s, bool direct) {
    finish_slab(s);
    if (s->in_flight.count == 0) return;
    s->view = ckpt__file_view(s->file, direct);
    for (ckpt_slab *slab = s->in_flight.first; slab; slab = slab->next)
        ckpt__queue_add(&s->queue, &slab->task, 1);
    s->sync = (ckpt_slab){.task.run = sync_file, .file = &s->view};
    ckpt__queue_add(&s->queue, &s->sync.task, 1);
}

bool ckpt__store_is_done(ckpt_store *s) {
    return !s->sync.file || ckpt__queue_done(&s->queue, &s->sync.task, false);
}

ckpt_status ckpt__store_drain(ckpt_store *s) {
    finish_slab(s);
    ckpt_status status = ckpt__queue_drain(&s->queue);
    /* Write-behind used the view, so the caller's next sync of the file must not be skipped. */
    if (s->mode == CKPT_WRITE_BEHIND && s->view.is_open) s->file->dirty = true;
    ckpt__file_end_view(&s->view);
    while (s->in_flight.count > 0)
        ckpt__slabs_push(s->spare, ckpt__slabs_take(&s->in_flight));
    s->sync.file = NULL;
    ckpt__buffer_free(&s->plan);
    return status;
}

void ckpt__store_close(ckpt_store *s) {
    ckpt__subfiles_close(&s->subfiles);
}
