/* The bytes of one put, wherever they are: in memory, in a file, or behind a callback. Local.
 * Invariant: bytes that the caller can still change are hashed at the put, chunk by chunk, and a
 * copy of a chunk is used only if it has that hash. So a step holds the bytes as they were put. */
#ifndef CKPT_INPUT_H
#define CKPT_INPUT_H

#include "ckpt_tools.h"
#include "src/geometry/view.h"
#include "util/checksum.h"

typedef enum { CKPT_FROM_MEMORY, CKPT_FROM_PATH, CKPT_FROM_SOURCE } ckpt_input_kind;

typedef struct {
    ckpt_input_kind kind;
    int fd; /* a path's, while it is being read */
    uint64_t size;
    const ckpt_hash *hashes; /* of each chunk at the put; NULL if the bytes cannot change */
    union {
        struct {
            const uint8_t *data;
            const ckpt_view *view; /* NULL if dense */
        };
        struct {
            const char *path;
            uint64_t identity; /* the file's inode, size and time at the put */
        };
        ckpt_source source;
    };
} ckpt_input;

/* What is referred to is copied to `arena`. With no box, the memory is dense. */
ckpt_status ckpt__input_memory(ckpt_input *in, const void *data, uint64_t size, const ckpt_box *box,
                               size_t element_size, ckpt_arena *arena);
/* Lays an input in memory out by exactly these strides, where a box's own mean "dense" if all are
 * 0. */
ckpt_status ckpt__input_strides(ckpt_input *in, const ckpt_box *box, const int64_t *stride,
                                size_t element_size, ckpt_arena *arena);
ckpt_status ckpt__input_path(ckpt_input *in, const char *path, ckpt_arena *arena);
/* Takes the bytes into `arena` now. */
ckpt_status ckpt__input_copy(ckpt_input *in, ckpt_arena *arena);
/* Fills in `hashes`, in `arena`. Bytes that are not contiguous in memory go through `scratch`. */
ckpt_status ckpt__input_hash(ckpt_input *in, size_t chunk_bytes, ckpt_hasher *hasher,
                             ckpt_buffer *scratch, ckpt_arena *arena);

/* The hash of a chunk's raw bytes. A chunk of zeros, which is never stored, has the hash 0. */
ckpt_hash ckpt__chunk_hash(const ckpt_input *in, ckpt_hasher *hasher, ckpt_slice bytes);

/* Call these before and after reading. The second gives `status` if that is a failure. */
ckpt_status ckpt__input_begin(ckpt_input *in);
ckpt_status ckpt__input_end(ckpt_input *in, ckpt_status status);
/* The bytes where they lie, or NULL if they have to be read. */
const uint8_t *ckpt__input_in_place(const ckpt_input *in, uint64_t offset);
ckpt_status ckpt__input_read(ckpt_input *in, uint64_t offset, size_t size, void *out);
/* The failure for bytes that are no longer as they were put. NULL stands for memory. */
ckpt_status ckpt__input_changed(const ckpt_input *in);

#endif
