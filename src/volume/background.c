#include "background.h"

#include <signal.h>
#include <sys/mman.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* A mapping of its own, so that the advice does not stick to the application's heap. */
uint8_t *ckpt__slab_map(void) {
    void *slab =
        mmap(NULL, CKPT_SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED) return NULL;
    (void)madvise(slab, CKPT_SLAB_BYTES, MADV_HUGEPAGE);
    return slab;
}

void ckpt__slab_unmap(uint8_t *slab) {
    if (slab) munmap(slab, CKPT_SLAB_BYTES);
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

bool ckpt__start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool ckpt__open_direct(const ckpt_volume *v, ckpt_access access, ckpt_file *file) {
    const ckpt_driver *driver = &v->setup->driver;
    const char *path = ckpt__volume_location(v);
    *file = (ckpt_file){-1, access, &v->setup->options, .in_background = true, .direct = true};
    if (driver->open(driver, path, file) != CKPT_OK) return false;
    if (ckpt__file_is_at(&v->file, path) && ckpt__file_is_at(file, path)) return true;
    driver->close(driver, file);
    return false;
}
