/* Turns values that hold pointers or addresses into bytes that stand alone, and back.
 *
 * A string is its characters, and a reference the path of its object from the step's group, with a
 * leading "/". A region is that path and its selection, each with its length. A sequence is the
 * column of its elements if they have just one, and else their count and their encoding. */
#ifndef CKPT_TOOLS_HDF5_VALUES_H
#define CKPT_TOOLS_HDF5_VALUES_H

#include "record.h"
#include "util/bytes.h"
#include "util/table.h"

/* Set `group` to the step's, and zero the rest. */
typedef struct {
    hid_t group;
    bool listed;
    ckpt_table paths; /* by reference, once `listed` */
    ckpt_arena arena;
    bool dangling; /* decoding has made a reference null, as its object is missing */
} references;

/* The path of an object reference; "" if it leads to nothing in the group. */
ckpt_status references_find(references *refs, const void *reference, const char **path);
void references_free(references *refs);

/* Adds the bytes of one value of a field that varies in length. */
ckpt_status value_encode(references *refs, const record_field *field, const void *value,
                         ckpt_buffer *out);
/* What the value points to lies in `arena`. */
ckpt_status value_decode(references *refs, const record_field *field, ckpt_slice bytes,
                         ckpt_arena *arena, void *value);

/* The same for `count` records of any type, field by field. */
ckpt_status records_encode(references *refs, record *r, const void *records, size_t count,
                           ckpt_buffer *out);
ckpt_status records_decode(references *refs, record *r, ckpt_slice bytes, size_t count,
                           ckpt_arena *arena, void **records);
/* Frees what HDF5 allocated as it read the records. */
void records_reclaim(const record *r, void *records, size_t count);

#endif
