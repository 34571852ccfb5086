/* KVTree, the encoding of all of SCR's metadata: a tree of keys. "K = v" is a key K whose one
 * child is the key v.
 * Invariant: a node's children are unique and in byte order of key. */
#ifndef CKPT_SCR_KVTREE_H
#define CKPT_SCR_KVTREE_H

#include "util/buffer.h"

/* Past either limit, reading gives CKPT_ELIMIT. SCR's own trees are at most 9 deep. */
enum { CKPT_KVTREE_MAX_DEPTH = 64, CKPT_KVTREE_MAX_BYTES = 256 << 20 };

typedef struct ckpt_kv {
    const char *key;
    struct ckpt_kv **children;
    uint32_t count, capacity;
} ckpt_kv;

/* Zeroed is empty. Nodes and keys live until the tree is freed. A failed allocation sets `failed`,
 * which fails the encoding, so a run of edits needs no checks. */
typedef struct {
    ckpt_kv root;
    ckpt_arena arena;
    bool failed;
} ckpt_kvtree;

void ckpt__kvtree_free(ckpt_kvtree *tree);

/* ---- Reading, into an empty tree, which a failure leaves empty ----
 * As in SCR, no bytes are an empty tree, and bytes past the stated length are ignored.
 * Errors: CKPT_ECORRUPT, CKPT_ELIMIT, and those of the file. */

ckpt_status ckpt__kvtree_parse(ckpt_kvtree *tree, const void *bytes, size_t size);
/* Reads the tree at byte `offset` of a regular file. */
ckpt_status ckpt__kvtree_read(ckpt_kvtree *tree, int fd, uint64_t offset);
/* Reads the tree in a file. CKPT_ENOENT if there is no such file. Messages name `path`. */
ckpt_status ckpt__kvtree_load(ckpt_kvtree *tree, const char *path, uint64_t offset);

/* ---- Writing ---- */

/* Appends the tree's file, with a CRC, to `out`. */
ckpt_status ckpt__kvtree_encode(const ckpt_kvtree *tree, ckpt_buffer *out);
/* Replaces the file's contents in place, and syncs: for a file that others update under flock(). */
ckpt_status ckpt__kvtree_write(const ckpt_kvtree *tree, int fd);
/* Creates or replaces `path` by a rename, so that a crash leaves the old tree or the new. */
ckpt_status ckpt__kvtree_save(const ckpt_kvtree *tree, const char *path);

/* ---- Queries. `node` may be NULL, so they chain ---- */

/* The child `key`, or NULL. */
ckpt_kv *ckpt__kv_child(const ckpt_kv *node, const char *key);
/* The v of `key` = v, or NULL. */
const char *ckpt__kv_text(const ckpt_kv *node, const char *key);
/* The v of `key` = v, or `absent` if there is none or it is not a decimal number. */
int64_t ckpt__kv_number(const ckpt_kv *node, const char *key, int64_t absent);
/* The node's own key as a decimal number, or `absent`. */
int64_t ckpt__kv_key_number(const ckpt_kv *node, int64_t absent);

/* ---- Edits. Keys are copied. `node` may be the NULL of an earlier failure ---- */

/* The child `key`, made if it is absent; NULL if memory ran out. */
ckpt_kv *ckpt__kv_add(ckpt_kvtree *tree, ckpt_kv *node, const char *key);
ckpt_kv *ckpt__kv_add_number(ckpt_kvtree *tree, ckpt_kv *node, int64_t key);
/* Makes `key` = `value`, whatever `key` held. */
void ckpt__kv_set_text(ckpt_kvtree *tree, ckpt_kv *node, const char *key, const char *value);
void ckpt__kv_set_number(ckpt_kvtree *tree, ckpt_kv *node, const char *key, int64_t value);
void ckpt__kv_remove(ckpt_kv *node, const char *key);

#endif
