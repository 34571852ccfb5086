#include "buffer.h"

#include "mapping.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 256, FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20, ALIGNMENT = 16 };

bool ckpt__buffer_reserve(ckpt_buffer *buffer, size_t extra) {
    if (buffer->data && extra <= buffer->capacity - buffer->size) return true;
    uint8_t *data = NULL;
    size_t capacity = buffer->capacity < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * buffer->capacity;
    if (extra <= SIZE_MAX / 2 - buffer->size) {
        if (capacity < buffer->size + extra) capacity = buffer->size + extra;
        data = realloc(buffer->data, capacity);
    }
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void ckpt__buffer_free(ckpt_buffer *buffer) {
    free(buffer->data);
    *buffer = (ckpt_buffer){0};
}

void ckpt__buffer_sort(ckpt_buffer *buffer, size_t item_size,
                       int (*compare)(const void *, const void *)) {
    /* Most arrays are built in order, so one pass first checks whether the sort can be skipped. */
    for (size_t at = item_size; at < buffer->size; at += item_size) {
        if (compare(buffer->data + at - item_size, buffer->data + at) <= 0) continue;
        qsort(buffer->data, buffer->size / item_size, item_size, compare);
        return;
    }
}

struct ckpt_arena_block {
    struct ckpt_arena_block *older;
    size_t capacity;
    _Alignas(ALIGNMENT) uint8_t bytes[];
};

void *ckpt__arena_alloc(ckpt_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct ckpt_arena_block *block = arena->newest;
    if (!block || size > block->capacity - arena->used) {
        size_t capacity = block ? 2 * block->capacity : FIRST_BLOCK;
        if (capacity > LARGEST_BLOCK) capacity = LARGEST_BLOCK;
        if (capacity < size) capacity = size;
        ckpt_mapping memory = {0};
        if (!ckpt__mapping_allocate(&memory, sizeof *block + capacity)) return NULL;
        block = memory.data;
        block->older = arena->newest;
        block->capacity = capacity;
        *arena = (ckpt_arena){.newest = block};
    }
    arena->used += size;
    return block->bytes + arena->used - size;
}

void *ckpt__arena_copy(ckpt_arena *arena, const void *bytes, size_t size) {
    char *copy = size < SIZE_MAX ? ckpt__arena_alloc(arena, size + 1) : NULL;
    if (!copy) return NULL;
    if (size > 0) memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *ckpt__arena_text(ckpt_arena *arena, const char *text) {
    return ckpt__arena_copy(arena, text, strlen(text));
}

void ckpt__arena_free(ckpt_arena *arena) {
    while (arena->newest) {
        struct ckpt_arena_block *block = arena->newest;
        arena->newest = block->older;
        ckpt__mapping_free(&(ckpt_mapping){block, sizeof *block + block->capacity});
    }
    arena->used = 0;
}
