/* The bytes of one put, wherever they are: in memory, in a file, or with a tool's source. Local. */
#ifndef CKPT_INPUT_H
#define CKPT_INPUT_H

#include "src/base/view.h"
#include "src/tooling.h"

typedef enum { CKPT_FROM_MEMORY, CKPT_FROM_PATH, CKPT_FROM_SOURCE } ckpt_input_kind;

typedef struct {
    ckpt_input_kind kind;
    int fd; /* a path's, while it is being read */
    uint64_t size;
    uint64_t fingerprint; /* as it was at the put */
    union {
        struct {
            const uint8_t *data;
            const ckpt_view *view; /* NULL if dense */
        };
        const char *path;
        ckpt_source source;
    };
} ckpt_input;

/* What is referred to is copied to `arena`. With no box, the memory is dense. */
ckpt_status ckpt__input_memory(ckpt_input *in, const void *data, uint64_t size, const ckpt_box *box,
                               size_t element_size, ckpt_arena *arena);
ckpt_status ckpt__input_path(ckpt_input *in, const char *path, ckpt_arena *arena);
/* Takes the bytes into `arena` now. */
ckpt_status ckpt__input_copy(ckpt_input *in, ckpt_arena *arena);

/* Reading lies between these two. Each fails if the bytes have visibly changed since the put; the
 * second gives `status` if that is a failure. */
ckpt_status ckpt__input_begin(ckpt_input *in);
ckpt_status ckpt__input_end(ckpt_input *in, ckpt_status status);
/* The bytes where they lie, or NULL if they have to be read. */
const uint8_t *ckpt__input_in_place(const ckpt_input *in, uint64_t offset);
ckpt_status ckpt__input_read(ckpt_input *in, uint64_t offset, size_t size, void *out);

#endif
