/* A record's account of its parity is input like any other. */
#include "src/read/reader.h"
#include "src/store/heal.h"
#include "tests/support/test.h"

Test(layout, one_that_is_wrong_is_rejected_or_heals_nothing_wrongly) {
    enum { BYTES = 4096 };
    ckpt_container *c = NULL;
    ckpt_contents step = {0};
    ckpt_buffer sound = {0};
    ASSERT_OK(ckpt_open_serial(SOURCE_DIR "/spec/golden/parity.ckpt", CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt__open_step_here(c, 3, &step));
    ckpt__parity_encode(&sound, &step.record.parity);
    uint8_t expected[BYTES], found[BYTES];
    ckpt_pointer chunk = {CKPT_ITEMS(ckpt_extent, step.record.extents)->address, .length = BYTES};
    ASSERT_OK(ckpt__store_read(&step.store, chunk.at, BYTES, expected));
    chunk.checksum = ckpt__checksum(expected, BYTES);
    rng r = {1};
    int rejected = 0, mismatched = 0;
    for (int round = 0; round < 3000; round++) {
        uint8_t bytes[256];
        size_t size = sound.size, at = rng_below(&r, size), longer = round % 2 * rng_below(&r, 9);
        memcpy(bytes, sound.data, at);
        memset(bytes + at, 0xff, longer);
        memcpy(bytes + at + longer, sound.data + at, size - at);
        bytes[at + longer] = (uint8_t)rng_below(&r, round % 3 ? 40 : 256);
        ckpt_parity p = {0};
        uint64_t wrong = 0;
        ckpt_status status = ckpt__parity_decode((ckpt_slice){bytes, size + longer}, &p);
        rejected += status != CKPT_OK;
        if (status == CKPT_OK) {
            status = ckpt__heal(&step.store, &p, &chunk, found);
            cr_assert(status == CKPT_ECORRUPT || memcmp(found, expected, BYTES) == 0);
            status = ckpt__parity_check(&step.store, &p, false, &wrong);
            mismatched += status != CKPT_OK || wrong > 0;
        }
        cr_assert(status == CKPT_OK || status == CKPT_ECORRUPT, "%s", ckpt_last_error());
        ckpt__parity_free(&p);
    }
    cr_assert(rejected > 100 && mismatched > 100);
    ckpt__buffer_free(&sound);
    ckpt__contents_close(&step);
    ASSERT_OK(ckpt_close(c));
}
