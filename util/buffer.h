/* Growable memory: a byte buffer that also serves as an array of any type, and an arena. */
#ifndef CKPT_BUFFER_H
#define CKPT_BUFFER_H

#include "error.h"

#include <string.h>

/* Zeroed is empty. A failed allocation sets `failed` and drops what was to be added, so a run of
 * additions needs one check, with ckpt__buffer_status(). */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} ckpt_buffer;

#define CKPT_ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define CKPT_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* Makes room for `extra` more bytes. */
bool ckpt__buffer_reserve(ckpt_buffer *buffer, size_t extra);
void ckpt__buffer_free(ckpt_buffer *buffer);
/* Sorts the buffer as an array of `item_size`-byte items. */
void ckpt__buffer_sort(ckpt_buffer *buffer, size_t item_size,
                       int (*compare)(const void *, const void *));

/* Adds `size` uninitialised bytes, and gives their address or NULL. */
static inline void *ckpt__buffer_extend(ckpt_buffer *buffer, size_t size) {
    bool fits = buffer->data && size <= buffer->capacity - buffer->size;
    if (!fits && !ckpt__buffer_reserve(buffer, size)) return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void ckpt__buffer_add(ckpt_buffer *buffer, const void *bytes, size_t size) {
    void *room = size > 0 ? ckpt__buffer_extend(buffer, size) : NULL;
    if (room) memcpy(room, bytes, size);
}

/* Empties the buffer and keeps its memory. */
static inline void ckpt__buffer_clear(ckpt_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

static inline ckpt_status ckpt__buffer_status(const ckpt_buffer *buffer) {
    return buffer->failed ? CKPT_NO_MEMORY() : CKPT_OK;
}

/* Allocations that keep their address, and are freed together. Zeroed is empty. */
typedef struct {
    struct ckpt_arena_block *newest;
    size_t used;
} ckpt_arena;

/* Each gives memory aligned for any element type, or NULL. */
void *ckpt__arena_alloc(ckpt_arena *arena, size_t size);
/* The copy is followed by a NUL. */
void *ckpt__arena_copy(ckpt_arena *arena, const void *bytes, size_t size);
char *ckpt__arena_text(ckpt_arena *arena, const char *text);
void ckpt__arena_free(ckpt_arena *arena);

#endif
