/* Any bytes are refused with a reason, or give a tree that finds its own keys and whose encoding
 * parses to the same tree. */
#include "fuzz.h"

#include "scr/metadata/descriptor.h"
#include "scr/metadata/kvtree_encoding.h"

#include <stdlib.h>

static void require(bool promise) {
    if (!promise) abort();
}

static void compare(const ckpt_kv *node, const ckpt_kv *twin) {
    require(twin && node->count == twin->count);
    require(ckpt__scr_decode_descriptor(node).created_us <= INT64_MAX / CKPT_NS_PER_US);
    for (uint32_t i = 0; i < node->count; i++) {
        const ckpt_kv *child = node->children[i];
        require(ckpt__kv_child(node, child->key) == child);
        compare(child, ckpt__kv_child(twin, child->key));
    }
}

static void check(const uint8_t *data, size_t size) {
    ckpt_kvtree tree = {0}, twin = {0};
    ckpt__set_error("%s", "");
    ckpt_status status = ckpt__kvtree_parse(&tree, data, size);
    if (status != CKPT_OK) {
        require(status == CKPT_ECORRUPT || status == CKPT_ELIMIT);
        require(*ckpt_last_error() && tree.root.count == 0);
        return;
    }
    ckpt_buffer encoded = {0};
    require(ckpt__kvtree_encode(&tree, &encoded) == CKPT_OK);
    require(ckpt__kvtree_parse(&twin, encoded.data, encoded.size) == CKPT_OK);
    compare(&tree.root, &twin.root);
    ckpt__buffer_free(&encoded);
    ckpt__kvtree_free(&tree);
    ckpt__kvtree_free(&twin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check(data, size);
    if (size < CKPT_KVTREE_HEADER_BYTES + 4) return 0;

    /* Few mutations keep the length and CRC right, so try the tree under a header with no CRC. */
    uint8_t header[CKPT_KVTREE_HEADER_BYTES] = {0x95, 0x1f, 0xc3, 0xf5, 0, 1, 0, 1};
    size_t length = size - 4;
    for (int i = 0; i < 8; i++)
        header[15 - i] = (uint8_t)((uint64_t)length >> 8 * i);
    uint8_t *mended = malloc(length);
    require(mended);
    memcpy(mended, data, length);
    memcpy(mended, header, sizeof header);
    check(mended, length);
    free(mended);
    return 0;
}
