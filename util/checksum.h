/* The one hash: XXH3-128. A checksum is its low 64 bits. */
#ifndef CKPT_CHECKSUM_H
#define CKPT_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint64_t low, high;
} ckpt_hash;

ckpt_hash ckpt__hash(const void *data, size_t size);

static inline ckpt_hash ckpt__hash_text(const char *text) {
    return ckpt__hash(text, strlen(text));
}

static inline uint64_t ckpt__checksum(const void *data, size_t size) {
    return ckpt__hash(data, size).low;
}

/* The checksum of bytes that arrive in parts. NULL if memory runs out. */
typedef struct ckpt_hasher ckpt_hasher;
ckpt_hasher *ckpt__hasher_new(void);
void ckpt__hasher_add(ckpt_hasher *hasher, const void *data, size_t size);
/* Gives the hash of what has been added, and starts again. */
ckpt_hash ckpt__hasher_finish(ckpt_hasher *hasher);
/* As ckpt__hash(), but a third faster on bytes that are in no cache. `hasher` must be empty. */
ckpt_hash ckpt__hash_uncached(ckpt_hasher *hasher, const void *data, size_t size);
/* Accepts NULL. */
void ckpt__hasher_free(ckpt_hasher *hasher);

/* A fuzzer cannot forge checksums, so its build accepts all but 0 and reaches the decoders. */
bool ckpt__checksums_match(uint64_t stored, uint64_t computed);

#endif
