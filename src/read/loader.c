#include "loader.h"

static ckpt_status read_checked(ckpt_loader *l, const ckpt_pointer *pointer, void *data) {
    return l->store ? ckpt__read_checked(l->store, pointer, data)
                    : ckpt__contents_read(l->step, pointer, data);
}

static const uint8_t *in_window(const ckpt_loader *l, const ckpt_pointer *pointer) {
    uint64_t skip = pointer->at - l->window_address;
    bool inside = pointer->at >= l->window_address && skip + pointer->length <= l->window.size;
    return inside ? l->window.data + skip : NULL;
}

/* Tries to read `ahead` more bytes with the chunk. After any failure, reads the chunk alone. */
static ckpt_status load_stored(ckpt_loader *l, const ckpt_pointer *pointer, size_t ahead,
                               const uint8_t **stored) {
    *stored = in_window(l, pointer);
    if (*stored && ckpt__is_sound(pointer, *stored)) return CKPT_OK;
    ckpt_store *store = l->store ? l->store : &l->step->store;
    size_t size = pointer->length + ahead;
    l->window_address = pointer->at;
    ckpt__buffer_clear(&l->window);
    if (!ckpt__buffer_reserve(&l->window, size)) return CKPT_NO_MEMORY();
    *stored = l->window.data;
    if (ahead == 0 || ckpt__store_read(store, pointer->at, size, l->window.data) != CKPT_OK ||
        !ckpt__is_sound(pointer, *stored))
        return read_checked(l, pointer, l->window.data);
    l->window.size = size;
    return CKPT_OK;
}

static ckpt_status load_raw(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, size_t ahead,
                            void *into, const uint8_t **bytes) {
    ckpt_pointer pointer = {chunk->address, chunk->stored_size, chunk->checksum};
    if (size == 0) return load_stored(l, &pointer, ahead, bytes);
    bool plain = chunk->pipeline.codec == CKPT_CODEC_NONE;
    if (plain && chunk->stored_size != size)
        return CKPT_FAIL(CKPT_ECORRUPT, "the index gives a chunk the wrong size");
    *bytes = into;
    if (plain && into && ahead == 0 && !in_window(l, &pointer))
        return read_checked(l, &pointer, into);
    const uint8_t *stored = NULL;
    CKPT_TRY(load_stored(l, &pointer, ahead, &stored));
    if (plain) {
        *bytes = into ? memcpy(into, stored, size) : stored;
        return CKPT_OK;
    }
    if (!into) {
        if (!ckpt__buffer_reserve(&l->raw, size)) return CKPT_NO_MEMORY();
        *bytes = into = l->raw.data;
    }
    return ckpt__decompress(&l->coder, chunk->pipeline, stored, chunk->stored_size, into, size);
}

ckpt_status ckpt__load(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, size_t ahead,
                       void *into, const uint8_t **bytes) {
    if (l->last_bytes && l->last_size == size && memcmp(&l->last, chunk, sizeof *chunk) == 0) {
        *bytes = into ? memcpy(into, l->last_bytes, size) : l->last_bytes;
        return CKPT_OK;
    }
    l->last_bytes = NULL;
    if (chunk->address != l->sequential.offset + l->sequential.length)
        l->sequential = (ckpt_range){chunk->address, 0};
    l->sequential.length += chunk->stored_size;
    CKPT_TRY(load_raw(l, chunk, size, ahead, into, bytes));
    l->last = *chunk;
    l->last_size = size;
    l->last_bytes = into ? NULL : *bytes;
    return l->learned ? ckpt__reuse_note(l->learned, ckpt__hash(*bytes, size), chunk) : CKPT_OK;
}

void ckpt__loader_free(ckpt_loader *l) {
    ckpt__buffer_free(&l->window);
    ckpt__buffer_free(&l->raw);
    ckpt__buffer_free(&l->scratch);
    ckpt__coder_free(l->coder);
}
