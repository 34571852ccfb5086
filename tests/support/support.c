/* Strings, memory and random numbers for tests. */
#include "tests/support/support.h"

#include <linux/capability.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void give_up(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

/* Allocations are chained from a static, so that a leak checker reports only the library's. */
typedef struct allocation {
    struct allocation *previous;
    max_align_t bytes[];
} allocation;

void *test_alloc(size_t size) {
    static allocation *_Atomic latest;
    allocation *fresh = calloc(1, sizeof *fresh + size);
    if (!fresh) give_up("cannot allocate %zu bytes", size);
    fresh->previous = atomic_exchange(&latest, fresh);
    return fresh->bytes;
}

char *vtext(const char *format, va_list arguments) {
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    if (length < 0) give_up("cannot format \"%s\"", format);
    char *kept = memcpy(test_alloc((size_t)length + 1), formatted, (size_t)length);
    free(formatted);
    return kept;
}

char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *result = vtext(format, arguments);
    va_end(arguments);
    return result;
}

static bool is_switched_on(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

bool soaking(void) {
    return is_switched_on("CKPT_SOAK");
}

bool in_brief(void) {
    return is_switched_on("CKPT_BRIEF");
}

/* SplitMix64, for which every seed is a good one. */
uint64_t rng_next(rng *r) {
    uint64_t z = r->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

uint64_t rng_below(rng *r, uint64_t bound) {
    if (bound == 0) give_up("no number is below 0");
    return rng_next(r) % bound;
}

void rng_fill(rng *r, void *data, size_t size) {
    uint8_t *bytes = data;
    uint64_t word = 0;
    for (size_t i = 0; i < size; i++, word >>= 8) {
        if (i % sizeof word == 0) word = rng_next(r);
        bytes[i] = (uint8_t)word;
    }
}

void *random_bytes(uint64_t seed, size_t size) {
    void *data = test_alloc(size);
    rng_fill(&(rng){seed}, data, size);
    return data;
}

void obey_permissions(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0) give_up("cannot get the capabilities");
    sets[CAP_TO_INDEX(CAP_DAC_OVERRIDE)].effective &= ~(uint32_t)CAP_TO_MASK(CAP_DAC_OVERRIDE);
    if (syscall(SYS_capset, &header, sets) != 0) give_up("cannot set the capabilities");
}
