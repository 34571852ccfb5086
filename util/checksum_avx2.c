#include "checksum_avx2.h"

ckpt_hash ckpt__hash_avx2(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (ckpt_hash){hash.low64, hash.high64};
}

void ckpt__hasher_add_avx2(ckpt_hasher *hasher, const void *data, size_t size) {
    XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}
