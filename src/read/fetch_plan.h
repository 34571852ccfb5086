/* Who reads which chunk in a fetch, so that each leaves storage once.
 * This is a rendezvous: each rank that wants a chunk tells the rank to which its address hashes.
 * That rank picks one of them to read the chunk, and the others send their wants to that one. A
 * rank hears only of its own chunks, and of those that hash to it. */
#ifndef CKPT_FETCH_PLAN_H
#define CKPT_FETCH_PLAN_H

#include "src/comm/group.h"
#include "want.h"

/* `read_by` for a chunk that every rank wants whole: rank 0 reads it, and broadcasts it. */
enum { CKPT_BY_BROADCAST = -1 };

/* Which bytes of a chunk a want takes. */
typedef struct {
    ckpt_view view;
    int64_t origin; /* of the view, from the start of the chunk */
    uint64_t position;
} ckpt_subset;

ckpt_subset ckpt__subset_of(const ckpt_want *want, uint64_t chunk_bytes);

/* Whether both describe the same chunk. In a sound index, equal addresses imply that. */
static inline bool ckpt__same_chunk(const ckpt_want *want, const ckpt_chunk *chunk,
                                    uint32_t raw_size) {
    return want->raw_size == raw_size && memcmp(&want->chunk, chunk, sizeof *chunk) == 0;
}

/* Another rank's want of a chunk that this rank reads. */
typedef struct {
    ckpt_chunk chunk;
    uint32_t raw_size, size;
    uint64_t want; /* its index on that rank */
    int rank;
    ckpt_subset subset;
} ckpt_remote_want;

/* Takes wants of stored chunks, sorted by address, with `read_by` set to this rank. Corrects that,
 * and gives the remote wants that this rank serves, by address. `*any_remote`: any rank has one. */
ckpt_agreed ckpt__plan_fetch(ckpt_group *g, ckpt_want *wants, size_t count, uint64_t chunk_bytes,
                             ckpt_buffer *remote, bool *any_remote);

#endif
