/* Which bytes of a volume are in use, read from the steps themselves. */
#ifndef CKPT_SURVEY_H
#define CKPT_SURVEY_H

#include "query.h"

/* Each appends ckpt_range items, in no order; an extent that steps share comes once for each. */

/* A step's record and extents. */
ckpt_status ckpt__survey_step(ckpt_volume *v, const ckpt_row *row, ckpt_buffer *ranges);
void ckpt__survey_record(const ckpt_step_record *record, const ckpt_pointer *place,
                         ckpt_buffer *ranges);
/* The catalog's pages, without its record. */
ckpt_status ckpt__survey_catalog(ckpt_volume *v, ckpt_buffer *ranges);

#endif
