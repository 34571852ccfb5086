#include "loader.h"

static ckpt_status read_checked(ckpt_loader *l, const ckpt_pointer *pointer, void *data) {
    return l->store ? ckpt__read_checked(l->store, pointer, data)
                    : ckpt__contents_read(l->step, pointer, data);
}

static const uint8_t *in_window(const ckpt_loader *l, const ckpt_chunk *chunk) {
    uint64_t skip = chunk->address - l->window_address;
    bool inside =
        chunk->address >= l->window_address && skip + chunk->stored_size <= l->window.size;
    return inside ? l->window.data + skip : NULL;
}

bool ckpt__is_loaded(const ckpt_loader *l, const ckpt_chunk *chunk) {
    return in_window(l, chunk) || (l->last_bytes && memcmp(&l->last, chunk, sizeof *chunk) == 0);
}

static void drop_window(ckpt_loader *l) {
    l->window.size = 0;
    l->window_is_borrowed = false;
    l->last_bytes = NULL;
}

void ckpt__return_window(ckpt_loader *l) {
    if (l->window_is_borrowed) drop_window(l);
}

/* Room that lies in its page as the bytes do in theirs, which the kernel copies fastest. */
static uint8_t *room_for(ckpt_loader *l, ckpt_range addresses) {
    if (!ckpt__buffer_reserve(&l->stored, addresses.length + CKPT_SECTOR_BYTES)) return NULL;
    uint64_t offset = ckpt__store_locate(ckpt__loader_store(l), addresses.offset, 1).offset;
    return l->stored.data + (offset - (uintptr_t)l->stored.data) % CKPT_SECTOR_BYTES;
}

void ckpt__load_window(ckpt_loader *l, ckpt_range addresses, uint8_t *into,
                       const ckpt_joint *joint) {
    drop_window(l);
    l->window_is_borrowed = into != NULL;
    if (!into) into = room_for(l, addresses);
    l->window_address = addresses.offset;
    ckpt_store *store = ckpt__loader_store(l);
    if (joint
            ? ckpt__store_read_all(store, joint, addresses, into)
            : into && ckpt__store_read(store, addresses.offset, addresses.length, into) == CKPT_OK)
        l->window = (ckpt_slice){into, addresses.length};
}

static ckpt_status load_stored(ckpt_loader *l, const ckpt_chunk *chunk, const uint8_t **stored) {
    ckpt_pointer pointer = {chunk->address, chunk->stored_size, chunk->checksum};
    *stored = in_window(l, chunk);
    if (*stored && ckpt__is_sound(&pointer, *stored)) return CKPT_OK;
    drop_window(l);
    uint8_t *room = room_for(l, (ckpt_range){pointer.at, pointer.length});
    *stored = room;
    return room ? read_checked(l, &pointer, room) : CKPT_NO_MEMORY();
}

static ckpt_status load_raw(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, void *into,
                            const uint8_t **bytes) {
    if (size == 0) return load_stored(l, chunk, bytes);
    bool plain = chunk->pipeline.codec == CKPT_CODEC_NONE;
    if (plain && chunk->stored_size != size)
        return CKPT_FAIL(CKPT_ECORRUPT, "the index gives a chunk the wrong size");
    *bytes = into;
    if (plain && into && !in_window(l, chunk))
        return read_checked(l, &(ckpt_pointer){chunk->address, size, chunk->checksum}, into);
    const uint8_t *stored = NULL;
    CKPT_TRY(load_stored(l, chunk, &stored));
    if (plain) {
        *bytes = into && into != stored ? memcpy(into, stored, size) : stored;
        return CKPT_OK;
    }
    if (!into) {
        if (!ckpt__buffer_reserve(&l->raw, size)) return CKPT_NO_MEMORY();
        *bytes = into = l->raw.data;
    }
    return ckpt__decompress(&l->coder, chunk->pipeline, stored, chunk->stored_size, into, size);
}

ckpt_status ckpt__load(ckpt_loader *l, const ckpt_chunk *chunk, size_t size, void *into,
                       const uint8_t **bytes) {
    if (l->last_bytes && l->last_size == size && memcmp(&l->last, chunk, sizeof *chunk) == 0) {
        *bytes = into ? memcpy(into, l->last_bytes, size) : l->last_bytes;
        return CKPT_OK;
    }
    l->last_bytes = NULL;
    if (chunk->address != l->sequential.offset + l->sequential.length)
        l->sequential = (ckpt_range){chunk->address, 0};
    l->sequential.length += chunk->stored_size;
    uint64_t healed = l->learned ? l->step->healed : 0;
    CKPT_TRY(load_raw(l, chunk, size, into, bytes));
    l->last = *chunk;
    l->last_size = size;
    l->last_bytes = into ? NULL : *bytes;
    /* A step that inherited a healed chunk would take its damage for data. */
    return l->learned && l->step->healed == healed
               ? ckpt__reuse_note(l->learned, ckpt__hash(*bytes, size), chunk)
               : CKPT_OK;
}

void ckpt__loader_free(ckpt_loader *l) {
    ckpt__buffer_free(&l->stored);
    ckpt__buffer_free(&l->raw);
    ckpt__buffer_free(&l->scratch);
    ckpt__coder_free(l->coder);
}
