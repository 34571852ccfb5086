#include "checksum.h"

#include "bytes.h"
#include "memory.h"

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

ckpt_hasher *ckpt__hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();
    if (state) XXH3_128bits_reset(state);
    return (ckpt_hasher *)state;
}

void ckpt__hasher_add(ckpt_hasher *hasher, const void *data, size_t size) {
    XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}

ckpt_hash ckpt__hasher_finish(ckpt_hasher *hasher) {
    XXH128_hash_t hash = XXH3_128bits_digest((XXH3_state_t *)hasher);
    XXH3_128bits_reset((XXH3_state_t *)hasher);
    return (ckpt_hash){hash.low64, hash.high64};
}

ckpt_hash ckpt__hash_uncached(ckpt_hasher *hasher, const void *data, size_t size) {
    enum { STEP = 1 << 10, AHEAD = 8 << 10 };
    if (size < AHEAD) {
        ckpt__prefetch_start(data, size);
        return ckpt__hash(data, size);
    }
    for (ckpt_cursor in = ckpt__cursor((ckpt_slice){data, size}); in.left > 0;) {
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, STEP));
        ckpt__prefetch(part.data, AHEAD, STEP);
        ckpt__hasher_add(hasher, part.data, part.size);
    }
    return ckpt__hasher_finish(hasher);
}

void ckpt__hasher_free(ckpt_hasher *hasher) {
    XXH3_freeState((XXH3_state_t *)hasher);
}

bool ckpt__checksums_match(uint64_t stored, uint64_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return stored != 0 || computed == 0;
#else
    return stored == computed;
#endif
}
