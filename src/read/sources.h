/* Sources: which ranks read a step's addresses from storage. This is the one place that knows, and
 * the planner (fetch_plan.h) chooses only among the ranks that it names. */
#ifndef CKPT_SOURCES_H
#define CKPT_SOURCES_H

#include "format/chunk.h"
#include "format/step.h"
#include "src/comm/nodes.h"

/* Zeroed, every rank reads for itself, chunk by chunk. */
typedef struct {
    const ckpt_group *group; /* unless NULL, the ranks that have opened the step together */
    size_t most_wants;       /* that this rank leaves to its agent */
    uint64_t unit;           /* the container's ckpt__file_read_unit() */
    bool collective;         /* they read in collective calls, and MPI-IO has its own agents */
    int agent;               /* the rank of this node that reads shared storage for this one */
    /* Unless NULL, by lane of the record's copies: the index of the node that holds it, or
     * CKPT_NO_HOLDER. */
    const int *holders;
    const ckpt_nodes *nodes;
    const ckpt_step_record *record;
} ckpt_sources;

enum { CKPT_NO_HOLDER = -1 };

/* Collective over `node`, the ranks of `g` on this node, a few of which become its agents. */
void ckpt__sources_init(ckpt_sources *s, ckpt_group *g, ckpt_group *node, uint64_t unit,
                        bool collective);

/* The sources for a fetch in which this rank has `count` wants. An agent holds a request for each
 * want of its team, so a rank with very many reads for itself. */
ckpt_sources ckpt__sources_for(const ckpt_sources *s, size_t count);

/* Chunks of one cell are read together, by one rank. */
typedef struct {
    uint64_t cell; /* an address that stands for it; the same on all ranks */
    int rank;      /* one that can read the whole cell, and is near the rank that asks */
} ckpt_origin;

/* Local. Where this rank of `g` would get a chunk from, if no other wanted it. */
ckpt_origin ckpt__origin_of(const ckpt_sources *s, const ckpt_group *g, const ckpt_chunk *chunk);

#endif
