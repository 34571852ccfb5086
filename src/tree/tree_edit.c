#include "tree_edit.h"

typedef struct {
    ckpt_tree *tree;
    const ckpt_tree_edit *edit;
    ckpt_buffer page;
    ckpt_record_builder builder;
} editor;

/* Takes the edits whose keys are below `limit`; all of them if it is empty. */
static ckpt_slice take_below(ckpt_cursor *edits, ckpt_slice limit) {
    ckpt_cursor ahead = *edits;
    size_t size = limit.size == 0 ? edits->left : 0;
    while (size < edits->left) {
        ckpt_record record;
        size_t next = ckpt__take_record(&ahead, &record).size;
        if (ckpt__slice_compare(record.key, limit) >= 0) break;
        size += next;
    }
    return ckpt__take_bytes(edits, size);
}

static void edit_leaf(const ckpt_page *page, ckpt_slice edits, ckpt_buffer *out) {
    size_t next = 0;
    for (ckpt_cursor in = ckpt__cursor(edits); in.left > 0;) {
        ckpt_record edit;
        ckpt__take_record(&in, &edit);
        for (; next < page->count; next++) {
            int order = ckpt__slice_compare(page->records[next].key, edit.key);
            if (order > 0) break;
            if (order < 0) ckpt__put_record(out, &page->records[next]);
        }
        if (edit.value.size > 0) ckpt__put_record(out, &edit);
    }
    for (; next < page->count; next++)
        ckpt__put_record(out, &page->records[next]);
}

/* Stores the records as pages, and appends a link to each. Steps mostly arrive in order, so the
 * tree's last page splits into a full one and a rest; any other splits evenly. */
static ckpt_status store_level(editor *e, const ckpt_buffer *records, unsigned level, bool is_last,
                               ckpt_buffer *links) {
    CKPT_TRY(ckpt__buffer_status(records));
    size_t page_bytes = e->edit->page_bytes;
    if (!is_last && CKPT_PAGE_HEAD_BYTES + records->size > page_bytes) page_bytes -= page_bytes / 3;
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(records)); in.left > 0;) {
        uint64_t at = 0;
        ckpt__buffer_clear(&e->page);
        ckpt__page_encode(&e->page, level, ckpt__page_take(&in, level, page_bytes));
        CKPT_TRY(ckpt__buffer_status(&e->page));
        CKPT_TRY(e->edit->store(e->edit->context, ckpt__slice_of(&e->page), &at));
        ckpt__page_link(links, &e->builder, ckpt__slice_of(&e->page), at);
    }
    return CKPT_OK;
}

static ckpt_status edit_page(editor *e, ckpt_page *page, ckpt_slice edits, ckpt_buffer *out,
                             bool *changed);

static ckpt_status edit_child(editor *e, ckpt_page *page, size_t index, ckpt_slice edits,
                              ckpt_buffer *out, bool *changed) {
    const ckpt_tree_edit *edit = e->edit;
    ckpt_pointer pointer = {0};
    if (edits.size > 0 || edit->must_move)
        CKPT_TRY(ckpt__page_child(&page->records[index], &pointer));
    bool rewrite = edits.size > 0 || (edit->must_move && edit->must_move(edit->context, &pointer));
    ckpt_buffer records = {0};
    ckpt_page *child = NULL;
    ckpt_status status = CKPT_OK;
    if (rewrite || (edit->must_move && page->level > 1)) {
        CKPT_TRY(ckpt__tree_child(e->tree, page, index, &child));
        status = edit_page(e, child, edits, &records, &rewrite);
    }
    if (status == CKPT_OK && rewrite) {
        *changed = true;
        edit->discard(edit->context, &pointer);
        status = store_level(e, &records, child->level, child->limit.size == 0, out);
    } else {
        ckpt__put_record(out, &page->records[index]);
    }
    ckpt__buffer_free(&records);
    return status;
}

/* Appends the records that the page holds after the edits. */
static ckpt_status edit_page(editor *e, ckpt_page *page, ckpt_slice edits, ckpt_buffer *out,
                             bool *changed) {
    ckpt__buffer_reserve(out, e->edit->page_bytes);
    if (page->level == 0) {
        edit_leaf(page, edits, out);
        return CKPT_OK;
    }
    ckpt_cursor in = ckpt__cursor(edits);
    ckpt_status status = CKPT_OK;
    page->pins++;
    for (size_t i = 0; i < page->count && status == CKPT_OK; i++) {
        ckpt_slice limit = i + 1 < page->count ? page->records[i + 1].key : (ckpt_slice){0};
        status = edit_child(e, page, i, take_below(&in, limit), out, changed);
    }
    page->pins--;
    return status;
}

ckpt_status ckpt__tree_edit(ckpt_tree *tree, const ckpt_tree_edit *edit, ckpt_buffer *root) {
    editor e = {.tree = tree, .edit = edit};
    ckpt_buffer records = {0};
    bool changed = false;
    ckpt_status status = edit_page(&e, tree->root, edit->edits, &records, &changed);
    unsigned level = records.size > 0 ? tree->root->level : 0;
    for (; status == CKPT_OK && records.size > edit->root_bytes; level++) {
        ckpt_buffer links = {0};
        status = store_level(&e, &records, level, true, &links);
        ckpt__buffer_free(&records);
        records = links;
    }
    if (status == CKPT_OK) status = ckpt__buffer_status(&records);
    if (status == CKPT_OK) ckpt__page_encode(root, level, ckpt__slice_of(&records));
    ckpt__buffer_free(&records);
    ckpt__buffer_free(&e.page);
    ckpt__builder_free(&e.builder);
    return status == CKPT_OK ? ckpt__buffer_status(root) : status;
}
