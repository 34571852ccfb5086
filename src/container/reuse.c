#include "reuse.h"

enum { MAX_AGE = 16 };

ckpt_status ckpt__reuse_note(ckpt_reuse *reuse, ckpt_hash raw, const ckpt_chunk *chunk) {
    return ckpt__table_set(&reuse->chunks, raw, chunk, sizeof *chunk);
}

static bool is_worth_keeping(const ckpt_extent *extent) {
    return extent && extent->age < MAX_AGE && extent->used >= extent->length - extent->used;
}

/* Checks that every extent under the chunk is worth keeping. Adds to `used`, unless it is NULL. */
static bool visit_extents(const ckpt_reuse *base, const ckpt_chunk *chunk, uint64_t *used) {
    uint64_t end = chunk->address + chunk->stored_size;
    for (uint64_t at = chunk->address; at < end;) {
        const ckpt_extent *extent = ckpt__extent_find(&base->extents, at);
        if (!is_worth_keeping(extent)) return false;
        uint64_t next = ckpt__min(end, extent->address + extent->length);
        if (used) used[extent - CKPT_ITEMS(ckpt_extent, base->extents)] += next - at;
        at = next;
    }
    return true;
}

bool ckpt__reuse_find(const ckpt_reuse *base, ckpt_hash raw, uint64_t *used, ckpt_chunk *chunk) {
    const ckpt_chunk *known = ckpt__table_find(&base->chunks, raw, sizeof *known);
    if (!known || !visit_extents(base, known, NULL)) return false;
    *chunk = *known;
    return visit_extents(base, known, used);
}

void ckpt__reuse_inherit(const ckpt_reuse *base, const uint64_t *used, ckpt_buffer *extents) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, base->extents); i++) {
        ckpt_extent extent = CKPT_ITEMS(ckpt_extent, base->extents)[i];
        extent.used = ckpt__min(used[i], extent.length);
        extent.age++;
        if (extent.used > 0) ckpt__buffer_add(extents, &extent, sizeof extent);
    }
}

void ckpt__reuse_advance(ckpt_reuse *base, ckpt_reuse *next, const ckpt_step *step) {
    ckpt__reuse_free(base);
    *base = *next;
    base->number = step->number;
    base->serial = step->serial;
    *next = (ckpt_reuse){0};
}

void ckpt__reuse_free(ckpt_reuse *reuse) {
    ckpt__buffer_free(&reuse->extents);
    ckpt__table_free(&reuse->chunks);
    reuse->serial = 0;
}
