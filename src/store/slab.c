#include "slab.h"

#include <stdlib.h>
#include <sys/mman.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

void ckpt__slabs_push(ckpt_slabs *slabs, ckpt_slab *slab) {
    slab->next = NULL;
    *(slabs->count++ > 0 ? &slabs->last->next : &slabs->first) = slab;
    slabs->last = slab;
}

ckpt_slab *ckpt__slabs_take(ckpt_slabs *slabs) {
    ckpt_slab *slab = slabs->first;
    if (slab) {
        slabs->first = slab->next;
        slabs->count--;
        return slab;
    }
    /* A mapping of its own, so that the advice does not stick to the application's heap. */
    slab = calloc(1, sizeof *slab);
    if (!slab) return NULL;
    slab->data =
        mmap(NULL, CKPT_SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab->data == MAP_FAILED) {
        free(slab);
        return NULL;
    }
    (void)madvise(slab->data, CKPT_SLAB_BYTES, MADV_HUGEPAGE);
    return slab;
}

void ckpt__slabs_free(ckpt_slabs *slabs) {
    while (slabs->first) {
        ckpt_slab *slab = ckpt__slabs_take(slabs);
        munmap(slab->data, CKPT_SLAB_BYTES);
        free(slab);
    }
}

#if defined(__x86_64__)
enum { LINE_BYTES = 64 };

/* Takes from `in` up to the last whole cache line that it fills. */
__attribute__((target("avx2"))) static void stream_lines(uint8_t *to, ckpt_cursor *in) {
    ckpt_slice head = ckpt__take_bytes(in, ckpt__min(in->left, -(uintptr_t)to % LINE_BYTES));
    ckpt_slice lines = ckpt__take_bytes(in, ckpt__round_down(in->left, LINE_BYTES));
    memcpy(to, head.data, head.size);
    for (size_t at = 0; at < lines.size; at += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + head.size + at),
                            _mm256_loadu_si256((const void *)(lines.data + at)));
    /* A mutex does not order these stores. */
    _mm_sfence();
}
#endif

void ckpt__slab_fill(uint8_t *to, ckpt_slice bytes) {
    ckpt_cursor in = ckpt__cursor(bytes);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) stream_lines(to, &in);
#endif
    memcpy(to + bytes.size - in.left, in.at, in.left);
}
