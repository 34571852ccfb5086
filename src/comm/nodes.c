#include "nodes.h"

#include <stdlib.h>

ckpt_agreed ckpt__nodes_find(ckpt_group *g, ckpt_nodes *nodes) {
    ckpt_buffer firsts = {0};
    ckpt__split_by_node(g, &nodes->node, &nodes->leaders);
    if (nodes->leaders) {
        nodes->index = nodes->leaders->rank;
        ckpt__buffer_add(&firsts, &g->rank, sizeof g->rank);
    }
    ckpt__broadcast(nodes->node, &nodes->index, sizeof nodes->index, 0);
    g->broken |= nodes->node->broken;
    ckpt_agreed all = ckpt__allgather(g, CKPT_OK, &firsts);
    nodes->first_ranks = CKPT_ITEMS(int, firsts);
    nodes->count = (int)CKPT_COUNT(int, firsts);
    return all;
}

void ckpt__nodes_free(ckpt_nodes *nodes) {
    free(nodes->first_ranks);
}
