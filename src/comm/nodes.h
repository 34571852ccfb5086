/* Which ranks of a group share a node. Nodes are numbered in the order of their lowest ranks, which
 * are their *leaders*. */
#ifndef CKPT_NODES_H
#define CKPT_NODES_H

#include "group.h"

typedef struct {
    ckpt_group *node;    /* this node's ranks */
    ckpt_group *leaders; /* NULL unless this rank is a leader; its rank there is `index` */
    int index, count;
    int *first_ranks; /* of each node */
} ckpt_nodes;

/* The two groups belong to `g`. Free `nodes` whatever the outcome. */
ckpt_agreed ckpt__nodes_find(ckpt_group *g, ckpt_nodes *nodes);
void ckpt__nodes_free(ckpt_nodes *nodes);

#endif
