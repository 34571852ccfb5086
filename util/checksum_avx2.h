/* xxHash, compiled for AVX2, for a library that cannot choose its vector unit at run time. That
 * one uses SSE2, at a third of the speed. Call these only on a CPU that has AVX2. */
#ifndef CKPT_CHECKSUM_AVX2_H
#define CKPT_CHECKSUM_AVX2_H

#include "checksum.h"

/* Callers take xxHash from its header too, so that both sides agree on the layout of a hasher. */
#define XXH_INLINE_ALL
#include <xxhash.h>

ckpt_hash ckpt__hash_avx2(const void *data, size_t size);
void ckpt__hasher_add_avx2(ckpt_hasher *hasher, const void *data, size_t size);

#endif
