/* Who reads which chunk in a fetch, so that each leaves storage once.
 * The ranks that want a chunk meet at a rank that its address picks. If there are several, one of
 * them is made its source, and the others ask that one for their parts. No rank learns more than
 * concerns its own chunks and its share of the meetings. */
#ifndef CKPT_FETCH_PLAN_H
#define CKPT_FETCH_PLAN_H

#include "src/comm/group.h"
#include "want.h"

/* The source of a chunk that every rank wants whole: rank 0 reads it, and broadcasts it. */
enum { CKPT_BY_BROADCAST = -1 };

/* Which bytes of a chunk a want takes. */
typedef struct {
    ckpt_view view;
    int64_t origin; /* of the view, from the start of the chunk */
    uint64_t position;
} ckpt_cut;

ckpt_cut ckpt__cut_of(const ckpt_want *want, uint64_t chunk_bytes);

/* In a sound index the address alone decides this. */
static inline bool ckpt__same_chunk(const ckpt_want *want, const ckpt_chunk *chunk,
                                    uint32_t raw_size) {
    return want->raw_size == raw_size && memcmp(&want->chunk, chunk, sizeof *chunk) == 0;
}

/* A want of another rank. */
typedef struct {
    ckpt_chunk chunk;
    uint32_t raw_size, size;
    uint64_t want; /* its index there */
    int rank;
    ckpt_cut cut;
} ckpt_ask;

/* For wants of stored chunks, sorted by address, each with this
 * rank as its source. Sets the sources, and gives the asks that this rank serves, by address.
 * `*exchange` tells whether any rank has any. */
ckpt_agreed ckpt__plan_fetch(ckpt_group *g, ckpt_want *wants, size_t count, uint64_t chunk_bytes,
                             ckpt_buffer *asks, bool *exchange);

#endif
