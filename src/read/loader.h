/* The loader: gives one thread a chunk's bytes, read, checked and decoded. It keeps what it last
 * read and last decoded, since neighbours are often wanted together. Local. */
#ifndef CKPT_LOADER_H
#define CKPT_LOADER_H

#include "contents.h"
#include "format/chunk.h"
#include "src/container/reuse.h"
#include "src/store/collective.h"

/* Set `step`, or for a thread of the queue `store`, and zero the rest. */
typedef struct {
    ckpt_contents *step;
    ckpt_store *store;   /* unless NULL, read from here, and take any mismatch for damage */
    ckpt_reuse *learned; /* unless NULL, notes each chunk, for an incremental step to inherit */

    ckpt_buffer stored;
    ckpt_slice window; /* stored bytes that have not been checked; in `stored`, or the caller's */
    uint64_t window_address;
    bool window_is_borrowed;
    ckpt_range sequential; /* the run of consecutive addresses that ends with the last load */
    ckpt_buffer raw, scratch;
    ckpt_chunk last;
    const uint8_t *last_bytes;
    size_t last_size;
    ckpt_coder *coder;
} ckpt_loader;

/* Loads a stored chunk of `size` raw bytes; with a size of 0, only checks its stored bytes. They go
 * to `into` or, if that is NULL, stay inside until the next load. */
ckpt_status ckpt__load(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, void *into,
                       const uint8_t **bytes);
/* Tries to read the stored bytes of several chunks in one call, for the loads that follow. Those
 * read again whatever is missing or unsound. If `into` is not NULL, the bytes go there. If `joint`
 * is not NULL, the call is collective. */
void ckpt__load_window(ckpt_loader *l, ckpt_range addresses, uint8_t *into,
                       const ckpt_joint *joint);
/* Forgets a window that is in the caller's memory. */
void ckpt__return_window(ckpt_loader *l);
/* Tells whether the chunk can be loaded without reading. */
bool ckpt__is_loaded(const ckpt_loader *l, const ckpt_chunk *chunk);

static inline ckpt_store *ckpt__loader_store(const ckpt_loader *l) {
    return l->store ? l->store : &l->step->store;
}

void ckpt__loader_free(ckpt_loader *l);

#endif
