/* The loader: gives one thread a chunk's bytes, read, checked and decoded. It keeps what it last
 * read and last decoded, since neighbours are often wanted together. Local. */
#ifndef CKPT_LOADER_H
#define CKPT_LOADER_H

#include "contents.h"
#include "format/chunk.h"
#include "src/container/reuse.h"

/* Set `step`, or for a thread of the queue `store`, and zero the rest. */
typedef struct {
    ckpt_contents *step;
    ckpt_store *store;   /* unless NULL, read from here, and take any mismatch for damage */
    ckpt_reuse *learned; /* unless NULL, notes each chunk, for an incremental step to inherit */

    ckpt_buffer window; /* stored bytes */
    uint64_t window_address;
    ckpt_range sequential; /* the run of consecutive addresses that ends with the last load */
    ckpt_buffer raw, scratch;
    ckpt_chunk last;
    const uint8_t *last_bytes;
    size_t last_size;
    ckpt_coder *coder;
} ckpt_loader;

/* Loads a stored chunk of `size` raw bytes; with a size of 0, only checks its stored bytes. They go
 * to `into` or, if that is NULL, stay inside until the next load. `ahead` more stored bytes are
 * read in the same call, unless the chunk has been read already. */
ckpt_status ckpt__load(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, size_t ahead,
                       void *into, const uint8_t **bytes);
void ckpt__loader_free(ckpt_loader *l);

#endif
