#include "tree.h"

#include <stdlib.h>

enum { CACHE_BYTES = 8 << 20, FRUGAL_CACHE_BYTES = CACHE_BYTES / 16 };

static void free_page(ckpt_tree *tree, ckpt_page *page) {
    if (!page) return;
    for (size_t i = 0; page->children && i < page->count; i++)
        free_page(tree, page->children[i]);
    tree->memory -= page->memory;
    free(page);
}

static void evict_below(ckpt_tree *tree, ckpt_page *page) {
    tree->recent = NULL;
    for (size_t i = 0; page->children && i < page->count; i++) {
        if (page->children[i] && page->children[i]->pins > 0) {
            evict_below(tree, page->children[i]);
        } else {
            free_page(tree, page->children[i]);
            page->children[i] = NULL;
        }
    }
}

/* One allocation holds the page, its records, its children and a copy of its bytes. */
static ckpt_status make_page(ckpt_tree *tree, ckpt_slice bytes, ckpt_page **out) {
    unsigned level = 0;
    size_t count = 0;
    CKPT_TRY(ckpt__page_head(bytes, &level, &count));
    size_t children_size = level > 0 ? count * sizeof(ckpt_page *) : 0;
    size_t memory = sizeof(ckpt_page) + count * sizeof(ckpt_record) + children_size + bytes.size;
    ckpt_page *page = malloc(memory);
    if (!page) return CKPT_NO_MEMORY();
    *page = (ckpt_page){.level = level, .count = count, .memory = memory};
    uint8_t *rest = (uint8_t *)(page->records + count);
    if (level > 0) page->children = memset(rest, 0, children_size);
    bytes.data = memcpy(rest + children_size, bytes.data, bytes.size);
    ckpt_status status = ckpt__page_decode(bytes, page->records, count);
    tree->memory += memory;
    if (status == CKPT_OK)
        *out = page;
    else
        free_page(tree, page);
    return status;
}

ckpt_status ckpt__tree_open(ckpt_tree *tree, ckpt_slice root, ckpt_page_source source,
                            void *context) {
    *tree = (ckpt_tree){.source = source, .context = context};
    return make_page(tree, root, &tree->root);
}

void ckpt__tree_close(ckpt_tree *tree) {
    free_page(tree, tree->root);
    *tree = (ckpt_tree){0};
}

static bool is_below_limit(const ckpt_page *page, ckpt_slice key) {
    return page->limit.size == 0 || ckpt__slice_compare(key, page->limit) < 0;
}

static ckpt_status read_page(ckpt_tree *tree, const ckpt_record *link, ckpt_page **out) {
    ckpt_pointer pointer;
    CKPT_TRY(ckpt__page_child(link, &pointer));
    uint8_t *bytes = malloc(pointer.length);
    if (!bytes) return CKPT_NO_MEMORY();
    ckpt_status status = tree->source(tree->context, &pointer, bytes);
    if (status == CKPT_OK) status = make_page(tree, (ckpt_slice){bytes, pointer.length}, out);
    free(bytes);
    return status;
}

ckpt_status ckpt__tree_child(ckpt_tree *tree, ckpt_page *parent, size_t index, ckpt_page **child) {
    *child = parent->children[index];
    if (*child) return CKPT_OK;
    if (tree->memory > (tree->frugal ? FRUGAL_CACHE_BYTES : CACHE_BYTES))
        evict_below(tree, tree->root);
    ckpt_page *page = NULL;
    CKPT_TRY(read_page(tree, &parent->records[index], &page));
    page->limit = index + 1 < parent->count ? parent->records[index + 1].key : parent->limit;
    if (page->level + 1 != parent->level || page->count == 0 ||
        ckpt__slice_compare(page->records[0].key, parent->records[index].key) != 0 ||
        !is_below_limit(page, page->records[page->count - 1].key)) {
        free_page(tree, page);
        return CKPT_FAIL(CKPT_ECORRUPT, "a page does not fit its place in the tree");
    }
    *child = parent->children[index] = page;
    return CKPT_OK;
}

