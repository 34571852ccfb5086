/* Which block supplies each part of a box, where blocks overlap or leave holes. Pure geometry. */
#ifndef CKPT_OVERLAY_H
#define CKPT_OVERLAY_H

#include "format/index.h"

/* Gets disjoint parts that together make the box. `block` is NULL for a hole. */
typedef ckpt_status (*ckpt_part_visitor)(void *context, const ckpt_block_record *block,
                                         const ckpt_bounds *part);

/* Where blocks overlap, the higher writer wins, and then the later put. Sorts `blocks`. */
ckpt_status ckpt__overlay(ckpt_buffer *blocks, const ckpt_bounds *box, ckpt_part_visitor visit,
                          void *context);

#endif
