/* The catalog: its record, and the rows of its page tree, one for each step. */
#ifndef CKPT_FORMAT_CATALOG_H
#define CKPT_FORMAT_CATALOG_H

#include "page.h"
#include "step.h"

typedef struct {
    uint64_t offset, length;
} ckpt_range;

/* The checkpoint that a restart tries first. Zeroed is none. */
typedef struct {
    bool found;
    int64_t number;
} ckpt_current;

typedef struct {
    ckpt_current current;
    bool holes_incomplete; /* some free space is missing from `holes` */
    uint64_t steps;
    uint64_t next_serial, next_address; /* neither is ever handed out twice */
    ckpt_buffer holes;                  /* ckpt_range, by offset: free space below the mark */
    ckpt_slice root;                    /* a page */
} ckpt_catalog_record;

/* The catalog's record and each of its pages are followed by a second copy. */
static inline ckpt_range ckpt__twin_range(const ckpt_pointer *pointer) {
    return (ckpt_range){pointer->at, 2 * ckpt__padded(pointer->length)};
}

/* Begins a frame in `out` and adds the body; the caller seals it once it has a place. */
void ckpt__catalog_encode(ckpt_buffer *out, const ckpt_catalog_record *catalog);
/* From a checked frame, into which `root` then points. Free `holes` whatever the outcome. */
ckpt_status ckpt__catalog_decode(ckpt_slice frame, ckpt_catalog_record *catalog);

/* The dimensions of a row's box, by which a search passes over whole subtrees. */
enum { CKPT_BY_ROLE, CKPT_BY_SERIAL, CKPT_BY_ADDRESS, CKPT_ROW_DIMS };

typedef enum {
    CKPT_ROLE_OTHER,
    CKPT_ROLE_FAILED,     /* a checkpoint that is not offered */
    CKPT_ROLE_KEPT,       /* a checkpoint that is output too */
    CKPT_ROLE_EXPENDABLE, /* a checkpoint that keep=N may remove */
} ckpt_role;

ckpt_role ckpt__role(unsigned flags);

typedef struct {
    ckpt_step step;   /* its flags outrank those in the step record */
    uint64_t skipped; /* as in the step record */
    ckpt_pointer record;
    uint64_t first_address, end_address; /* round all of its extents */
    uint64_t twin;                       /* the offset of the record's twin; 0 if it has none */
} ckpt_row;

ckpt_row ckpt__row_of(const ckpt_step_record *record, const ckpt_pointer *place);
ckpt_bounds ckpt__row_bounds(const ckpt_row *row);

typedef struct {
    uint8_t bytes[8];
} ckpt_row_key;

ckpt_row_key ckpt__row_key(int64_t number);
void ckpt__row_encode(ckpt_buffer *out, ckpt_record_builder *builder, const ckpt_row *row);
/* The label lives in `arena`. */
ckpt_status ckpt__row_decode(const ckpt_record *record, ckpt_arena *arena, ckpt_row *row);

#endif
