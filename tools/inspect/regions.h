/* Cuts a container file into regions by what they hold. */
#ifndef CKPT_INSPECT_REGIONS_H
#define CKPT_INSPECT_REGIONS_H

#include "src/maintain/layout.h"

typedef enum {
    REGION_HEADERS,
    REGION_CATALOG, /* with the space that is kept for it */
    REGION_DATA,
    REGION_INDEX, /* with the step's record */
    REGION_DEAD,
    REGION_UNKNOWN, /* may belong to a step whose record is lost */
    REGION_UNCOMMITTED,
    REGION_KINDS
} inspect_region_kind;

typedef struct {
    ckpt_range range;
    inspect_region_kind kind;
    size_t row; /* data and index: the step */
} inspect_region;

/* Zeroed is empty. */
typedef struct {
    ckpt_layout layout;
    ckpt_buffer regions; /* inspect_region: they follow each other from 0 to the end of the file */
    uint64_t length;
    uint64_t superseded; /* about: data that only removed steps referred to */
    ckpt_failure damage; /* the first that left the picture incomplete */
} inspect_regions;

/* Free `out` whatever the outcome. */
ckpt_status inspect_read_regions(ckpt_volume *v, inspect_regions *out);
void inspect_free_regions(inspect_regions *regions);

#endif
