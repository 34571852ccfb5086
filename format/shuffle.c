/* The byte shuffle. AVX2 takes whole groups of elements where the processor has it; portable loops
 * take the rest. Every kernel is inlined once per width, so that its loops unroll. */
#include "shuffle.h"

#include <string.h>

#define KERNEL static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define WITH_CONSTANT_WIDTH(kernel, width, ...)                                                    \
    ((width) == 2   ? kernel(2, __VA_ARGS__)                                                       \
     : (width) == 4 ? kernel(4, __VA_ARGS__)                                                       \
     : (width) == 8 ? kernel(8, __VA_ARGS__)                                                       \
                    : kernel(16, __VA_ARGS__))

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* A group is two runs of LANE elements, one in each half of `width` vectors. */
enum { LANE = 16, GROUP = 2 * LANE, PAIR = 2 * GROUP, PAGE = 4096 };

/* Number a run's bytes across the vectors. Each round rotates the bits of that number left by one:
 * so four rounds turn (element, byte) into (byte, element), and log2(width) turn it back. */
AVX2 KERNEL void interleave(size_t width, __m256i vectors[], int rounds) {
    UNROLLED for (int round = 0; round < rounds; round++) {
        __m256i mixed[CKPT_MAX_WIDTH];
        UNROLLED for (size_t i = 0; i < width / 2; i++) {
            mixed[2 * i] = _mm256_unpacklo_epi8(vectors[i], vectors[i + width / 2]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi8(vectors[i], vectors[i + width / 2]);
        }
        UNROLLED for (size_t i = 0; i < width; i++) vectors[i] = mixed[i];
    }
}

AVX2 KERNEL void split_group(size_t width, const uint8_t *low, __m256i vectors[]) {
    const uint8_t *high = low + LANE * width;
    UNROLLED for (size_t i = 0; i < width; i++) {
        /* GCC 7 has no _mm256_set_m128i(). */
        __m256i lower = _mm256_castsi128_si256(_mm_loadu_si128((const void *)(low + i * LANE)));
        vectors[i] =
            _mm256_inserti128_si256(lower, _mm_loadu_si128((const void *)(high + i * LANE)), 1);
    }
    interleave(width, vectors, __builtin_ctz(LANE));
}

/* Planes usually lie a power of two apart, and so evict each other from the cache. Two groups at a
 * time fill a cache line of each before that happens. */
AVX2 KERNEL void split_groups(size_t width, const uint8_t *elements, size_t count,
                              uint8_t *const planes[]) {
    for (size_t first = 0; first < count; first += PAIR) {
        /* The processor's own prefetching stops at the end of a page. */
        UNROLLED for (size_t line = 0; line < width; line++) {
            __builtin_prefetch(elements + first * width + PAGE + line * PAIR);
        }
        __m256i early[CKPT_MAX_WIDTH], late[CKPT_MAX_WIDTH];
        split_group(width, elements + first * width, early);
        split_group(width, elements + (first + GROUP) * width, late);
        UNROLLED for (size_t p = 0; p < width; p++) {
            uint8_t *line = planes[p] + first;
            _mm256_storeu_si256((void *)line, early[p]);
            _mm256_storeu_si256((void *)(line + GROUP), late[p]);
        }
    }
}

AVX2 KERNEL void join_groups(size_t width, const uint8_t *const planes[], size_t count,
                             uint8_t *elements) {
    for (size_t first = 0; first < count; first += GROUP) {
        uint8_t *low = elements + first * width, *high = low + LANE * width;
        __m256i vectors[CKPT_MAX_WIDTH];
        UNROLLED for (size_t p = 0; p < width; p++) {
            vectors[p] = _mm256_loadu_si256((const void *)(planes[p] + first));
        }
        interleave(width, vectors, __builtin_ctzl(width));
        UNROLLED for (size_t i = 0; i < width; i += 2) {
            _mm256_storeu_si256((void *)(low + i * LANE),
                                _mm256_permute2x128_si256(vectors[i], vectors[i + 1], 0x20));
            _mm256_storeu_si256((void *)(high + i * LANE),
                                _mm256_permute2x128_si256(vectors[i], vectors[i + 1], 0x31));
        }
    }
}

AVX2 static void split_avx2(const uint8_t *elements, size_t count, unsigned width,
                            uint8_t *const planes[]) {
    WITH_CONSTANT_WIDTH(split_groups, width, elements, count, planes);
}

AVX2 static void join_avx2(const uint8_t *const planes[], size_t count, unsigned width,
                           uint8_t *elements) {
    WITH_CONSTANT_WIDTH(join_groups, width, planes, count, elements);
}

static size_t count_for_avx2(size_t count) {
    return __builtin_cpu_supports("avx2") ? count - count % PAIR : 0;
}
#endif

/* The portable loops go a tile at a time through the stack. With a constant size and no aliasing
 * to fear, compilers vectorise them for the target's baseline instructions. */
enum { TILE = 128 };

KERNEL void split_tiles(size_t width, const uint8_t *elements, size_t first, size_t count,
                        uint8_t *const planes[]) {
    for (; count - first >= TILE; first += TILE) {
        uint8_t tile[CKPT_MAX_WIDTH][TILE];
        const uint8_t *from = elements + first * width;
        for (size_t i = 0; i < TILE; i++) {
            UNROLLED for (size_t p = 0; p < width; p++) tile[p][i] = from[i * width + p];
        }
        for (size_t p = 0; p < width; p++)
            memcpy(planes[p] + first, tile[p], TILE);
    }
    for (; first < count; first++) {
        for (size_t p = 0; p < width; p++)
            planes[p][first] = elements[first * width + p];
    }
}

KERNEL void join_tiles(size_t width, const uint8_t *const planes[], size_t first, size_t count,
                       uint8_t *elements) {
    for (; count - first >= TILE; first += TILE) {
        uint8_t tile[CKPT_MAX_WIDTH][TILE];
        uint8_t *to = elements + first * width;
        for (size_t p = 0; p < width; p++)
            memcpy(tile[p], planes[p] + first, TILE);
        for (size_t i = 0; i < TILE; i++) {
            UNROLLED for (size_t p = 0; p < width; p++) to[i * width + p] = tile[p][i];
        }
    }
    for (; first < count; first++) {
        for (size_t p = 0; p < width; p++)
            elements[first * width + p] = planes[p][first];
    }
}

void ckpt__shuffle_portable(const uint8_t *elements, size_t first, size_t count, unsigned width,
                            uint8_t *const planes[]) {
    WITH_CONSTANT_WIDTH(split_tiles, width, elements, first, count, planes);
}

void ckpt__unshuffle_portable(const uint8_t *const planes[], size_t first, size_t count,
                              unsigned width, uint8_t *elements) {
    WITH_CONSTANT_WIDTH(join_tiles, width, planes, first, count, elements);
}

void ckpt__shuffle(const uint8_t *elements, size_t count, unsigned width, uint8_t *const planes[]) {
    size_t done = 0;
#if defined(__x86_64__)
    done = count_for_avx2(count);
    if (done > 0) split_avx2(elements, done, width, planes);
#endif
    ckpt__shuffle_portable(elements, done, count, width, planes);
}

void ckpt__unshuffle(const uint8_t *const planes[], size_t count, unsigned width,
                     uint8_t *elements) {
    size_t done = 0;
#if defined(__x86_64__)
    done = count_for_avx2(count);
    if (done > 0) join_avx2(planes, done, width, elements);
#endif
    ckpt__unshuffle_portable(planes, done, count, width, elements);
}
