/* Reading a page tree (a B+ tree): pages are read on demand, and a bounded number stay cached.
 * Invariant: a page is used only if its keys lie in the range that its parent gives it and its
 * level is lower, so a walk of any file ends, and meets no page twice. */
#ifndef CKPT_TREE_H
#define CKPT_TREE_H

#include "format/page.h"

/* A visitor returns this to end a walk, which then gives CKPT_OK. It is no public status. */
#define CKPT_STOP ((ckpt_status)INT32_MAX)

typedef struct ckpt_page {
    unsigned level;
    unsigned pins; /* walks that are inside it */
    size_t count, memory;
    ckpt_slice limit; /* all its keys are lower; empty if there is no limit */
    struct ckpt_page **children;
    ckpt_record records[];
} ckpt_page;

/* Fills `data` with the bytes that `pointer` names, having checked them. */
typedef ckpt_status (*ckpt_page_source)(void *context, const ckpt_pointer *pointer, void *data);

typedef struct {
    ckpt_page_source source;
    void *context;
    ckpt_page *root;
    ckpt_page *recent; /* the leaf of the last lookup */
    size_t memory;
    bool frugal; /* keeps fewer pages */
} ckpt_tree;

/* Copies the root page. */
ckpt_status ckpt__tree_open(ckpt_tree *tree, ckpt_slice root, ckpt_page_source source,
                            void *context);
void ckpt__tree_close(ckpt_tree *tree);

/* Gives a child of `parent`. The caller has pinned `parent` and all pages above it. */
ckpt_status ckpt__tree_child(ckpt_tree *tree, ckpt_page *parent, size_t index, ckpt_page **child);
/* `*found` is NULL if the key is absent. It is valid until the next call on the tree. */
ckpt_status ckpt__tree_find(ckpt_tree *tree, ckpt_slice key, const ckpt_record **found);

/* With only `visit` set, a search finds all records, ascending. A visitor may call the tree. */
typedef struct {
    ckpt_slice from; /* the least key */
    ckpt_slice to;   /* the greatest key, and all that begin with it */
    ckpt_slice last; /* unless empty, in place of `to`: the greatest key, and no other */
    const ckpt_bounds *touching; /* unless NULL, only records whose box meets it */
    bool descending;
    bool checks_boxes; /* a box that leaves its parent's is damage; searches would miss it */
    int part, parts;   /* if there are parts, only one of that many disjoint shares */
    ckpt_status (*visit)(void *context, const ckpt_record *record); /* NULL: no leaf is read */
    /* Unless NULL, sees the pointer to each page on the way, before the page is read. */
    ckpt_status (*visit_page)(void *context, const ckpt_pointer *pointer);
    void *context;
} ckpt_search;

ckpt_status ckpt__tree_walk(ckpt_tree *tree, const ckpt_search *search);

#endif
