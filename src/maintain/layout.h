/* What lies where in a container file, read from its catalog and every step record. */
#ifndef CKPT_LAYOUT_H
#define CKPT_LAYOUT_H

#include "src/volume/query.h"

typedef enum {
    CKPT_AREA_HEADERS,
    CKPT_AREA_CATALOG,
    CKPT_AREA_HOLE, /* as the catalog lists it */
    CKPT_AREA_RECORD,
    CKPT_AREA_EXTENT
} ckpt_area_kind;

typedef struct {
    ckpt_range range; /* whole sectors */
    ckpt_area_kind kind;
    size_t row;         /* a record's or extent's step; the oldest, if several share it */
    ckpt_extent extent; /* as that step lists it, but with the highest `used` of any */
} ckpt_area;

/* Zeroed is empty. */
typedef struct {
    ckpt_rows rows;
    ckpt_buffer areas;    /* ckpt_area, by offset. They overlap only in a damaged file */
    size_t unreadable;    /* steps whose record is lost, so that their extents are missing */
    uint64_t end_address; /* of all extents, those in subfiles too, which have no area */
} ckpt_layout;

/* Free `layout` whatever the outcome. */
ckpt_status ckpt__layout_read(ckpt_volume *v, ckpt_layout *layout);
void ckpt__layout_free(ckpt_layout *layout);

#endif