/* How many of the page's keys, cut to `most` bytes, are at most `key`. */
static size_t count_up_to(const ckpt_page *page, ckpt_slice key, size_t most) {
    size_t low = 0, high = page->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        ckpt_slice held = page->records[middle].key;
        held.size = ckpt__min(held.size, most);
        if (ckpt__slice_compare(held, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ckpt_status find_below(ckpt_tree *tree, ckpt_page *page, ckpt_slice key,
                              const ckpt_record **found) {
    size_t count = count_up_to(page, key, SIZE_MAX);
    if (count == 0) return CKPT_OK;
    if (page->level == 0) {
        tree->recent = page;
        if (ckpt__slice_compare(page->records[count - 1].key, key) == 0)
            *found = &page->records[count - 1];
        return CKPT_OK;
    }
    ckpt_page *child = NULL;
    page->pins++;
    ckpt_status status = ckpt__tree_child(tree, page, count - 1, &child);
    if (status == CKPT_OK) status = find_below(tree, child, key, found);
    page->pins--;
    return status;
}

ckpt_status ckpt__tree_find(ckpt_tree *tree, ckpt_slice key, const ckpt_record **found) {
    ckpt_page *leaf = tree->recent;
    bool near =
        leaf && ckpt__slice_compare(leaf->records[0].key, key) <= 0 && is_below_limit(leaf, key);
    *found = NULL;
    return find_below(tree, near ? leaf : tree->root, key, found);
}

static bool may_touch(const ckpt_record *record, const ckpt_bounds *box) {
    ckpt_bounds bounds;
    return !box || !ckpt__bounds_decode(record->bounds, &bounds) || bounds.ndims != box->ndims ||
           ckpt__bounds_intersect(&bounds, box, &bounds);
}

/* In a walk that is split into parts, the parts from `first` up to `end` visit this page. */
typedef struct {
    uint64_t first, end;
} part_range;

static part_range parts_of_child(part_range page, size_t index, size_t count) {
    uint64_t parts = page.end - page.first, first = page.first + index * parts / count;
    return (part_range){first, ckpt__max(page.first + (index + 1) * parts / count, first + 1)};
}

static ckpt_status walk_page(ckpt_tree *tree, ckpt_page *page, const ckpt_search *search,
                             part_range among);

static ckpt_status check_boxes(const ckpt_record *link, const ckpt_page *child) {
    ckpt_bounds outer, inner;
    bool sound = ckpt__bounds_decode(link->bounds, &outer);
    for (size_t i = 0; sound && outer.ndims > 0 && i < child->count; i++)
        sound = ckpt__bounds_decode(child->records[i].bounds, &inner) &&
                inner.ndims == outer.ndims && ckpt__bounds_contain(&outer, &inner);
    return sound ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "a page has a box outside its parent's");
}

static ckpt_status walk_child(ckpt_tree *tree, ckpt_page *page, size_t index,
                              const ckpt_search *search, part_range among) {
    if (search->visit_page) {
        ckpt_pointer pointer;
        CKPT_TRY(ckpt__page_child(&page->records[index], &pointer));
        CKPT_TRY(search->visit_page(search->context, &pointer));
    }
    if (page->level == 1 && !search->visit) return CKPT_OK;
    ckpt_page *child = NULL;
    CKPT_TRY(ckpt__tree_child(tree, page, index, &child));
    if (search->checks_boxes) CKPT_TRY(check_boxes(&page->records[index], child));
    return walk_page(tree, child, search, among);
}

static ckpt_status walk_page(ckpt_tree *tree, ckpt_page *page, const ckpt_search *search,
                             part_range among) {
    size_t first = count_up_to(page, search->from, SIZE_MAX);
    size_t end = search->last.size > 0 ? count_up_to(page, search->last, SIZE_MAX)
                                       : count_up_to(page, search->to, search->to.size);
    if (first > 0 &&
        (page->level > 0 || ckpt__slice_compare(page->records[first - 1].key, search->from) == 0))
        first--;
    ckpt_status status = CKPT_OK;
    uint64_t part = (uint64_t)search->part;
    page->pins++;
    for (size_t step = first; step < end && status == CKPT_OK; step++) {
        size_t i = search->descending ? end - 1 - (step - first) : step;
        part_range below =
            among.end - among.first > 1 ? parts_of_child(among, i, page->count) : among;
        if (part < below.first || part >= below.end ||
            !may_touch(&page->records[i], search->touching))
            continue;
        if (page->level > 0)
            status = walk_child(tree, page, i, search, below);
        else if (search->visit && part == below.first)
            status = search->visit(search->context, &page->records[i]);
    }
    page->pins--;
    return status;
}

ckpt_status ckpt__tree_walk(ckpt_tree *tree, const ckpt_search *search) {
    part_range all = {0, search->parts > 0 ? (uint64_t)search->parts : 1};
    ckpt_status status = walk_page(tree, tree->root, search, all);
    return status == CKPT_STOP ? CKPT_OK : status;
}
