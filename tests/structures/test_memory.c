/* Whole cache lines take another route than the bytes around them. */
#include "tests/support/test.h"
#include "util/checksum.h"
#include "util/memory.h"

Test(memory, runs_of_any_size_at_any_offset_change_just_their_bytes) {
    enum { MOST = 200, STRIDE = 211, ROOM = 3 * STRIDE };
    const uint8_t *content = random_bytes(1, ROOM);
    size_t wrong = 0;
    for (size_t offset = 0; offset < MOST; offset++) {
        for (size_t run = 0; run < MOST; run++) {
            uint8_t expected[ROOM] = {0}, found[ROOM] = {0};
            memcpy(expected + offset, content + STRIDE, run);
            memcpy(expected + offset + run, content, run);
            ckpt__hand_over_runs(found + offset, content + STRIDE, run, -STRIDE, 2);
            wrong += memcmp(found, expected, ROOM) != 0;
        }
    }
    cr_assert_eq(wrong, 0);
}

Test(memory, uncached_bytes_have_the_same_hash) {
    enum { MOST = 70000 };
    const uint8_t *content = random_bytes(2, MOST);
    ckpt_hasher *hasher = ckpt__hasher_new();
    for (size_t size = 0; size < MOST; size += size % 1024 == 0 ? 1 : 1023) {
        ckpt_hash expected = ckpt__hash(content + 1, size);
        ckpt_hash found = ckpt__hash_uncached(hasher, content + 1, size);
        cr_assert(found.low == expected.low && found.high == expected.high, "%zu bytes", size);
    }
    ckpt__hasher_free(hasher);
}
