/* A slab is filled by another route for whole cache lines than for the bytes around them. */
#include "src/store/slab.h"
#include "tests/support/test.h"

Test(slab, a_fill_of_any_size_at_any_offset_changes_just_its_bytes) {
    enum { MOST = 300, ROOM = 2 * MOST };
    const uint8_t *content = random_bytes(1, ROOM);
    ckpt_slabs pool = {0};
    ckpt__slabs_push(&pool, ckpt__slabs_take(&pool));
    uint8_t *slab = pool.first->data;
    cr_assert_not_null(slab);
    size_t wrong = 0;
    for (size_t offset = 0; offset < MOST; offset++) {
        for (size_t size = 0; size < MOST; size++) {
            uint8_t expected[ROOM] = {0};
            memcpy(expected + offset, content + size, size);
            memset(slab, 0, ROOM);
            ckpt__slab_fill(slab + offset, (ckpt_slice){content + size, size});
            wrong += memcmp(slab, expected, ROOM) != 0;
        }
    }
    ckpt__slabs_free(&pool);
    cr_assert_eq(wrong, 0);
}
