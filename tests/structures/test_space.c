/* Free space, against one flag for each block. */
#include "src/volume/space.h"
#include "tests/support/test.h"

enum { BLOCKS = 400, ZONE = 10, FIRST = 2, BLOCK = CKPT_SECTOR_BYTES, ROOM = 2 * BLOCKS };

static void set(bool *used, ckpt_range range, bool value) {
    for (uint64_t at = range.offset; at < range.offset + range.length; at += BLOCK)
        used[at / BLOCK] = value;
}

static uint64_t lowest_fit(const bool *used, uint64_t blocks, uint64_t from, uint64_t unit) {
    for (uint64_t at = ckpt__round_up(from, unit);; at += unit)
        if (!memchr(used + at, true, blocks)) return at * BLOCK;
}

static bool matches(const ckpt_space *space, const bool *used) {
    bool listed[ROOM];
    memset(listed, true, sizeof listed);
    set(listed, (ckpt_range){space->mark, (uint64_t)ROOM * BLOCK - space->mark}, false);
    uint64_t end = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, space->holes); i++) {
        ckpt_range hole = CKPT_ITEMS(ckpt_range, space->holes)[i];
        if (hole.offset <= end || hole.length == 0) return false;
        end = hole.offset + hole.length;
        set(listed, hole, false);
    }
    bool mark_is_lowest = space->mark == space->zone_end || used[space->mark / BLOCK - 1];
    return mark_is_lowest && memcmp(listed, used, sizeof listed) == 0;
}

Test(space, random_takes_gives_and_allocations_match_a_bitmap) {
    bool used[ROOM] = {0};
    ckpt_space space = {.mark = ZONE * BLOCK, .zone_end = ZONE * BLOCK};
    memset(used, true, ZONE);
    rng r = {1};
    for (int i = 0; i < 20000; i++) {
        uint64_t blocks = 1 + rng_below(&r, 12), action = rng_below(&r, 8);
        ckpt_range range = {(FIRST + rng_below(&r, BLOCKS)) * BLOCK, blocks * BLOCK};
        bool takes = action < 3;
        if (!takes) {
            ckpt__space_give(&space, range);
        } else if (action == 0) {
            ckpt__space_take(&space, range);
        } else if (action == 1) {
            range.offset = ckpt__space_allocate(&space, range.length - 1, space.zone_end);
            cr_assert_eq(range.offset, lowest_fit(used, blocks, ZONE, 1));
        } else {
            range = ckpt__space_allocate_stripes(&space, 8 * BLOCK, 4 * BLOCK);
            cr_assert_eq(range.offset, lowest_fit(used, 4, ZONE, 4));
            cr_assert_null(memchr(used + range.offset / BLOCK, true, range.length / BLOCK));
        }
        set(used, range, takes);
        cr_assert(matches(&space, used), "after operation %d", i);
        if (space.mark >= (uint64_t)(BLOCKS + 40) * BLOCK) {
            range = (ckpt_range){(uint64_t)BLOCKS * BLOCK, space.mark - (uint64_t)BLOCKS * BLOCK};
            ckpt__space_give(&space, range);
            set(used, range, false);
        }
    }
    ckpt__space_free(&space);
}

Test(space, trimming_forgets_the_smallest_holes_but_none_in_the_zone) {
    ckpt_space space = {.mark = 100 * BLOCK, .zone_end = ZONE * BLOCK};
    const ckpt_range holes[] = {{3 * BLOCK, BLOCK},
                                {20 * BLOCK, 3 * BLOCK},
                                {30 * BLOCK, 2 * BLOCK},
                                {40 * BLOCK, 5 * BLOCK}};
    for (size_t i = 0; i < LENGTH_OF(holes); i++)
        ckpt__space_give(&space, holes[i]);
    cr_assert_not(ckpt__space_trim(&space, 4));
    cr_assert(ckpt__space_trim(&space, 3));
    const ckpt_range kept[] = {holes[0], holes[1], holes[3]};
    cr_assert(space.holes.size == sizeof kept && memcmp(space.holes.data, kept, sizeof kept) == 0);
    ckpt__space_free(&space);
}
