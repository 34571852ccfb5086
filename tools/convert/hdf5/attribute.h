/* Reads and writes one HDF5 attribute. */
#ifndef CKPT_TOOLS_HDF5_ATTRIBUTE_H
#define CKPT_TOOLS_HDF5_ATTRIBUTE_H

#include "record.h"

typedef struct {
    hid_t space;
    record element;
    size_t count;
    ckpt_buffer records;
} attribute;

/* Each gives CKPT_ENOENT if the object has no such attribute. */

ckpt_status attribute_open(hid_t object, const char *key, hid_t *id);
/* CKPT_ELIMIT if it is too large to hold. End `out` with attribute_free(), also on failure. */
ckpt_status attribute_read(hid_t object, const char *key, attribute *out);
ckpt_status attribute_read_number(hid_t object, const char *key, int64_t *value);
/* Adds the text and a NUL to `text`. */
ckpt_status attribute_read_text(hid_t object, const char *key, ckpt_buffer *text);

void attribute_free(attribute *a);
/* Whether the attribute exists, and is text that begins with `start`. */
bool attribute_starts_with(hid_t object, const char *key, const char *start);
/* The length of a fixed string without its padding. */
size_t attribute_unpadded_length(const record_field *field, const char *text);

ckpt_status attribute_write(hid_t object, const char *key, hid_t type, hid_t space,
                            const void *values);
/* In a form that h5py reads as a plain value, and that h5repack can copy. Text ends with a NUL. */
ckpt_status attribute_write_plain(hid_t object, const ckpt_attr *attr, const void *values);

#endif
