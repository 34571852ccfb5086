/* The shuffle against its definition. Sizes cover every remainder of the vector kernels. */
#include "format/shuffle.h"
#include "tests/support/test.h"

enum { MOST_ELEMENTS = 300, GUARD = 0xA5 };

static void assert_shuffles(unsigned width, size_t count, bool portable) {
    const uint8_t *elements = (uint8_t *)random_bytes(count, count * width + 1) + 1;
    uint8_t room[CKPT_MAX_WIDTH][MOST_ELEMENTS + 1], back[CKPT_MAX_WIDTH * MOST_ELEMENTS + 1];
    uint8_t *planes[CKPT_MAX_WIDTH];
    memset(room, GUARD, sizeof room);
    memset(back, GUARD, sizeof back);
    for (unsigned p = 0; p < width; p++)
        planes[p] = room[width - 1 - p];

    if (portable) {
        ckpt__shuffle_portable(elements, 0, count, width, planes);
        ckpt__unshuffle_portable((const uint8_t *const *)planes, 0, count, width, back);
    } else {
        ckpt__shuffle(elements, count, width, planes);
        ckpt__unshuffle((const uint8_t *const *)planes, count, width, back);
    }
    bool right = memcmp(back, elements, count * width) == 0 && back[count * width] == GUARD;
    for (size_t i = 0; i < count * width; i++)
        right &= planes[i % width][i / width] == elements[i];
    for (unsigned p = 0; p < width; p++)
        right &= planes[p][count] == GUARD;
    cr_assert(right, "%zu elements of %u bytes, portable: %d", count, width, portable);
}

Test(shuffle, plane_p_holds_byte_p_of_each_element_on_every_path) {
    for (unsigned width = 2; width <= CKPT_MAX_WIDTH; width *= 2) {
        for (size_t count = 0; count <= MOST_ELEMENTS; count++) {
            assert_shuffles(width, count, false);
            assert_shuffles(width, count, true);
        }
    }
}
