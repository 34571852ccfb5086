#include "collective.h"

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
