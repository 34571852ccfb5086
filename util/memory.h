/* Moving bytes at the speed of memory, where the processor's caches need a hint. */
#ifndef CKPT_MEMORY_H
#define CKPT_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum { CKPT_LINE_BYTES = 64 };

/* Asks for the `size` bytes that lie `ahead` of `data`, which need not exist. A processor's own
 * prefetching stops at the end of each page, and of each short copy. */
static inline void ckpt__prefetch(const void *data, int64_t ahead, size_t size) {
    for (size_t at = 0; at < size; at += CKPT_LINE_BYTES)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its object */
        __builtin_prefetch((const void *)((uintptr_t)data + (uintptr_t)ahead + at), 0, 2);
}

/* Asks for the start of a buffer that is next in line, while the work on the last goes on. */
static inline void ckpt__prefetch_start(const void *data, size_t size) {
    enum { MOST = 8 << 10 };
    if (data) ckpt__prefetch(data, 0, size < MOST ? size : MOST);
}

/* Copies `count` runs, `stride` bytes apart, to consecutive memory that another core reads next.
 * They go past the cache, since taking lines back from that core costs more than memory does. */
void ckpt__hand_over_runs(uint8_t *to, const uint8_t *from, size_t run, int64_t stride,
                          uint64_t count);

#endif
