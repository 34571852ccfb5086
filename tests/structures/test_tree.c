/* Editing and walking a page tree with tiny pages, against an array of its keys. */
#include "format/catalog.h"
#include "src/tree/tree_edit.h"
#include "tests/support/test.h"

enum { KEYS = 3000, PAGE_BYTES = 256 };

typedef struct {
    ckpt_tree tree;
    ckpt_buffer pages;
    size_t live_pages;
    uint8_t values[KEYS]; /* 0: absent */
    uint8_t seen[KEYS];
} fixture;

static ckpt_status load(void *context, const ckpt_pointer *pointer, void *data) {
    memcpy(data, ((fixture *)context)->pages.data + pointer->at, pointer->length);
    return CKPT_OK;
}

static ckpt_status store(void *context, ckpt_slice page, uint64_t *at) {
    fixture *f = context;
    *at = f->pages.size;
    f->live_pages++;
    ckpt__buffer_add(&f->pages, page.data, page.size);
    return CKPT_OK;
}

static void discard(void *context, const ckpt_pointer *page) {
    (void)page;
    ((fixture *)context)->live_pages--;
}

static ckpt_status count_page(void *context, const ckpt_pointer *page) {
    (void)page;
    ++*(size_t *)context;
    return CKPT_OK;
}

static ckpt_status see(void *context, const ckpt_record *record) {
    ((fixture *)context)->seen[record->key.data[6] << 8 | record->key.data[7]] +=
        record->value.data[0];
    return CKPT_OK;
}

static fixture *new_fixture(void) {
    static const uint8_t empty[CKPT_PAGE_HEAD_BYTES] = {0};
    fixture *f = test_alloc(sizeof *f);
    ASSERT_OK(ckpt__tree_open(&f->tree, (ckpt_slice){empty, sizeof empty}, load, f));
    return f;
}

static void free_fixture(fixture *f) {
    ckpt__tree_close(&f->tree);
    ckpt__buffer_free(&f->pages);
}

/* Gives `count` keys from `first` on this value, which is also their place in a box. */
static void set(fixture *f, uint64_t first, uint64_t count, uint8_t value) {
    ckpt_buffer edits = {0}, root = {0};
    for (uint64_t i = first; i < ckpt__min(first + count, KEYS); i++) {
        ckpt_row_key key = ckpt__row_key((int64_t)i);
        uint8_t box[] = {value, 1};
        ckpt__put_record(
            &edits,
            &(ckpt_record){{key.bytes, sizeof key}, {box, sizeof box}, {&value, value > 0}});
        f->values[i] = value;
    }
    ckpt_tree_edit edit = {ckpt__slice_of(&edits), PAGE_BYTES, PAGE_BYTES, store, discard, NULL, f};
    ASSERT_OK(ckpt__tree_edit(&f->tree, &edit, &root));
    ckpt__tree_close(&f->tree);
    ASSERT_OK(ckpt__tree_open(&f->tree, ckpt__slice_of(&root), load, f));
    ckpt__buffer_free(&edits);
    ckpt__buffer_free(&root);
}

/* A search by key and box, in several parts, sees each match exactly once. */
static void check_search(fixture *f, rng *r) {
    uint64_t low = rng_below(r, KEYS), high = low + rng_below(r, KEYS), least = rng_below(r, 100);
    ckpt_row_key from = ckpt__row_key((int64_t)low), to = ckpt__row_key((int64_t)high);
    ckpt_bounds box = {.ndims = 1, .low = {least}, .high = {least + 40}};
    ckpt_search search = {.from = {from.bytes, sizeof from},
                          .to = {to.bytes, sizeof to},
                          .touching = &box,
                          .descending = rng_below(r, 2),
                          .parts = 1 + (int)rng_below(r, 30),
                          .visit = see,
                          .context = f};
    memset(f->seen, 0, sizeof f->seen);
    for (; search.part < search.parts; search.part++)
        ASSERT_OK(ckpt__tree_walk(&f->tree, &search));
    size_t wrong = 0;
    for (uint64_t i = 0; i < KEYS; i++) {
        bool wanted =
            i >= low && i <= high && f->values[i] >= box.low[0] && f->values[i] < box.high[0];
        wrong += f->seen[i] != (wanted ? f->values[i] : 0);
    }
    cr_assert_eq(wrong, 0);
    const ckpt_record *found = NULL;
    ASSERT_OK(ckpt__tree_find(&f->tree, search.from, &found));
    cr_assert_eq(found ? found->value.data[0] : 0, f->values[low]);
}

Test(tree, random_edits_match_an_array_and_leak_no_page) {
    fixture *f = new_fixture();
    rng r = {1};
    for (int i = 0; i < 1000; i++) {
        uint64_t first = rng_below(&r, KEYS), count = 1 + rng_below(&r, i % 50 == 49 ? KEYS : 40);
        set(f, first, count, rng_below(&r, 3) == 0 ? 0 : (uint8_t)(1 + rng_below(&r, 120)));
        check_search(f, &r);
        size_t pages = 0;
        ASSERT_OK(
            ckpt__tree_walk(&f->tree, &(ckpt_search){.visit_page = count_page, .context = &pages}));
        cr_assert_eq(pages, f->live_pages);
    }
    free_fixture(f);
}

Test(tree, it_stays_shallow_whichever_way_the_keys_arrive) {
    for (int descending = 0; descending < 2; descending++) {
        fixture *f = new_fixture();
        for (uint64_t i = 0; i < KEYS; i++)
            set(f, descending ? KEYS - 1 - i : i, 1, 1);
        cr_assert_leq(f->tree.root->level, descending ? 5 : 3);
        cr_assert_leq(f->live_pages, descending ? KEYS / 5 : KEYS / 14);
        free_fixture(f);
    }
}
