/* Arithmetic on boxes, whose elements are numbered in C order. */
#ifndef CKPT_TOOLS_COMMON_BOXES_H
#define CKPT_TOOLS_COMMON_BOXES_H

#include "ckpt.h"
#include "util/bytes.h"

/* The box that covers an array. */
ckpt_box cli_box_whole(int ndims, const uint64_t *shape);
/* The part of `box` inside `window`; it may be empty. */
ckpt_box cli_box_clip(const ckpt_box *box, const ckpt_box *window);

/* Both give UINT64_MAX if there are more. */
uint64_t cli_box_bytes(const ckpt_box *box, uint64_t element_size);
static inline uint64_t cli_box_elements(const ckpt_box *box) {
    return cli_box_bytes(box, 1);
}

/* The coordinates in the array of a box's `element`th element. */
void cli_box_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]);
/* Moves `at` to the box's next element. */
void cli_box_advance(const ckpt_box *box, uint64_t at[CKPT_MAX_DIMS]);
/* Which element of `outer` the `element`th of `inner` is. */
uint64_t cli_element_in(const ckpt_box *outer, const ckpt_box *inner, uint64_t element);
/* How many elements of `inner` at a time follow each other in `outer`. */
uint64_t cli_run_in(const ckpt_box *outer, const ckpt_box *inner);

static inline uint64_t cli_distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

#endif
