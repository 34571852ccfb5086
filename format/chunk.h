/* Chunks, and payloads: the chunks of one file or block. */
#ifndef CKPT_FORMAT_CHUNK_H
#define CKPT_FORMAT_CHUNK_H

#include "codec.h"
#include "util/bytes.h"

enum {
    CKPT_INLINE_CHUNKS = 4, /* a payload of more has its chunks in list records */
    CKPT_LIST_CHUNKS = 64   /* in each list record but the last */
};

/* Zeroed is a chunk of zeros. */
typedef struct {
    uint64_t address;
    uint64_t checksum; /* of the stored bytes */
    uint32_t stored_size;
    ckpt_pipeline pipeline;
} ckpt_chunk;

typedef struct {
    uint64_t size;
    uint64_t list; /* the id of its list records, if it has them */
    ckpt_chunk chunks[CKPT_INLINE_CHUNKS];
} ckpt_payload;

static inline uint64_t ckpt__chunk_count(uint64_t size, uint64_t chunk_bytes) {
    return (size + chunk_bytes - 1) / chunk_bytes;
}

void ckpt__put_chunks(ckpt_buffer *out, const ckpt_chunk *chunks, size_t count);
void ckpt__take_chunks(ckpt_cursor *in, ckpt_chunk *chunks, size_t count);

void ckpt__put_payload(ckpt_buffer *out, const ckpt_payload *payload, uint64_t chunk_bytes);
void ckpt__take_payload(ckpt_cursor *in, uint64_t chunk_bytes, ckpt_payload *payload);

#endif
