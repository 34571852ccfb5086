/* Changing a page tree by copy on write: no page is ever altered, so the old root stays valid. */
#ifndef CKPT_TREE_EDIT_H
#define CKPT_TREE_EDIT_H

#include "tree.h"

typedef struct {
    /* Encoded records in key order. Each replaces the record of its key, or is added; one with an
     * empty value removes it. */
    ckpt_slice edits;
    size_t page_bytes, root_bytes;
    ckpt_status (*store)(void *context, ckpt_slice page, uint64_t *at);
    /* Told of each page that the new tree no longer has. */
    void (*discard)(void *context, const ckpt_pointer *page);
    /* Unless NULL, the pages that it picks are stored again even if unchanged. */
    bool (*must_move)(void *context, const ckpt_pointer *page);
    void *context;
} ckpt_tree_edit;

/* Appends the new root page to `root`. */
ckpt_status ckpt__tree_edit(ckpt_tree *tree, const ckpt_tree_edit *edit, ckpt_buffer *root);

#endif
