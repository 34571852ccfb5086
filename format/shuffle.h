/* The byte shuffle: elements to planes, where plane p holds byte p of every element, and back. */
#ifndef CKPT_FORMAT_SHUFFLE_H
#define CKPT_FORMAT_SHUFFLE_H

#include <stddef.h>
#include <stdint.h>

enum { CKPT_MAX_WIDTH = 16 };

/* `width` is 2, 4, 8 or 16. Each of the `width` planes has `count` bytes and lies anywhere, but
 * nothing overlaps. No alignment is needed. */
void ckpt__shuffle(const uint8_t *elements, size_t count, unsigned width, uint8_t *const planes[]);
void ckpt__unshuffle(const uint8_t *const planes[], size_t count, unsigned width,
                     uint8_t *elements);

/* The same for the elements from `first` on, with no optional instruction. */
void ckpt__shuffle_portable(const uint8_t *elements, size_t first, size_t count, unsigned width,
                            uint8_t *const planes[]);
void ckpt__unshuffle_portable(const uint8_t *const planes[], size_t first, size_t count,
                              unsigned width, uint8_t *elements);

#endif
