/* Maps an HDF5 element type to fields of ckpt's types. A number is one field, and a compound has
 * one for each member, however deeply nested. */
#ifndef CKPT_TOOLS_HDF5_RECORD_H
#define CKPT_TOOLS_HDF5_RECORD_H

#include "h5.h"

typedef struct {
    const char *suffix;  /* "" or "member/inner" */
    const char *loss;    /* what of it cannot be carried over, or NULL */
    ckpt_type type;      /* 0 if none of it can */
    size_t offset, size; /* within the record; an array member holds several values */
    int ndims;           /* of an array member */
    uint64_t shape[CKPT_MAX_DIMS];
} record_field;

/* Zeroed is empty. */
typedef struct {
    size_t size;  /* 0 if no field can be carried over */
    hid_t memory; /* unless `size` is 0: the type to read with, which packs those fields */
    ckpt_buffer fields;
    ckpt_arena names;
} record;

/* End `out` with record_free(), also on failure. */
ckpt_status record_describe(hid_t file_type, record *out);
void record_free(record *r);

/* `name`, or "name/member", in `arena`; NULL if memory runs out. */
const char *record_field_name(ckpt_arena *arena, const char *name, const record_field *field);
/* Copies bytes `offset` to `offset + size` of one field's column out of packed records. */
void record_gather(const record *r, const record_field *field, const void *records, uint64_t offset,
                   size_t size, void *column);

#endif
