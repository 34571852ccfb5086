#include "space.h"

static uint64_t end_of(ckpt_range range) {
    return range.offset + range.length;
}

static ckpt_range between(uint64_t from, uint64_t to) {
    return (ckpt_range){from, to > from ? to - from : 0};
}

int ckpt__range_order(const void *a, const void *b) {
    return ckpt__order(((const ckpt_range *)a)->offset, ((const ckpt_range *)b)->offset);
}

ckpt_space ckpt__space_copy(const ckpt_buffer *holes, uint64_t mark, uint64_t zone_end) {
    ckpt_space space = {.mark = mark, .zone_end = zone_end};
    ckpt__buffer_add(&space.holes, holes->data, holes->size);
    return space;
}

void ckpt__space_free(ckpt_space *space) {
    ckpt__buffer_free(&space->holes);
}

/* The holes from `*first` up to `*end` overlap or touch the range. Gives their hull with it. */
static ckpt_range find_near(const ckpt_space *space, ckpt_range range, size_t *first, size_t *end) {
    const ckpt_range *holes = CKPT_ITEMS(ckpt_range, space->holes);
    size_t count = CKPT_COUNT(ckpt_range, space->holes), low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (end_of(holes[middle]) < range.offset)
            low = middle + 1;
        else
            high = middle;
    }
    *first = *end = low;
    while (*end < count && holes[*end].offset <= end_of(range))
        ++*end;
    if (*first == *end) return range;
    return between(ckpt__min(range.offset, holes[*first].offset),
                   ckpt__max(end_of(range), end_of(holes[*end - 1])));
}

/* Puts up to two holes, less the empty ones, in place of those from `first` up to `end`. */
static void splice(ckpt_space *space, size_t first, size_t end, ckpt_range a, ckpt_range b) {
    if (!ckpt__buffer_reserve(&space->holes, 2 * sizeof a)) return;
    ckpt_range *holes = CKPT_ITEMS(ckpt_range, space->holes);
    size_t after = CKPT_COUNT(ckpt_range, space->holes) - end;
    size_t added = (size_t)(a.length > 0) + (b.length > 0);
    memmove(holes + first + added, holes + end, after * sizeof a);
    space->holes.size = (first + added + after) * sizeof a;
    if (a.length > 0) holes[first++] = a;
    if (b.length > 0) holes[first] = b;
}

void ckpt__space_take(ckpt_space *space, ckpt_range range) {
    size_t first = 0, end = 0;
    if (range.length == 0) return;
    /* What lies between the mark and a range above it becomes a hole. */
    ckpt_range reach = between(ckpt__min(range.offset, space->mark), end_of(range));
    ckpt_range hull = find_near(space, reach, &first, &end);
    splice(space, first, end, between(hull.offset, range.offset),
           between(end_of(range), end_of(hull)));
    space->mark = ckpt__max(space->mark, end_of(range));
}

void ckpt__space_give(ckpt_space *space, ckpt_range range) {
    size_t first = 0, end = 0;
    range =
        between(ckpt__max(range.offset, CKPT_HEADERS_BYTES), ckpt__min(end_of(range), space->mark));
    if (range.length == 0) return;
    ckpt_range hull = find_near(space, range, &first, &end);
    if (end_of(hull) >= space->mark) {
        space->mark = ckpt__max(hull.offset, space->zone_end);
        hull = between(hull.offset, space->mark);
    }
    splice(space, first, end, hull, (ckpt_range){0});
}

/* The lowest free run of at least `least` bytes that starts at a multiple of `unit`, cut to `most`
 * and to whole units. */
static ckpt_range allocate(ckpt_space *space, uint64_t least, uint64_t most, uint64_t from,
                           uint64_t unit) {
    ckpt_range found = {ckpt__round_up(space->mark, unit), most};
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, space->holes); i++) {
        ckpt_range hole = CKPT_ITEMS(ckpt_range, space->holes)[i];
        if (hole.length < least) continue;
        hole = between(ckpt__round_up(ckpt__max(hole.offset, from), unit),
                       ckpt__round_down(end_of(hole), unit));
        if (hole.length < least) continue;
        found = (ckpt_range){hole.offset, ckpt__min(hole.length, most)};
        break;
    }
    ckpt__space_take(space, found);
    return found;
}

uint64_t ckpt__space_allocate(ckpt_space *space, uint64_t length, uint64_t from) {
    length = ckpt__padded(length);
    return allocate(space, length, length, from, CKPT_SECTOR_BYTES).offset;
}

ckpt_range ckpt__space_allocate_stripes(ckpt_space *space, uint64_t length, uint64_t stripe) {
    return allocate(space, stripe, length, space->zone_end, stripe);
}

static int longest_first(const void *a, const void *b) {
    return ckpt__order(((const ckpt_range *)b)->length, ((const ckpt_range *)a)->length);
}

bool ckpt__space_trim(ckpt_space *space, size_t most) {
    const ckpt_range *holes = CKPT_ITEMS(ckpt_range, space->holes);
    size_t count = CKPT_COUNT(ckpt_range, space->holes), in_zone = 0;
    if (count <= most) return false;
    while (in_zone < most && holes[in_zone].offset < space->zone_end)
        in_zone++;
    size_t skipped = in_zone * sizeof *holes;
    ckpt_buffer rest = {.data = space->holes.data + skipped, .size = space->holes.size - skipped};
    ckpt__buffer_sort(&rest, sizeof *holes, longest_first);
    space->holes.size = most * sizeof *holes;
    ckpt__buffer_sort(&space->holes, sizeof *holes, ckpt__range_order);
    return true;
}
