#include "checksum.h"

/* The dispatching header redirects the same names to the widest vector unit of this CPU. */
#ifdef CKPT_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

ckpt_hash ckpt__hash(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (ckpt_hash){hash.low64, hash.high64};
}
