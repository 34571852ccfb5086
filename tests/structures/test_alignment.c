/* Reads take another route for some places of the caller's buffer within its page. */
#include "tests/support/test.h"

Test(alignment, a_file_reads_back_at_every_offset_into_a_page) {
    enum { SIZE = 40000, PAGE = 4096 };
    const uint8_t *content = random_bytes(1, SIZE);
    uint8_t *room = test_alloc(SIZE + PAGE);
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a.ckpt"), CKPT_CREATE, "sync=off", &c));
    ASSERT_OK(ckpt_begin(c, 0, NULL, CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_file(w, "file", content, SIZE, 0));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_restart(c, &r));
    size_t right = 0;
    for (uint8_t *into = room; into < room + PAGE; into++) {
        memset(into, 0, SIZE);
        right += ckpt_get_file(r, "file", 0, SIZE, into) == CKPT_OK && ckpt_fetch(r) == CKPT_OK &&
                 memcmp(into, content, SIZE) == 0;
    }
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
    cr_assert_eq(right, PAGE);
}
