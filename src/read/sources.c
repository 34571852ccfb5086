#include "sources.h"

/* Tiny chunks have cells of their own, so that no cell holds the chunks of a whole job. */
enum { TINY_CHUNK = 256, TINY_CELL = 16 << 10 };
enum { TEAM_WANTS = 100000 }; /* they take an agent 14 MB */

/* An agent copies what it reads several times, so one would not keep up with a large node's link.
 * There are log2(ranks) of them, each followed by the ranks that it reads for. */
static void choose_agent(ckpt_sources *s, ckpt_group *g, ckpt_group *node) {
    int agents = 1;
    while (node->size >> (agents + 1) > 0)
        agents++;
    bool is_agent = (int64_t)node->rank * agents % node->size < agents;
    uint64_t previous = is_agent ? (uint64_t)g->rank : 0;
    ckpt__scan(node, &previous, 1, CKPT_MAXIMUM);
    g->broken |= node->broken;
    s->agent = is_agent ? g->rank : (int)previous;
    s->most_wants = (size_t)TEAM_WANTS * (size_t)agents / (size_t)node->size;
}

void ckpt__sources_init(ckpt_sources *s, ckpt_group *g, ckpt_group *node, uint64_t unit,
                        bool collective) {
    s->group = g;
    s->unit = unit;
    s->collective = collective && !s->holders;
    s->agent = g->rank;
    if (unit > 0 && !s->collective) choose_agent(s, g, node);
}

ckpt_sources ckpt__sources_for(const ckpt_sources *s, size_t count) {
    ckpt_sources chosen = *s;
    if (s->group && count > s->most_wants) chosen.agent = s->group->rank;
    return chosen;
}

/* A rank of `g` on that node, or else this one. */
static int rank_on(const ckpt_sources *s, const ckpt_group *g, int node) {
    if (node == s->nodes->index) return g->rank;
    if (g == s->group) return s->nodes->first_ranks[node];
    return g == s->nodes->leaders ? node : g->rank;
}

ckpt_origin ckpt__origin_of(const ckpt_sources *s, const ckpt_group *g, const ckpt_chunk *chunk) {
    const ckpt_extent *copy =
        s->holders ? ckpt__extent_find(&s->record->copies.extents, chunk->address) : NULL;
    if (copy && s->holders[copy->file.lane] != CKPT_NO_HOLDER)
        return (ckpt_origin){chunk->address, rank_on(s, g, s->holders[copy->file.lane])};
    if (s->unit == 0 || s->collective) return (ckpt_origin){chunk->address, g->rank};
    uint64_t cell_bytes = chunk->stored_size < TINY_CHUNK ? TINY_CELL : s->unit;
    uint64_t cell = ckpt__round_down(chunk->address, cell_bytes);
    /* No cell may stand for addresses of a node's copy too. */
    const ckpt_extent *extent =
        s->holders ? ckpt__extent_find(&s->record->extents, chunk->address) : NULL;
    return (ckpt_origin){extent ? ckpt__max(cell, extent->address) : cell,
                         g == s->group ? s->agent : g->rank};
}
