#include "collective.h"

#include "util/checksum.h"

#include <inttypes.h>
#include <stdlib.h>

ckpt_agreed ckpt__file_join(ckpt_file *f, ckpt_group *g, ckpt_joint *out) {
    *out = (ckpt_joint){0};
    if (!f->driver->join) return CKPT_ALL_OK;
    /* A collective open hangs if it fails on some ranks only, so each tries alone first. */
    uint64_t size = 0;
    CKPT_TRY_ALL(ckpt__agree(g, ckpt__file_size(f, &size)));
    CKPT_TRY_ALL(f->driver->join(f->driver, &f->descriptor, g));
    if (f->descriptor.joint) *out = (ckpt_joint){f, size};
    return CKPT_ALL_OK;
}

void ckpt__file_leave(ckpt_joint *joint) {
    ckpt_file *f = joint->file;
    if (f) f->driver->leave(f->driver, &f->descriptor);
    joint->file = NULL;
}

bool ckpt__store_read_all(ckpt_store *s, const ckpt_joint *joint, ckpt_range addresses,
                          void *data) {
    ckpt_file *f = joint->file;
    ckpt_place place = ckpt__store_locate(s, addresses.offset, addresses.length);
    if (!data || place.size == 0 || place.file != f || place.offset + place.size > joint->size)
        place = (ckpt_place){0};
    return f->driver->read_all(f->driver, &f->descriptor, place.offset, data, place.size) && data &&
           ckpt__store_read(s, addresses.offset + place.size, addresses.length - place.size,
                            (uint8_t *)data + place.size) == CKPT_OK;
}

static void note_write(ckpt_joint_writes *w, uint64_t offset, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        ckpt_pointer written = {.at = offset + (bytes.size - in.left)};
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, CKPT_SLAB_BYTES));
        written.length = part.size;
        written.checksum = ckpt__checksum(part.data, part.size);
        ckpt__buffer_add(&w->writes, &written, sizeof written);
    }
}

/* One call for each extent, since other steps may lie between two. */
void ckpt__store_write_all(ckpt_store *s, ckpt_joint_writes *w, ckpt_range run, uint64_t address,
                           ckpt_slice bytes) {
    ckpt_file *f = w->joint.file;
    for (uint64_t at = run.offset, end = at + run.length; at < end;) {
        ckpt_place place = ckpt__store_locate(s, at, end - at);
        uint64_t from = ckpt__max(at, address);
        uint64_t to = ckpt__min(at + place.size, address + bytes.size);
        ckpt_slice part = {0};
        if (from < to) part = (ckpt_slice){bytes.data + (from - address), to - from};
        uint64_t offset = place.offset + (from < to ? from - at : 0);
        if (!f->driver->write_all(f->driver, &f->descriptor, offset, part.data, part.size))
            ckpt__remember(&w->failure, CKPT_FAIL(CKPT_EIO, "MPI_File_write_at_all failed"));
        note_write(w, offset, part);
        at += place.size;
    }
}

static ckpt_status read_back(ckpt_file *f, const ckpt_buffer *writes) {
    uint8_t *bytes = malloc(CKPT_SLAB_BYTES);
    ckpt_status status = bytes ? ckpt__buffer_status(writes) : CKPT_NO_MEMORY();
    ckpt__file_revalidate(f, 0);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_pointer, *writes) && status == CKPT_OK; i++) {
        const ckpt_pointer *written = &CKPT_ITEMS(ckpt_pointer, *writes)[i];
        status = ckpt__file_read(f, written->at, bytes, written->length);
        if (status == CKPT_ECORRUPT ||
            (status == CKPT_OK && ckpt__checksum(bytes, written->length) != written->checksum))
            status = CKPT_FAIL(CKPT_EIO,
                               "MPI_File_write_at_all has lost bytes from %" PRIu64
                               " on; the disk may be full",
                               written->at);
    }
    free(bytes);
    return status;
}

ckpt_agreed ckpt__confirm_writes(ckpt_joint_writes *w, ckpt_group *g, ckpt_agreed status) {
    ckpt_file *f = w->joint.file;
    if (!f) return status;
    /* Closing flushes MPI's own descriptors. Any rank may have been an aggregator. */
    ckpt__file_leave(&w->joint);
    f->dirty = true;
    if (status.status == CKPT_OK)
        status = ckpt__agree(g, w->failure.status == CKPT_OK ? ckpt__file_sync(f)
                                                             : ckpt__recall(&w->failure));
    if (status.status == CKPT_OK) status = ckpt__agree(g, read_back(f, &w->writes));
    ckpt__buffer_free(&w->writes);
    return status;
}
