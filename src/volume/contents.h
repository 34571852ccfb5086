/* A stored step, open for reading on one rank: its record, its index and its bytes. Local.
 * Invariant: bytes that fail their checksum are called damage only after a fresh look at the file
 * shows that the step is still there. */
#ifndef CKPT_CONTENTS_H
#define CKPT_CONTENTS_H

#include "format/chunk.h"
#include "intake.h"

/* Zeroed is closed. It must stay at one address while it is open. */
typedef struct {
    ckpt_volume *volume;
    ckpt_row row;
    ckpt_step_record record;
    ckpt_buffer frame;
    ckpt_arena arena;
    ckpt_tree index;
    bool unlisted; /* the catalog is not expected to have it, so a mismatch is damage */

    /* What was last read and last decoded, since neighbours are often wanted together. */
    ckpt_buffer window, raw;
    uint64_t window_address;
    ckpt_chunk last;
    const uint8_t *last_bytes;
    size_t last_size;
    ckpt_coder *coder;
    ckpt_intake *intake;
} ckpt_contents;

/* Each holds the volume. Close `contents` whatever the outcome. */

/* Reads the record that the catalog's row names. */
ckpt_status ckpt__contents_open(ckpt_contents *contents, ckpt_volume *v, const ckpt_row *row);
/* Reads a record that no row names: a pending step's, or one that a scan found. */
ckpt_status ckpt__contents_open_unlisted(ckpt_contents *contents, ckpt_volume *v,
                                         const ckpt_pointer *place);
/* From a checked frame that is already in `frame`. With no row, the record supplies it. */
ckpt_status ckpt__contents_decode(ckpt_contents *contents, ckpt_volume *v, const ckpt_row *row);
void ckpt__contents_close(ckpt_contents *contents);

/* Says which runs of addresses (ckpt_range, ascending) will be read next, in order and only once.
 * NULL says that this is over. */
void ckpt__contents_expect(ckpt_contents *contents, const ckpt_buffer *runs);
/* Reads and checks the stored bytes of one chunk or page. */
ckpt_status ckpt__contents_read(ckpt_contents *contents, const ckpt_pointer *pointer, void *data);
/* Reads, checks and decodes a stored chunk of `size` raw bytes. They go to `into` or, if that is
 * NULL, stay inside until the next load. `ahead` more stored bytes are read in the same call. */
ckpt_status ckpt__contents_load(ckpt_contents *contents, const ckpt_chunk *chunk, size_t size,
                                size_t ahead, void *into, const uint8_t **bytes);
/* Checks the stored bytes of a chunk without decoding them. */
ckpt_status ckpt__contents_check(ckpt_contents *contents, const ckpt_chunk *chunk);

#endif
