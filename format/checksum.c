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

bool ckpt__checksums_match(uint64_t stored, uint64_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return stored != 0 || computed == 0;
#else
    return stored == computed;
#endif
}
