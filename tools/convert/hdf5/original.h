/* What from-hdf5 records about an object of another program's file, so that to-hdf5 can make it
 * again: all that its entries and attributes do not tell. A plain object has no such record.
 *
 * The record is the attribute "ckpt.hdf5" of the object's name, and goes on in "ckpt.hdf5.1" and so
 * on if it is too long for one. It is a run of parts, each a varint tag and a blob, and then their
 * checksum. Unknown tags are skipped. */
#ifndef CKPT_TOOLS_HDF5_ORIGINAL_H
#define CKPT_TOOLS_HDF5_ORIGINAL_H

#include "ckpt_tools.h"
#include "h5.h"
#include "util/bytes.h"

/* These numbers and the tags are stored, so they never change. */
typedef enum {
    ORIGINAL_NONE = 0,
    ORIGINAL_GROUP = 1,
    ORIGINAL_DATASET = 2,
    ORIGINAL_DIMENSION = 3, /* netCDF's dataset for a dimension with no variable */
    ORIGINAL_TYPE = 4,
    ORIGINAL_SOFT_LINK = 5,
    ORIGINAL_EXTERNAL_LINK = 6,
    ORIGINAL_HARD_LINK = 7 /* a further name of a group */
} original_kind;

typedef enum {
    PART_KIND = 0,    /* a varint */
    PART_TYPE = 1,    /* h5_encode() */
    PART_SPACE = 2,   /* h5_put_space() */
    PART_CHUNK = 3,   /* a varint for each dimension */
    PART_FILTERS = 4, /* varints for each: HDF5's number for it, and its level */
    PART_FILL = 5,    /* records_encode() of one element */
    PART_COMMENT = 6,
    PART_TARGET = 7,      /* of a link; an absolute one starts at the step's group */
    PART_FILE = 8,        /* of an external link */
    PART_LINK_ORDER = 9,  /* the group tracks the order of its links: each name, with its NUL */
    PART_ATTR_ORDER = 10, /* empty; the object tracks that of its attributes, and all are parts */
    PART_USER_BLOCK = 11,
    /* One for each attribute that is not plain, in order. A blob of its key; h5_encode() of its
     * type; h5_put_space(); a blob of its records_encode(); then, for each attribute of the step
     * that shows its values, a blob of that key and an 8-byte original_fingerprint(). */
    PART_ATTR = 12,
    PART_TAGS
} original_part;

/* Zeroed is a plain object's. */
typedef struct {
    original_kind kind;
    ckpt_slice parts[PART_TAGS]; /* `data` is NULL for one that is absent */
    ckpt_buffer bytes;
} original;

void original_add(ckpt_buffer *bytes, original_part tag, ckpt_slice part);
ckpt_status original_put(ckpt_writer *w, const char *owner, original_kind kind, ckpt_buffer *bytes);

/* `out` is zeroed or loaded before. End it with original_free(), also on failure. */
ckpt_status original_load(ckpt_reader *r, const char *owner, original *out);
void original_free(original *o);
/* Gives the next part, from a cursor over `bytes`; false at the end. */
bool original_next(ckpt_cursor *in, uint64_t *tag, ckpt_slice *part);
/* The part as a string in `arena`; NULL if memory runs out. */
const char *original_text(const original *o, original_part tag, ckpt_arena *arena);

/* Whether a record would use an attribute of this key. */
bool original_has_key(const char *key);
/* Tells whether a program has changed an attribute since it was imported. */
uint64_t original_fingerprint(const ckpt_attr *attr, const void *values);

#endif
