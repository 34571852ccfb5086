/* Writing a volume's next catalog. Local, on the rank that leads it.
 * Invariant: new bytes go only where the current header has none, so what a change frees can be
 * used by the next change and not by itself. */
#ifndef CKPT_CHANGE_H
#define CKPT_CHANGE_H

#include "query.h"

typedef struct {
    /* Each may be NULL. Rows are sorted; a number in both is replaced. */
    const ckpt_rows *put;     /* new steps, or new flags for old ones */
    const ckpt_buffer *taken; /* ckpt_range: the records and extents of the new steps */
    const ckpt_rows *removed;
    bool in_zone; /* even the pages for new steps go into the zone */
    ckpt_current current;
    uint64_t next_serial, next_address; /* at least; the new steps raise them as needed */
} ckpt_change;

/* Writes the catalog, and gives the header that will make it count: see ckpt__volume_publish(). A
 * change that takes no space, or is `in_zone`, writes only into the catalog's zone, so it works on
 * a full disk. */
ckpt_status ckpt__change_prepare(ckpt_volume *v, const ckpt_change *change, ckpt_header *next);
/* After such a change: moves the catalog down and out of the zone, and frees disk space. The change
 * stands whatever happens, so the only failure is a header write of unknown outcome. */
ckpt_status ckpt__change_tidy(ckpt_volume *v);
/* Claims the volume, and prepares, publishes and tidies after a change that adds no step. */
ckpt_status ckpt__change_apply(ckpt_volume *v, const ckpt_change *change);

#endif
