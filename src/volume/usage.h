/* Which bytes of a volume are in use, read from the steps themselves. */
#ifndef CKPT_USAGE_H
#define CKPT_USAGE_H

#include "query.h"

/* A step record with the memory that it points into. Zeroed is empty. */
typedef struct {
    ckpt_step_record record;
    ckpt_buffer frame;
    ckpt_arena arena;
} ckpt_loaded_record;

/* Needs only the row's `record` and `twin`. Unload it whatever the outcome. */
ckpt_status ckpt__record_load(ckpt_loaded_record *loaded, ckpt_volume *v, const ckpt_row *row);
void ckpt__record_unload(ckpt_loaded_record *loaded);

/* The rest append ckpt_range items, in no order; an extent that steps share comes once for each. */

/* A step's record and extents. */
ckpt_status ckpt__step_usage(ckpt_volume *v, const ckpt_row *row, ckpt_buffer *ranges);
void ckpt__record_usage(const ckpt_step_record *record, const ckpt_pointer *place,
                        ckpt_buffer *ranges);
/* The catalog's pages, without its record. */
ckpt_status ckpt__catalog_usage(ckpt_volume *v, ckpt_buffer *ranges);

#endif
