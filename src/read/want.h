/* Wants: what the read engine is asked for. Each is a part of one chunk, and says where that goes:
 * into memory, or to a sink. */
#ifndef CKPT_WANT_H
#define CKPT_WANT_H

#include "format/chunk.h"
#include "src/geometry/view.h"

typedef struct ckpt_want ckpt_want;

/* A sink takes bytes that do not go to memory. It is the first member of its state's structure. */
typedef struct ckpt_sink {
    /* Gets verified bytes in the order of their addresses. If NULL, the chunks are only checked. */
    ckpt_status (*take)(const struct ckpt_sink *sink, uint64_t position, ckpt_slice bytes);
    /* Unless NULL, is told of a want whose chunk is lost; the read goes on if it gives CKPT_OK.
     * The cause is the thread's last error. */
    ckpt_status (*lost)(const struct ckpt_sink *sink, const ckpt_want *want, ckpt_status cause);
    bool takes_zeros; /* otherwise chunks of zeros are left out */
} ckpt_sink;

/* A box that is strided in its block or in the caller's memory, or that goes to a sink. */
typedef struct {
    const ckpt_view *stored, *memory;
    uint64_t origin;       /* of its first element, in the block */
    uint8_t *base;         /* of its first element, in memory */
    const ckpt_sink *sink; /* unless NULL, in place of `memory` and `base` */
} ckpt_region;

/* The region of a whole payload that goes to a sink. */
static inline ckpt_region ckpt__sink_region(const ckpt_sink *sink) {
    static const ckpt_view dense = {.run = CKPT_MAX_SIZE};
    return (ckpt_region){&dense, .sink = sink};
}

struct ckpt_want {
    ckpt_chunk chunk;
    uint32_t raw_size;         /* of the chunk; 0 to check its stored bytes without decoding them */
    uint32_t size;             /* of the part */
    uint64_t position;         /* in the region; without one, in the chunk */
    const ckpt_region *region; /* NULL if the part is contiguous in the chunk and in memory */
    uint8_t *into;             /* NULL if it is not contiguous in memory */
    const char *name;          /* of the entry, for messages; may be NULL */
    int read_by;               /* set by the engine: the rank that reads the chunk */
};

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer all;                /* ckpt_want */
    ckpt_arena arena;               /* for what they point to */
    const ckpt_region *last_region; /* in the arena */
    bool once;                      /* the bytes will not be read again soon */
    bool piecemeal;                 /* the caller's next wants may follow on from these */
    unsigned threads;               /* if above 1, no want has a sink that takes bytes */
} ckpt_wants;

/* As many wants as are worth gathering before they are fetched. */
enum { CKPT_WANTS_BATCH = 1 << 16 };

static inline void ckpt__wants_free(ckpt_wants *wants) {
    ckpt__buffer_free(&wants->all);
    ckpt__arena_free(&wants->arena);
    wants->last_region = NULL;
}

#endif
