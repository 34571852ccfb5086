#include "memory.h"

#include "bytes.h"

#if defined(__x86_64__)
#include <immintrin.h>

/* SSE2, which every such processor has, fills a line in four stores. */
static void copy_past_cache(uint8_t *to, const uint8_t *from, size_t size) {
    size_t at = ckpt__min(size, -(uintptr_t)to % CKPT_LINE_BYTES);
    memcpy(to, from, at);
    for (size_t end = at + ckpt__round_down(size - at, CKPT_LINE_BYTES); at < end;
         at += sizeof(__m128i))
        _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
    memcpy(to + at, from + at, size - at);
}
#else
#define copy_past_cache memcpy
#endif

void ckpt__hand_over_runs(uint8_t *to, const uint8_t *from, size_t run, int64_t stride,
                          uint64_t count) {
    for (int64_t i = 0; i < (int64_t)count; i++)
        copy_past_cache(to + i * (int64_t)run, from + i * stride, run);
#if defined(__x86_64__)
    /* Neither a mutex nor MPI orders these stores. */
    _mm_sfence();
#endif
}
