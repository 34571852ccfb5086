/* A KVTree in memory: queries and edits. */
#include "kvtree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char text[sizeof "-9223372036854775808"];
} decimal;

static decimal to_decimal(int64_t number) {
    decimal result;
    (void)snprintf(result.text, sizeof result.text, "%" PRId64, number);
    return result;
}

static int64_t from_decimal(const char *text, int64_t absent) {
    if (!text) return absent;
    const char *digits = text + (text[0] == '-');
    if (digits[0] < '0' || digits[0] > '9') return absent;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0' ? number : absent;
}

void ckpt__kvtree_free(ckpt_kvtree *tree) {
    ckpt__arena_free(&tree->arena);
    *tree = (ckpt_kvtree){0};
}

/* Gives the child `key` or NULL, and sets `*at` to where it is or would be. */
static ckpt_kv *locate(const ckpt_kv *node, const char *key, uint32_t *at) {
    uint32_t low = 0, high = node->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(node->children[middle]->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *at = low;
    ckpt_kv *next = low < node->count ? node->children[low] : NULL;
    return next && strcmp(next->key, key) == 0 ? next : NULL;
}

ckpt_kv *ckpt__kv_child(const ckpt_kv *node, const char *key) {
    uint32_t at;
    return node ? locate(node, key, &at) : NULL;
}

const char *ckpt__kv_text(const ckpt_kv *node, const char *key) {
    const ckpt_kv *child = ckpt__kv_child(node, key);
    return child && child->count == 1 ? child->children[0]->key : NULL;
}

int64_t ckpt__kv_number(const ckpt_kv *node, const char *key, int64_t absent) {
    return from_decimal(ckpt__kv_text(node, key), absent);
}

int64_t ckpt__kv_key_number(const ckpt_kv *node, int64_t absent) {
    return from_decimal(node ? node->key : NULL, absent);
}

static bool make_room(ckpt_kvtree *tree, ckpt_kv *node) {
    if (node->count < node->capacity) return true;
    if (node->count > UINT32_MAX / 2) return false;
    uint32_t capacity = node->count > 0 ? 2 * node->count : 2;
    ckpt_kv **children = ckpt__arena_alloc(&tree->arena, capacity * sizeof(ckpt_kv *));
    if (!children) return false;
    if (node->count > 0) memcpy(children, node->children, node->count * sizeof(ckpt_kv *));
    node->children = children;
    node->capacity = capacity;
    return true;
}

ckpt_kv *ckpt__kv_add(ckpt_kvtree *tree, ckpt_kv *node, const char *key) {
    if (!node) return NULL;
    uint32_t at;
    ckpt_kv *found = locate(node, key, &at);
    if (found) return found;
    size_t key_bytes = strlen(key) + 1;
    ckpt_kv *child = ckpt__arena_alloc(&tree->arena, sizeof *child + key_bytes);
    if (!child || !make_room(tree, node)) {
        tree->failed = true;
        return NULL;
    }
    *child = (ckpt_kv){.key = memcpy(child + 1, key, key_bytes)};
    memmove(node->children + at + 1, node->children + at, (node->count - at) * sizeof(ckpt_kv *));
    node->children[at] = child;
    node->count++;
    return child;
}

ckpt_kv *ckpt__kv_add_number(ckpt_kvtree *tree, ckpt_kv *node, int64_t key) {
    return ckpt__kv_add(tree, node, to_decimal(key).text);
}

void ckpt__kv_set_text(ckpt_kvtree *tree, ckpt_kv *node, const char *key, const char *value) {
    ckpt_kv *child = ckpt__kv_add(tree, node, key);
    if (child) child->count = 0;
    (void)ckpt__kv_add(tree, child, value);
}

void ckpt__kv_set_number(ckpt_kvtree *tree, ckpt_kv *node, const char *key, int64_t value) {
    ckpt__kv_set_text(tree, node, key, to_decimal(value).text);
}

void ckpt__kv_remove(ckpt_kv *node, const char *key) {
    uint32_t at;
    if (!node || !locate(node, key, &at)) return;
    node->count--;
    memmove(node->children + at, node->children + at + 1, (node->count - at) * sizeof(ckpt_kv *));
}
