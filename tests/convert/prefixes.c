#include "prefixes.h"

#include "ckpt_tools.h"

#include <inttypes.h>

void unpack_prefix(const char *name) {
    remove_tree(scratch("run42"));
    ASSERT_RAN(RUN("tar", "--no-same-owner", "-xzf", text(PREFIXES "/%s.tar.gz", name)));
}

void make_short_listed_prefix(int files_per_rank) {
    enum { RANKS = 4, LISTED = 96, LISTED_OF_RANK = 48 };
    ckpt_container *c = open_scratch("listed", CKPT_OVERWRITE);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, 1, "ckpt.1", CKPT_CHECKPOINT, &w));
    ckpt_set_origin(w, RANKS, 1000);
    for (int i = 0; i < LISTED; i++) {
        ckpt_act_as(w, i / LISTED_OF_RANK);
        ASSERT_OK(ckpt_put_file(
            w, text("ckpt.1/rank_%d/f%d", i / LISTED_OF_RANK, i % LISTED_OF_RANK), "x", 1, 0));
    }
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    remove_tree(scratch("run42"));
    ASSERT_RAN(CONVERT("to-scr", "listed", "run42"));
    for (int i = 0; i < RANKS * files_per_rank; i++)
        write_text(scratch("run42/ckpt.1/rank_%d/f%d", i % RANKS, i / RANKS), "x");
}

static char *joined(const char *list, const char *item) {
    return text("%s%s%s", list, *list ? " " : "", item);
}

char *tree_text(const ckpt_kv *node) {
    char *all = text("%s", "");
    for (uint32_t i = 0; i < node->count; i++) {
        const ckpt_kv *child = node->children[i];
        bool is_value = child->count == 1 && child->children[0]->count == 0;
        const char *format = child->count == 0 ? "%s%s" : is_value ? "%s=%s" : "%s{%s}";
        all = joined(all, text(format, child->key, tree_text(child)));
    }
    return all;
}

char *tree_file_text(const char *path) {
    ckpt_kvtree tree = {0};
    ASSERT_OK(ckpt__kvtree_load(&tree, scratch("%s", path), 0));
    char *result = tree_text(&tree.root);
    ckpt__kvtree_free(&tree);
    return result;
}

void edit_tree(const char *path, const char *const *keys, const char *value) {
    ckpt_kvtree tree = {0};
    ASSERT_OK(ckpt__kvtree_load(&tree, scratch("%s", path), 0));
    ckpt_kv *node = &tree.root;
    for (; keys[1]; keys++)
        node = ckpt__kv_add(&tree, node, *keys);
    if (value)
        ckpt__kv_set_text(&tree, node, *keys, value);
    else
        ckpt__kv_remove(node, *keys);
    ASSERT_OK(ckpt__kvtree_save(&tree, scratch("%s", path)));
    ckpt__kvtree_free(&tree);
}

ckpt_container *open_scratch(const char *container, ckpt_mode mode) {
    ckpt_container *c;
    ASSERT_OK(ckpt_open_serial(scratch("%s", container), mode, NULL, &c));
    return c;
}

char *steps_text(const char *container) {
    ckpt_container *c = open_scratch(container, CKPT_READ);
    int64_t current;
    bool has_current = ckpt_get_current(c, &current) == CKPT_OK;
    const ckpt_step *steps;
    size_t count;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    char *all = text("%s", "");
    for (size_t i = 0; i < count; i++)
        all = joined(all, text("%" PRId64 ":%s%s%s", steps[i].number, steps[i].label,
                               has_current && current == steps[i].number ? "*" : "",
                               steps[i].flags & CKPT_FAILED ? "!" : ""));
    ASSERT_OK(ckpt_close(c));
    return all;
}

char *files_text(const char *container, int64_t number) {
    ckpt_container *c = open_scratch(container, CKPT_READ);
    ckpt_reader *r;
    const ckpt_entry *files;
    size_t count;
    ASSERT_OK(ckpt_select(c, number, &r));
    ASSERT_OK(ckpt_list(r, NULL, &files, &count));
    char *all = text("%s", "");
    for (size_t i = 0; i < count; i++)
        all = joined(all, text("%s@%s", files[i].name,
                               files[i].shared ? "shared" : text("%d", files[i].writer)));
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
    return all;
}

char *entry_bytes(ckpt_reader *r, const char *name, ckpt_entry *entry) {
    ASSERT_OK(ckpt_stat(r, name, entry));
    char *bytes = test_alloc(entry->size + 1);
    ASSERT_OK(ckpt_get_file(r, name, 0, entry->size, bytes));
    ASSERT_OK(ckpt_fetch(r));
    return bytes;
}

void add_step(const char *container, int64_t number, const char *label, unsigned flags,
              const char *const *files) {
    ckpt_container *c = open_scratch(container, CKPT_APPEND);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, number, label, flags, &w));
    for (; *files; files++)
        ASSERT_OK(ckpt_put_file(w, *files, label, strlen(label), 0));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
}
