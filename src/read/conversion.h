/* CKPT_CONVERT: a sink that changes the type of elements on their way into the caller's memory. */
#ifndef CKPT_CONVERSION_H
#define CKPT_CONVERSION_H

#include "want.h"

/* Whether a get with these flags may ask for an array or attribute as `asked`. */
bool ckpt__may_get_as(ckpt_type stored, ckpt_type asked, unsigned flags);

/* Makes a region, whose `memory` view holds elements of `asked`, take them as `stored`. */
ckpt_status ckpt__convert_region(ckpt_wants *wants, ckpt_region *region, ckpt_type stored,
                                 ckpt_type asked);

#endif
