/* Maps an HDF5 element type to fields of ckpt's types, in both directions. A number or string is
 * one field, and a compound has one for each member, however deeply nested.
 *
 * A record is one element as the HDF5 type lays it out, so HDF5 converts nothing on the way. A
 * field's column is its values from a run of records, dense and in ckpt's type. */
#ifndef CKPT_TOOLS_HDF5_RECORD_H
#define CKPT_TOOLS_HDF5_RECORD_H

#include "h5.h"

typedef enum {
    FIELD_COPIED,
    FIELD_CONVERTED, /* numbers of another byte order or width */
    /* The values of the others vary in length, so they have no column: see values.h. */
    FIELD_STRING,
    FIELD_REFERENCE,
    FIELD_REGION,
    FIELD_SEQUENCE
} field_kind;

typedef struct record record;

typedef struct {
    const char *suffix; /* "" or "member/inner" */
    field_kind kind;
    ckpt_type type;
    hid_t stored; /* the type of one value in a record */
    size_t width; /* its bytes there */
    size_t size;  /* bytes of the column for each record */
    /* Where a record holds them: several values if the field lies in arrays. */
    size_t offset, values;
    int array_dims;
    size_t stride[CKPT_MAX_DIMS];
    /* Those of the arrays, and then the bytes of a fixed string or of a type that ckpt lacks. */
    int ndims;
    uint64_t shape[CKPT_MAX_DIMS + 1];
    record *element; /* of a sequence */
} record_field;

/* Zeroed is empty. */
struct record {
    size_t size;
    hid_t type;    /* unless `size` is 0 */
    size_t widest; /* `size`, or that of a wider column */
    bool varies;   /* some field's values vary in length */
    ckpt_buffer fields, scratch;
    ckpt_arena names;
};

/* CKPT_ELIMIT for a type that has no such form. End `out` with record_free(), also on failure. */
ckpt_status record_describe(hid_t type, record *out);
/* netCDF's characters need no dimension for their width, as the dataset's last one serves. */
void record_join_characters(record *r);
void record_free(record *r);

static inline size_t record_count(const record *r) {
    return CKPT_COUNT(record_field, r->fields);
}

static inline const record_field *record_at(const record *r, size_t index) {
    return CKPT_ITEMS(record_field, r->fields) + index;
}

static inline bool field_varies(const record_field *field) {
    return field->kind > FIELD_CONVERTED;
}

static inline bool record_has_one_column(const record *r) {
    return record_count(r) == 1 && !r->varies;
}

/* Whether records are their own column. */
bool record_is_column(const record *r);
/* `name`, or "name/member", in `arena`; NULL if memory runs out. */
const char *record_field_name(ckpt_arena *arena, const char *name, const record_field *field);
/* A box of a dataset as that of the field's array, which must have at most CKPT_MAX_DIMS. */
ckpt_box record_field_box(ckpt_box box, const record_field *field);
/* Where a run of records holds the field's value number `index`. */
size_t record_locate(const record *r, const record_field *field, uint64_t index);

/* Gives bytes `offset` to `offset + size` of a field's column. */
ckpt_status record_gather(record *r, const record_field *field, const void *records,
                          uint64_t offset, size_t size, void *column);
/* Takes the field's column for `count` records. */
ckpt_status record_scatter(record *r, const record_field *field, const void *column, size_t count,
                           void *records);

#endif
