/* A KVTree to bytes and back. Integers are big-endian.
 *   file  := magic:u32 type:u16 version:u16 length:u64 flags:u32 tree [crc:u32]
 *   tree  := count:u32 entry*count
 *   entry := key NUL tree
 * Invariant: parsing takes time and memory linear in the bytes, whatever counts they state. */
#include "kvtree_encoding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

static const uint8_t MAGIC[] = {0x95, 0x1f, 0xc3, 0xf5};

enum { TYPE_AT = 4, VERSION_AT = 6, LENGTH_AT = 8, FLAGS_AT = 16 };
enum { TYPE = 1, VERSION = 1, FLAG_CRC = 1 };
enum { COUNT_BYTES = 4, CRC_BYTES = 4, SMALLEST_ENTRY = 1 + COUNT_BYTES };

static uint64_t get_big_endian(const uint8_t *at, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

static void put_big_endian(uint8_t *at, size_t size, uint64_t value) {
    for (size_t i = size; i-- > 0; value >>= 8)
        at[i] = (uint8_t)value;
}

/* ---- Parsing ---- */

typedef struct {
    const uint8_t *at, *end;
    size_t entries_left; /* how many more the whole file could hold */
    ckpt_arena *arena;
} parser;

static int by_key(const void *a, const void *b) {
    return strcmp((*(ckpt_kv *const *)a)->key, (*(ckpt_kv *const *)b)->key);
}

static ckpt_status sort_children(ckpt_kv *node) {
    qsort(node->children, node->count, sizeof(ckpt_kv *), by_key);
    for (uint32_t i = 1; i < node->count; i++)
        if (by_key(&node->children[i - 1], &node->children[i]) == 0)
            return CKPT_FAIL(CKPT_ECORRUPT, "the key \"%s\" appears twice", node->children[i]->key);
    return CKPT_OK;
}

static ckpt_status overrun(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "the tree runs past the end of the file");
}

static ckpt_status parse_children(parser *p, ckpt_kv *node, int depth) {
    if (p->end - p->at < COUNT_BYTES) return overrun();
    uint32_t count = (uint32_t)get_big_endian(p->at, COUNT_BYTES);
    p->at += COUNT_BYTES;
    if (count == 0) return CKPT_OK;
    if (count > p->entries_left) return overrun();
    if (depth == CKPT_KVTREE_MAX_DEPTH)
        return CKPT_FAIL(CKPT_ELIMIT, "the tree is nested more than %d deep", depth);
    p->entries_left -= count;

    ckpt_kv *children = ckpt__arena_alloc(p->arena, count * (sizeof *node + sizeof(ckpt_kv *)));
    if (!children) return CKPT_NO_MEMORY();
    node->children = (ckpt_kv **)(children + count);
    node->count = node->capacity = count;
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *key_end = memchr(p->at, '\0', (size_t)(p->end - p->at));
        if (!key_end) return overrun();
        children[i] = (ckpt_kv){.key = (const char *)p->at};
        node->children[i] = &children[i];
        p->at = key_end + 1;
        CKPT_TRY(parse_children(p, &children[i], depth + 1));
    }
    return sort_children(node);
}

static size_t trailer_bytes(const uint8_t *header) {
    return get_big_endian(header + FLAGS_AT, 4) & FLAG_CRC ? CRC_BYTES : 0;
}

ckpt_status ckpt__kvtree_length(const uint8_t *header, uint64_t available, size_t *length) {
    if (memcmp(header, MAGIC, available < sizeof MAGIC ? available : sizeof MAGIC) != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "not SCR metadata: the magic number is wrong");
    if (available < CKPT_KVTREE_HEADER_BYTES)
        return CKPT_FAIL(CKPT_ECORRUPT, "cut short, inside its header");
    if (get_big_endian(header + TYPE_AT, 2) != TYPE ||
        get_big_endian(header + VERSION_AT, 2) != VERSION)
        return CKPT_FAIL(CKPT_ECORRUPT, "not a KVTree of type 1, version 1");
    uint64_t stated = get_big_endian(header + LENGTH_AT, 8);
    if (stated > available)
        return CKPT_FAIL(CKPT_ECORRUPT, "cut short: %" PRIu64 " of %" PRIu64 " bytes are there",
                         available, stated);
    if (stated > CKPT_KVTREE_MAX_BYTES)
        return CKPT_FAIL(CKPT_ELIMIT, "a tree of %" PRIu64 " bytes is past the limit of %d", stated,
                         CKPT_KVTREE_MAX_BYTES);
    if (stated < CKPT_KVTREE_HEADER_BYTES + COUNT_BYTES + trailer_bytes(header)) return overrun();
    *length = (size_t)stated;
    return CKPT_OK;
}

ckpt_status ckpt__kvtree_decode(ckpt_kvtree *tree, const uint8_t *bytes, size_t length) {
    size_t covered = length - trailer_bytes(bytes);
    if (covered < length &&
        crc32_z(0, bytes, covered) != get_big_endian(bytes + covered, CRC_BYTES))
        return CKPT_FAIL(CKPT_ECORRUPT, "damaged: its CRC does not match");
    parser p = {.at = bytes + CKPT_KVTREE_HEADER_BYTES,
                .end = bytes + covered,
                .entries_left = covered / SMALLEST_ENTRY,
                .arena = &tree->arena};
    CKPT_TRY(parse_children(&p, &tree->root, 0));
    if (p.at != p.end) return CKPT_FAIL(CKPT_ECORRUPT, "the tree ends before its stated length");
    return CKPT_OK;
}

ckpt_status ckpt__kvtree_parse(ckpt_kvtree *tree, const void *bytes, size_t size) {
    if (size == 0) return CKPT_OK;
    size_t length;
    CKPT_TRY(ckpt__kvtree_length(bytes, size, &length));
    const uint8_t *copy = ckpt__arena_copy(&tree->arena, bytes, length);
    ckpt_status status = copy ? ckpt__kvtree_decode(tree, copy, length) : CKPT_NO_MEMORY();
    if (status != CKPT_OK) ckpt__kvtree_free(tree);
    return status;
}

/* ---- Encoding ---- */

static void add_big_endian(ckpt_buffer *out, size_t size, uint64_t value) {
    uint8_t *room = ckpt__buffer_extend(out, size);
    if (room) put_big_endian(room, size, value);
}

static void encode_children(const ckpt_kv *node, ckpt_buffer *out) {
    add_big_endian(out, COUNT_BYTES, node->count);
    for (uint32_t i = 0; i < node->count; i++) {
        const ckpt_kv *child = node->children[i];
        ckpt__buffer_add(out, child->key, strlen(child->key) + 1);
        encode_children(child, out);
    }
}

ckpt_status ckpt__kvtree_encode(const ckpt_kvtree *tree, ckpt_buffer *out) {
    if (tree->failed) return CKPT_NO_MEMORY();
    size_t start = out->size;
    ckpt__buffer_add(out, MAGIC, sizeof MAGIC);
    add_big_endian(out, 2, TYPE);
    add_big_endian(out, 2, VERSION);
    add_big_endian(out, 8, 0); /* the length, once it is known */
    add_big_endian(out, 4, FLAG_CRC);
    encode_children(&tree->root, out);
    CKPT_TRY(ckpt__buffer_status(out));
    size_t covered = out->size - start;
    put_big_endian(out->data + start + LENGTH_AT, 8, covered + CRC_BYTES);
    add_big_endian(out, CRC_BYTES, crc32_z(0, out->data + start, covered));
    return ckpt__buffer_status(out);
}
