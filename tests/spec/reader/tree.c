/* Section 4: page trees. */
#include "reader.h"

#include <string.h>

enum { MAX_LEVEL = 40 };

typedef struct {
    page_loader load;
    const void *context;
    records leaves;
    size_t capacity;
} walk;

static void add_leaf(walk *w, record leaf) {
    records *all = &w->leaves;
    require(all->count == 0 || compare(all->at[all->count - 1].key, leaf.key) < 0, "PAG-1, PAG-2");
    if (all->count == w->capacity) {
        w->capacity = 2 * w->capacity + 16;
        record *larger = allocate(w->capacity * sizeof(record));
        if (all->count > 0) memcpy(larger, all->at, all->count * sizeof(record));
        all->at = larger;
    }
    all->at[all->count++] = leaf;
}

static bool encloses(const box *outer, const box *inner) {
    bool inside = outer->ndims == inner->ndims;
    for (size_t d = 0; inside && d < outer->ndims; d++)
        inside = outer->start[d] <= inner->start[d] &&
                 inner->start[d] + inner->count[d] <= outer->start[d] + outer->count[d];
    return outer->ndims == 0 || inside;
}

static void walk_page(walk *w, bytes page, uint64_t level, bool is_root) {
    require(take_fixed(&page, 1) == level, "PAG-2");
    uint64_t count = take_fixed(&page, 3);
    require(count > 0 || (is_root && level == 0), "PAG-3");
    while (count-- > 0) {
        record r;
        r.key = take_blob(&page);
        r.box = parse_box(take_blob(&page));
        r.value = take_blob(&page);
        require(r.key.size > 0, "PAG-1");
        if (level == 0) {
            add_leaf(w, r);
            continue;
        }
        size_t first = w->leaves.count;
        walk_page(w, w->load(w->context, take_pointer(&r.value)), level - 1, false);
        require(w->leaves.at && compare(w->leaves.at[first].key, r.key) == 0, "PAG-2");
        for (size_t i = first; i < w->leaves.count; i++)
            require(encloses(&r.box, &w->leaves.at[i].box), "PAG-4");
    }
}

records read_tree(bytes root, page_loader load, const void *context) {
    unsigned level = slice(root, 0, 1).at[0];
    require(level <= MAX_LEVEL, "the limit on levels");
    walk w = {load, context, {.levels = level + 1}, 0};
    walk_page(&w, root, level, true);
    return w.leaves;
}

size_t lower_bound(records all, bytes key) {
    size_t low = 0, high = all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(all.at[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
