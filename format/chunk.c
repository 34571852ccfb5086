#include "chunk.h"

#include "step.h"

void ckpt__put_chunks(ckpt_buffer *out, const ckpt_chunk *chunks, size_t count) {
    for (const ckpt_chunk *chunk = chunks; count-- > 0; chunk++) {
        ckpt__put_varint(out, chunk->pipeline.codec);
        if (chunk->pipeline.codec == CKPT_CODEC_ZERO) continue;
        ckpt__put_pointer(out,
                          &(ckpt_pointer){chunk->address, chunk->stored_size, chunk->checksum});
        if (chunk->pipeline.codec == CKPT_CODEC_NONE) continue;
        ckpt__put_varint(out, chunk->pipeline.width);
        ckpt__put_varint(out, chunk->pipeline.plain_planes);
    }
}

void ckpt__take_chunks(ckpt_cursor *in, ckpt_chunk *chunks, size_t count) {
    for (ckpt_chunk *chunk = chunks; count-- > 0; chunk++) {
        *chunk = (ckpt_chunk){.pipeline.codec = (uint8_t)ckpt__take_at_most(in, UINT8_MAX)};
        if (chunk->pipeline.codec == CKPT_CODEC_ZERO) continue;
        ckpt_pointer pointer = ckpt__take_pointer(in);
        if (pointer.length == 0 || pointer.length > CKPT_MAX_CHUNK)
            pointer.length = ckpt__spoil(in);
        chunk->address = pointer.at;
        chunk->stored_size = (uint32_t)pointer.length;
        chunk->checksum = pointer.checksum;
        if (chunk->pipeline.codec == CKPT_CODEC_NONE) continue;
        chunk->pipeline.width = (uint8_t)ckpt__take_at_most(in, UINT8_MAX);
        chunk->pipeline.plain_planes = (uint16_t)ckpt__take_at_most(in, UINT16_MAX);
    }
}

void ckpt__put_payload(ckpt_buffer *out, const ckpt_payload *payload, uint64_t chunk_bytes) {
    uint64_t count = ckpt__chunk_count(payload->size, chunk_bytes);
    ckpt__put_varint(out, payload->size);
    if (count <= CKPT_INLINE_CHUNKS)
        ckpt__put_chunks(out, payload->chunks, count);
    else
        ckpt__put_varint(out, payload->list);
}

void ckpt__take_payload(ckpt_cursor *in, uint64_t chunk_bytes, ckpt_payload *payload) {
    payload->size = ckpt__take_size(in);
    payload->list = 0;
    uint64_t count = ckpt__chunk_count(payload->size, chunk_bytes);
    if (count <= CKPT_INLINE_CHUNKS)
        ckpt__take_chunks(in, payload->chunks, count);
    else
        payload->list = ckpt__take_varint(in);
}
