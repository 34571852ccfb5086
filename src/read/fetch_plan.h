/* Who reads which chunk in a fetch, and how it reaches those who want it.
 * 1. Notices. Each rank proposes a source for each cell that it wants (sources.h). Proposals are
 *    combined on their way up a tree to the cell's rendezvous rank, and one of them wins.
 * 2. Verdicts take the same way back.
 * 3. Requests go straight to the source if few ranks want the cell. Otherwise they go up a tree,
 *    whose ranks combine them, and later relay the bytes.
 * Invariant: every tree is 8-nomial, so that a rank has 7 children and 7 parents at each level,
 * whichever rank is the root. */
#ifndef CKPT_FETCH_PLAN_H
#define CKPT_FETCH_PLAN_H

#include "sources.h"
#include "want.h"

/* Which bytes of a chunk a want takes: those of a view, from `position` on. */
typedef struct {
    const ckpt_view *view;
    int64_t origin; /* of the view, from the start of the chunk */
    uint64_t position;
} ckpt_subset;

ckpt_subset ckpt__subset_of(const ckpt_want *want, uint64_t chunk_bytes);

/* Whether both describe the same chunk. In a sound index, equal addresses imply that. */
static inline bool ckpt__same_chunk(const ckpt_want *want, const ckpt_chunk *chunk,
                                    uint32_t raw_size) {
    return want->raw_size == raw_size && memcmp(&want->chunk, chunk, sizeof *chunk) == 0;
}

/* A part of a chunk that this rank owes to `rank`, which may be itself. */
typedef struct {
    ckpt_chunk chunk;
    ckpt_subset subset;
    uint32_t raw_size, size;
    uint32_t id; /* its index in that rank's `passed`; if that is this rank, in the wants */
    int rank, source;
    /* Unless 0, this many requests from here on were passed on as one: for the chunk's bytes from
     * `covered_from` on. */
    uint32_t combined, covered_from;
    uint8_t level; /* at which it arrived, and so the channel for its bytes */
    bool crowded;  /* it goes through the tree */
} ckpt_request;

/* Zeroed is empty. */
typedef struct {
    int channels;       /* that the bytes need; 0 if each rank reads its own wants */
    ckpt_buffer reads;  /* ckpt_want, by address: this rank's own, and empty ones for others' */
    ckpt_buffer served; /* ckpt_request, by address: for the chunks that this rank reads */
    ckpt_buffer passed; /* ckpt_request: those whose bytes come from another rank */
    ckpt_arena views;
} ckpt_fetch_plan;

typedef struct {
    const ckpt_sources *sources;
    ckpt_want *wants; /* of stored chunks, by address */
    size_t count;
    uint64_t chunk_bytes;
    uint64_t mean_bytes; /* that a rank wants, as they are stored */
    bool mostly_parts;   /* ranks that want one chunk mostly take different parts of it */
} ckpt_demand;

/* Sets each want's `read_by`. Touches no storage. Free `plan` whatever the outcome. */
ckpt_agreed ckpt__plan_fetch(ckpt_group *g, const ckpt_demand *demand, ckpt_fetch_plan *plan);
void ckpt__fetch_plan_free(ckpt_fetch_plan *plan);

#endif
