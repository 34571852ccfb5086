/* The wrapped allocator. */
#include "tests/faults/heap.h"

#include "tests/support/support.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static bool (*_Atomic refuses)(void);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *live[1 << 14];
static size_t live_count;

void watch_heap(bool (*refuse)(void)) {
    refuses = refuse;
}

size_t live_allocations(void) {
    return live_count;
}

static bool is_refused(void) {
    bool (*refuse)(void) = refuses;
    if (!refuse || !refuse()) return false;
    errno = ENOMEM;
    return true;
}

static void *track(void *memory) {
    if (!memory || !refuses) return memory;
    pthread_mutex_lock(&mutex);
    if (live_count == LENGTH_OF(live)) give_up("too many allocations to track");
    live[live_count++] = memory;
    pthread_mutex_unlock(&mutex);
    return memory;
}

static void *forget(void *memory) {
    pthread_mutex_lock(&mutex);
    for (size_t i = live_count; memory && i-- > 0;) {
        if (live[i] != memory) continue;
        live[i] = live[--live_count];
        break;
    }
    pthread_mutex_unlock(&mutex);
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(aligned_alloc);
WRAPPED(realloc);
WRAPPED(strdup);
WRAPPED(free);
WRAPPED(pthread_create);
WRAPPED(vtext);

void *__wrap_malloc(size_t size) {
    return is_refused() ? NULL : track(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : track(__real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return is_refused() ? NULL : track(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *memory, size_t size) {
    return is_refused() ? NULL : track(__real_realloc(forget(memory), size));
}

char *__wrap_strdup(const char *original) {
    return is_refused() ? NULL : track(__real_strdup(original));
}

void __wrap_free(void *memory) {
    __real_free(forget(memory));
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

/* A failed check formats its message with this, and must get the memory. */
char *__wrap_vtext(const char *format, va_list arguments) {
    bool (*refuse)(void) = refuses;
    refuses = NULL;
    char *result = __real_vtext(format, arguments);
    refuses = refuse;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
