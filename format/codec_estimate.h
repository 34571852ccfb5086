/* Tells noise from bytes that a codec can shrink, at a small part of the codec's cost. */
#ifndef CKPT_FORMAT_CODEC_ESTIMATE_H
#define CKPT_FORMAT_CODEC_ESTIMATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the bytes hold repeats or, if the codec has an entropy coder, favour some values.
 * The same bytes always get the same answer. A wrong one costs only time or space. */
bool ckpt__may_shrink(const uint8_t *bytes, size_t size, bool entropy_coded);

#endif
