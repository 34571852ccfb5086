#include "window.h"

enum {
    LOCAL_WINDOW = 256 << 10, /* it stays in the processor's cache */
    WIDEST_GAP = 256 << 10,   /* reading this much for nothing costs less than another call */
    LEAST_BULK = 64 << 10,
    JOINT_WINDOW = 8 << 20
};

static uint64_t end_of(const ckpt_want *want) {
    return want->chunk.address + want->chunk.stored_size;
}

static ckpt_window local_window(const ckpt_want *wants, size_t count) {
    uint64_t start = wants->chunk.address, end = end_of(wants);
    size_t taken = 1;
    for (; taken < count && wants[taken].chunk.address <= end; taken++) {
        const ckpt_want *next = &wants[taken];
        if (next->chunk.address == wants[taken - 1].chunk.address) continue;
        if (ckpt__max(wants->chunk.stored_size, next->chunk.stored_size) >= CKPT_LARGE_CHUNK ||
            end_of(next) - start > LOCAL_WINDOW)
            break;
        end = ckpt__max(end, end_of(next));
    }
    return (ckpt_window){{start, end - start}, .count = taken};
}

/* The addresses of the extent that holds `address`, or none. */
static ckpt_range extent_around(const ckpt_buffer *extents, uint64_t address) {
    const ckpt_extent *extent = ckpt__extent_find(extents, address);
    return extent ? (ckpt_range){extent->address, extent->length} : (ckpt_range){address, 0};
}

/* Takes wants from `*taken` on until `*end` reaches `goal`. Tells whether their run ended first. */
static bool extend(const ckpt_want *wants, size_t count, const ckpt_buffer *extents, uint64_t goal,
                   size_t *taken, uint64_t *end) {
    for (; *taken < count; ++*taken) {
        uint64_t address = wants[*taken].chunk.address;
        if (address == wants[*taken - 1].chunk.address) continue;
        if (address > *end + WIDEST_GAP ||
            (address > *end && extent_around(extents, address).offset > *end))
            return true;
        if (*end >= goal) return false;
        *end = ckpt__max(*end, end_of(&wants[*taken]));
    }
    return true;
}

/* How many of the wants, up to the address `end`, are plain chunks that lie together in memory as
 * they do in storage. */
static size_t count_in_order(const ckpt_want *wants, size_t count, uint64_t end) {
    for (size_t i = 0; i < count; i++) {
        const ckpt_want *want = &wants[i];
        if (!want->into || want->size != want->raw_size || want->size != want->chunk.stored_size ||
            want->chunk.pipeline.codec != CKPT_CODEC_NONE || end_of(want) > end ||
            (i > 0 && (want->chunk.address != end_of(want - 1) ||
                       want->into != want[-1].into + want[-1].size)))
            return i;
    }
    return count;
}

/* Each extent takes a call of its own, so the first and the last part of a window are widened. */
static ckpt_range widen(const ckpt_buffer *extents, uint64_t start, uint64_t end) {
    ckpt_range first = extent_around(extents, start), last = extent_around(extents, end - 1);
    uint64_t goal = ckpt__max(start, last.offset) + CKPT_LEAST_BULK_READ;
    end = ckpt__max(end, ckpt__min(goal, last.offset + last.length));
    uint64_t first_bytes = ckpt__min(end - first.offset, first.length);
    start =
        ckpt__min(start, first.offset + first_bytes - ckpt__min(first_bytes, CKPT_LEAST_BULK_READ));
    return (ckpt_range){start, end - start};
}

ckpt_window ckpt__plan_window(const ckpt_want *wants, size_t count, const ckpt_buffer *extents,
                              uint64_t unit) {
    if (unit == 0) return local_window(wants, count);
    uint64_t start = wants->chunk.address, end = end_of(wants);
    size_t taken = 1;
    if (!extend(wants, count, extents, start + unit, &taken, &end)) {
        /* What is left of the run joins this window if it is too short for a call of its own. */
        size_t all = taken;
        uint64_t goal = wants[taken].chunk.address + CKPT_LEAST_BULK_READ, run_end = end;
        if (extend(wants, count, extents, goal, &all, &run_end) && run_end < goal)
            taken = all, end = run_end;
    }
    ckpt_range read = {start, end - start};
    if (read.length >= LEAST_BULK) read = widen(extents, start, end);
    bool is_direct = read.length == end - start && count_in_order(wants, taken, end) == taken;
    while (taken < count && end_of(&wants[taken]) <= read.offset + read.length)
        taken++;
    return (ckpt_window){read, taken, is_direct ? wants->into : NULL};
}

ckpt_window ckpt__plan_joint_window(const ckpt_want *wants, size_t count,
                                    const ckpt_buffer *extents, uint64_t most) {
    uint64_t start = wants->chunk.address;
    ckpt_range extent = extent_around(extents, start);
    uint64_t left = ckpt__max(extent.offset + extent.length - start, 1);
    size_t taken = count_in_order(wants, count, start + ckpt__min(left, most));
    if (taken > 0 && end_of(&wants[taken - 1]) - start >= JOINT_WINDOW)
        return (ckpt_window){{start, end_of(&wants[taken - 1]) - start}, taken, wants->into};
    return ckpt__plan_window(wants, count, extents, ckpt__min(left, JOINT_WINDOW));
}
